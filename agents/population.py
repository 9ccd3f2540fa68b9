"""The true state of people and items, which the recommender never sees."""

import numpy as np

from mira.agents.turnover import Timetable
from mira.core.arrays import NOTHING, Bools, Floats, Ints
from mira.core.dataset import Dataset
from mira.core.histories import Histories
from mira.learn.factorization.factors import Factors, directions
from mira.learn.people.own_styles import OwnStyles


class Visits:
    """What happened to each user in the latest step. NOTHING and NaN mean that nothing did."""

    STATE = (
        *("visiting", "organic", "tipped", "slates", "positions"),
        *("items", "ratings", "affinities", "vectors"),
    )

    def __init__(self, vectors: Floats, slate: int) -> None:
        self.vectors, n_users = vectors, len(vectors)
        """Users' true factors before the step changed them."""
        self.visiting, self.organic = np.zeros(n_users, bool), np.zeros(n_users, bool)
        self.tipped = np.zeros(n_users, bool)
        """Those organic visits that followed a friend's tip."""
        self.slates = np.full((n_users, slate), NOTHING, np.int32)
        self.positions = np.full(n_users, NOTHING, np.int32)
        self.items = np.full(n_users, NOTHING, np.int32)
        self.ratings = np.full(n_users, np.nan, np.float32)
        self.affinities = np.full(n_users, np.nan, np.float32)

    @property
    def raters(self) -> Ints:
        return np.flatnonzero(self.items != NOTHING).astype(np.int32)


class Population:
    """A row for each user who will ever take part; masks say who and what is there now.

    affinity = user bias + item bias + taste . item traits - fatigue . item genres
    """

    STATE = (
        *("tastes", "fatigue", "extremity", "moods", "favourites", "present"),
        *("available", "item_counts", "item_sums", "histories", "visits"),
    )

    def __init__(
        self,
        data: Dataset,
        truth: Factors,
        popularity: Floats,
        timetable: Timetable,
        own_styles: OwnStyles | None = None,
        own_activity: Floats | None = None,
    ) -> None:
        history, n_users = data.ratings, data.ratings.n_users
        self.start, self.popularity, self.timetable = truth, popularity, timetable
        self.own_styles, self.scale = own_styles, history.scale
        self.own_activity = np.ones(n_users, np.float32) if own_activity is None else own_activity
        self.genres = directions(_genres(data.catalogue.genres, truth.items).astype(np.float32))
        self.tastes = truth.users.copy()
        self.fatigue = np.zeros((n_users, 0), np.float32)
        """It has no columns until somebody can be bored."""
        self.extremity = np.zeros(n_users, np.float32)
        self.moods = np.full(n_users, np.nan, np.float32)
        self.favourites = np.full(n_users, NOTHING, np.int32)
        """The latest item that each user liked."""
        self.present, self.available = timetable.joins == 0, timetable.debuts == 0
        self.item_counts = np.zeros(history.n_items, np.int64)
        self.item_sums = np.zeros(history.n_items)
        self.histories = Histories(history)
        self.visits = Visits(self.tastes.copy(), 0)
        self._tally(history.users, history.items, history.values)

    def __len__(self) -> int:
        return len(self.tastes)

    def begin(self, step: int, slate: int) -> None:
        """Let in whoever and whatever is due, and clear the visits."""
        joins, debuts, expiries = self.timetable
        if step > 0:
            self.present |= joins == step
            self.available = (debuts <= step) & (step < expiries)
        self.visits = Visits(self._vectors(), slate)

    def allow_boredom(self) -> None:
        if not self.fatigue.size:
            self.fatigue = np.zeros((len(self), self.genres.shape[1]), np.float32)

    def affinity(self, users: Ints, items: Ints) -> Floats:
        """`items` has an entry, or a row, for each of `users`."""
        affinities = self.start._replace(users=self.tastes).score(users, items)
        if self.fatigue.size:
            # A sum of its own leaves those who are not bored exactly as they would have been.
            affinities -= Factors.unbiased(self.fatigue, self.genres).score(users, items)
        return affinities

    def truth(self, vectors: Floats | None = None) -> Factors:
        """Affinities as one product, by default as they are now. Fatigue counts as more traits."""
        users, items = self._vectors() if vectors is None else vectors, self.start.items
        if users.shape[1] > items.shape[1]:
            items = np.hstack([items, self.genres])
        return self.start._replace(users=users, items=items)

    def displayed_means(self, items: Ints) -> Floats:
        """Mean ratings before the present step, on the scale taken as [0, 1]; NaN if unrated."""
        counts = self.item_counts[items]
        return self.scale.to_unit(self.item_sums[items] / np.where(counts, counts, np.nan))

    def remember(self) -> None:
        """Add the latest step's ratings to the histories."""
        raters = self.visits.raters
        rated = raters, self.visits.items[raters], self.visits.ratings[raters]
        self.histories.append(*rated)
        self._tally(*rated)

    def _tally(self, users: Ints, items: Ints, ratings: Floats) -> None:
        self.item_counts += np.bincount(items, minlength=len(self.item_counts))
        self.item_sums += np.bincount(items, ratings, len(self.item_sums))
        liked = np.flatnonzero(ratings >= self.scale.liked)
        self.favourites[users[liked]] = items[liked]

    def _vectors(self) -> Floats:
        return np.hstack([self.tastes, -self.fatigue]) if self.fatigue.size else self.tastes.copy()


def _genres(known: Bools, traits: Floats) -> Bools:
    """Where the data has no genres, an item's is its strongest true trait, with its sign."""
    if known.any():
        return known
    signed = np.hstack([traits, -traits])
    return np.asarray(np.arange(signed.shape[1]) == signed.argmax(axis=1)[:, None])
