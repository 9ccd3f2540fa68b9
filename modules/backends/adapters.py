"""Bases that make a back end of somebody else's model. A subclass writes only the model's side."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mira.core.arrays import NOTHING, Floats, Ints, Offsets, Rows
from mira.core.errors import MiraError
from mira.core.guard import OutputError, finite
from mira.core.ratings import Ratings
from mira.learn.factorization.factors import Factors
from mira.learn.ranking.candidates import gather, strongest, without
from mira.learn.ranking.top_k import Ranker, Ranking
from mira.modules.backends.protocol import Context
from mira.modules.backends.ranked import RankedByVectors

_BLOCK = 1 << 18
"""Scores held at a time."""


class _Adapter(ABC):  # noqa: B024
    def __init__(self, settings: Any, context: Context) -> None:
        self.settings, self.context, self.n_items = settings, context, len(context.catalogue)
        self.seed = int(context.streams("back end").key) >> 33
        """For the model's own generator. It is the same in every arm of a replicate."""


class FactorModel(_Adapter, RankedByVectors):
    """A model whose score is the product of a user's vector and an item's."""

    @abstractmethod
    def fit(self, ratings: Ratings) -> tuple[ArrayLike, ArrayLike]:
        """A row for every user, and one for every item. There is at least one rating."""

    def learn(self, ratings: Ratings) -> None:
        blank = np.zeros((ratings.n_users, 1)), np.zeros((self.n_items, 1))
        users, items = self.fit(ratings) if len(ratings) else blank
        rank = np.atleast_1d(items).shape[-1]
        user_vectors = finite(users, "user vectors", (ratings.n_users, rank))
        item_vectors = finite(items, "item vectors", (self.n_items, rank))
        self.ranker = Ranker(Factors.unbiased(user_vectors, item_vectors), self.context.tie_break)


class ScoringModel(_Adapter):
    """A model that scores the whole catalogue for one user. Ties break by a keyed draw."""

    _is_fitted = False

    @abstractmethod
    def fit(self, ratings: Ratings) -> None:
        """Learn from all ratings so far, of which there is at least one."""

    @abstractmethod
    def scores(self, user: int) -> ArrayLike:
        """One for every item. The user may have no ratings."""

    def learn(self, ratings: Ratings) -> None:
        self._is_fitted = bool(len(ratings))
        if self._is_fitted:
            self.fit(ratings)

    def best(self, users: Ints, seen: Rows, count: int) -> Ranking:
        best = Ranking.empty(len(users), count)
        for rows, scores in self._blocks(users):
            items = np.tile(np.arange(self.n_items, dtype=np.int32), (len(rows), 1))
            unseen, level = without(items, seen.take(rows), self.n_items), np.zeros_like(items)
            draw = self.context.tie_break, users[rows]
            best.items[rows] = chosen = strongest(unseen, level, scores, level, count, *draw)
            best.scores[rows] = gather(scores, chosen, -np.inf)
        return best

    def score(self, users: Ints, items: Ints) -> Floats:
        wanted = items[:, None] if items.ndim == 1 else items
        found = np.empty(wanted.shape, np.float32)
        for rows, scores in self._blocks(users):
            found[rows] = gather(scores, wanted[rows], 0)
        return found.reshape(items.shape)

    def _blocks(self, users: Ints) -> Iterator[tuple[Ints, Floats]]:
        size = max(1, _BLOCK // self.n_items)
        for start in range(0, len(users), size):
            rows = np.arange(start, min(start + size, len(users)), dtype=np.int32)
            scores = np.zeros((len(rows), self.n_items), np.float32)
            for row, user in enumerate(users[rows].tolist() if self._is_fitted else ()):
                scores[row] = finite(self.scores(user), "scores", (self.n_items,))
            yield rows, scores


class Event(NamedTuple):
    user: str
    item: str
    rating: float


class EventRanker(_Adapter):
    """A service that takes events and returns slates, in its owner's ids. It gives no scores."""

    _told: Offsets | int = 0
    """How many of each user's ratings it has heard of."""

    @abstractmethod
    def observe(self, events: list[Event]) -> None:
        """The ratings since the last retraining, by user and oldest first. Each comes once."""

    @abstractmethod
    def recommend(self, user: str, count: int, barred: set[str]) -> Iterable[object]:
        """Item ids, best first. Repeats and the `barred`, rated or not on offer, are skipped."""

    def begin(self, step: int) -> None:
        """It is asked at every visit, and not once between retrainings."""

    def learn(self, ratings: Ratings) -> None:
        rows, ids = ratings.by_user, self.context.catalogue.ids
        if (rows.lengths < self._told).any():
            raise MiraError(
                f"{type(self).__name__} cannot forget events. Restore a new simulation."
            )
        places = rows._replace(starts=rows.starts + self._told).places()
        columns = (part[places].tolist() for part in (ratings.users, ratings.items, ratings.values))
        self._told = rows.lengths
        self.observe([Event(self._id(u), ids[i], r) for u, i, r in zip(*columns, strict=True)])

    def best(self, users: Ints, seen: Rows, count: int) -> Ranking:
        """A score only marks the place in the list."""
        items, ids = Ranking.empty(len(users), count).items, self.context.catalogue.ids
        for row, user in enumerate(users.tolist()):
            barred = seen.columns[seen.span(row)].tolist()
            answer = self.recommend(self._id(user), count, {ids[item] for item in barred})
            slate = list(islice(self._indices(answer, set(barred)), count))
            items[row, : len(slate)] = slate
        falling = 1 / np.arange(1, count + 1, dtype=np.float32)
        return Ranking(items, np.where(items == NOTHING, -np.inf, falling))

    def _id(self, user: int) -> str:
        return self.context.user_ids[user] if self.context.user_ids else str(user)

    def _indices(self, answer: Iterable[object], skipped: set[int]) -> Iterator[int]:
        for item in answer:
            if (index := self.context.catalogue.index.get(str(item))) is None:
                raise OutputError(f"the item {item!r}, which is not in the catalogue")
            if index not in skipped:
                skipped.add(index)
                yield index
