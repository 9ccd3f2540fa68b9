"""Array types. Kernels are compiled once per type, so indices are int32 and values float32."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
Offsets = NDArray[np.int64]

NOTHING = -1
"""The index that pads a short row of users or items.

Some code indexes with it on purpose, to spare a branch, and ignores the entry that it gets.
"""


class Rows(NamedTuple):
    """A ragged table: row r is `columns[starts[r]:ends[r]]` with the same span of `values`.

    Rows may overlap or leave gaps, so choosing some of them copies no entries.
    """

    starts: Offsets
    ends: Offsets
    columns: Ints
    values: Floats

    @classmethod
    def packed(cls, lengths: Array, columns: Ints, values: Floats) -> Self:
        """Rows that follow each other without gaps."""
        ends = np.cumsum(lengths, dtype=np.int64)
        return cls(ends - lengths, ends, columns, values)

    @classmethod
    def of_table(cls, columns: Ints, values: Floats) -> Self:
        """The rows of two arrays of one shape, padding included."""
        return cls.packed(np.full(len(columns), columns.shape[1]), columns.ravel(), values.ravel())

    @property
    def lengths(self) -> Offsets:
        """The number of entries in each row."""
        return self.ends - self.starts

    def span(self, row: int) -> slice:
        """Return the slice of `columns` and `values` that holds one row."""
        return slice(self.starts[row], self.ends[row])

    def take(self, rows: Array) -> Self:
        """Return the rows at some indices. They share this table's entries."""
        rows = native(rows)
        return type(self)(self.starts[rows], self.ends[rows], self.columns, self.values)

    def places(self) -> Offsets:
        """Where each entry is stored, row after row."""
        lengths = self.lengths
        places = np.repeat(self.ends - np.cumsum(lengths), lengths)
        places += np.arange(len(places))
        return places

    def directions(self) -> Self:
        """Packed rows scaled to length 1; a row of zeros stays so."""
        owners = self.owners()
        norms = np.sqrt(np.bincount(owners, np.square(self.values, dtype=float)), dtype=float)
        return self._replace(
            values=self.values / np.where(norms, norms, 1).astype(np.float32)[owners]
        )

    def owners(self) -> Ints:
        """The row of each entry, in the order of `places`."""
        return np.repeat(np.arange(len(self.starts), dtype=np.int32), self.lengths)


def native(indices: Array) -> Array:
    """Return int32 indices in NumPy's own type, by which it indexes without a buffer."""
    return indices.astype(np.intp) if getattr(indices, "dtype", None) == np.int32 else indices


def grown(array: Array, rows: int, fill: object = 0) -> Array:
    """Return `array` with at least `rows` rows. New ones hold `fill`. If none, it is no copy."""
    if rows <= len(array):
        return array
    longer = np.full((rows, *array.shape[1:]), fill, array.dtype)
    longer[: len(array)] = array
    return longer


def pair_keys(users: Array, items: Array) -> Offsets:
    """Return one number for each pair of indices, which sorts by user and then by item."""
    return np.asarray(users.astype(np.int64) << 32 | items)


def ranks_within(groups: Array) -> Offsets:
    """Return each entry's place, from 0, in its run of equal values: [7, 7, 9] gives [0, 1, 0]."""
    places, is_first = np.arange(len(groups)), np.ones(len(groups), bool)
    is_first[1:] = groups[1:] != groups[:-1]
    if is_first.all():
        return np.zeros_like(places)
    return np.asarray(places - np.maximum.accumulate(places * is_first))
