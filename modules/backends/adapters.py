"""Bases that make a back end of somebody else's model. A subclass writes only the model's side."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mira.core.arrays import NOTHING, Floats, Ints, Offsets, Rows, grown, ranks_within
from mira.core.errors import MiraError
from mira.core.events import Events
from mira.core.guard import OutputError, finite
from mira.core.ratings import Ratings
from mira.learn.factorization.factors import Factors
from mira.learn.ranking.candidates import gather, strongest, without
from mira.learn.ranking.top_k import Ranker, Ranking
from mira.modules.backends.protocol import Context
from mira.modules.backends.ranked import RankedByVectors

_BLOCK = 1 << 18
"""Scores held at a time."""
_SAMPLED_USERS = 32
"""Users whose mean scores stand in for those of a user whom the model has not met."""


class _Adapter(ABC):  # noqa: B024
    _offered: Ints | None = None

    def __init__(self, settings: Any, context: Context) -> None:
        self.settings, self.context, self.n_items = settings, context, len(context.catalogue)
        self.seed = int(context.streams("back end").key) >> 33
        """For the model's own generator. It is the same in every arm of a replicate."""

    def __init_subclass__(cls) -> None:
        # A `best` of the subclass's own knows of no offer, so `seen` must list what is withheld.
        if cls.__module__ != __name__ and "best" in vars(cls) and "offer" not in vars(cls):
            cls.offer = None  # type: ignore[assignment]

    def grow(self, context: Context) -> None:
        """See `Grows`. The model meets the new users and items at its next training."""
        self.context, self.n_items = context, len(context.catalogue)

    def offer(self, items: Ints) -> None:
        """See `TakesOffers`."""
        self._offered = items

    def _per_item(self, values: ArrayLike, what: str, fitted: int, *width: int) -> Floats:
        """Check a model's rows: one for each of the `fitted` items, or for each of today's."""
        is_current = fitted < self.n_items and np.shape(values)[:1] == (self.n_items,)
        return finite(values, what, (self.n_items if is_current else fitted, *width))


class FactorModel(RankedByVectors, _Adapter):
    """A model whose score is the product of a user's vector and an item's.

    Users and items that arrive between two fits have vectors of zeros.
    """

    @abstractmethod
    def fit(self, ratings: Ratings) -> tuple[ArrayLike, ArrayLike]:
        """Learn from all ratings so far, of which there is at least one.

        Returns:
            Vectors of shape (ratings.n_users, rank), and of shape (ratings.n_items, rank).
        """

    def learn(self, ratings: Ratings) -> None:
        """Call `fit`, and check its vectors."""
        blank = np.zeros((ratings.n_users, 1)), np.zeros((ratings.n_items, 1))
        users, items = self.fit(ratings) if len(ratings) else blank
        rank = np.atleast_1d(items).shape[-1]
        user_vectors = finite(users, "user vectors", (ratings.n_users, rank))
        item_vectors = self._per_item(items, "item vectors", ratings.n_items, rank)
        self._rank_by(Factors.unbiased(user_vectors, item_vectors[: ratings.n_items]))

    def grow(self, context: Context) -> None:
        """See `Grows`."""
        super().grow(context)
        if hasattr(self, "ranker"):
            self._rank_by(self.ranker.factors)

    def _rank_by(self, factors: Factors) -> None:
        context = self.context
        self.ranker = Ranker(factors.grown(context.n_users, self.n_items), context.tie_break)


class ScoringModel(_Adapter):
    """A model that scores the whole catalogue for one user. Ties break by a keyed draw.

    Until the next fit, a new user gets the mean scores of a sample of users. A new item gets the
    median score of the items without ratings, or the lowest score if there are none.
    """

    _is_fitted = False

    @abstractmethod
    def fit(self, ratings: Ratings) -> None:
        """Learn from all ratings so far, of which there is at least one."""

    @abstractmethod
    def scores(self, user: int) -> ArrayLike:
        """Return a score for each item of the last fit. Its user may have no ratings."""

    def learn(self, ratings: Ratings) -> None:
        """Call `fit`, if there are ratings."""
        if len(ratings):
            self.fit(ratings)
        self.resume(ratings)

    def resume(self, ratings: Ratings) -> None:
        """Note the users and items for which `scores` answers."""
        self._is_fitted, self._fitted_shape = bool(len(ratings)), (ratings.n_users, ratings.n_items)
        self._unrated = np.flatnonzero(ratings.item_counts == 0)
        self._new_users_scores: Floats | None = None

    def best(self, users: Ints, seen: Rows, count: int) -> Ranking:
        """See `Backend`."""
        best = Ranking.empty(len(users), count)
        offered = np.arange(self.n_items) if self._offered is None else self._offered
        for rows, scores in self._blocks(users):
            items = np.tile(offered.astype(np.int32), (len(rows), 1))
            allowed, level = without(items, seen.take(rows), self.n_items), np.zeros_like(items)
            draw = self.context.tie_break, users[rows]
            places = strongest(allowed, level, scores.take(offered, axis=1), level, count, *draw)
            best.items[rows] = chosen = gather(items, places)
            best.scores[rows] = gather(scores, chosen, -np.inf)
        return best

    def score(self, users: Ints, items: Ints) -> Floats:
        """See `Scores`."""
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
                known = self._fitted_scores(user)
                scores[row, : len(known)] = known
                if len(known) < self.n_items:
                    unrated = known[self._unrated]
                    scores[row, len(known) :] = np.median(unrated) if len(unrated) else known.min()
            yield rows, scores

    def _fitted_scores(self, user: int) -> Floats:
        n_users, n_items = self._fitted_shape
        if user < n_users:
            return self._per_item(self.scores(user), "scores", n_items)
        if self._new_users_scores is None or len(self._new_users_scores) > n_items:
            sample = range(0, n_users, -(-n_users // _SAMPLED_USERS))
            total = sum(self._fitted_scores(other).astype(np.float64) for other in sample)
            self._new_users_scores = np.asarray(total / len(sample), np.float32)
        return self._new_users_scores


class Event(NamedTuple):
    """An item that a user took, in the data's own ids. A click's rating is 1."""

    user: str
    item: str
    rating: float


class Impression(NamedTuple):
    """An item that a user was shown and passed over, in the data's own ids."""

    user: str
    item: str
    step: int
    """The step of the simulation, or 0 for what the starting data holds."""
    position: int
    """In the slate, from 0, or -1 if that is unknown."""


class EventRanker(_Adapter):
    """A service that takes events and returns slates, in its owner's ids. It gives no scores."""

    _log: Events | None = None
    _heard: tuple[Offsets, Offsets] = np.zeros(0, np.int64), np.zeros(0, np.int64)
    """How many of each user's rows it has heard of: those passed over, and those taken."""
    _withheld_ids: set[str] | None = None

    @abstractmethod
    def observe(self, events: list[Event]) -> None:
        """Hear what was taken since the last retraining, by user and oldest first, each once."""

    def observe_impressions(self, impressions: list[Impression]) -> None:
        """Override this to hear what was passed over too. It comes just before `observe`."""

    @abstractmethod
    def recommend(self, user: str, count: int, barred: set[str]) -> Iterable[object]:
        """Return item ids, best first. Repeats and the `barred` are skipped.

        Args:
            user: The user's id.
            count: The length of a slate.
            barred: The items that are not on offer, and those that the user may not take again.
        """

    def begin(self, step: int) -> None:
        """Having this method makes MIRA ask at every visit, and not once between retrainings."""

    def grow(self, context: Context) -> None:
        """See `Grows`."""
        super().grow(context)
        self._withheld_ids = None

    def offer(self, items: Ints) -> None:
        """See `TakesOffers`."""
        self._offered, self._withheld_ids = items, None

    def learn_events(self, events: Events) -> None:
        """Keep the log for `learn`, since its ratings hold only the latest of a repeated pair."""
        self._log = events

    def learn(self, ratings: Ratings) -> None:
        """Pass on what is new in the log, or in `ratings` where there is no log."""
        before, log, ids = self._heard, self._take_log(ratings), self.context.catalogue.ids
        if (grown(self._heard[True], len(before[True]))[: len(before[True])] < before[True]).any():
            raise MiraError(
                f"{type(self).__name__} cannot forget events. Restore a new simulation."
            )

        def news(taken: bool, *columns: Any) -> Iterator[tuple[Any, ...]]:
            rows = np.flatnonzero(log.taken == taken)
            rows = rows[np.argsort(log.users[rows], kind="stable")]
            users, heard = log.users[rows], grown(before[taken], ratings.n_users)
            rows = rows[ranks_within(users) >= heard[users]]
            values = (part[rows].tolist() for part in (log.users, log.items, *columns))
            return ((self._id(u), ids[i], *rest) for u, i, *rest in zip(*values, strict=True))

        if type(self).observe_impressions is not EventRanker.observe_impressions:
            shown = news(False, log.steps, log.positions)
            self.observe_impressions(list(map(Impression._make, shown)))
        self.observe(list(map(Event._make, news(True, log.ratings))))

    def resume(self, ratings: Ratings) -> None:
        """Count the log as heard, since the restored `STATE` holds what was learned from it."""
        self._take_log(ratings)

    def best(self, users: Ints, seen: Rows, count: int) -> Ranking:
        """See `Backend`. A score only marks the place in the list."""
        items, ids = Ranking.empty(len(users), count).items, self.context.catalogue.ids
        if self._withheld_ids is None:
            offered = np.arange(self.n_items) if self._offered is None else self._offered
            withheld = np.delete(np.arange(self.n_items), offered)
            self._withheld_ids = {ids[item] for item in withheld.tolist()}
        for row, user in enumerate(users.tolist()):
            own = {ids[item] for item in seen.columns[seen.span(row)].tolist()}
            answer = self.recommend(self._id(user), count, own | self._withheld_ids)
            slate = list(islice(self._indices(answer, own, self._withheld_ids), count))
            items[row, : len(slate)] = slate
        falling = 1 / np.arange(1, count + 1, dtype=np.float32)
        return Ranking(items, np.where(items == NOTHING, -np.inf, falling))

    def _take_log(self, ratings: Ratings) -> Events:
        """Return the log that goes with `ratings`, and count all its rows as heard."""
        log = self._log or Events.of(ratings.users, ratings.items, 0, ratings.values)
        self._log = None
        self._heard = np.bincount(log.users[~log.taken]), np.bincount(log.users[log.taken])
        return log

    def _id(self, user: int) -> str:
        return self.context.user_ids[user] if self.context.user_ids else str(user)

    def _indices(
        self, answer: Iterable[object], met: set[str], withheld: set[str]
    ) -> Iterator[int]:
        for item in answer:
            if (index := self.context.catalogue.index.get(name := str(item))) is None:
                raise OutputError(f"the item {item!r}, which is not in the catalogue")
            if name not in met and name not in withheld:
                met.add(name)
                yield index
