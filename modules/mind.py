"""What a module is built from, and the registries in which any module can be replaced."""

from typing import TYPE_CHECKING, Any

from mira.core.histories import Histories
from mira.core.ratings import Ratings
from mira.core.registry import Component, Registry
from mira.modules.backends import Backend, Context
from mira.modules.blueprint import Blueprint
from mira.modules.checks import ModuleChecks

if TYPE_CHECKING:
    from mira.modules.declarative_memory import DeclarativeMemory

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
"""A module is built as `module(settings, mind)`, in this order.

It needs only the methods that `Cycle.think` calls on it, though declarative memory must subclass
ours. The cycle also calls, if it has them, `begin(step)`, `hear(broadcast)` once a block has been
served, `learn(feedback)` and `retrain()`. State is restored in this order too.

Whatever `think` reaches inside this package may run for several blocks at once. It must leave all
state alone, apart from its own users' rows and from caches that are the same whoever fills them.
"""


class Mind:
    """The plan, the starting ratings, and declarative memory, which every other module may ask."""

    memory: "DeclarativeMemory"

    def __init__(
        self,
        blueprint: Blueprint,
        backend: Component[Backend],
        retrain_every: int,
        context: Context,
        ratings: Ratings,
        log: Histories | None,
    ) -> None:
        self.blueprint, self.backend, self.retrain_every = blueprint, backend, retrain_every
        self.context, self.ratings, self.log = context, ratings, log
