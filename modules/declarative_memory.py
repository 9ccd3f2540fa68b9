"""Declarative memory: every rating, and what a back end has learned from them.

A user's own history is always current. All else dates from the last retraining, so neighbours and
best items are worked out when first wanted and kept until the next one. What is forgotten
is left out of all that, and stays in the user's own history.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from mira.core.arrays import Bools, Floats, Ints, Offsets, Rows, grown
from mira.core.events import Events
from mira.core.ratings import Ratings
from mira.core.settings import Settings, is_builtin
from mira.learn.ranking.global_ranker import GlobalRanker
from mira.learn.ranking.top_k import Ranking
from mira.modules.backends import (
    AdjustsRatings,
    Backend,
    Changes,
    Context,
    Follows,
    HasItemVectors,
    HasUserVectors,
    KnowsUncertainty,
    LearnsEvents,
    Predicts,
    Scores,
    TakesOffers,
    restore_learning,
    tags_of,
)
from mira.modules.backends.adjustments import Adjustments
from mira.modules.backends.baselines import item_means
from mira.modules.backends.ranked import RankedByFactors
from mira.modules.messages import (
    History,
    HistoryRequest,
    ItemReply,
    ItemRequest,
    Measure,
    NeighbourRequest,
    Neighbours,
    Offer,
    RatingsReply,
    RatingsRequest,
    Reply,
    Request,
    ScoreReply,
    ScoreRequest,
    VectorReply,
    VectorRequest,
)
from mira.modules.mind import MODULES, STANDARD, Change, Derived, Mind
from mira.modules.mind.growth import grown_part, grows_in_place, keeps_up, resized
from mira.modules.retrieval.neighbour_index import (
    known_neighbours,
    space_of_ratings,
    space_of_vectors,
)
from mira.modules.retrieval.neighbours import KnownNeighbours
from mira.modules.retrieval.shortlists import Shortlists

_LISTS_END: tuple[Change, ...] = "training", "offer"


@MODULES["declarative_memory"].register(STANDARD)
class DeclarativeMemory:
    """Holds the ratings and the back end, and answers the other modules' requests.

    Attributes:
        learned: (users,) how many of each user's entries in the log the back end has learned from.
        learned_users: How many users there were at the last retraining, or 0 before the first.
        learned_items: How many items there were.
        learned_events: How many rows the log had then, for a back end that learns from events.
        withheld: The items that are not on offer.
        is_steady: Whether the back end's answers change only when it is retrained.
    """

    STATE = ("learned", "learned_users", "learned_items", "learned_events", "withheld", "backend")

    def __init__(self, settings: Settings, mind: Mind) -> None:
        self._mind, self.histories = mind, mind.log.histories
        self.learned = np.zeros(mind.context.n_users, np.int64)
        self.learned_users = self.learned_items = self.learned_events = 0
        self.withheld: Ints = np.zeros(0, np.int32)
        self.on_offer = Offer.without(self.withheld, len(mind.context.catalogue))
        self._needs_ties = tags_of(mind.backend).needs_ties
        self._use(mind.backend.build(mind.context))

    def recall(self, request: HistoryRequest) -> History:
        """Return the users' ratings, and the items that those rule out."""
        users = request.users
        return History(
            users, request.stimulus, self.histories.rows.take(users), self.excluded(users)
        )

    def find_neighbours(self, request: NeighbourRequest) -> Neighbours:
        """Return each user's nearest users. One who came after the last retraining has none."""
        users, count = request.users, request.count
        nearest = Ranking.empty(len(users), count)
        if count and (rows := np.flatnonzero(users < self.learned_users)).size:
            key = "neighbours", count
            known = self._mind.cached(key, lambda: self._neighbours(request), "training")
            nearest.items[rows], nearest.scores[rows] = known.of(users[rows])
        return Neighbours(users, nearest, self.ratings if self._keeps_ratings else self._no_ratings)

    def answer(self, request: Request[Any]) -> Reply:
        """Return the reply to a request that came through `Mind.ask`."""
        users = request.users
        match request:
            case ItemRequest(by="popularity"):
                return ItemReply(
                    users, request, self._popular(users, request.excluded, request.count)
                )
            case ItemRequest():
                best = self.best(users, request.excluded, request.count)
                return ItemReply(users, request, best, self._adjustments(users))
            case ScoreRequest():
                values = self._scorers[request.measure](users, request.items)
                # Where the back end is also asked for its best items, that reply has them.
                tells = (
                    request.measure == "score" and "backend" not in self._mind.blueprint.codelets
                )
                return ScoreReply(
                    users, request, values, self._adjustments(users) if tells else None
                )
            case RatingsRequest(lengths=None):
                return RatingsReply(users, request, self.ratings, self.learned)
            case RatingsRequest(lengths=lengths) if lengths is not None:
                return RatingsReply(users, request, self._ratings(lengths), lengths)
            case VectorRequest():
                return VectorReply(users, request, self._vectors(request.of))
        raise TypeError(f"Declarative memory cannot answer a {type(request).__name__}.")

    @property
    def ratings(self) -> Ratings:
        """As they stood at the last retraining, over the present users and items."""
        mind = self._mind
        then = mind.cached("ratings", lambda: self._ratings(self.learned), "training")
        shape = mind.context.n_users, len(mind.context.catalogue)
        return self.until_retraining("present ratings", lambda: resized(then, *shape))

    @property
    def has_forgotten(self) -> bool:
        """Whether the last retraining left out some of the log."""
        mind = self._mind
        return mind.forget.is_on and mind.cached("forgotten", self._lacks_rows, "training")

    @property
    def item_means(self) -> Floats:
        """(items,) mean ratings at the last retraining, shrunk towards the mean of all."""
        ratings = self.ratings
        # One item more, whose mean is that of every item that arrives later.
        means = self._mind.cached(
            "item means",
            lambda: item_means(resized(ratings, ratings.n_users, ratings.n_items + 1)),
            "training",
        )
        return grown(means, ratings.n_items, means[-1])[: ratings.n_items]

    def excluded(self, users: Ints) -> Rows:
        """Return the items that each user's own history rules out: none, with repeats."""
        rated = self.histories.rows.take(users)
        return rated._replace(ends=rated.starts) if self.histories.repeats else rated

    def learned_from(self, users: Ints) -> Rows:
        """Return the users' rows of `ratings`."""
        if self._keeps_ratings:
            return self.ratings.by_user.take(users)
        rows = self.histories.rows.take(users)
        return rows._replace(ends=rows.starts + self.learned[users])

    def best(self, users: Ints, excluded: Rows, count: int) -> Ranking:
        """Return the back end's `count` best items on offer, outside each row of `excluded`.

        A user gets none if the back end needs ratings that they lack.
        """
        mind, own = self._mind, self.excluded(users)
        # Shortlists notice new ratings by the length of a row, so they serve only users' own rows.
        is_own = excluded.columns is own.columns and np.array_equal(excluded.ends, own.ends)
        if not self.takes_offer:
            excluded = self.on_offer.added_to(excluded)
        if self.is_steady and mind.retrain_every > 1 and is_own:
            best = self._from_shortlists(users, excluded, count)
        else:
            best = self.backend.best(users, excluded, count)
        if self._personal:
            best.clear(self._counts[0][users] == 0)
        return best

    def popular(self, users: Ints, excluded: Rows, count: int) -> Ints:
        """Return (users, count) most rated items on offer, outside each row of `excluded`."""
        return self._popular(users, excluded, count).items

    def until_retraining(self, key: Hashable, derive: Callable[[], Derived]) -> Derived:
        """Return `derive()`, which is kept until the next retraining or arrival."""
        return self._mind.cached((self, key), derive, "training", "users", "items")

    def offer(self, available: Bools) -> None:
        """Show only the items for which (items,) `available` is true, from now on."""
        if not np.array_equal(available, self.on_offer.available):
            self.withheld = np.flatnonzero(~available).astype(np.int32)
            self._renew_offer()

    def begin(self, step: int) -> None:
        """Tell a back end whose answers change with the step."""
        self._mind.expire("step")
        if self._changing:
            self._changing.begin(step)
        if self._following:
            rows = self.histories.rows
            self._following.follow(rows._replace(starts=rows.starts + self.learned))

    def retrain(self) -> None:
        """Have the back end learn from the whole log, less what is forgotten."""
        self.learned, self.learned_users = self.histories.rows.lengths, len(self.learned)
        self.learned_items = self.histories.n_items
        if isinstance(self.backend, LearnsEvents):
            self.learned_events = self._mind.log.n_rows
        self._mind.expire("training")
        if self.has_forgotten:
            # A back end that went on from its last training would still know what was dropped.
            self._use(self._mind.backend.build(self._mind.context))
            self._renew_offer()
        ratings = None
        if self._by_factors and self._mind.all_ours:  # Others get a copy, which they may write to.
            self.histories.pack()
        if not self._keeps_ratings:
            ratings = self._ratings(self.learned)
            self._mind.cached("counts", lambda: _count(ratings), "training")
        self._train(self.backend, ratings)

    def grow(self, context: Context) -> None:
        """Make room for arrivals. New items are on offer until `offer` says otherwise."""
        self.learned = grown(self.learned, context.n_users)
        for shortlists in self._shortlists.values():
            shortlists.grow(context.n_users)
        train = self._train if self.learned_users else lambda _: None
        backend = grown_part(self.backend, self._mind.backend, context, context, train)
        is_rebuilt = backend is not self.backend
        if is_rebuilt:
            self._use(backend)
            self._mind.expire("training")
            if self.learned_users and hasattr(backend, "STATE"):
                restore_learning(backend, self.ratings, self._events)
        if is_rebuilt or len(context.catalogue) > len(self.on_offer.available):
            self._renew_offer()

    def restored(self) -> None:
        """A back end without `STATE` learns again what it knew."""
        self.learned = grown(self.learned, self._mind.context.n_users)
        self._mind.expire("training")
        if self.learned_users:
            ratings = self.ratings
            if grows_in_place(self.backend):
                ratings = resized(ratings, self.learned_users, self.learned_items)
            restore_learning(self.backend, ratings, self._events)
        self._renew_offer()

    @property
    def _keeps_ratings(self) -> bool:
        """Serving from factors alone needs only their counts, and the start of each history."""
        mind, plan = self._mind, self._mind.blueprint
        is_direct = self._by_factors and not plan.neighbours and [*plan.codelets] == ["backend"]
        return not (is_direct and mind.all_ours) or mind.forget.is_on or self.histories.repeats

    @property
    def _counts(self) -> tuple[Offsets, Offsets]:
        """Each present user's and item's number of `ratings`."""
        users, items = self._mind.cached("counts", lambda: _count(self.ratings), "training")
        context = self._mind.context
        return self.until_retraining(
            "counts", lambda: (grown(users, context.n_users), grown(items, len(context.catalogue)))
        )

    @property
    def _no_ratings(self) -> Ratings:
        context, none = self._mind.context, np.zeros(0, np.int32)
        shape = context.n_users, len(context.catalogue)
        return Ratings(none, none, np.zeros(0, np.float32), *shape, context.scale)

    @property
    def _shortlists(self) -> dict[int, Shortlists]:
        """Lists outlast a change of offer only if the back end can rank the new items alone."""
        key, cached = ("shortlists", self._mind.context.tie_break), self._mind.cached
        return cached(key, dict, "training") if self._by_factors else cached(key, dict, *_LISTS_END)

    def _from_shortlists(self, users: Ints, excluded: Rows, count: int) -> Ranking:
        mind, backend, rank_new = self._mind, self._by_factors, None
        if count not in self._shortlists:
            sizes = len(self.learned), count, mind.retrain_every
            self._shortlists[count] = Shortlists(*sizes, self.on_offer.available)
        lists = self._shortlists[count]
        if backend and len(lists.new):
            ranker = mind.cached(
                lists, lambda: backend.ranker.among(lists.new), *_LISTS_END, "users"
            )
            rank_new = ranker.best
        return lists.best(self.backend.best, users, excluded, rank_new)

    def _use(self, backend: Backend) -> None:
        self.backend = backend
        self.takes_offer = isinstance(backend, TakesOffers) and keeps_up(backend, "offer", "best")
        self._changing = backend if isinstance(backend, Changes) else None
        self._following = backend if isinstance(backend, Follows) else None
        self.is_steady = not (self._changing or self._following or self._needs_ties)
        self._personal = backend if isinstance(backend, HasUserVectors) else None
        is_ours = is_builtin(self._mind.backend.origin)
        self._by_factors = backend if is_ours and isinstance(backend, RankedByFactors) else None
        self._adjusting = backend if isinstance(backend, AdjustsRatings) else None
        self._scorers: dict[Measure, Callable[[Ints, Ints], Floats]] = {"mean_rating": self._means}
        if isinstance(backend, Scores):
            self._scorers["score"] = backend.score
        if isinstance(backend, Predicts):
            self._scorers["prediction"] = backend.predict
        if isinstance(backend, KnowsUncertainty):
            self._scorers["uncertainty"] = backend.uncertainty
        self.measures = frozenset(self._scorers)

    def _train(self, backend: Backend, ratings: Ratings | None = None) -> None:
        if isinstance(backend, LearnsEvents):
            backend.learn_events(self._events())
        backend.learn(self.ratings if ratings is None else ratings)

    def _ratings(self, lengths: Offsets) -> Ratings:
        """Times take memory, so they are added only where a part needs them."""
        mind = self._mind
        parts = mind.backend, *mind.blueprint.codelets.values()
        if not (mind.forget.is_on or any(tags_of(part).needs_times for part in parts)):
            return self.histories.ratings(lengths)
        ratings = mind.log.timed_ratings(mind.context.clock, lengths)
        if mind.forget.is_on and (times := ratings.times) is not None and len(times):
            rows = ratings.users, ratings.items, times
            return ratings.where(mind.forget.keeps(*rows, int(times.max()), mind.context))
        return ratings

    def _events(self) -> Events:
        """The log as it stood at the last retraining, less what was forgotten by then."""
        mind, size = self._mind, self.learned_events
        events = Events._make(column[:size] for column in mind.log.events())
        if not (mind.forget.is_on and events.taken.any()):
            return events
        times = mind.log.times(mind.context.clock)[:size]
        now = int(times[events.taken].max())
        return events.where(mind.forget.keeps(events.users, events.items, times, now, mind.context))

    def _lacks_rows(self) -> bool:
        if isinstance(self.backend, LearnsEvents):
            return len(self._events().users) < self.learned_events
        return len(self.ratings) < len(self.histories.ratings(self.learned))

    def _renew_offer(self) -> None:
        self.on_offer = Offer.without(self.withheld, len(self._mind.context.catalogue))
        self._mind.expire("offer")
        for shortlists in self._shortlists.values():
            shortlists.offer(self.on_offer.available)
        if self.takes_offer and isinstance(self.backend, TakesOffers):
            self.backend.offer(self.on_offer.items)

    def _popular(self, users: Ints, excluded: Rows, count: int) -> Ranking:
        def by_count() -> GlobalRanker:
            ranker = GlobalRanker(self._counts[1], self._mind.context.tie_break)
            return ranker.among(self.on_offer.items)

        ranker = self._mind.cached("popular", by_count, "training", "items", "offer")
        return ranker.best(users, excluded, count)

    def _means(self, users: Ints, items: Ints) -> Floats:
        return self.item_means[items]

    def _adjustments(self, users: Ints) -> Adjustments | None:
        return self._adjusting.adjustments(users) if self._adjusting else None

    def _vectors(self, of: str) -> Floats | None:
        if of == "users":
            return self._personal.user_vectors() if self._personal else None
        return self.backend.item_vectors() if isinstance(self.backend, HasItemVectors) else None

    def _neighbours(self, request: NeighbourRequest) -> KnownNeighbours:
        """Among the users of the last retraining, so that later arrivals change nothing."""
        context = replace(self._mind.context, n_users=(size := self.learned_users))
        ties, few_visit = context.neighbour_tie_break, context.has_few_visitors
        if self._personal:
            vectors, known = self._personal.user_vectors()[:size], self._counts[0][:size] > 0
            space = space_of_vectors(vectors, known, ties, few_visit)
        else:
            ratings = resized(self.ratings, size, self.ratings.n_items)
            space = space_of_ratings(ratings, ties, few_visit)
        return known_neighbours(space, size, request.count, request.crowd)


def _count(ratings: Ratings) -> tuple[Offsets, Offsets]:
    return ratings.by_user.lengths, ratings.item_counts
