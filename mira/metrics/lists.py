"""Measures of recommendation lists, given as (users, k) items padded with NOTHING."""

import numpy as np

from mira.core.arrays import NOTHING, Array, Bools, Floats, Ints, Offsets, Rows
from mira.core.native.kernels import inline, kernel

SIGHT = 0.95
"""A user sees the items predicted within this share of their best (Sun and Nasraoui 2021)."""
_CACHED_PAIRS = 2**14


def coverage(shown: Offsets) -> float:
    """Return the share of items that were shown at all, from (items,) counts."""
    return np.count_nonzero(shown) / len(shown)


def gini(shown: Offsets) -> float:
    """Return the Gini index of (items,) counts, zeros included. It is 0 if all are equal."""
    weights = 2 * np.arange(len(shown)) + 1 - len(shown)
    return float((weights * np.sort(shown)).sum() / (len(shown) * shown.sum()))


def mean_over(lists: Ints, values: Array) -> Array:
    """For each list, the mean of the `values` that stand beside its items; NaN if it is empty."""
    filled = lists != NOTHING
    sizes = filled.sum(axis=1)
    return np.asarray(np.where(filled, values, 0).sum(axis=1) / np.where(sizes, sizes, np.nan))


def novelty(lists: Ints, item_counts: Array, n_users: int) -> Array:
    """For each list, the mean of -log2(the share of users who rated the item); NaN if it is empty.

    An item that nobody has rated counts as rated once, which keeps its novelty finite.
    """
    return mean_over(lists, np.log2(n_users / np.maximum(item_counts, 1))[lists])


def blind_spots(predictions: Array, low: float) -> Bools:
    """Which of (users, items) predictions fall below 0.95 of their row's best.

    `low` is the bottom of the rating scale, which is shifted to 0; predictions under it count as 0.
    """
    shifted = np.maximum(predictions - low, 0)
    return np.asarray(shifted < SIGHT * shifted.max(axis=1, keepdims=True, initial=0))


@kernel
def diversity(lists: Ints, units: Rows, width: int) -> Floats:
    """For each list, the mean of every item's least cosine distance to another; NaN under two.

    `units` has a row of length 1 for each item, with ascending columns below `width`. Lists share
    most of their pairs and a row of ratings is long, so recent pairs' cosines are remembered.
    """
    result = np.full(len(lists), np.nan, np.float32)
    laid_out, closest = np.zeros(width, np.float32), np.empty(lists.shape[1], np.float32)
    pairs, cosines = np.full(_CACHED_PAIRS, NOTHING), np.empty(_CACHED_PAIRS, np.float32)
    for row in range(len(lists)):
        size = 0
        while size < lists.shape[1] and lists[row, size] != NOTHING:
            closest[size] = -1
            size += 1
        for a in range(1, size):
            item, is_laid_out = lists[row, a], False
            for b in range(a):
                other = lists[row, b]
                pair = np.int64(min(item, other)) * len(units.starts) + max(item, other)
                slot = pair % _CACHED_PAIRS
                if pairs[slot] != pair:
                    if not is_laid_out:
                        _lay_out(units, item, np.float32(1), laid_out)
                    pairs[slot], cosines[slot] = pair, _product(units, other, laid_out)
                    is_laid_out = True
                closest[a] = max(closest[a], cosines[slot])
                closest[b] = max(closest[b], cosines[slot])
            if is_laid_out:
                _lay_out(units, item, np.float32(0), laid_out)
        if size > 1:
            result[row] = 1 - closest[:size].mean()
    return result


@inline
def _lay_out(units: Rows, item: int, factor: np.float32, dense: Floats) -> None:
    for at in range(np.uint64(units.starts[item]), np.uint64(units.ends[item])):
        dense[np.uint32(units.columns[at])] = factor * units.values[at]


@inline
def _product(units: Rows, item: int, dense: Floats) -> np.float32:
    product = np.float32(0)
    for at in range(np.uint64(units.starts[item]), np.uint64(units.ends[item])):
        product += dense[np.uint32(units.columns[at])] * units.values[at]
    return product
