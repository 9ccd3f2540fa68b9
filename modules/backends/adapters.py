"""Bases that make a back end of somebody else's model. A subclass writes only the model's side."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mira.core.arrays import NOTHING, Array, Floats, Ints, Offsets, Rows, grown, ranks_within
from mira.core.errors import MiraError
from mira.core.events import Events
from mira.core.guard import OutputError, finite
from mira.core.ratings import Ratings
from mira.core.settings import is_builtin
from mira.core.state import export_state, restore_state
from mira.learn.factorization.factors import Factors
from mira.learn.ranking.top_k import Ranker, Ranking
from mira.modules.backends.brute_force import best_by_score
from mira.modules.backends.checks import exact_scores
from mira.modules.backends.protocol import ABILITIES, Context
from mira.modules.backends.ranked import RankedByVectors

_SAMPLED_USERS = 32
"""Users whose mean scores stand in for those of a user whom the model has not met."""


class Adapter(ABC):  # noqa: B024
    """What the three bases share: `settings`, `context`, `n_items` and `seed`."""

    _offered: Ints | None = None

    def __init__(self, settings: Any, context: Context) -> None:
        self.settings, self.context, self.n_items = settings, context, len(context.catalogue)
        self.seed = int(context.streams("back end").key) >> 33
        """For the model's own generator. It is the same in every arm of a replicate."""

    def __init_subclass__(cls) -> None:
        # A subclass's own `best` ignores `offer`, so `excluded` must list the withheld items too.
        if cls.__module__ != __name__ and "best" in vars(cls) and "offer" not in vars(cls):
            cls.offer = None  # type: ignore[assignment]

    @property
    def handles_growth(self) -> bool:
        """Whether `grow` is enough for arrivals, even if the subclass has an `__init__`.

        It is not if the subclass writes a method of `protocol.py`, which MIRA calls directly.
        """
        methods = (getattr(type(self), name, None) for name in ("learn", "best", *ABILITIES))
        return all(is_builtin(method.__module__) for method in methods if method)

    def grow(self, context: Context) -> None:
        """See `Grows`. The model meets the new users and items at its next training."""
        self.context, self.n_items = context, len(context.catalogue)

    def offer(self, items: Ints) -> None:
        """See `TakesOffers`."""
        self._offered = items

    @property
    def _items_on_offer(self) -> Ints:
        return np.arange(self.n_items, dtype=np.int32) if self._offered is None else self._offered


class _FittedModel(Adapter):
    """An adapter whose model is fitted to all ratings, at their numbers of users and items."""

    def __init__(self, settings: Any, context: Context) -> None:
        super().__init__(settings, context)
        self._built_for = context.n_users, self.n_items

    def _catch_up(self, ratings: Ratings) -> None:
        """Run a subclass's `__init__` again after growth, since it may have sized its arrays.

        Its `STATE` is kept, in the first rows and columns. One that overrides `grow` is left alone.
        """
        kind, shape = type(self), (ratings.n_users, ratings.n_items)
        is_outgrown = any(np.greater(shape, self._built_for))
        if is_outgrown and kind.__init__.__module__ != __name__ == kind.grow.__module__:
            old = export_state(self)
            kind.__init__(self, self.settings, self.context)
            for name, new in export_state(self).items():
                kept = old.get(name, new)
                if kept.ndim == new.ndim > 0 and all(np.less_equal(kept.shape, new.shape)):
                    old[name] = new.astype(kept.dtype)
                    old[name][tuple(map(slice, kept.shape))] = kept
            restore_state(self, old)


def _row_count(values: Any, fitted: int, present: int) -> int:
    """A model owes a row for each of the `fitted` users or items, and may cover the `present`."""
    return fitted if fitted == present else min(max(len(np.atleast_1d(values)), fitted), present)


def _copied(ratings: Ratings) -> Ratings:
    """Ratings that a model may change in place, as libraries do, without harm to the cycle's."""
    return ratings.where(np.ones(len(ratings), bool))


class _Vectors:
    """What a `FactorModel` last returned. A state of format 1 holds none."""

    STATE = ("users", "items")
    users: Floats | None = None
    items: Floats | None = None


class FactorModel(RankedByVectors, _FittedModel):
    """A model whose score is the product of a user's vector and an item's.

    Users and items that arrive between two fits have vectors of zeros.
    """

    def __init__(self, settings: Any, context: Context) -> None:
        super().__init__(settings, context)
        self._last_fit = _Vectors()
        # A subclass that is restored from its `STATE` is not fitted again.
        if isinstance(names := getattr(type(self), "STATE", None), tuple | list):
            self.STATE = (*names, "_last_fit")

    @abstractmethod
    def fit(self, ratings: Ratings) -> tuple[ArrayLike, ArrayLike]:
        """Learn from all ratings so far, of which there is at least one.

        Returns:
            Vectors of shape (ratings.n_users, rank), and of shape (ratings.n_items, rank).
        """

    def learn(self, ratings: Ratings) -> None:
        """Call `fit`, and check its vectors."""
        self._catch_up(ratings)
        blank = np.zeros((ratings.n_users, 1)), np.zeros((ratings.n_items, 1))
        result = self.fit(_copied(ratings)) if len(ratings) else blank
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise OutputError(f"{result!r:.40} from `fit`, and not users' and items' vectors")
        users, items = result
        rank, n_users, n_items = np.atleast_1d(items).shape[-1], ratings.n_users, ratings.n_items
        shape = _row_count(users, n_users, self.context.n_users), rank
        self._last_fit.users = finite(users, "user vectors", shape)[:n_users]
        shape = _row_count(items, n_items, self.n_items), rank
        self._last_fit.items = finite(items, "item vectors", shape)[:n_items]
        self._rank()

    def resume(self, ratings: Ratings) -> None:
        """Rank by the saved vectors, or fit again if there are none."""
        self._built_for = ratings.n_users, ratings.n_items
        if self._last_fit.users is None:
            self.learn(ratings)
        self._rank()

    def grow(self, context: Context) -> None:
        """See `Grows`."""
        super().grow(context)
        self._rank()

    def _rank(self) -> None:
        fit, context = self._last_fit, self.context
        if fit.users is not None and fit.items is not None:
            factors = Factors.unbiased(fit.users, fit.items).grown(context.n_users, self.n_items)
            self.ranker = Ranker(factors, context.tie_break)


class ScoringModel(_FittedModel):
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
        """Return a score for each item of the last fit. The user may have no ratings."""

    def learn(self, ratings: Ratings) -> None:
        """Call `fit`, if there are ratings."""
        self._catch_up(ratings)
        if len(ratings):
            self.fit(_copied(ratings))
        self.__note(ratings)

    def resume(self, ratings: Ratings) -> None:
        """Note the users and items for which `scores` answers."""
        self.__note(ratings)

    def best(self, users: Ints, excluded: Rows, count: int) -> Ranking:
        """See `Backend`."""
        offered = self._items_on_offer

        def scores_of(block: Ints) -> Array:
            return np.array([self.__padded_scores(user)[offered] for user in block.tolist()])

        return best_by_score(scores_of, self.context, offered, users, excluded, count)

    def score(self, users: Ints, items: Ints) -> Floats:
        """See `Scores`."""
        found = np.empty(items.shape, np.float32)
        for row, user in enumerate(users.tolist()):
            found[row] = self.__padded_scores(user)[items[row]]
        return found

    def __note(self, ratings: Ratings) -> None:
        self._is_fitted, self._built_for = bool(len(ratings)), (ratings.n_users, ratings.n_items)
        self.__unrated = np.flatnonzero(ratings.item_counts == 0)
        self.__typical: Array | None = None

    def __padded_scores(self, user: int) -> Array:
        if not self._is_fitted:
            return np.zeros(self.n_items, np.float32)
        if len(known := self.__fitted_scores(user)) == self.n_items:
            return known
        unrated = known[self.__unrated]
        return grown(known, self.n_items, np.median(unrated) if len(unrated) else known.min())

    def __fitted_scores(self, user: int) -> Array:
        n_users, n_items = self._built_for
        if user < n_users:
            scores = self.scores(user)
            return exact_scores(scores, (_row_count(scores, n_items, self.n_items),))[:n_items]
        if self.__typical is None:
            sample = range(0, n_users, -(-n_users // _SAMPLED_USERS))
            total = sum(self.__fitted_scores(other).astype(np.float64) for other in sample)
            self.__typical = np.asarray(total / len(sample))
        return self.__typical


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


class EventRanker(Adapter):
    """A service that takes events and returns slates, in its owner's ids. It gives no scores.

    It is not built again when users or items arrive. Their ids simply appear in later calls, and in
    `self.context`. To be told of them at once, extend `grow`.
    """

    __log: Events | None = None
    __heard: tuple[Offsets, Offsets] = np.zeros(0, np.int64), np.zeros(0, np.int64)
    """How many of each user's rows it has heard of: those passed over, and those taken."""
    _withheld_ids: set[str] | None = None

    @abstractmethod
    def observe(self, events: list[Event]) -> None:
        """Receive the items taken since the last retraining, by user and oldest first."""

    def observe_impressions(self, impressions: list[Impression]) -> None:
        """Receive the items shown and not taken. It is optional, and comes before `observe`."""

    @abstractmethod
    def recommend(self, user: str, count: int, excluded: set[str]) -> Iterable[object]:
        """Return item ids, best first. Repeats and those in `excluded` are skipped.

        Args:
            user: The user's id.
            count: The length of a slate.
            excluded: The items that are not on offer, and those that the user may not take again.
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
        self.__log = events

    def learn(self, ratings: Ratings) -> None:
        """Pass on what is new in the log, or in `ratings` where there is no log."""
        before, log, ids = self.__heard, self._take_log(ratings), self.context.catalogue.ids
        if (grown(self.__heard[True], len(before[True]))[: len(before[True])] < before[True]).any():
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

    def best(self, users: Ints, excluded: Rows, count: int) -> Ranking:
        """See `Backend`. A score only marks the place in the list."""
        items, ids = Ranking.empty(len(users), count).items, self.context.catalogue.ids
        if self._withheld_ids is None:
            withheld = np.delete(np.arange(self.n_items), self._items_on_offer)
            self._withheld_ids = {ids[item] for item in withheld.tolist()}
        for row, user in enumerate(users.tolist()):
            own = {ids[item] for item in excluded.columns[excluded.span(row)].tolist()}
            answer = self.recommend(self._id(user), count, own | self._withheld_ids)
            slate = list(islice(self._indices(answer, own, self._withheld_ids), count))
            items[row, : len(slate)] = slate
        falling = 1 / np.arange(1, count + 1, dtype=np.float32)
        return Ranking(items, np.where(items == NOTHING, -np.inf, falling))

    def _take_log(self, ratings: Ratings) -> Events:
        """Return the log that goes with `ratings`, and count all its rows as heard."""
        log = self.__log or Events.of(ratings.users, ratings.items, 0, ratings.values)
        self.__log = None
        self.__heard = np.bincount(log.users[~log.taken]), np.bincount(log.users[log.taken])
        return log

    def _id(self, user: int) -> str:
        return self.context.user_ids[user] if self.context.user_ids else str(user)

    def _indices(
        self, answer: Iterable[object], met: set[str], withheld: set[str]
    ) -> Iterator[int]:
        if isinstance(answer, str) or not isinstance(answer, Iterable):
            raise OutputError(f"{answer!r:.40} from `recommend`, and not a list of item ids")
        for item in answer:
            if (index := self.context.catalogue.index.get(name := str(item))) is None:
                raise OutputError(f"the item {item!r}, which is not in the catalogue")
            if name not in met and name not in withheld:
                met.add(name)
                yield index
