"""Finding similar users, and pooling what they rated.

A neighbour is another user with a positive cosine. Ties break by a keyed draw.
"""

from typing import NamedTuple, Protocol

import numpy as np

from mira.core.arrays import NOTHING, Bools, Floats, Ints, Rows, grown
from mira.core.native.kernels import kernel, parallel_rows
from mira.core.native.simd import (
    WIDTH,
    aligned_zeros,
    exceeding,
    load,
    lowest_bit,
    multiply_add,
    splat,
)
from mira.core.ratings import Ratings
from mira.learn.factorization.factors import Factors, directions
from mira.learn.ranking.selection import TILE, store_tile
from mira.learn.ranking.tie_break import TieBreak, insert_drawn, order_of
from mira.learn.ranking.top_k import Ranker, Ranking

_JUST_UNDER = np.float32(1 - 2**-23)


class Space(Protocol):
    """A search for similar users."""

    def nearest(self, users: Ints, count: int) -> Ranking:
        """Return each user's `count` nearest users, with their cosines as the scores."""


class VectorSpace:
    """Users as dense vectors, of whom only the `known` have or are neighbours."""

    def __init__(self, vectors: Floats, known: Bools, tie_break: TieBreak) -> None:
        units = directions(vectors) * known[:, None]
        self._ranker = Ranker(Factors.unbiased(units, units), tie_break)

    def nearest(self, users: Ints, count: int) -> Ranking:
        """See `Space`."""
        ones = np.ones(len(users), np.int64)
        themselves = Rows.packed(ones, users, ones.astype(np.float32))
        nearest = self._ranker.best(users, themselves, count)
        nearest.clear(nearest.scores <= 0)
        return nearest


class RatingSpace:
    """Users as their vectors of ratings, with zero for an unrated item, as published."""

    def __init__(self, ratings: Ratings, tie_break: TieBreak) -> None:
        self._tie_break = tie_break
        self._units, self._n_items = ratings.by_user.directions(), ratings.n_items

    def nearest(self, users: Ints, count: int) -> Ranking:
        """See `Space`."""
        nearest = Ranking.empty(len(users), count)
        tiles = -(-len(users) // TILE)
        parallel_rows(self._search, tiles, 10 * tiles * len(self._units.values), users, nearest)
        return nearest

    def _search(self, first: int, last: int, users: Ints, nearest: Ranking) -> None:
        queries = aligned_zeros(self._n_items, TILE)
        for start in range(first * TILE, last * TILE, TILE):
            span = slice(start, start + TILE)
            found = nearest.items[span], nearest.scores[span]
            _compare(self._units, self._tie_break, users[span], queries, *found)


@kernel
def _compare(
    units: Rows, tie_break: TieBreak, users: Ints, queries: Floats, nearest: Ints, cosines: Floats
) -> None:
    """Compare up to TILE users, as SIMD vectors, with everybody in one pass over the ratings.

    queries: (items, TILE), all zero before and after; nearest and cosines: (users, count).
    """
    starts, ends, items, values = units
    sums, thresholds = np.empty(TILE, np.float32), np.zeros(TILE, np.float32)
    for query, user in enumerate(users):
        for entry in range(starts[user], ends[user]):
            queries[items[entry], query] = values[entry]
    for other in range(len(starts)):
        a = b = c = d = splat(0)
        for entry in range(np.uint64(starts[other]), np.uint64(ends[other])):
            at, value = items[entry] * TILE, splat(values[entry])
            a = multiply_add(value, load(queries, at), a)
            b = multiply_add(value, load(queries, at + WIDTH), b)
            c = multiply_add(value, load(queries, at + 2 * WIDTH), c)
            d = multiply_add(value, load(queries, at + 3 * WIDTH), d)
        store_tile(sums, 0, a, b, c, d)
        closer = 0
        for at in range(0, TILE, WIDTH):
            closer |= exceeding(load(sums, at), load(thresholds, at)) << at
        while closer:
            query = lowest_bit(closer)
            closer &= closer - 1
            if users[query] != other:
                order = order_of(tie_break, users[query])
                insert_drawn(nearest[query], cosines[query], other, sums[query], order)
                # Just under the last cosine, so that its equals get their draw.
                thresholds[query] = max(thresholds[query], cosines[query, -1] * _JUST_UNDER)
    for query, user in enumerate(users):
        for entry in range(starts[user], ends[user]):
            queries[items[entry], query] = 0


class KnownNeighbours:
    """Finds each of `n_users` users' `count` neighbours in `space` once, and keeps them."""

    def __init__(self, space: Space, n_users: int, count: int) -> None:
        self._space, self._count = space, count
        self._kept, self._found = Ranking.empty(n_users, count), np.zeros(n_users, bool)

    def grow(self, n_users: int) -> None:
        """Add users up to `n_users`. The space does not know them, so they have no neighbours."""
        items, scores = self._kept
        self._kept = Ranking(grown(items, n_users, NOTHING), grown(scores, n_users, -np.inf))
        self._found = grown(self._found, n_users, True)

    def of(self, users: Ints) -> Ranking:
        """Return the (users, count) nearest users, with their cosines."""
        new = users[~self._found[users]]
        if len(new):
            self._kept.put(new, self._space.nearest(new, self._count))
            self._found[new] = True
        return Ranking._make(table.take(users, axis=0) for table in self._kept)


class Pool(NamedTuple):
    """(users, k): the items that a user's neighbours rated, with their mean rating and raters.

    `support` is the sum of similarity x the rating's distance above the middle, in half ranges.
    """

    items: Ints
    means: Floats
    raters: Ints
    support: Floats


def pool_ratings(ratings: Ratings, nearest: Ranking) -> Pool:
    """Return what the (users, k) `nearest` neighbours of each user have rated."""
    rated = ratings.by_user
    totals = (rated.ends[nearest.items] - rated.starts[nearest.items]).sum(axis=1)
    shape = len(totals), min(int(totals.max(initial=0)), ratings.n_items)
    means, support = np.zeros((2, *shape), np.float32)
    pool = Pool(np.full(shape, NOTHING, np.int32), means, np.zeros(shape, np.int32), support)
    if not pool.items.size:
        return pool
    ends = ratings.scale.valence(np.arange(2))
    arguments = rated, ratings.n_items, ends[0], ends[1] - ends[0], nearest, pool
    parallel_rows(_pool, len(totals), 10 * totals.sum(), *arguments)
    return pool


@kernel
def _pool(
    first: int,
    last: int,
    rated: Rows,
    n_items: int,
    intercept: float,
    slope: float,
    nearest: Ranking,
    pool: Pool,
) -> None:
    """Fill the rows of `pool` from those of `nearest`. A valence is intercept + slope x rating."""
    sums, support = np.zeros(n_items, np.float32), np.zeros(n_items, np.float32)
    raters, met = np.zeros(n_items, np.int32), np.empty(n_items + 1, np.uint32)
    for row in range(first, last):
        size = 0
        for place, other in enumerate(nearest.items[row]):
            if other == NOTHING:
                break
            similarity = nearest.scores[row, place]
            for entry in range(np.uint64(rated.starts[other]), np.uint64(rated.ends[other])):
                item, rating = np.uint32(rated.columns[entry]), rated.values[entry]
                # Written always and kept if new, since a branch here could not be predicted.
                met[size] = item
                size += raters[item] == 0
                raters[item] += 1
                sums[item] += rating
                support[item] += similarity * (intercept + slope * rating)
        for place in range(size):
            item = met[place]
            pool.items[row, place], pool.raters[row, place] = item, raters[item]
            pool.means[row, place] = sums[item] / np.float32(raters[item])
            pool.support[row, place] = support[item]
            sums[item], support[item], raters[item] = 0, 0, 0
