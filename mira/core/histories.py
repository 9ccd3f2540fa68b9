"""Every user's ratings so far."""

import numpy as np

from mira.core.arrays import Floats, Ints, Offsets, Rows
from mira.core.native.kernels import kernel
from mira.core.ratings import Ratings

_LEAST_ROOM = 8


class Histories:
    """A row of ratings per user, oldest first, with room at its end to grow in place."""

    STATE = ("starts", "ends", "items", "values", "room")

    def __init__(self, ratings: Ratings) -> None:
        self.n_items, self.scale = ratings.n_items, ratings.scale
        self.starts, ends, self.items, self.values = ratings.by_user
        self.ends = ends.copy()
        self.room = 0

    @property
    def rows(self) -> Rows:
        return Rows(self.starts, self.ends, self.items, self.values)

    def append(self, users: Ints, items: Ints, values: Floats) -> None:
        """Add one rating for each of some distinct users."""
        if not self.room:
            # Room grows with the mean row, so that copying costs a constant amount per append.
            self.room = max(_LEAST_ROOM, int(self.rows.lengths.mean()) // 4)
            self.starts, self.ends, self.items, self.values = _copy(self.rows, self.room)
        places = self.ends[users]
        self.items[places], self.values[places] = items, values
        self.ends[users] += 1
        self.room -= 1

    def ratings(self, lengths: Offsets) -> Ratings:
        """The oldest ratings of each user, as many as `lengths` says."""
        rows = _copy(self.rows._replace(ends=self.starts + lengths), 0)
        return Ratings(
            rows.owners(), rows.columns, rows.values, len(lengths), self.n_items, self.scale
        )


def _copy(rows: Rows, room: int) -> Rows:
    limits = np.cumsum(rows.lengths + room)
    size, ends = limits.max(initial=0), limits - room
    copy = Rows(ends - rows.lengths, ends, np.zeros(size, np.int32), np.zeros(size, np.float32))
    _copy_entries(rows, copy)
    return copy


@kernel
def _copy_entries(source: Rows, target: Rows) -> None:
    for row in range(len(source.starts)):
        shift = target.starts[row] - source.starts[row]
        for entry in range(source.starts[row], source.ends[row]):
            target.columns[entry + shift] = source.columns[entry]
            target.values[entry + shift] = source.values[entry]
