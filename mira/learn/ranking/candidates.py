"""Ordering and merging short lists of candidate items, a row per user, padded with NOTHING."""

from typing import Any

import numpy as np

from mira.core.arrays import NOTHING, Array, Floats, Ints, Offsets, Rows
from mira.core.native.borrowing import borrowed
from mira.core.native.kernels import inline, kernel, parallel_rows
from mira.core.native.simd import padded
from mira.learn.ranking.selection import (
    LOWEST_KEY,
    TILE,
    Scratch,
    Subset,
    choose,
    scratch_for,
)
from mira.learn.ranking.tie_break import TieBreak, order_of


def gather(values: Array, positions: Ints, padding: float = NOTHING) -> Array:
    """`values[row, positions[row]]` for every row, with `padding` where a position is NOTHING."""
    gathered = np.empty(positions.shape, values.dtype)
    tables = np.ascontiguousarray(values), np.ascontiguousarray(positions, np.int32)
    _gather(*tables, values.dtype.type(padding), gathered)
    return gathered


@kernel
def _gather(values: Array, positions: Ints, padding: float, gathered: Array) -> None:
    """values: (rows, width); positions and gathered: (rows, k)."""
    for row in range(len(positions)):
        for place in range(positions.shape[1]):
            position = positions[row, place]
            gathered[row, place] = padding if position < 0 else values[row, np.uint32(position)]


def put_rows(table: Array, rows: Array, values: Array) -> None:
    """`table[rows] = values[:, : table.shape[1]]`, for int32 or float32. NumPy is slow at it."""
    values = np.ascontiguousarray(values, table.dtype)
    if len(values) != len(rows) or values.shape[1] < table.shape[1]:
        raise ValueError(f"Cannot put {values.shape} values in {len(rows)} rows of {table.shape}.")
    _put_rows(table.view(np.int32), rows.astype(np.int32), values.view(np.int32))


@kernel
def _put_rows(table: Ints, rows: Ints, values: Ints) -> None:
    for at in range(len(rows)):
        for column in range(table.shape[1]):
            table[np.uint32(rows[at]), column] = values[at, column]


@kernel
def first_greatest(values: Array, items: Ints) -> Ints:
    """Where the greatest value beside an item stands in each row, or NOTHING if it has none."""
    positions = np.empty(len(values), np.int32)
    for row in range(len(values)):
        best, most = NOTHING, values.dtype.type(-np.inf)
        for place in range(values.shape[1]):
            if items[row, place] != NOTHING:
                # Arithmetic, since a branch here could not be predicted.
                best += (place - best) * ((values[row, place] > most) | (best < 0))
                most = max(most, values[row, place])
        positions[row] = best
    return positions


def count_items(items: Ints, n_items: int) -> Offsets:
    """Return (n_items,) counts of how often each item stands in an array of any shape."""
    counts = np.zeros(n_items + 1, np.int64)
    _count(np.ascontiguousarray(items, np.int32).ravel(), counts)
    return counts[1:]


@kernel
def _count(items: Ints, counts: Offsets) -> None:
    for at in range(len(items)):
        counts[np.uint32(items[at] + 1)] += 1


def strongest(
    items: Ints,
    tiers: Ints,
    scores: Floats,
    raters: Ints,
    count: int,
    tie_break: TieBreak,
    users: Ints,
) -> Ints:
    """Positions of each row's best: lowest tier, highest score, most raters, and then the draw.

    The first four are (users, candidates), and the result is (users, count).
    """
    positions = np.full((len(items), count), NOTHING, np.int32)
    tables = map(np.ascontiguousarray, (items, tiers, scores, raters))
    parallel_rows(_strongest, len(items), 20 * items.size, *tables, tie_break, users, positions)
    return positions


@inline
def _order_key(tier: int, score: np.float32, raters: int) -> np.int64:
    """One integer that sorts like (-tier, score, raters), up to 2**16 tiers and 2**14 raters.

    The bits of a float sort like an integer's, once those of a negative one are reversed.
    """
    bits = np.int64(np.float32(score + np.float32(0)).view(np.int32))
    return np.int64((-tier << 46) + ((bits ^ (bits >> 31) & 0x7FFFFFFF) << 14) + raters)


def _strongest(first: int, last: int, items: Ints, *others: Any) -> None:
    keys = np.full(padded(items.shape[1], TILE), LOWEST_KEY)
    _choose_rows(first, last, keys, scratch_for(keys), items, *others)


@kernel
def _choose_rows(
    first: int,
    last: int,
    keys: Offsets,
    scratch: Scratch,
    items: Ints,
    tiers: Ints,
    scores: Floats,
    raters: Ints,
    tie_break: TieBreak,
    users: Ints,
    best: Ints,
) -> None:
    """keys: room for one row's, padded; best: (rows, count)."""
    keys, scratch, items = borrowed((keys, scratch, items))
    width, count = items.shape[1], best.shape[1]
    for row in range(np.uint64(first), np.uint64(last)):
        for at in range(width):
            key = _order_key(tiers[row, at], scores[row, at], raters[row, at])
            keys[at] = LOWEST_KEY if items[row, at] == NOTHING else key
        falling = 0
        while falling < min(width, len(keys) - 1) and keys[falling] > keys[falling + 1]:
            falling += 1
        if falling == width:
            for place in range(min(width, count)):
                best[row, place] = place
            continue
        own, order = Subset(items[row], items[row, :0]), order_of(tie_break, users[row])
        for place in range(choose(keys, own, order, count, LOWEST_KEY, scratch)):
            best[row, place] = scratch.chosen[place]


@kernel
def first_distinct(items: Ints, count: int, n_items: int) -> Ints:
    """Return the (rows, count) positions of the first different items in each row of `items`."""
    positions, found = (
        np.empty((len(items), count), np.int32),
        np.empty(items.shape[1] + 1, np.int32),
    )
    met_in = np.full(n_items + 1, NOTHING, np.int32)
    for row in range(len(items)):
        met_in[0], filled = row, np.uint64(0)  # NOTHING counts as met.
        for position in range(items.shape[1]):
            # Written always and kept if new, since a branch here could not be predicted.
            at, found[filled] = np.uint32(items[row, position] + 1), position
            filled += np.uint64(met_in[at] != row)
            met_in[at] = row
        for place in range(count):
            positions[row, place] = found[place] if place < np.int64(filled) else NOTHING
    return positions


@kernel
def without(items: Ints, excluded: Rows, n_items: int) -> Ints:
    """Return (rows, k) `items` with NOTHING in place of those in the same row of `excluded`."""
    kept, (starts, ends, columns, _) = np.empty(items.shape, items.dtype), excluded
    excluded_in = np.full(n_items + 1, NOTHING, np.int32)
    for row in range(len(items)):
        for entry in range(np.uint64(starts[row]), np.uint64(ends[row])):
            excluded_in[np.uint32(columns[entry] + 1)] = row
        for place in range(items.shape[1]):
            item = items[row, place]
            kept[row, place] = NOTHING if excluded_in[np.uint32(item + 1)] == row else item
    return kept


def look_up(items: Ints, rows: Rows) -> Floats:
    """Return, for (rows, k) `items`, the sum of each one's values in its row of `rows`, or 0."""
    found = np.empty(items.shape, np.float32)
    _look_up(items, rows, np.zeros(items.max(initial=NOTHING) + 2, np.float32), found)
    return found


@kernel
def _look_up(items: Ints, rows: Rows, sums: Floats, found: Floats) -> None:
    """sums: an entry for NOTHING, which stays 0, and one for each item up to the greatest."""
    (starts, ends, columns, values), size = rows, np.uint32(len(sums) - 1)
    for row in range(len(items)):
        for place in range(items.shape[1]):
            sums[np.uint32(items[row, place] + 1)] = 0
        for entry in range(np.uint64(starts[row]), np.uint64(ends[row])):
            column = np.uint32(columns[entry])
            if column < size:
                sums[column + np.uint32(1)] += values[entry]
        for place in range(items.shape[1]):
            found[row, place] = sums[np.uint32(items[row, place] + 1)]


def positions_in(items: Ints, lists: Ints) -> Ints:
    """Where each of `items` stands in its row of `lists`, or NOTHING."""
    numbers = np.tile(np.arange(1, lists.shape[1] + 1, dtype=np.float32), (len(lists), 1))
    return look_up(items, Rows.of_table(lists, numbers)).astype(np.int32) - 1
