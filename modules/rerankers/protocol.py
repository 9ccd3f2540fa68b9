"""The contract of a re-ranker.

A re-ranker is one of these, and may have the hooks of `mind/hooks.py` if it is a class:

- a subclass of `RerankerSettings` with the method `rerank(candidates)`;
- a function `rerank(settings, candidates)`;
- a class with that method, built as `reranker(settings, mind)`, if it keeps state.

A class with `needs_genres = True` is given pseudo-genres where the data has none.
"""

from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
from pydantic import Field

from mira.core.arrays import NOTHING, Array, Bools, Floats, Ints, Rows
from mira.core.catalogue import Catalogue
from mira.core.guard import Checks, distinct
from mira.core.registry import Registry
from mira.core.settings import Settings
from mira.core.streams import Streams
from mira.learn.items.genres import genre_shares
from mira.learn.ranking.candidates import first_distinct, gather, positions_in
from mira.learn.ranking.tie_break import TieBreak
from mira.learn.ranking.top_k import Ranking
from mira.modules.messages import INSERTED, NOBODY, Broadcast, Stimulus, VectorRequest
from mira.modules.mind import Mind
from mira.modules.mind.checks import require_showable


@dataclass(frozen=True, eq=False)
class Candidates:
    """What a re-ranker works with, for one block of users.

    Attributes:
        items: (users, pool) item indices in their present order. A short row ends in NOTHING.
        scores: (users, pool) what each item competed on: minus infinity for NOTHING, and 0 for an
            item that an earlier re-ranker inserted.
    """

    items: Ints
    scores: Floats
    _mind: Mind
    _broadcast: Broadcast
    _rows: Array

    @classmethod
    def of(cls, ranking: Ranking, width: int, mind: Mind, broadcast: Broadcast) -> Self:
        """Return a copy of the first `width` of each row of a ranking for the broadcast's users."""
        items, scores = ranking.items[:, :width].copy(), ranking.scores[:, :width].copy()
        return cls(items, scores, mind, broadcast, np.arange(len(items)))

    @property
    def users(self) -> Ints:
        """(users,) the index of each row's user."""
        return np.asarray(self._broadcast.users[self._rows])

    @property
    def slate(self) -> int:
        """How many items of a row will be shown."""
        return self._stimulus.slate

    @property
    def step(self) -> int:
        """The step of the simulation, from 1. It is 1 outside a simulation."""
        return self._stimulus.step

    @property
    def catalogue(self) -> Catalogue:
        """All items' ids, titles, genres and `attributes`."""
        return self._mind.context.catalogue

    @property
    def streams(self) -> Streams:
        """Keyed random streams, as in `streams("mine", step).uniform(users, items)`."""
        return self._mind.context.streams

    @property
    def tie_break(self) -> TieBreak:
        """Each user's draw among items that tie."""
        return self._mind.context.tie_break

    @property
    def available(self) -> Bools:
        """(items,) whether each item is on offer."""
        return self._stimulus.offer.available

    @property
    def new(self) -> Ints:
        """The items that were released in this step."""
        return self._stimulus.new

    @property
    def rated(self) -> Rows:
        """Each user's items and ratings, oldest first."""
        return self._broadcast.nominations.scene.percept.rated.take(self._rows)

    @property
    def excluded(self) -> Rows:
        """The items that each user's history rules out: those rated, or none with repeats."""
        return self._broadcast.nominations.scene.percept.excluded.take(self._rows)

    @property
    def genre_shares(self) -> Floats:
        """(items, genres) an item's genres, each with an equal share of 1."""
        return self._mind.cached("genre shares", lambda: genre_shares(self.catalogue), "items")

    @property
    def item_vectors(self) -> Floats | None:
        """(items, rank) the back end's item vectors, or None if it has none."""
        mind, request = self._mind, VectorRequest(NOBODY, "items", asker="procedural_memory")
        return mind.cached("item vectors", lambda: mind.ask(request).vectors, "training", "items")

    def evidence(self, codelet: str) -> Floats:
        """Return (users, pool) evidence of one codelet on `items`, or 0 where it gave none."""
        nominations = self._broadcast.nominations
        places = positions_in(self.items, nominations.items[self._rows])
        return gather(nominations.evidence_of(codelet)[self._rows], places, 0)

    def take(self, rows: Array) -> Self:
        """Return the candidates of some rows."""
        return replace(
            self, items=self.items[rows], scores=self.scores[rows], _rows=self._rows[rows]
        )

    @property
    def _stimulus(self) -> Stimulus:
        return self._broadcast.nominations.scene.percept.stimulus


class Reranker(Protocol):
    """Reorders, drops or inserts items."""

    def rerank(self, candidates: Candidates) -> Ints:
        """Return (users, any number) item indices in their new order, each at most once in a row.

        An item that is left out, or replaced by NOTHING, is dropped. An item that is no candidate
        may be inserted if it is `available` and not `excluded`. The next re-ranker gets the result,
        and the last one's first `slate` items are shown.
        """


class RerankerSettings(Settings):
    """The settings of a re-ranker that chooses among more items than a slate holds."""

    pool: int = Field(100, ge=1, le=1000)
    """Candidates to choose among; never fewer than a slate, or than a later re-ranker's pool."""


class RerankerChecks(Checks):
    """What a third party's re-ranker must return."""

    def rerank(self, result: Any, candidates: Candidates) -> Ints:
        """Return rows of different items that may be shown, with any gaps closed."""
        n_items = len(candidates.catalogue)
        shape = len(candidates.users), _width(result)
        items = distinct(result, "items", shape, n_items)
        require_showable(items, candidates.excluded, candidates.available)
        return gather(items, first_distinct(items, shape[1], n_items))

    def __call__(self, result: Any, settings: Settings, candidates: Candidates) -> Ints:
        """The same, for a re-ranker that is a function."""
        return self.rerank(result, candidates)


def _width(rows: Any) -> int:
    try:
        return len(rows[0])
    except (TypeError, LookupError):
        return 0


RERANKERS: Registry[Reranker] = Registry("re-ranker", RerankerChecks)


def followed_by_rest(chosen: Ints, items: Ints, n_items: int) -> Ints:
    """Return each row of `chosen`, and then its other `items` in order, as wide as `items`."""
    both = np.hstack([chosen, items])
    return gather(both, first_distinct(both, items.shape[1], n_items))


def rearranged(ranking: Ranking, tiers: Ints, items: Ints) -> tuple[Ranking, Ints]:
    """Return `items` with the scores and tiers that they have in `ranking`, or as inserted."""
    places = positions_in(items, ranking.items)
    scores, tiers = gather(ranking.scores, places, -np.inf), gather(tiers, places, 0)
    inserted = (places == NOTHING) & (items != NOTHING)
    scores[inserted], tiers[inserted] = 0, INSERTED
    return Ranking(items, scores), tiers
