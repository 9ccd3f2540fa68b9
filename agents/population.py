"""The true state of people, which the recommender never sees."""

from copy import copy
from typing import Self

import numpy as np

from mira.agents.items import ItemPool
from mira.agents.preferences.factors import FactorPreferences, factors_of
from mira.agents.preferences.protocol import PreferenceModel
from mira.agents.user_batch import UserBatch
from mira.agents.visits import Visits
from mira.core.arrays import NOTHING, Bools, Floats, Ints, Rows, grown, native
from mira.core.histories import Histories
from mira.core.ratings import Ratings
from mira.core.registry import Component
from mira.core.state import carry_over
from mira.core.streams import Streams
from mira.learn.factorization.factors import Factors
from mira.learn.people.axis import Axis, sides_of
from mira.learn.people.interest import SYNTHETIC_CHOICE, ChoiceFit
from mira.learn.people.own_styles import OwnStyles
from mira.learn.ranking.candidates import gather, strongest, without
from mira.learn.ranking.tie_break import TieBreak
from mira.learn.ranking.top_k import Ranker, Ranking

_SCORES_AT_ONCE = 2**20
_ITEMS_IN_MEAN = 200


class Population:
    """The users so far, a row each. Its `interest` and `affinity` include boredom.

    Attributes:
        start: The users as they were when they came.
        items: The item pool.
        fit: The weights of choice, as a log gave them or as assumed.
        tastes: (users, traits), as they are now.
        axis: The line in trait space on which users have `opinions`, and items `slants`.
        start_opinions, sides: Each user's opinion when they came, and its sign: -1 or +1.
            Without tastes, opinions and slants are NaN and sides 0.
        fatigue: (users, genres) affinity lost to boredom. No columns until someone can be bored.
        extremity, moods: An entry for each user. A mood is NaN before the first visit.
        favourites: The latest item that each user liked, or NOTHING.
        n_joined: How many rows have joined, counted from the first. Any others are reserved.
        present: Who has joined and not left.
        model, preferences: The choice of preference model, and the model itself.
        histories: Every user's ratings so far.
        visits: What happened in the latest step.
    """

    STATE = (
        *("tastes", "fatigue", "extremity", "moods", "favourites", "n_joined", "present"),
        *("histories", "visits", "preferences"),
    )

    def __init__(
        self,
        users: UserBatch,
        n_joined: int,
        items: ItemPool,
        history: Ratings,
        preferences: Component[PreferenceModel],
        streams: Streams,
        axis: Axis,
        repeats: bool = False,
        fit: ChoiceFit | None = None,
    ) -> None:
        self.is_real, self.fit = users.own_styles is not None, fit or SYNTHETIC_CHOICE
        self.start, self.items, self.streams, self.scale = users, items, streams, history.scale
        self.n_joined, self.present = n_joined, np.arange(len(users.ids)) < n_joined
        self.tastes, self.axis = users.tastes.copy(), axis
        self._take_sides()
        self.fatigue = np.zeros((len(self), 0), np.float32)
        self.extremity = np.zeros(len(self), np.float32)
        self.moods = np.full(len(self), np.nan, np.float32)
        self.favourites = np.full(len(self), NOTHING, np.int32)
        self.histories, self.visits = Histories(history, repeats), self.no_visits(0)
        self._count(history.users, history.items, history.values)
        self.model, self._modelled = preferences, (len(self), len(items))
        self.ids, self.attributes, self.biases = users.ids, users.attributes, users.biases
        self.preferences = preferences.build(self)

    def __len__(self) -> int:
        return len(self.tastes)

    @property
    def own_styles(self) -> OwnStyles | None:
        """Real users' rating styles, or None in a synthetic world."""
        return self.start.own_styles

    @property
    def opinions(self) -> Floats:
        """(users,) places on the axis now, measured from its middle."""
        return self.axis.opinions(self.tastes)

    @property
    def slants(self) -> Floats:
        """(items,) places on the axis. An item suits the side that has the sign of its slant."""
        return self.axis.slants(self.items.traits)

    def add(self, users: UserBatch) -> None:
        """Append rows for users who have yet to `join`."""
        first, self.start = len(self), self.start.extended(users)
        self.ids, self.attributes = self.start.ids, self.start.attributes
        self.biases = self.start.biases
        self.tastes = np.concatenate([self.tastes, self.start.tastes[first:]])
        self._take_sides()
        empty = {"fatigue": 0, "extremity": 0, "moods": np.nan, "favourites": NOTHING, "present": 0}
        for name, value in empty.items():
            setattr(self, name, grown(getattr(self, name), len(self), value))

    def join(self, count: int) -> None:
        """Let the next `count` rows take part."""
        self.present[self.n_joined : self.n_joined + count] = True
        self.n_joined += count

    def resize(self) -> None:
        """Fit the histories and the preference model to the users and items that were added."""
        if (sizes := (len(self), len(self.items))) != self._modelled:
            self.histories.grow(*sizes)
            old, self._modelled = self.preferences, sizes
            if hasattr(old, "grow"):
                old.grow(self)
            else:
                self.preferences = self.model.build(self)
                carry_over(old, self.preferences)

    def no_visits(self, slate: int) -> Visits:
        """Return an empty record of a step that opens now, with slates of this length."""
        return Visits(self.tastes, self.fatigue, slate)

    def allow_boredom(self) -> None:
        """Give `fatigue` its columns."""
        if not self.fatigue.size:
            self.fatigue = np.zeros((len(self), self.items.genres.shape[1]), np.float32)

    def at_opening(self) -> Self:
        """Return a view in which tastes and fatigue are as they were when the step opened."""
        view = copy(self)
        view.tastes, view.fatigue = self.visits.tastes, self.visits.fatigue
        return view

    def interest(self, users: Ints, items: Ints) -> Floats:
        """Return how much (rows,) `users` are drawn to (rows,) or (rows, k) `items`, per item."""
        return self._less_fatigue(self.preferences.interest(self, users, items), users, items)

    def affinity(self, users: Ints, items: Ints) -> Floats:
        """Return how much (rows,) `users` would enjoy (rows,) or (rows, k) `items`, per item."""
        return self._less_fatigue(self.preferences.affinity(self, users, items), users, items)

    def browsing(self, users: Ints, items: Ints) -> Floats:
        """Return the log-odds by which `users` who browse choose among (rows, k) `items`."""
        return self._less_fatigue(self.preferences.browsing(self, users, items), users, items, 0.5)

    def mean_affinity(self, users: Ints) -> Floats:
        """Return each of `users`' mean affinity for the items on offer: the zero of welfare.

        Where affinity is no factor model, it is estimated on up to 200 of them, drawn at each step.
        """
        if not len(offered := self.items.offered):
            return np.zeros(len(users), np.float32)
        if self._has_factors:
            traits, bias, genres = self.items.mean_item
            first, factors = (
                np.zeros_like(users),
                Factors(self.tastes, traits, self.biases, bias, 0.0),
            )
            means = factors.score(users, first)
            return (
                means - (self.fatigue[users] * genres).sum(axis=1) if self.fatigue.size else means
            )
        rng = self.streams("mean affinity", self.items.next_step).generator()
        sample = rng.choice(offered, min(len(offered), _ITEMS_IN_MEAN), replace=False)
        blocks = np.array_split(users, 1 + len(users) * len(sample) // _SCORES_AT_ONCE)
        scores = (self.affinity(block, np.tile(sample, (len(block), 1))) for block in blocks)
        return np.concatenate([block.mean(axis=1) for block in scores])

    def best(
        self, users: Ints, among: Ints, excluded: Rows, count: int, tie_break: TieBreak
    ) -> Ranking:
        """Return each user's `count` items of greatest affinity; see `Preferences.best`."""
        if self._has_factors:
            return Ranker(self._as_factors(), tie_break).among(among).best(users, excluded, count)
        best, size = Ranking.empty(len(users), count), max(1, _SCORES_AT_ONCE // max(1, len(among)))
        for start in range(0, len(users), size):
            rows = np.arange(start, min(start + size, len(users)))
            items = np.tile(among, (len(rows), 1))
            scores, level = self.affinity(users[rows], items), np.zeros_like(items)
            items = without(items, excluded.take(rows), len(self.items))
            places = strongest(items, level, scores, level, count, tie_break, users[rows])
            best.items[rows], best.scores[rows] = (
                gather(items, places),
                gather(scores, places, -np.inf),
            )
        return best

    def excluded(self, users: Ints) -> Rows:
        """Return, for each of `users`, the items that they will not take again."""
        rows = self.histories.rows.take(users)
        return rows._replace(ends=rows.starts) if self.histories.repeats else rows

    def displayed_means(self, items: Ints) -> Floats:
        """Return mean ratings before this step, on the scale taken as [0, 1]; NaN if unrated."""
        counts = self.items.taken[items]
        return self.scale.to_unit(self.items.rating_sums[items] / np.where(counts, counts, np.nan))

    def leave(self, users: Ints | Bools) -> None:
        """Let users leave for good."""
        self.present[users] = False

    def remember(self, users: Ints, items: Ints, ratings: Floats) -> None:
        """Add a step's ratings, grouped by user, to the histories."""
        self.histories.append(users, items, ratings)
        self._count(users, items, ratings)

    def _take_sides(self) -> None:
        self.start_opinions = self.axis.opinions(self.start.tastes)
        self.sides = sides_of(self.start_opinions)

    def _count(self, users: Ints, items: Ints, ratings: Floats) -> None:
        self.items.count_ratings(items, ratings)
        liked = np.flatnonzero(ratings >= self.scale.liked)
        self.favourites[native(users[liked])] = items[liked]

    @property
    def _has_factors(self) -> bool:
        return self.preferences.__class__.affinity is FactorPreferences.affinity

    def _less_fatigue(self, values: Floats, users: Ints, items: Ints, weight: float = 1) -> Floats:
        if not self.fatigue.size:
            return values
        # A sum of its own leaves those who are not bored exactly as they would have been.
        fatigue = Factors.unbiased(self.fatigue, self.items.genres).score(users, items)
        return values - weight * fatigue

    def _as_factors(self) -> Factors:
        """Fatigue counts as further traits, so that one product ranks all items."""
        factors = factors_of(self)
        if not self.fatigue.size:
            return factors
        users, items = np.hstack([self.tastes, -self.fatigue]), self.items.genres
        return factors._replace(users=users, items=np.hstack([factors.items, items]))
