"""Each user's best items, without a users x items table. Ties break by a keyed draw."""

from copy import copy
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from mira.core.arrays import NOTHING, Array, Bools, Floats, Ints, Offsets, Rows
from mira.core.native.kernels import inline, kernel, parallel_rows
from mira.core.native.simd import (
    WIDTH,
    aligned_zeros,
    count_bits,
    exceeding,
    larger,
    load,
    lowest_bit,
    multiply_add,
    padded,
    splat,
    store,
)
from mira.learn.factorization.factors import Factors
from mira.learn.ranking.tie_break import (
    Order,
    TieBreak,
    index_at,
    is_worth_walking,
    order_of,
    place_of,
)

TILE = 4 * WIDTH
"""Items scored together: enough independent sums to hide the latency of each."""
_GROUP = 8
"""Users who share a tile while it is in the first-level cache."""


class Ranking(NamedTuple):
    """(users, k) items, best first. A short row ends in NOTHING, scored minus infinity."""

    items: Ints
    scores: Floats

    @classmethod
    def empty(cls, users: int, count: int) -> Self:
        """Return `users` rows of `count` entries, all padding."""
        shape = users, count
        return cls(np.full(shape, NOTHING, np.int32), np.full(shape, -np.inf, np.float32))

    def clear(self, where: Bools) -> None:
        """Empty some rows or entries."""
        self.items[where], self.scores[where] = NOTHING, -np.inf


class Subset(NamedTuple):
    """Some of the items, held side by side: `items[positions[item]]` is `item`.

    `positions` has NOTHING for the others. If it is empty, every item is at its own index.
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


@inline
def position_of(subset: Subset, item: int) -> int:
    """Return where an item is held, or NOTHING. It may lie beyond the last item."""
    if len(subset.positions) == 0:
        return np.int64(item)  # type: ignore[return-value]
    return np.int64(subset.positions[item] if item < len(subset.positions) else NOTHING)  # type: ignore[return-value]


@inline
def _item_at(subset: Subset, position: int) -> int:
    return np.int64(subset.items[position] if len(subset.positions) else position)  # type: ignore[return-value]


class Ranker:
    """Ranks items by one set of factors.

    Args:
        factors: The scores. They must not change while the ranker is in use.
        tie_break: Each user's order among items that tie.
    """

    def __init__(self, factors: Factors, tie_break: TieBreak) -> None:
        self.factors, self._tie_break = factors, tie_break
        self._owners: Ints | None = None
        self._subset = ALL_ITEMS

    def among(self, items: Ints | None) -> "Ranker":
        """Return a ranker of only these ascending items, or of all for None.

        Its lists are those that excluding the others would give, at the cost of `len(items)`.
        """
        other, n_items = Ranker(self.factors, self._tie_break), len(self.factors.items)
        other._owners = self._owners
        if items is not None and len(items) < n_items:
            other._subset = Subset.of(items, n_items)
        return other

    def for_vectors(self, vectors: Floats, owners: Ints) -> "Ranker":
        """Return a ranker of the same items for other (rows, rank) vectors, without a bias.

        Row r breaks ties as the user `owners[r]` does.
        """
        other = copy(self)
        other.factors = self.factors._replace(
            users=vectors, user_biases=np.zeros(len(vectors), np.float32)
        )
        other._owners, other._tiles = owners, self._tiles
        return other

    def best(self, users: Ints, excluded: Rows, count: int) -> Ranking:
        """Return the `count` best items of each user, outside that user's row of `excluded`."""
        ranking = Ranking.empty(len(users), count)
        owners = users if self._owners is None else self._owners[users]
        vectors, tiles = self.factors.users[users], self._tiles
        arguments = vectors, tiles, self._subset, excluded, self._tie_break, owners, ranking
        if count:
            parallel_rows(_rank_rows, len(users), len(users) * tiles.size / 8, *arguments)
        offsets = self.factors.user_biases[users] + np.float32(self.factors.mean)
        return Ranking(ranking.items, ranking.scores + offsets[:, None])

    @cached_property
    def _tiles(self) -> Floats:
        """(tiles, 1 + rank, TILE): the bias and vector of each item of the subset."""
        chosen = self._subset.items if len(self._subset.positions) else slice(None)
        vectors = self.factors.items[chosen]
        count, rank = vectors.shape
        rows = np.zeros((padded(count, TILE), 1 + rank), np.float32)
        rows[:count, 0], rows[count:, 0] = self.factors.item_biases[chosen], -np.inf
        rows[:count, 1:] = vectors
        tiles = aligned_zeros(len(rows) // TILE, 1 + rank, TILE)
        tiles[:] = rows.reshape(-1, TILE, 1 + rank).transpose(0, 2, 1)
        return tiles


class GlobalRanker:
    """Ranks items by scores that are the same for everyone.

    A user costs their history and their list, and at worst the root of the catalogue's size for
    each listed item that ties.

    Args:
        scores: (items,).
        tie_break: Each user's order among items that tie.
    """

    def __init__(self, scores: Array, tie_break: TieBreak) -> None:
        self.scores, self._tie_break = scores.astype(np.float32, copy=False), tie_break
        self._items: Ints | None = None

    def among(self, items: Ints | None) -> "GlobalRanker":
        """Return a ranker of only these ascending items, or of all for None.

        Its lists are those that excluding the others would give.
        """
        other = GlobalRanker(self.scores, self._tie_break)
        other._items = items
        return other

    def best(self, users: Ints, excluded: Rows, count: int) -> Ranking:
        """Return the `count` best items of each user, outside that user's row of `excluded`."""
        best = Ranking.empty(len(users), count)
        _read_from_top(*self._sorted, self._tie_break, users, excluded, best)
        return best

    @cached_property
    def _sorted(self) -> tuple[Ints, Offsets, Floats]:
        items = np.arange(len(self.scores)) if self._items is None else self._items
        ranked = items[np.argsort(-self.scores[items])].astype(np.int32)
        # NaN ties with nothing, so a walk among tied items passes over those left out.
        scores = np.full(len(self.scores), np.nan, np.float32)
        scores[ranked] = self.scores[ranked]
        rising = -scores[ranked]
        return ranked, np.searchsorted(rising, rising, side="right"), scores


@kernel
def _read_from_top(
    ranked: Ints,
    tie_ends: Offsets,
    scores: Floats,
    tie_break: TieBreak,
    users: Ints,
    excluded: Rows,
    best: Ranking,
) -> None:
    """ranked and tie_ends: (ranked items,); scores: (items,); best: (users, count).

    `ranked[at:tie_ends[at]]` have one score.
    """
    items, best_scores = best
    count, excluded_in = items.shape[1], np.full(len(scores), NOTHING, np.int32)
    places = np.empty(count + 1, np.int64)
    for row in range(len(items)):
        for entry in range(np.uint64(excluded.starts[row]), np.uint64(excluded.ends[row])):
            excluded_in[np.uint32(excluded.columns[entry])] = row
        order, filled, at = order_of(tie_break, users[row]), 0, 0
        while filled < count and at < len(ranked):
            item, end = np.uint32(ranked[np.uint64(at)]), tie_ends[np.uint64(at)]
            score, wanted, found = scores[item], count - filled, 0
            if end == at + 1:
                if excluded_in[item] != row:
                    items[row, np.uint64(filled)], best_scores[row, np.uint64(filled)] = item, score
                    filled += 1
                at = end
                continue
            # The walk is cut short, since most of the tied may be excluded.
            for place in range(end - at if is_worth_walking(order, end - at, wanted) else 0):
                met = index_at(order, place)
                if met < len(scores) and scores[met] == score and excluded_in[met] != row:
                    places[found], found = met, found + 1
                    if found == wanted:
                        break
            if found < wanted:
                found = 0
                for other in range(np.uint64(at), np.uint64(end)):
                    if excluded_in[np.uint32(ranked[other])] != row:
                        found = _keep_earliest(places, found, wanted, order, ranked[other])
            for slot in range(found):
                items[row, filled], best_scores[row, filled] = np.int32(places[slot]), score
                filled += 1
            at = end


@inline
def _keep_earliest(places: Offsets, found: int, wanted: int, order: Order, item: int) -> int:
    """Add an item to the `found` earliest in `order`, keep `wanted` of them, and return how many.

    An entry of `places`, which has one to spare, is a place above the 32 bits of its item.
    """
    entry, at = place_of(order, item) << 32 | item, np.uint64(found)
    while at and places[at - np.uint64(1)] > entry:
        places[at] = places[at - np.uint64(1)]
        at -= np.uint64(1)
    places[at] = entry
    return min(found + 1, wanted)


def _rank_rows(first: int, last: int, vectors: Floats, tiles: Floats, *others: Any) -> None:
    scratch = aligned_zeros(_GROUP, len(tiles) * TILE)
    _rank_groups(first, last, scratch, vectors, tiles, *others)


@kernel
def _rank_groups(
    first: int,
    last: int,
    scores: Floats,
    vectors: Floats,
    tiles: Floats,
    subset: Subset,
    excluded: Rows,
    tie_break: TieBreak,
    users: Ints,
    ranking: Ranking,
) -> None:
    """vectors: (users, rank); tiles: (tiles, 1 + rank, TILE); scores: (_GROUP, tiles x TILE)."""
    rank, width = vectors.shape[1], scores.shape[1]
    for start in range(first, last, _GROUP):
        members = min(_GROUP, last - start)
        for tile in range(len(tiles)):
            for member in range(members):
                at = tile * (1 + rank) * TILE
                a, b = load(tiles, at), load(tiles, at + WIDTH)
                c, d = load(tiles, at + 2 * WIDTH), load(tiles, at + 3 * WIDTH)
                for trait in range(rank):
                    at += TILE
                    weight = splat(vectors[start + member, trait])
                    a = multiply_add(weight, load(tiles, at), a)
                    b = multiply_add(weight, load(tiles, at + WIDTH), b)
                    c = multiply_add(weight, load(tiles, at + 2 * WIDTH), c)
                    d = multiply_add(weight, load(tiles, at + 3 * WIDTH), d)
                store_tile(scores, member * width + tile * TILE, a, b, c, d)
        for member in range(members):
            row = start + member
            for entry in range(np.uint64(excluded.starts[row]), np.uint64(excluded.ends[row])):
                position = position_of(subset, np.uint32(excluded.columns[entry]))  # type: ignore[arg-type]
                if position != NOTHING:
                    scores[member, np.uint32(position)] = -np.inf
            order = order_of(tie_break, users[row])
            select_best(scores[member], subset, order, ranking.items[row], ranking.scores[row])


@inline
def store_tile(array: Floats, at: int, a: object, b: object, c: object, d: object) -> None:
    """Store four SIMD vectors one after another, from the flat index `at`."""
    store(array, at, a)
    store(array, at + WIDTH, b)
    store(array, at + 2 * WIDTH, c)
    store(array, at + 3 * WIDTH, d)


@inline
def _insert(indices: Ints, keys: Array, index: int, key: float) -> None:
    """Put an entry that beats the last of a descending list in its place, after any equals."""
    place, one = np.uint64(len(keys) - 1), np.uint64(1)
    while place and keys[place - one] < key:
        indices[place], keys[place] = indices[place - one], keys[place - one]
        place -= one
    indices[place], keys[place] = index, key


@inline
def select_best(
    scores: Floats, subset: Subset, order: Order, best: Ints, best_scores: Floats
) -> None:
    """Fill one empty row of a ranking, `best` and `best_scores`.

    `scores` has an entry for each position in `subset`, padded to a multiple of TILE.
    """
    last = np.uint64(len(best) - 1)
    # The threshold rises to the best score left out, which shows whether the last one ties.
    threshold = _floor(scores, len(best))
    for at in range(0, len(scores), WIDTH):
        above = exceeding(load(scores, at), splat(threshold))
        while above:
            index = at + lowest_bit(above)
            above &= above - 1
            score, left_out = scores[np.uint64(index)], best_scores[last]
            if score > left_out:
                _insert(best, best_scores, _item_at(subset, index), score)
            else:
                left_out = score
            threshold = max(threshold, left_out)
    is_cut, repeats = threshold == best_scores[last] > -np.inf, 0
    for slot in range(last):
        repeats += best_scores[slot] == best_scores[slot + np.uint64(1)]
    if is_cut or repeats:
        _break_ties(scores, subset, order, best, best_scores, is_cut)


@kernel
def _break_ties(
    scores: Floats, subset: Subset, order: Order, best: Ints, best_scores: Floats, is_cut: bool
) -> None:
    """Put each run of equals in `order`. If the last `is_cut`, those left out compete for it."""
    places, start = np.empty(len(best) + 1, np.int64), 0
    while start < len(best) and best[start] != NOTHING:
        end = start + 1
        while end < len(best) and best_scores[end] == best_scores[start]:
            end += 1
        if is_cut and end == len(best):
            _earliest_equals(scores, subset, best_scores[start], start, order, places, end - start)
        else:
            for at in range(start, end):
                _keep_earliest(places, at - start, end - start, order, best[at])
        for at in range(start, end):
            best[at] = np.int32(places[at - start])
        start = end


@inline
def _earliest_equals(
    scores: Floats,
    subset: Subset,
    score: np.float32,
    better: int,
    order: Order,
    places: Offsets,
    wanted: int,
) -> None:
    """Fill `places` with `wanted` of the items that have `score`, which `better` items exceed."""
    threshold, tied, found = splat(np.nextafter(score, np.float32(-np.inf))), -better, 0
    for at in range(0, len(scores), WIDTH):
        tied += count_bits(exceeding(load(scores, at), threshold))
    if is_worth_walking(order, tied, wanted):
        place = 0
        while found < wanted:
            met, place = index_at(order, place), place + 1
            places[found] = met
            position = position_of(subset, met)
            found += 0 <= position < len(scores) and scores[np.uint64(position)] == score
        return
    for at in range(0, len(scores), WIDTH):
        values = load(scores, at)
        equal = exceeding(values, threshold) & ~exceeding(values, splat(score))
        while equal:
            item = _item_at(subset, at + lowest_bit(equal))
            found = _keep_earliest(places, found, wanted, order, item)
            equal &= equal - 1


@inline
def _floor(scores: Floats, count: int) -> np.float32:
    """A value that the `count` best scores exceed, and few others.

    Cut the scores into at least `count` disjoint sets: the count-th largest of their maxima is a
    lower bound for the count-th largest score.
    """
    sets, floor = min(len(scores), -(-2 * count // TILE) * TILE), np.float32(-np.inf)
    maxima = np.empty(sets, np.float32)
    for start in range(0, sets, TILE):
        a = b = c = d = splat(-np.inf)
        for at in range(start, len(scores), sets):
            a, b = larger(a, load(scores, at)), larger(b, load(scores, at + WIDTH))
            c = larger(c, load(scores, at + 2 * WIDTH))
            d = larger(d, load(scores, at + 3 * WIDTH))
        store_tile(maxima, start, a, b, c, d)
    for value in maxima:
        smaller = 0
        for at in range(0, sets, WIDTH):
            smaller += count_bits(exceeding(splat(value), load(maxima, at)))
        floor = max(floor, value if sets - smaller >= count else np.float32(-np.inf))
    return np.float32(np.nextafter(floor, np.float32(-np.inf)))
