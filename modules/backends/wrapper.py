"""A base for a back end that changes some of what another one does."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, Self

import numpy as np

from mira.core.arrays import Ints, Rows
from mira.core.errors import PluginError
from mira.core.ratings import Ratings
from mira.core.registry import Component
from mira.core.settings import Settings
from mira.core.state import export_state, restore_state
from mira.learn.ranking.top_k import Ranking
from mira.modules.backends.brute_force import best_by_score
from mira.modules.backends.checks import exact_scores
from mira.modules.backends.protocol import (
    ABILITIES,
    BACKENDS,
    Backend,
    Context,
    class_of,
    declared_tags,
    restoring_method,
)


class WrapperSettings(Settings):
    """The base of a wrapper's settings."""

    inner: Annotated[Component[Backend], BACKENDS] = BACKENDS.default("biased-mf")
    """The back end that is wrapped, with its own settings."""


class Wrapper:
    """A back end with the methods, tags and `STATE` of another, except for what it overrides.

    Register a subclass with `WrapperSettings`, or with a subclass of those. An override reaches
    the inner back end as `self.inner`, or through `super()`. `score` and `best` always agree:

    - If only `score` is overridden, `best` ranks all items on offer by it.
    - If only `best` is overridden, the wrapper has no `score`.

    After a restore `learn` is called again, without retraining the inner back end. So only what
    does not follow from the ratings belongs in the subclass's own `STATE`.

    Attributes:
        inner: The wrapped back end.
        settings: The wrapper's own.
        context: The present `Context`, which grows as users and items arrive.
    """

    def __new__(cls, settings: Any = None, context: Any = None) -> Self:
        """Build the subclass for this inner back end, since abilities are looked up on classes."""
        return super().__new__(cls if settings is None else cls.class_for(settings))

    def __init__(self, settings: WrapperSettings, context: Context) -> None:
        self.settings, self.context = settings, context
        self.inner: Any = settings.inner.build(context)
        self._offer: Ints | None = None

    @classmethod
    def class_for(cls, settings: Settings) -> Any:
        """Return the subclass that has the abilities of the back end which `settings` name."""
        if not isinstance(settings, WrapperSettings):
            raise PluginError(
                f"{cls.__name__} is a Wrapper, so it must be registered with WrapperSettings or a "
                'subclass of them, as in BACKENDS.register("mine", WrapperSettings).'
            )
        wrapper: type = cls
        return _around(wrapper, class_of(settings.inner))

    @property
    def offered(self) -> Ints:
        """The ascending items that `best` may return, apart from those in its `excluded`."""
        if self._offer is None:
            return np.arange(len(self.context.catalogue), dtype=np.int32)
        return self._offer

    def learn(self, ratings: Ratings) -> None:
        """Train the inner back end."""
        self.inner.learn(ratings)

    def best(self, users: Ints, excluded: Rows, count: int) -> Ranking:
        """Return the inner back end's lists, or else those of an overridden `score`."""
        ranking: Ranking = self.inner.best(users, excluded, count)
        return ranking

    def resume(self, ratings: Ratings) -> None:
        """See `Resumes`. Replaying `learn` gives the inner back end the ratings that it had."""
        # The replay must not move the wrapper's own `STATE` on.
        saved = {name: array.copy() for name, array in export_state(self).items()}
        inner, self.inner = self.inner, _Restored(self.inner)
        try:
            self.learn(ratings)
        finally:
            self.inner = inner
        restore_state(self, saved)


class _Restored:
    """Stands in for a back end whose `STATE` has been restored, and must not learn twice."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self.learn = backend, restoring_method(backend) or (lambda ratings: None)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)


def _forwarded(name: str) -> Callable[..., Any]:
    def method(self: Wrapper, *arguments: Any, **keywords: Any) -> Any:
        return getattr(self.inner, name)(*arguments, **keywords)

    return method


def _grow(self: Wrapper, context: Context) -> None:
    self.context = context
    self.inner.grow(context)


def _offer(self: Wrapper, items: Ints) -> None:
    self._offer = items
    self.inner.offer(items)


def _best_by_own_score(self: Any, users: Ints, excluded: Rows, count: int) -> Ranking:
    offered = self.offered

    def scores(block: Ints) -> Any:
        items = np.tile(offered, (len(block), 1))
        return exact_scores(self.score(block, items), items.shape)

    return best_by_score(scores, self.context, offered, users, excluded, count)


@cache
def _around(wrapper: Any, inner: Any) -> type:
    """Return a subclass of `wrapper` that falls back on the abilities of `inner`."""
    special = {"grow": _grow, "offer": _offer}
    names = [name for name in ABILITIES if getattr(inner, name, None) and name != "resume"]
    inherited: dict[str, Any] = {name: special.get(name) or _forwarded(name) for name in names}
    inherited |= declared_tags(inner)._asdict()
    own: dict[str, Any] = {"__module__": wrapper.__module__, "__qualname__": wrapper.__qualname__}
    if getattr(wrapper, "score", None):
        inherited["best"] = _best_by_own_score
    elif wrapper.best is not Wrapper.best:
        inherited.pop("score", None)
    if hasattr(inner, "STATE") and not isinstance(state := getattr(wrapper, "STATE", ()), str):
        own["STATE"] = tuple(dict.fromkeys(("inner", *state)))
    # The inherited methods come after the wrapper's own, where `super()` finds them.
    return type(wrapper.__name__, (wrapper, type("Inherited", (Wrapper,), inherited)), own)
