"""Selecting the best items from one row of scores, with SIMD. Ties break by a keyed draw.

A floor that few scores exceed leaves the leaders. They are placed by counting those ahead of each,
since a sort's branches could not be predicted.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numba.extending import register_jitable

from mira.core.arrays import NOTHING, Array, Floats, Ints, Offsets
from mira.core.native.kernels import inline, kernel
from mira.core.native.simd import (
    WIDTH,
    count_bits,
    equalling,
    exceeding,
    larger,
    load,
    lowest_bit,
    store,
)
from mira.learn.ranking.tie_break import Order, index_at, is_worth_walking, place_of

TILE = 4 * WIDTH
"""Items scored together: enough independent sums to hide the latency of each."""
LOWEST_KEY = np.iinfo(np.int64).min


class Subset(NamedTuple):
    """Some of the items, held side by side: `items[positions[item]]` is `item`.

    `positions` has NOTHING for the others. If both are empty, every item is at its own index.
    """

    items: Ints
    positions: Ints

    @classmethod
    def of(cls, items: Ints, n_items: int) -> Self:
        """Return the subset of these different items, out of `n_items`."""
        positions = np.full(n_items, NOTHING, np.int32)
        positions[items] = np.arange(len(items), dtype=np.int32)
        return cls(np.array(items, np.int32), positions)


ALL_ITEMS = Subset(np.zeros(0, np.int32), np.zeros(0, np.int32))


class Scratch(NamedTuple):
    """Room for one selection at a time. `leaders` has the type of the scores."""

    leaders: Array
    positions: Offsets
    keys: Offsets
    chosen: Offsets


@register_jitable  # type: ignore[untyped-decorator]
def scratch_for(scores: Array) -> Scratch:
    """Return room to select from a row like `scores`, in Python or in a kernel."""
    size = len(scores) + TILE
    whole = np.empty((3, size), np.int64)
    return Scratch(np.empty(size, scores.dtype), whole[0], whole[1], whole[2])


@inline
def position_of(subset: Subset, item: int) -> int:
    """Return where an item is held, or NOTHING. It may lie beyond the last item."""
    at, positions = np.uint64(item), subset.positions
    if len(positions) == 0:
        return np.int64(item)  # type: ignore[return-value]
    return np.int64(positions[at] if at < len(positions) else NOTHING)  # type: ignore[return-value]


@inline
def _item_at(subset: Subset, position: int) -> int:
    return np.int64(subset.items[np.uint64(position)] if len(subset.items) else position)  # type: ignore[return-value]


@inline
def store_tile(array: Array, at: int, a: object, b: object, c: object, d: object) -> None:
    """Store four SIMD vectors one after another, from the flat index `at`."""
    store(array, at, a)
    store(array, at + WIDTH, b)
    store(array, at + 2 * WIDTH, c)
    store(array, at + 3 * WIDTH, d)


@inline
def select_best(
    scores: Floats,
    subset: Subset,
    order: Order,
    best: Ints,
    best_scores: Floats,
    over: np.float32,
    scratch: Scratch,
) -> None:
    """Fill one empty row of a ranking, `best` and `best_scores`; see `choose`."""
    for place in range(np.uint64(choose(scores, subset, order, len(best), over, scratch))):
        position = scratch.chosen[place]
        best[place], best_scores[place] = _item_at(subset, position), scores[np.uint64(position)]


@kernel
def select_among(
    items: Ints, size: int, scores: Floats, order: Order, best: Ints, best_scores: Floats
) -> None:
    """As `select_best`, for positive scores of the first `size` of `items`, in any order.

    `scores` has room for TILE more.
    """
    end = -(-size // TILE) * TILE
    for position in range(size, end):
        scores[position] = 0
    among, padded = Subset(items, items[:0]), scores[:end]
    select_best(padded, among, order, best, best_scores, np.float32(0), scratch_for(padded))


@kernel
def choose(
    scores: Array, subset: Subset, order: Order, count: int, over: Any, scratch: Scratch
) -> int:
    """Put the positions of up to `count` best scores in `scratch.chosen`, and return how many.

    Args:
        scores: float32 or int64, one for each position in `subset`, padded to a multiple of TILE.
        subset: The item at each position. Its `positions` may be left empty.
        order: That of items which tie.
        count: How many are wanted.
        over: What a score must exceed. The padding does not.
        scratch: From `scratch_for`.
    """
    leaders, positions, keys, chosen = scratch
    floor = floor_of(scores, len(scores), count + 1, over, leaders)
    while True:
        found = _find(scores, floor, False, scratch, 0)
        for leader in range(np.uint64(found)):
            leaders[leader] = scores[np.uint64(positions[leader])]
        store_tile(leaders, found, over, over, over, over)
        if found <= 4 * count + TILE:
            break
        floor = floor_of(leaders, -(-found // TILE) * TILE, count + 1, over, leaders)
    if found < count and floor > over:
        end = _draw_equals(scores, floor, subset, order, count, scratch, found)
        for leader in range(np.uint64(found), np.uint64(end)):
            leaders[leader] = floor
        found = end
        store(leaders, found, over)
    ties = found * (found - 1) // 2
    for leader in range(np.uint64(found)):
        keys[leader] = place = _ahead(leaders, found, leaders[leader])
        chosen[np.uint64(place)], ties = positions[leader], ties - place
    if ties:
        _break_ties(subset, order, scratch, found)
    return min(found, count)


@inline
def _ahead(values: Array, size: int, value: Any) -> int:
    """How many of the first `size` values, which are padded for SIMD, exceed `value`."""
    ahead = at = 0
    while at < size:
        ahead, at = ahead + count_bits(exceeding(load(values, at), value)), at + WIDTH
    return ahead


@inline
def _find(scores: Array, floor: Any, equal: bool, scratch: Scratch, found: int) -> int:
    """Add the positions of the scores above `floor`, or `equal` to it, to the `found` so far."""
    _, positions, masks, starts = scratch
    marked, end = np.uint64(0), found
    for tile in range(0, len(scores), TILE):
        mask = 0
        for at in range(0, TILE, WIDTH):
            values = load(scores, tile + at)
            mask |= (equalling(values, floor) if equal else exceeding(values, floor)) << at
        masks[marked], starts[marked] = mask, tile
        marked, end = marked + np.uint64(mask != 0), end + count_bits(mask)
    marked, mask = np.uint64(0), masks[0]
    # One loop over all tiles, so that only its end is mispredicted.
    for leader in range(np.uint64(found), np.uint64(end)):
        positions[leader] = starts[marked] + lowest_bit(mask)
        mask &= mask - 1
        is_spent = mask == 0
        mask |= masks[marked + np.uint64(1)] & -np.int64(is_spent)
        marked += np.uint64(is_spent)
    return end


@inline
def _draw_equals(
    scores: Array,
    floor: Any,
    subset: Subset,
    order: Order,
    count: int,
    scratch: Scratch,
    found: int,
) -> int:
    """Add the items at `floor` that are earliest in `order`, up to `count` or a few more."""
    _, positions, draws, _ = scratch
    tied, wanted = 0, count - found
    for at in range(0, len(scores), WIDTH):
        tied += count_bits(equalling(load(scores, at), floor))
    if is_worth_walking(order, tied, wanted) and len(subset.positions) >= len(subset.items):
        start = 0
        last: Any = np.uint64(len(scores) - 1)
        while found < count:
            for place in range(2 * WIDTH):  # A loop of its own is vectorised.
                draws[place] = index_at(order, start + place)
            for place in range(2 * WIDTH):
                positions[np.uint64(found)] = position = position_of(subset, draws[place])
                held: Any = np.uint64(position)
                found += (held < len(scores)) & (scores[min(held, last)] == floor)
            start += 2 * WIDTH
        return count
    span = range(np.uint64(found), np.uint64(_find(scores, floor, True, scratch, found)))
    if tied <= wanted + WIDTH:
        return found + tied
    for leader in span:
        draws[leader] = place_of(order, _item_at(subset, positions[leader]))
    limit, early = (wanted + 2 << np.int64(order.bits)) // tied, 0
    while early < wanted:
        limit, early = limit + limit // 2 + 1, 0
        for leader in span:
            early += draws[leader] < limit
    for leader in span:
        positions[np.uint64(found)] = positions[leader]
        found += draws[leader] < limit
    return found


@inline
def _break_ties(subset: Subset, order: Order, scratch: Scratch, found: int) -> None:
    """Place the leaders again: by how many are ahead of each, in `keys`, and then by `order`."""
    _, positions, keys, chosen = scratch
    for leader in range(np.uint64(found)):
        draw = place_of(order, _item_at(subset, positions[leader]))
        keys[leader], chosen[leader] = -(keys[leader] << 32 | draw), NOTHING
    store(keys, found, LOWEST_KEY)
    for leader in range(np.uint64(found)):
        place = np.uint64(_ahead(keys, found, keys[leader]))
        while chosen[place] != NOTHING:  # An item may stand at two positions.
            place += np.uint64(1)
        chosen[place] = positions[leader]


@kernel
def floor_of(scores: Array, size: int, count: int, least: Any, maxima: Array) -> Any:
    """A value that `count` of the first `size` scores reach, and few exceed; or else `least`.

    Cut the scores into at least `count` disjoint sets: the count-th largest of their maxima is a
    lower bound for the count-th largest score. `maxima` is room for them, and may be `scores`.
    """
    sets = min(size, -(-3 * count // (2 * TILE)) * TILE)
    if sets < count:
        return least
    store(maxima, size, least)
    lowest = load(maxima, size)
    for start in range(0, sets, TILE):
        a = b = c = d = lowest
        at = start
        while at < size:
            a, b = larger(load(scores, at), a), larger(load(scores, at + WIDTH), b)
            c = larger(load(scores, at + 2 * WIDTH), c)
            d, at = larger(load(scores, at + 3 * WIDTH), d), at + sets
        store_tile(maxima, start, a, b, c, d)
    while WIDTH < sets <= TILE and 3 * count <= sets:
        sets //= 2
        for at in range(0, sets, WIDTH):
            store(maxima, at, larger(load(maxima, at), load(maxima, at + sets)))
    last: Any = -1
    for at in range(sets):
        ahead = _ahead(maxima, sets, maxima[np.uint64(at)])
        last = max(last, (ahead << 32 | at) | -np.int64(ahead >= count))
    return maxima[np.uint64(last & 0xFFFFFFFF)]
