"""The contract of a back end. It declares a further ability by having the method.

A back end is built as `backend(settings, context)`. Users and items are int32 indices. Where a
method takes both, `items` has an entry or a row for each user; the result for NOTHING is ignored.
A class with `needs_genres = True` is given pseudo-genres where the data has none. One with
`needs_ratings = True` is refused on a click log, whose ratings are all 1.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

from mira.core.arrays import Floats, Ints, Rows
from mira.core.catalogue import Catalogue
from mira.core.errors import MiraError
from mira.core.ratings import Ratings
from mira.core.registry import Component, Registry
from mira.core.scale import Scale
from mira.core.streams import Streams
from mira.learn.factorization.factors import Factors
from mira.learn.ranking.tie_break import TieBreak
from mira.learn.ranking.top_k import Ranking
from mira.modules.backends.checks import BackendChecks


@dataclass(frozen=True)
class Context:
    """What a recommender may know beside the ratings. Only the oracle is given `truth`."""

    catalogue: Catalogue
    n_users: int
    scale: Scale
    streams: Streams
    truth: Callable[[], Factors] | None = None
    user_ids: Sequence[str] = ()
    """As the data has them. Those of items are in `catalogue`."""

    @cached_property
    def tie_break(self) -> TieBreak:
        """Each user's draw among items that tie."""
        return TieBreak.among(len(self.catalogue), self.streams("tied items"))

    @cached_property
    def neighbour_tie_break(self) -> TieBreak:
        """Each user's draw among users who are equally near."""
        return TieBreak.among(self.n_users, self.streams("tied neighbours"))


class Backend(Protocol):
    def learn(self, ratings: Ratings) -> None:
        """Learn from all ratings so far, going on from the last call where that is possible."""

    def best(self, users: Ints, seen: Rows, count: int) -> Ranking:
        """Each user's best items outside their row of `seen`, of which only the columns count.

        A shorter list is the start of a longer one.
        """


@runtime_checkable
class Scores(Protocol):
    def score(self, users: Ints, items: Ints) -> Floats:
        """What `best` ranks by, for given items."""


@runtime_checkable
class Predicts(Protocol):
    def predict(self, users: Ints, items: Ints) -> Floats:
        """Ratings, within the scale."""


@runtime_checkable
class HasUserVectors(Protocol):
    def user_vectors(self) -> Floats:
        """A row per user, in which similar users have a high cosine."""


@runtime_checkable
class HasItemVectors(Protocol):
    def item_vectors(self) -> Floats:
        """A row per item, in which items that please the same users have a high product."""


@runtime_checkable
class KnowsUncertainty(Protocol):
    def uncertainty(self, users: Ints, items: Ints) -> Floats:
        """The deviation of its belief about each score."""


@runtime_checkable
class KnowsChances(Protocol):
    def like_probability(self, users: Ints, items: Ints) -> Floats:
        """The chance that the user likes the item."""

    def likeliest(self, users: Ints, items: Ints) -> Floats:
        """The most probable rating."""


@runtime_checkable
class Changes(Protocol):
    def begin(self, step: int) -> None:
        """Start a step. Having this method says that answers change between retrainings."""


BACKENDS: Registry[Backend] = Registry("back end", BackendChecks)


def require_suitable(backend: Component[Backend], scale: Scale) -> None:
    """Refuse a back end that cannot learn from feedback on this scale."""
    if scale.is_clicks and getattr(backend.factory, "needs_ratings", False):
        suitable = [
            name
            for name, entry in BACKENDS.entries.items()
            if not any(getattr(entry.factory, f"needs_{it}", False) for it in ("ratings", "truth"))
        ]
        raise MiraError(
            f"The back end '{backend.name}' needs ratings, and the data is a click log. "
            f"These need none: {', '.join(suitable)}."
        )
