"""What a module is built from, and the registries in which any module can be replaced.

`hooks.py` lists the optional methods of modules, codelets and re-rankers.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, Literal, Protocol, TypeVar

from mira.core.arrays import Ints, Offsets, Rows
from mira.core.event_log import EventLog
from mira.core.message import Message
from mira.core.ratings import Ratings
from mira.core.registry import Component, Registry
from mira.modules.backends import Backend, Context
from mira.modules.backends.forgetting import Forgetting
from mira.modules.blueprint import Blueprint
from mira.modules.messages import NOBODY, Answer, Measure, Offer, Reply, Request
from mira.modules.mind.checks import ModuleChecks

Derived = TypeVar("Derived")
Change = Literal["training", "users", "items", "offer", "step"]
"""A retraining or a restore; the arrival of users; that of items; a change in what is on offer;
the serving of a step."""

STANDARD = "standard"
MODULES: dict[str, Registry[Any]] = {
    slot: Registry(f"{slot} module", ModuleChecks)
    for slot in (
        "declarative_memory",
        "sensory_memory",
        "episodic_memory",
        "pam",
        "workspace",
        "attention",
        "global_workspace",
        "procedural_memory",
    )
}
"""A module is built as `module(settings, mind)`. Building, hooks and restoring go in this order.

A module needs only the methods that `Cycle.think` calls on it, though declarative memory must
subclass ours.

Whatever `think` reaches inside this package may run for several blocks at once. It must leave all
state alone, apart from its own users' rows and from caches that are the same whoever fills them.
"""

_EXCHANGES: ContextVar[list[Message]] = ContextVar("exchanges")


class Memory(Protocol):
    """Declarative memory, as far as the mind itself uses it."""

    measures: frozenset[Measure]
    on_offer: Offer
    is_steady: bool
    learned: Offsets
    learned_users: int
    learned_items: int

    @property
    def has_forgotten(self) -> bool:
        """Whether the last retraining left out some of the log."""

    def learned_from(self, users: Ints) -> Rows:
        """Return the users' ratings as they stood at the last retraining."""

    def answer(self, request: Request[Any]) -> Reply:
        """Return the reply to a request."""


class Mind:
    """What the modules and codelets of one cycle share.

    Attributes:
        blueprint: The settings of each mechanism.
        backend: The chosen back end, as a name and settings.
        retrain_every: Steps between retrainings.
        context: The present users and catalogue, the scale, and the random streams.
        ratings: The ratings with which the cycle started, over the present users and items.
        log: The platform's log. It is only for reading.
        forget: Which rows of the log declarative memory leaves out of what it learns and answers.
        memory: Declarative memory. Unlike `ask`, a direct call leaves no message.
        all_ours: Whether every part of the cycle is MIRA's own.
    """

    memory: Memory
    all_ours = False

    def __init__(
        self,
        blueprint: Blueprint,
        backend: Component[Backend],
        retrain_every: int,
        context: Context,
        ratings: Ratings,
        log: EventLog,
        forget: Forgetting,
    ) -> None:
        self.blueprint, self.backend, self.retrain_every = blueprint, backend, retrain_every
        self.context, self.ratings, self.log, self.forget = context, ratings, log, forget
        self._cache: dict[Hashable, tuple[Any, tuple[Change, ...]]] = {}

    @property
    def is_trained(self) -> bool:
        """Whether the back end has learned yet."""
        return self.memory.learned_users > 0

    def ask(self, request: Request[Answer]) -> Answer:
        """Send a request to declarative memory, and return its reply.

        While users are being served, both join the messages of their cycle.
        """
        reply: Any = self.memory.answer(request)
        _EXCHANGES.get([]).extend([request, reply])
        return reply  # type: ignore[no-any-return]

    def can_answer(self, measure: Measure) -> bool:
        """Whether a `ScoreRequest` may ask for this measure, which depends on the back end."""
        return measure in self.memory.measures

    def cached(self, key: Hashable, derive: Callable[[], Derived], *until: Change) -> Derived:
        """Return `derive()`, which is kept under `key` until any of the changes in `until`."""
        if key not in self._cache:
            self._cache[key] = derive(), until
        derived: Derived = self._cache[key][0]
        return derived

    def expire(self, change: Change) -> None:
        """Drop what was cached until this change."""
        self._cache = {key: kept for key, kept in self._cache.items() if change not in kept[1]}


@contextmanager
def recording_exchanges() -> Iterator[list[Message]]:
    """Collect the requests and replies that pass through `Mind.ask` on this thread."""
    exchanges: list[Message] = []
    token = _EXCHANGES.set(exchanges)
    try:
        yield exchanges
    finally:
        _EXCHANGES.reset(token)


@contextmanager
def anonymous_exchanges() -> Iterator[None]:
    """Let the requests and replies inside concern nobody, so that they are timed but not traced."""
    with recording_exchanges() as exchanges:
        yield
    pairs: list[Any] = exchanges
    for request, reply in zip(pairs[::2], pairs[1::2], strict=True):
        asked = replace(request, users=NOBODY)
        _EXCHANGES.get([]).extend([asked, replace(reply, users=NOBODY, request=asked)])
