"""K-Means on the binary genre vectors of each user's pool of items.

Thousands of items share a few hundred genre vectors, so we cluster the distinct vectors, weighted
by how often they occur. That is the same as clustering the items. The start is ours, and draws
nothing: the commonest vector, then always the one of greatest weight x squared distance.
"""

from typing import NamedTuple, Self

import numpy as np

from mira.core.arrays import NOTHING, Bools, Floats, Ints, Rows
from mira.core.native.kernels import inline, kernel, parallel_rows
from mira.core.native.simd import (
    WIDTH,
    exceeding,
    greatest,
    if_above,
    larger,
    load,
    lowest_bit,
    multiply_add,
    padded,
    smaller,
    splat,
    store,
)

_MOST_ROUNDS = 100
_TOGETHER = 4
"""Clusters scored at once, so that no sum waits for another."""


class GenreSets(NamedTuple):
    """The distinct genre vectors in ascending order: each item's, and the genres in each."""

    of_item: Ints
    members: Rows
    n_genres: int

    @classmethod
    def of(cls, genres: Bools) -> Self:
        """Return the sets of an (items, genres) table."""
        bits = np.ascontiguousarray(np.packbits(genres, axis=1))
        keys = bits.view(f"V{bits.shape[1]}")[:, 0]
        _, examples, of_item = np.unique(keys, return_index=True, return_inverse=True)
        members = np.nonzero(genres[examples])[1].astype(np.int32)
        ones = np.ones(len(members), np.float32)
        rows = Rows.packed(genres[examples].sum(axis=1), members, ones)
        return cls(of_item.astype(np.int32), rows, genres.shape[1])

    def extended(self, genres: Bools) -> Self:
        """Return `of(genres)`, for a table that starts with the items of these sets."""
        known = np.zeros((n_sets := len(self.members.starts), self.n_genres), bool)
        known[self.members.owners(), self.members.columns] = True
        both = self.of(np.concatenate([known, genres[len(self.of_item) :]]))
        return both._replace(of_item=np.append(both.of_item[self.of_item], both.of_item[n_sets:]))


class Clusters(NamedTuple):
    """For each user: pool items per genre, and their clusters.

    histogram: (users, genres); labels: (users, pool); sizes: (users, clusters).
    centres: (users, genres, width), where width is the clusters padded for SIMD.
    offsets: (users, width), minus half of each centre's squared length, or minus infinity where
    there is no cluster.
    """

    histogram: Ints
    labels: Ints
    sizes: Ints
    centres: Floats
    offsets: Floats


def cluster_pools(items: Ints, sets: GenreSets, count: int) -> Clusters:
    """Return at most `count` clusters of each row of (users, pool) `items`, padded with NOTHING."""
    users, width = len(items), padded(count)
    clusters = Clusters(
        np.zeros((users, sets.n_genres), np.int32),
        np.empty_like(items),
        np.zeros((users, count), np.int32),
        np.zeros((users, sets.n_genres, width), np.float32),
        np.full((users, width), -np.inf, np.float32),
    )
    vectors = np.zeros((len(sets.members.starts), padded(sets.n_genres)), np.float32)
    vectors[sets.members.owners(), sets.members.columns] = 1
    parallel_rows(_cluster_pools, users, 50 * items.size, items, sets.of_item, vectors, clusters)
    return clusters


@inline
def nearest_centre(members: Rows, genre_set: int, centres: Floats, offsets: Floats) -> int:
    """The centre c of greatest x.c - |c|^2 / 2, which is the nearest; ties go to the first."""
    best, best_score = 0, np.float32(-np.inf)
    for at in range(0, len(offsets), WIDTH):
        scores = load(offsets, at)
        for entry in range(members.starts[genre_set], members.ends[genre_set]):
            scores = scores + load(centres, members.columns[entry] * len(offsets) + at)
        score = greatest(scores)
        if score > best_score:
            best, best_score = at + lowest_bit(~exceeding(splat(score), scores)), score
    return best


class _Points(NamedTuple):
    """One pool's distinct genre vectors: `table` is (genres, points).

    Points are padded for SIMD with weights of 0. `sets` says which genre set each one is.
    """

    sets: Ints
    weights: Floats
    table: Floats


@kernel
def _cluster_pools(
    first: int, last: int, items: Ints, set_of: Ints, vectors: Floats, clusters: Clusters
) -> None:
    """Fill the rows of `clusters` from `first` to `last`.

    items: (users, pool); set_of: (items,); vectors: (sets, genres padded for SIMD).
    """
    n_sets, n_genres = len(vectors), clusters.histogram.shape[1]
    tally, label_of = np.zeros(n_sets, np.int32), np.zeros(n_sets, np.int32)
    present, pooled_sets = np.zeros(n_sets + 1, np.int32), np.zeros(items.shape[1], np.int32)
    for row in range(first, last):
        pooled = 0
        for place in range(items.shape[1]):
            if items[row, place] == NOTHING:
                break
            pooled_sets[place] = set_of[np.uint32(items[row, place])]
            tally[np.uint32(pooled_sets[place])] += 1
            pooled += 1
        distinct = 0
        for genre_set in range(n_sets):
            present[np.uint32(distinct)] = genre_set
            distinct += tally[genre_set] > 0
        width = -(-distinct // WIDTH) * WIDTH
        weights, table = np.zeros(width, np.float32), np.zeros((n_genres, width), np.float32)
        for point in range(distinct):
            own = np.uint32(present[point])
            weights[point], tally[own] = tally[own], 0
            for genre in range(n_genres):
                table[genre, point] = vectors[own, genre]
        points = _Points(present, weights, table)
        centres, offsets, sizes = clusters.centres[row], clusters.offsets[row], clusters.sizes[row]
        _start(points, centres, offsets, min(len(sizes), distinct))
        labels, counts = _refine(points, vectors, centres, offsets, sizes)
        for cluster in range(len(sizes)):
            for genre in range(n_genres):
                clusters.histogram[row, genre] += np.int32(counts[cluster, genre])
        for point in range(distinct):
            label_of[np.uint32(present[point])] = labels[point]
        for place in range(pooled):
            clusters.labels[row, place] = label_of[np.uint32(pooled_sets[place])]


@inline
def _start(points: _Points, centres: Floats, offsets: Floats, count: int) -> None:
    """Seed `count` clusters of one pool. centres: (genres, width); offsets: (width,).

    Between binary vectors the squared distance is |x| + |seed| - 2 x.seed, over the seed's genres.
    """
    _, weights, table = points
    width, seed = len(weights), 0
    gaps, lengths = np.zeros(width, np.float32), np.zeros(width, np.float32)
    shared = np.zeros(len(table), np.int32)
    for point in range(width):
        gaps[point], seed = np.inf, point if weights[point] > weights[seed] else seed
    for genre in range(len(table)):
        for at in range(0, width, WIDTH):
            store(lengths, at, load(lengths, at) + load(table, genre * width + at))
    for cluster in range(count):
        length, most = 0, np.float32(0)
        for genre in range(len(table)):
            centres[genre, cluster], shared[length] = table[genre, seed], genre
            length += table[genre, seed] > 0
        offsets[cluster] = -np.float32(length) / 2
        for at in range(0, width, WIDTH):
            gap = load(lengths, at) + splat(np.float32(length))
            for place in range(length):
                gap = multiply_add(splat(-2), load(table, shared[place] * width + at), gap)
            gap = smaller(gap, load(gaps, at))
            store(gaps, at, gap)
            merits = gap * load(weights, at)
            merit = greatest(merits)
            if merit > most:
                most, seed = merit, at + lowest_bit(~exceeding(splat(merit), merits))


@inline
def _refine(
    points: _Points, vectors: Floats, centres: Floats, offsets: Floats, sizes: Ints
) -> tuple[Floats, Floats]:
    """Lloyd's rounds until no point moves. A cluster that empties is dropped.

    Returns the points' labels, and the (clusters, padded genres) counts of items. The scores are
    those of `nearest_centre` to the last bit, for sixteen points at a time.
    """
    sets, weights, table = points
    width, stride = len(weights), vectors.shape[1]
    counts = np.zeros((len(sizes), stride), np.float32)
    labels, latest = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for turn in range(_MOST_ROUNDS):
        _assign(table, centres, offsets, len(sizes), latest)
        settled = True
        for at in range(0, width, WIDTH):
            before, after = load(labels, at), load(latest, at)
            moved = exceeding(after, before) | exceeding(before, after) if turn else -1
            moved &= exceeding(load(weights, at), splat(0))
            while moved:
                point, settled = np.uint32(at + lowest_bit(moved)), False
                moved &= moved - 1
                for label, change in (
                    (np.uint32(latest[point]), weights[point]),
                    (np.uint32(labels[point]), -weights[point] if turn else np.float32(0)),
                ):
                    if change:
                        sizes[label] += np.int32(change)
                        for part in range(0, stride, WIDTH):
                            own, to = load(vectors, sets[point] * stride + part), label * stride
                            added = multiply_add(splat(change), own, load(counts, to + part))
                            store(counts, to + part, added)
            store(labels, at, after)
        if settled:
            break
        for cluster in range(len(sizes)):
            size, squares = max(sizes[cluster], 1), 0.0
            for genre in range(len(centres)):
                centres[genre, cluster] = share = np.float64(counts[cluster, genre]) / size
                squares += share * share
            offsets[cluster] = -squares / 2 if sizes[cluster] else -np.inf
    return labels, counts


@inline
def _assign(table: Floats, centres: Floats, offsets: Floats, count: int, labels: Floats) -> None:
    """Fill `labels` with the nearest of `count` centres to each column of `table`."""
    for at in range(0, len(labels), WIDTH):
        best, nearest = splat(-np.inf), splat(0)
        for group in range(-(-count // _TOGETHER)):
            i = group * _TOGETHER
            a, b = splat(offsets[i]), splat(offsets[i + 1])
            c, d = splat(offsets[i + 2]), splat(offsets[i + 3])
            for genre in range(len(table)):
                has_genre = load(table, genre * len(labels) + at)
                a = multiply_add(has_genre, splat(centres[genre, i]), a)
                b = multiply_add(has_genre, splat(centres[genre, i + 1]), b)
                c = multiply_add(has_genre, splat(centres[genre, i + 2]), c)
                d = multiply_add(has_genre, splat(centres[genre, i + 3]), d)
            for scores in a, b, c, d:
                nearest = larger(nearest, if_above(scores, best, splat(np.float32(i))))
                best, i = larger(best, scores), i + 1
        store(labels, at, nearest)
