"""What happened to each user in the latest step."""

import numpy as np

from mira.core.arrays import NOTHING, Array, Floats, Ints
from mira.core.events import Taken


class Visits:
    """Arrays with a row for each user. NOTHING and NaN mean that nothing happened.

    Attributes:
        tastes, fatigue: As they were when the step opened.
        visiting: Who came.
        organic: Who of them did not look at their slate.
        tips: The item that a friend suggested, which makes the visit organic.
        slates: (users, slate) items shown.
        items, positions, ratings, affinities: (users, picks), in the order of taking. A position
            is in the slate, from 0, or NOTHING for an item that was found elsewhere.
    """

    STATE = (
        *("tastes", "fatigue", "visiting", "organic", "tips", "slates"),
        *("items", "positions", "ratings", "affinities"),
    )

    def __init__(self, tastes: Floats, fatigue: Floats, slate: int) -> None:
        self.tastes, self.fatigue, n_users = tastes.copy(), fatigue.copy(), len(tastes)
        self.visiting, self.organic = np.zeros(n_users, bool), np.zeros(n_users, bool)
        self.acted = np.zeros(n_users, bool)
        """Who has already made their visit."""
        self.tips = np.full(n_users, NOTHING, np.int32)
        self.slates = np.full((n_users, slate), NOTHING, np.int32)
        self.items, self.positions = np.full((2, n_users, 1), NOTHING, np.int32)
        self.ratings, self.affinities = np.full((2, n_users, 1), np.nan, np.float32)

    def add(self, users: Ints, pick: int, items: Ints, positions: Ints | int = NOTHING) -> None:
        """Record the item that each of `users` takes as their `pick`-th, counting from 0."""
        if pick == self.items.shape[1]:
            self.items, self.positions = _widened(self.items), _widened(self.positions)
            self.ratings, self.affinities = _widened(self.ratings), _widened(self.affinities)
        self.items[users, pick], self.positions[users, pick] = items, positions

    def taken(self) -> tuple[Taken, Floats]:
        """Return a row for each item taken, and the user's affinity for it."""
        places = np.flatnonzero(self.items != NOTHING)
        columns = (table.take(places) for table in (self.items, self.ratings, self.positions))
        users = (places // self.items.shape[1]).astype(np.int32)
        return Taken(users, *columns), self.affinities.take(places)  # type: ignore[arg-type]


def mean_per_user(values: Floats) -> Floats:
    """Return the mean of each row of (users, picks) values, or NaN where a user took nothing."""
    if values.shape[1] == 1:
        return values[:, 0]
    counts = np.count_nonzero(~np.isnan(values), axis=1)
    return np.asarray(np.nansum(values, axis=1) / np.where(counts, counts, np.nan), np.float32)


def _widened(table: Array) -> Array:
    empty = np.nan if table.dtype.kind == "f" else NOTHING
    return np.pad(table, [(0, 0), (0, 1)], constant_values=empty)
