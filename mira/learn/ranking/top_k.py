"""Each user's best items, without a users x items table. Ties break by a keyed draw."""

from copy import copy
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from mira.core.arrays import NOTHING, Array, Floats, Ints, Rows
from mira.core.native.borrowing import borrowed
from mira.core.native.kernels import inline, kernel, parallel_rows
from mira.core.native.simd import WIDTH, aligned_zeros, exceeding, load, multiply_add
from mira.learn.factorization.factors import Factors
from mira.learn.ranking.candidates import put_rows
from mira.learn.ranking.selection import (
    TILE,
    Scratch,
    Subset,
    floor_of,
    position_of,
    scratch_for,
    select_best,
    store_tile,
)
from mira.learn.ranking.tie_break import TieBreak, order_of

_GROUP = 8
"""Users who share a tile while it is in the first-level cache."""
_GROWTH = 4
"""Each round scores so many times the tiles, of those that can reach the last round's floor."""
_ROUNDING = 1e-4
"""More than the relative error of a float32 sum of a thousand terms."""


class Ranking(NamedTuple):
    """(users, k) items, best first. A short row ends in NOTHING, scored minus infinity."""

    items: Ints
    scores: Floats

    @classmethod
    def empty(cls, users: int, count: int) -> Self:
        """Return `users` rows of `count` entries, all padding."""
        shape = users, count
        return cls(np.full(shape, NOTHING, np.int32), np.full(shape, -np.inf, np.float32))

    def put(self, rows: Array, other: "Ranking") -> None:
        """Set some rows to the leading entries of those of `other`."""
        for table, values in zip(self, other, strict=True):
            put_rows(table, rows, values)

    def clear(self, where: Array) -> None:
        """Empty some rows or entries."""
        self.items[where], self.scores[where] = NOTHING, -np.inf


class _Tiles(NamedTuple):
    """Items in falling order of the most that they could score for a vector of `usual` length.

    That is bias + usual x the item's length, by Cauchy and Schwarz.

    Attributes:
        table: (tiles, 1 + rank, TILE) each item's bias and vector.
        subset: The items, in that order.
        bounds: (tiles, 3) the most for any item of a tile, and the least and greatest length.
        least: The least of the items' indices.
    """

    table: Floats
    subset: Subset
    bounds: Array
    usual: float
    least: int


class Ranker:
    """Ranks items by one set of factors.

    Args:
        factors: The scores. They must not change while the ranker is in use.
        tie_break: Each user's order among items that tie.
    """

    def __init__(self, factors: Factors, tie_break: TieBreak) -> None:
        self.factors, self._tie_break = factors, tie_break
        self._owners: Ints | None = None
        self._items: Ints | None = None

    def among(self, items: Ints | None) -> "Ranker":
        """Return a ranker of only these ascending items, or of all for None.

        Its lists are those that excluding the others would give, at the cost of `len(items)`.
        """
        other = Ranker(self.factors, self._tie_break)
        other._owners, other._items = self._owners, items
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
        vectors, tiles = self.factors.users.take(users, axis=0), self._tiles
        excluded = excluded._replace(columns=np.ascontiguousarray(excluded.columns, np.int32))
        arguments = vectors, tiles, excluded, self._tie_break, owners, ranking
        if count and len(tiles.table):
            parallel_rows(_rank_rows, len(users), len(users) * tiles.table.size / 16, *arguments)
        offsets = self.factors.user_biases[users] + np.float32(self.factors.mean)
        return Ranking(ranking.items, ranking.scores + offsets[:, None])

    @cached_property
    def _tiles(self) -> _Tiles:
        users, vectors, _, biases, _ = self.factors
        items = np.arange(len(vectors)) if self._items is None else self._items
        items = items.astype(np.int32)
        usual = float(np.sqrt(np.square(some).sum() / len(some))) if len(some := users[:256]) else 1
        most, lengths = _bounds(vectors, biases, items, float(usual))
        order, count = np.argsort(-most.astype(np.float32)), -(-len(items) // TILE)
        table = aligned_zeros(count, 1 + vectors.shape[1], TILE)
        subset, bounds = Subset.of(items[order], len(vectors)), np.empty((count, 3))
        _fill(vectors, biases, subset.items, most[order], lengths[order], table, bounds)
        return _Tiles(table, subset, bounds, float(usual), int(items.min(initial=len(vectors))))


@kernel
def _bounds(vectors: Floats, biases: Floats, items: Ints, usual: float) -> tuple[Array, Array]:
    """Each item's greatest score for a vector of `usual` length, and its own length."""
    most, lengths = np.empty(len(items)), np.empty(len(items))
    for at, item in enumerate(items):
        lengths[at] = _length(vectors, item)
        most[at] = max(biases[item] * (1 + _ROUNDING), biases[item] * (1 - _ROUNDING))
        most[at] += usual * lengths[at]
    return most, lengths


@inline
def _length(vectors: Floats, row: int) -> float:
    """Never too short, whatever is rounded."""
    squares = 0.0
    for trait in range(vectors.shape[1]):
        squares += np.float64(vectors[np.uint64(row), trait]) ** 2
    return float(np.sqrt(squares) * (1 + _ROUNDING) + 1e-19)


@kernel
def _fill(
    vectors: Floats,
    biases: Floats,
    items: Ints,
    most: Array,
    lengths: Array,
    table: Floats,
    bounds: Array,
) -> None:
    """Set `table` and `bounds`, as `_Tiles` has them, from `items` with their `_bounds`."""
    for tile in range(len(table)):
        top, shortest, longest = -np.inf, np.inf, 0.0
        for place in range(TILE):
            table[tile, 0, place], at = -np.inf, tile * TILE + place
            if at < len(items):
                item = np.uint32(items[at])
                table[tile, 0, place], top = biases[item], max(top, most[at])
                shortest, longest = min(shortest, lengths[at]), max(longest, lengths[at])
                for trait in range(vectors.shape[1]):
                    table[tile, 1 + trait, place] = vectors[item, trait]
        bounds[tile, 0], bounds[tile, 1], bounds[tile, 2] = top, shortest, longest


def _rank_rows(first: int, last: int, vectors: Floats, tiles: _Tiles, *others: Any) -> None:
    scores = aligned_zeros(_GROUP, len(tiles.table) * TILE)
    _rank_groups(first, last, scores, scratch_for(scores[0]), vectors, tiles, *others)


@kernel
def _rank_groups(
    first: int,
    last: int,
    scores: Floats,
    scratch: Scratch,
    vectors: Floats,
    tiles: _Tiles,
    excluded: Rows,
    tie_break: TieBreak,
    users: Ints,
    ranking: Ranking,
) -> None:
    """vectors: (users, rank); scores: (_GROUP, tiles x TILE)."""
    scores, scratch, vectors, tiles = borrowed((scores, scratch, vectors, tiles))
    (starts, ends, columns, _), (best, best_scores) = borrowed((excluded, ranking))
    table, subset = tiles.table, tiles.subset
    count, needs, lowest = best.shape[1], np.empty(_GROUP, np.int64), np.float32(-np.inf)
    older = np.int32(tiles.least - 1)
    for start in range(first, last, _GROUP):
        members, low, high = min(_GROUP, last - start), 0, 2 + 2 * count // TILE
        for member in range(members):
            needs[member] = len(table)
        while low < len(table):
            high = high if _GROWTH * high < len(table) else len(table)
            for tile in range(low, high):
                for member in range(members):
                    if tile < needs[member]:
                        _score_tile(table, tile, vectors, start + member, scores, member)
            most = 0
            for member in range(members):
                row, need = np.uint64(start + member), needs[member]
                if need <= low:
                    continue
                own = scores[member, : min(need, high) * TILE]
                recent = starts[row]  # A long history starts with items that have retired.
                while recent + WIDTH <= ends[row] and not exceeding(load(columns, recent), older):
                    recent += WIDTH
                for entry in range(np.uint64(recent), np.uint64(ends[row])):
                    position = np.uint64(position_of(subset, columns[entry]))
                    if position < len(own):
                        own[position] = lowest
                if need > high:
                    floor = floor_of(own, len(own), count, lowest, scratch.leaders)
                    need = _reach(tiles, _length(vectors, start + member), floor, high, need)
                    needs[member], most = need, max(most, need)
                if need <= high:
                    order = order_of(tie_break, users[row])
                    select_best(own, subset, order, best[row], best_scores[row], lowest, scratch)
            low, high = (high if most > high else len(table)), _GROWTH * high


@inline
def _reach(tiles: _Tiles, length: float, floor: np.float32, done: int, need: int) -> int:
    """How many tiles, from `done` to `need`, hold all that a vector could score `floor` with."""
    longer = length - tiles.usual * (1 - 1e-9)
    bounds, side = tiles.bounds, np.uint64(1 + (longer > 0))
    while need > done:
        tile = np.uint64(need - 1)
        if not bounds[tile, 0] + longer * bounds[tile, side] < floor:
            break
        need -= 1
    return need


@inline
def _score_tile(
    table: Floats, tile: int, vectors: Floats, row: int, scores: Floats, member: int
) -> None:
    at = tile * table.shape[1] * TILE
    a, b = load(table, at), load(table, at + WIDTH)
    c, d = load(table, at + 2 * WIDTH), load(table, at + 3 * WIDTH)
    for trait in range(vectors.shape[1]):
        at += TILE
        weight = vectors[np.uint64(row), trait]
        a = multiply_add(weight, load(table, at), a)
        b = multiply_add(weight, load(table, at + WIDTH), b)
        c = multiply_add(weight, load(table, at + 2 * WIDTH), c)
        d = multiply_add(weight, load(table, at + 3 * WIDTH), d)
    store_tile(scores, member * scores.shape[1] + tile * TILE, a, b, c, d)
