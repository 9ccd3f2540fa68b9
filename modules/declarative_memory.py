"""Declarative memory: every rating, and what a back end has learned from them.

A user's own history is always current. All else dates from the last retraining, so neighbours and
best items are worked out when first wanted and kept until the next one.
"""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from mira.core.arrays import Bools, Floats, Ints, Rows
from mira.core.events import Events
from mira.core.histories import Histories
from mira.core.native.kernels import kernel
from mira.core.ratings import Ratings
from mira.core.settings import Settings
from mira.learn.ranking.top_k import GlobalRanker, Ranking
from mira.modules.backends import Changes, HasUserVectors, Scores, restore_learning
from mira.modules.backends.baselines import item_means
from mira.modules.messages import Feedback, History, HistoryRequest, NeighbourRequest, Neighbours
from mira.modules.mind import MODULES, STANDARD, Mind
from mira.modules.retrieval.neighbour_index import space_of_ratings, space_of_vectors
from mira.modules.retrieval.neighbours import KnownNeighbours, pool_ratings
from mira.modules.retrieval.shortlists import Shortlists

Derived = TypeVar("Derived")


@MODULES["declarative_memory"].register(STANDARD)
class DeclarativeMemory:
    """Holds the ratings and the back end, and answers the other modules' questions."""

    STATE = ("_own_log", "learned", "withheld", "backend")

    def __init__(self, settings: Settings, mind: Mind) -> None:
        self.histories, self.retrain_every = mind.log or Histories(mind.ratings), mind.retrain_every
        self._context = mind.context
        self._own_log = None if mind.log else self.histories
        self.backend = backend = mind.backend.build(mind.context)
        self.scorer = backend if isinstance(backend, Scores) else None
        self._changing = backend if isinstance(backend, Changes) else None
        self._personal = backend if isinstance(backend, HasUserVectors) else None
        self.learned = np.zeros(mind.context.n_users, np.int64)
        """How many of each user's ratings the back end has learned from."""
        self.withheld: Ints = np.zeros(0, np.int32)
        self._forget()

    @property
    def ratings(self) -> Ratings:
        """As they stood at the last retraining."""
        return self.until_retraining("ratings", lambda: self.histories.ratings(self.learned))

    def recall(self, request: HistoryRequest) -> History:
        rated = self.histories.rows.take(request.users)
        barred = _bar(self.withheld, rated, self.ratings.n_items) if len(self.withheld) else rated
        return History(request.users, request.stimulus, rated, barred)

    def find_neighbours(self, request: NeighbourRequest) -> Neighbours:
        users, count = request.users, request.count
        nearest = Ranking.empty(len(users), 0)
        if count:
            known = self.until_retraining(("neighbours", count), lambda: self._neighbours(count))
            nearest = known.of(users)
        return Neighbours(users, nearest, pool_ratings(self.ratings, nearest), self.ratings.by_user)

    def best(self, users: Ints, barred: Rows, count: int) -> Ranking:
        """The back end's best items, or none if it needs ratings that a user lacks."""
        if self._changing or self.retrain_every == 1:
            best = self.backend.best(users, barred, count)
        else:
            if count not in self._shortlists:
                self._shortlists[count] = Shortlists(
                    len(self.learned), count, self.retrain_every - 1
                )
            best = self._shortlists[count].best(self.backend, users, barred)
        if self._personal:
            best.clear(self.learned[users] == 0)
        return best

    def popular(self, users: Ints, barred: Rows, count: int) -> Ints:
        """The most rated items outside each user's row of `barred`, (users, count)."""
        tie_break = self._context.tie_break
        chart = self.until_retraining(
            "popular", lambda: GlobalRanker(self.ratings.item_counts, tie_break)
        )
        return chart.best(users, barred, count).items

    @property
    def item_means(self) -> Floats:
        return self.until_retraining("item means", lambda: item_means(self.ratings))

    def worth(self, users: Ints, items: Ints) -> Floats:
        """The back end's score of some items, or else their mean rating."""
        return self.scorer.score(users, items) if self.scorer else self.item_means[items]

    def until_retraining(self, key: Hashable, derive: Callable[[], Derived]) -> Derived:
        """Keep something that follows from `ratings` and the back end alone."""
        if key not in self._derived:
            self._derived[key] = derive()
        derived: Derived = self._derived[key]
        return derived

    def begin(self, step: int) -> None:
        if self._changing:
            self._changing.begin(step)

    def offer(self, available: Bools) -> None:
        withheld = np.flatnonzero(~available).astype(np.int32)
        if not np.array_equal(withheld, self.withheld):
            self.withheld = withheld
            self._shortlists.clear()

    def learn(self, feedback: Feedback) -> None:
        if self._own_log:
            self._own_log.append(feedback.users, feedback.items, feedback.ratings)

    def retrain(self) -> None:
        self.learned = self.histories.rows.lengths
        self._forget()
        self.backend.learn(self.ratings)

    def restored(self) -> None:
        self._forget()
        ratings = self.ratings
        events = Events.of(ratings.users, ratings.items, 0, ratings.values)
        restore_learning(self.backend, ratings, lambda: events)

    @property
    def _shortlists(self) -> dict[int, Shortlists]:
        return self.until_retraining("shortlists", dict)

    def _neighbours(self, count: int) -> KnownNeighbours:
        tie_break = self._context.neighbour_tie_break
        if self._personal:
            space = space_of_vectors(self._personal.user_vectors(), self.learned > 0, tie_break)
        else:
            space = space_of_ratings(self.ratings, tie_break)
        return KnownNeighbours(space, len(self.learned), count)

    def _forget(self) -> None:
        self._derived: dict[Hashable, Any] = {}


@kernel
def _bar(withheld: Ints, rated: Rows, n_items: int) -> Rows:
    """Each row as the withheld items, then the rated items that are not among them."""
    is_withheld = np.zeros(n_items, np.bool_)
    starts, ends = np.empty_like(rated.starts), np.empty_like(rated.ends)
    size = len(starts) * len(withheld) + (rated.ends - rated.starts).sum()
    items, at = np.empty(size, np.int32), 0
    for row in range(len(starts)):
        starts[row] = at
        for item in withheld:
            items[at], is_withheld[item] = item, True
            at += 1
        for entry in range(rated.starts[row], rated.ends[row]):
            if not is_withheld[rated.columns[entry]]:
                items[at] = rated.columns[entry]
                at += 1
        ends[row] = at
    return Rows(starts, ends, items, np.empty(0, np.float32))
