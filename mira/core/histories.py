"""Every user's ratings so far, in rows that grow in place."""

import numpy as np

from mira.core.arrays import Array, Bools, Floats, Ints, Offsets, Rows, grown, native, ranks_within
from mira.core.native.kernels import kernel
from mira.core.ratings import Ratings, ratings_of

_LEAST_ROOM, _ROOM_SHARE, _SPARE_SHARE = 8, 8, 16


class Histories:
    """A row of ratings per user, oldest first. Rows are only ever appended to.

    With `repeats`, an item may stand in a row more than once. A row has room at its end, and moves
    to the spare end of the arrays when that runs out. Arrays without room, such as those of
    `ratings`, are never written to.
    """

    STATE = ("starts", "ends", "items", "values")

    def __init__(self, ratings: Ratings, repeats: bool = False) -> None:
        self.n_items, self.scale, self.repeats = ratings.n_items, ratings.scale, repeats
        starts, ends, items, values = ratings.by_user
        self.items, self.values = np.asarray(items, np.int32), np.asarray(values, np.float32)
        self.starts, self.ends = starts.copy(), ends.copy()
        self.restored()

    def restored(self) -> None:
        """Start without room."""
        self._limits, self._used, self._is_packed = self.ends.copy(), len(self.items), False

    @property
    def rows(self) -> Rows:
        """Every rating, repeats included. It is valid until the next append."""
        return Rows(self.starts, self.ends, self.items, self.values)

    def append(self, users: Ints, items: Ints, values: Floats) -> None:
        """Add ratings, of which those of one user follow each other, oldest first."""
        users, ranks = native(users), ranks_within(users)
        if ((places := self.ends[users] + ranks) >= self._limits[users]).any():
            self._make_room(*np.unique(users, return_counts=True))
            places = self.ends[users] + ranks
        if len(users):
            self._is_packed = False
            self.items[places], self.values[places] = items, values
            self.ends[users] = places + 1  # Of a user's entries, the last is assigned last.

    def grow(self, n_users: int, n_items: int) -> None:
        """Add empty rows up to `n_users`, and allow items below `n_items`."""
        self.n_items = n_items
        self.starts, self.ends, self._limits = (
            grown(edges, n_users, self._used) for edges in (self.starts, self.ends, self._limits)
        )

    def pack(self) -> None:
        """Give up all room. Until the next append, `ratings` then shares the arrays."""
        if not np.array_equal(np.append(0, self.ends), np.append(self.starts, len(self.items))):
            self._lay_out(self.rows.lengths, 0)
        self._is_packed = True

    def ratings(self, lengths: Offsets | None = None, times: Offsets | None = None) -> Ratings:
        """Return each (user, item) pair once, at its latest rating. Appends will not change it.

        Args:
            lengths: How many of each user's oldest entries to read; by default all. Users beyond
                its end count as having none.
            times: One for each entry that is read, row after row.
        """
        whole = self.rows.lengths
        lengths = whole if lengths is None else grown(lengths, len(whole))
        rows = Rows.packed(lengths, self.items, self.values)
        if not (self._is_packed and np.array_equal(lengths, whole)):
            moves = self.starts, rows.starts, lengths, lengths.sum()
            rows = Rows.packed(lengths, _copy(self.items, *moves), _copy(self.values, *moves))
        ratings = ratings_of(rows, self.n_items, self.scale, times)
        return ratings.where(_is_latest(rows, self.n_items)) if self.repeats else ratings

    def distinct(self) -> Rows:
        """Return `rows` with each item once in a row, at its latest rating."""
        return self.ratings().by_user if self.repeats else self.rows

    def _make_room(self, users: Array, counts: Offsets) -> None:
        """Room grows with a row, so that copying costs a constant amount per rating."""
        is_short = self.ends[users] + counts > self._limits[users]
        short = self.rows.take(movers := users[is_short])
        sizes = _roomy(short.lengths, counts[is_short])
        limits = self._used + np.cumsum(sizes)
        if limits[-1] > len(self.items):
            wanted = np.ones_like(self.ends)
            wanted[users] = counts
            sizes = _roomy(self.rows.lengths, wanted)
            self._lay_out(sizes, int(sizes.sum()) // _SPARE_SHARE)
            return
        starts = limits - sizes
        for column in self.items, self.values.view(np.int32):
            _copy_rows(column, short.starts, column, starts, short.lengths)
        self.starts[movers], self.ends[movers] = starts, starts + short.lengths
        self._limits[movers], self._used = limits, int(limits[-1])

    def _lay_out(self, sizes: Offsets, spare: int) -> None:
        """Copy all rows, in order, into spans of these sizes."""
        self._limits, self._used = np.cumsum(sizes), int(sizes.sum())
        starts, lengths = self._limits - sizes, self.rows.lengths
        # One column at a time, so that the old one is freed before the next is copied.
        self.items = _copy(self.items, self.starts, starts, lengths, self._used + spare)
        self.values = _copy(self.values, self.starts, starts, lengths, self._used + spare)
        self.starts, self.ends = starts, starts + lengths


def _roomy(lengths: Offsets, counts: Offsets) -> Offsets:
    """The sizes to give rows that are about to gain `counts` entries."""
    return np.asarray(lengths + np.maximum(_LEAST_ROOM * counts, counts + lengths // _ROOM_SHARE))


def _copy(column: Array, starts: Offsets, places: Offsets, lengths: Offsets, size: int) -> Array:
    copy = np.zeros(size, column.dtype)
    _copy_rows(column.view(np.int32), starts, copy.view(np.int32), places, lengths)
    return copy


@kernel
def _copy_rows(
    source: Ints, starts: Offsets, target: Ints, places: Offsets, lengths: Offsets
) -> None:
    """Copy `lengths` entries from each of `starts` in `source` to its place in `target`."""
    for row in range(len(starts)):
        start, place = np.uint64(starts[row]), np.uint64(places[row])
        for entry in range(np.uint64(lengths[row])):
            target[place + entry] = source[start + entry]


@kernel
def _is_latest(rows: Rows, n_items: int) -> Bools:
    """For each entry of packed rows, whether its item does not come again in its row."""
    latest, met_in = np.empty(len(rows.columns), np.bool_), np.full(n_items, -1, np.int32)
    for row in range(len(rows.starts)):
        for entry in range(rows.ends[row] - 1, rows.starts[row] - 1, -1):
            latest[entry] = met_in[rows.columns[entry]] != row
            met_in[rows.columns[entry]] = row
    return latest
