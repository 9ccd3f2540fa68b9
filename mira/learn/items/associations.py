"""Weights from the users that items have in common: EASE, and nearest neighbours by cosine."""

import numpy as np
from threadpoolctl import threadpool_limits

from mira.core.arrays import Array, Floats, Rows
from mira.core.native.kernels import kernel, parallel_rows
from mira.core.ratings import Ratings
from mira.core.streams import Streams
from mira.learn.items.weights import ItemWeights, Weights
from mira.learn.people.subsets import choose_ratings
from mira.learn.ranking.selection import TILE, select_among
from mira.learn.ranking.tie_break import TieBreak, order_of

_LINKS = 20
_FEWEST_RATINGS = 5
"""With fewer, EASE's weights hardly differ from damped overlaps."""
_LONGEST_HISTORY, _LONGEST_EXACT_HISTORY = 2000, 10_000
"""Counting pairs is quadratic in a history, so only a draw of this many of its ratings counts."""


def ease(
    ratings: Ratings, regularisation: float, dense: int, streams: Streams, exact: bool = False
) -> ItemWeights:
    """Return EASE's weights (Steck 2019) among the most rated items, and sparse links beyond.

    EASE regresses each item on all the others in closed form: with P the inverse of
    X'X + lambda I, the weight from i to j is -P[i, j] / P[j, j]. Its cost is cubic, so ours is
    that any pair with a less rated item gets only its damped overlap.

    Args:
        ratings: Who rated what. The values are ignored.
        regularisation: The penalty lambda.
        dense: How many of the most rated items EASE covers.
        streams: For the draws that break ties.
        exact: Whether to cover items with a few ratings too, and longer histories.
    """
    ratings = _capped(ratings, _LONGEST_EXACT_HISTORY if exact else _LONGEST_HISTORY, streams)
    counts = ratings.item_counts
    head = min(dense, int(np.count_nonzero(counts >= (1 if exact else _FEWEST_RATINGS))))
    weights = ItemWeights(counts, head, _LINKS, streams)
    _count(ratings, weights, counts + regularisation / 2, np.zeros(len(counts)))
    if head:
        _solve_in_place(weights.arrays.dense, regularisation)
    return weights


def nearest_items(ratings: Ratings, count: int, shrinkage: float, streams: Streams) -> ItemWeights:
    """Return links from each item to the `count` most similar.

    Items with a and b users, of whom they share c, have the similarity c / (sqrt(a b) + shrinkage).
    """
    ratings = _capped(ratings, _LONGEST_EXACT_HISTORY, streams)
    counts = ratings.item_counts
    weights = ItemWeights(counts, 0, count, streams)
    _count(ratings, weights, np.full(len(counts), shrinkage / 2), np.sqrt(counts))
    return weights


def _capped(ratings: Ratings, longest: int, streams: Streams) -> Ratings:
    if ratings.by_user.lengths.max(initial=0) <= longest:
        return ratings
    return ratings.where(choose_ratings(ratings, longest, streams("counted ratings")))


def _count(ratings: Ratings, weights: ItemWeights, damping: Array, norms: Array) -> None:
    rated = ratings.by_user._replace(columns=weights.arrays.slots[ratings.items])
    by_slot = (values[weights.items].astype(np.float32) for values in (damping, norms))
    arguments = ratings.by_item, rated, *by_slot, weights.link_ties, weights.arrays
    parallel_rows(_count_pairs, ratings.n_items, np.square(rated.lengths).sum(), *arguments)


def _solve_in_place(gram: Floats, regularisation: float) -> None:
    from scipy.linalg.lapack import spotrf, spotri

    gram[np.diag_indices_from(gram)] += regularisation
    # LAPACK sees the transpose, so its upper triangle is our lower one.
    with threadpool_limits(1, "blas"):
        spotrf(gram.T, overwrite_a=True, clean=False)
        spotri(gram.T, overwrite_c=True)
    _to_weights(gram)


@kernel
def _to_weights(inverse: Floats) -> None:
    """From the lower triangle of P to all weights, in squares that stay in the cache."""
    size = len(inverse)
    scales = np.empty(size, np.float32)
    for i in range(size):
        scales[i], inverse[i, i] = -1 / inverse[i, i], 0
    for top in range(0, size, TILE):
        for left in range(0, top + 1, TILE):
            for i in range(top, min(top + TILE, size)):
                for j in range(left, min(left + TILE, i)):
                    inverse[j, i] = inverse[i, j] * scales[i]
                    inverse[i, j] *= scales[j]


@kernel
def _count_pairs(
    first: int,
    last: int,
    raters: Rows,
    rated: Rows,
    damping: Floats,
    norms: Floats,
    tie_break: TieBreak,
    weights: Weights,
) -> None:
    """Fill `dense` with the users that two items share, and `links` with the rest.

    A link is their number, over the two slots' sum of `damping` plus their product of `norms`.
    """
    slots, gram, links = weights
    head = len(gram)
    shared, met = np.zeros(len(slots), np.int32), np.empty(len(slots) + 1, np.int32)
    strengths, (starts, ends, columns, _) = np.empty(len(slots) + TILE, np.float32), rated
    for item in range(first, last):
        slot, size, linked = slots[item], np.uint64(0), 0
        for user in raters.columns[raters.starts[item] : raters.ends[item]]:
            for entry in range(np.uint64(starts[user]), np.uint64(ends[user])):
                met[size] = other = np.uint32(columns[entry])
                size += np.uint64(shared[other] == 0)
                shared[other] += 1
        for place in range(size):
            other = np.uint32(met[place])
            if slot < head and other < head:
                gram[slot, other] = shared[other]
            elif other != slot:
                divisor = damping[slot] + damping[other] + norms[slot] * norms[other]
                met[linked], strengths[linked] = other, np.float32(shared[other]) / divisor
                linked += 1
            shared[other] = 0
        order, count = order_of(tie_break, item), int(np.int64(linked))
        select_among(met, count, strengths, order, links.items[slot], links.scores[slot])
