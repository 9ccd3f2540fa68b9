"""What happened to each user in the latest step."""

import numpy as np

from mira.core.arrays import NOTHING, Array, Floats, Ints, grown, native
from mira.core.events import Taken
from mira.core.native.kernels import kernel

_COLUMNS = "takers", "items", "positions", "ratings", "affinities", "earlier"


class Visits:
    """Arrays with an entry for each user, and a table with a row for each item taken.

    Attributes:
        tastes, fatigue: As they were when the step opened.
        visiting: Who came.
        wants: The most items that each visitor will take.
        organic: Who of them did not look at their slate.
        acted: Who has already made their visit.
        tips: The item that a friend suggested, which makes the visit organic.
        slates: (users, slate) items shown.
        counts, latest: How many rows each user has, and the last of them or NOTHING.
        size: The rows in use.
        takers, items, positions, ratings, affinities: The table. A position is in the slate, from
            0, or NOTHING for an item that was found elsewhere.
        earlier: The same user's row before each, or NOTHING.
    """

    STATE = (
        *("tastes", "fatigue", "visiting", "organic", "tips", "slates"),
        *("counts", "latest", "size", *_COLUMNS),
    )

    def __init__(self, tastes: Floats, fatigue: Floats, slate: int) -> None:
        self.tastes, self.fatigue, n_users = tastes.copy(), fatigue.copy(), len(tastes)
        self.visiting, self.organic, self.acted = np.zeros((3, n_users), bool)
        self.wants, self.counts = np.zeros((2, n_users), np.int32)
        self.tips, self.latest = np.full((2, n_users), NOTHING, np.int32)
        self.slates = np.full((n_users, slate), NOTHING, np.int32)
        self.size = 0
        self._finished: tuple[Taken, Floats] | None = None
        self.takers, self.items, self.positions, self.earlier = np.zeros((4, 0), np.int32)
        self.ratings, self.affinities = np.zeros((2, 0), np.float32)

    def add(self, users: Ints, items: Ints, positions: Ints | int = NOTHING) -> None:
        """Add a row for each item taken, yet unrated. A user's entries follow each other."""
        span, self.size = slice(self.size, self.size + len(users)), self.size + len(users)
        if self.size > len(self.items):
            room = max(self.size, 2 * len(self.items))
            for name in _COLUMNS:
                column = getattr(self, name)
                setattr(self, name, grown(column, room, np.nan if column.dtype.kind == "f" else 0))
        self.takers[span], self.items[span], self.positions[span] = users, items, positions
        _link(span.start, span.stop, self.takers, self.counts, self.latest, self.earlier)

    def rows_of(self, users: Ints) -> Ints:
        """Return the rows of some users, one user after another, in the order of taking."""
        return _rows_of(users, self.counts, self.latest, self.earlier)

    def finish(self) -> Taken:
        """End all visits, and return the items taken."""
        self._finished = self.taken()
        return self._finished[0]

    def restored(self) -> None:
        """Derive `taken` from the saved table."""
        self._finished = None

    def taken(self) -> tuple[Taken, Floats]:
        """Return a row for each item taken, and the user's affinity for it. Only for reading."""
        if self._finished:
            return self._finished
        rows = self.rows_of(np.flatnonzero(self.counts > 0).astype(np.int32)).astype(np.intp)
        table = self.takers, self.items, self.ratings, self.positions
        return Taken._make(column.take(rows) for column in table), self.affinities.take(rows)

    def first(self, column: Array) -> Array:
        """Return each user's first entry in a column, or NOTHING or NaN if they took nothing."""
        values = np.full(
            len(self.counts), np.nan if column.dtype.kind == "f" else NOTHING, column.dtype
        )
        rows = np.flatnonzero(self.earlier[: self.size] == NOTHING)
        values[native(self.takers[rows])] = column[rows]
        return values

    def mean(self, column: Floats, users: Ints | None = None) -> Floats:
        """Return the mean of a column for all users or for some, NaN if they took nothing."""
        users = np.arange(len(self.counts), dtype=np.int32) if users is None else users
        return _means(users, self.counts, self.latest, self.earlier, column)


@kernel
def _link(first: int, last: int, takers: Ints, counts: Ints, latest: Ints, earlier: Ints) -> None:
    for row in range(np.uint64(first), np.uint64(last)):
        user = np.uint32(takers[row])
        earlier[row], latest[user] = latest[user], row
        counts[user] += 1


@kernel
def _rows_of(users: Ints, counts: Ints, latest: Ints, earlier: Ints) -> Ints:
    end = 0
    for user in users:
        end += counts[np.uint32(user)]
    rows = np.empty(end, np.int32)
    for at in range(len(users) - 1, -1, -1):
        row = latest[np.uint32(users[np.uint64(at)])]
        while row != NOTHING:
            end -= 1
            rows[np.uint64(end)], row = row, earlier[np.uint32(row)]
    return rows


@kernel
def _means(users: Ints, counts: Ints, latest: Ints, earlier: Ints, column: Floats) -> Floats:
    means = np.empty(len(users), np.float32)
    for at in range(len(users)):
        user = np.uint32(users[at])
        row, total = latest[user], 0.0
        while row != NOTHING:
            row, total = earlier[np.uint32(row)], total + column[np.uint32(row)]
        means[at] = total / counts[user]
    return means
