"""How well predictions and lists agree with held-out ratings."""

import numpy as np

from mira.core.arrays import NOTHING, Array, Bools, Ints, Offsets
from mira.core.ratings import Ratings
from mira.core.streams import Stream

_CALIBRATION_BINS = 10


def known_mean(values: Array) -> float:
    """The mean of the values that are not NaN, or NaN if there are none."""
    known = values[~unknown] if (unknown := np.isnan(values)).any() else values.ravel()
    return float(known.mean(dtype=np.float64)) if len(known) else np.nan


def rmse(errors: Array) -> float:
    """Return the root mean square of the errors that are not NaN."""
    return float(np.sqrt(known_mean(np.square(errors, dtype=np.float64))))


def mae(errors: Array) -> float:
    """Return the mean absolute value of the errors that are not NaN."""
    return known_mean(np.abs(errors))


def calibration_error(chances: Array, happened: Bools) -> float:
    """The gap between chance and frequency in ten equal bins of chance, weighted by their sizes."""
    bins = np.minimum(chances * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.int32)
    gaps = np.bincount(bins, chances - happened)
    return float(np.abs(gaps).sum() / len(chances)) if len(chances) else np.nan


def rated_in(ratings: Ratings, users: Array, items: Array) -> Bools:
    """Whether `ratings` holds each pair of `users` and `items`, which broadcast together."""
    held = np.sort(np.append(ratings.users.astype(np.int64) * ratings.n_items + ratings.items, -1))
    asked = users.astype(np.int64) * ratings.n_items + items
    nearest = held[np.searchsorted(held, asked, side="right") - 1]
    return np.asarray((nearest == asked) & (items != NOTHING))


def ranking_accuracy(lists: Ints, relevant: Ratings, k: int) -> dict[str, Array]:
    """Return `ndcg`, `map`, `precision` and `recall` at k, each with an entry per user.

    Args:
        lists: (users, at most k) items, best first, padded with NOTHING.
        relevant: The pairs that count as hits. A user without any gets NaN.
        k: The cut-off.
    """
    hits = rated_in(relevant, np.arange(len(lists))[:, None], lists)
    wanted, found = relevant.by_user.lengths, hits.sum(axis=1)
    possible, ranks = np.minimum(wanted, k), np.arange(lists.shape[1])
    ideal = np.append(0, np.cumsum(_discount(np.arange(k))))[possible]
    fractions: dict[str, tuple[Array, Array | int]] = {
        "ndcg": ((hits * _discount(ranks)).sum(axis=1), ideal),
        "map": ((hits * hits.cumsum(axis=1) / (ranks + 1)).sum(axis=1), possible),
        "precision": (found, k),
        "recall": (found, wanted),
    }
    return {name: top / np.where(wanted, whole, np.nan) for name, (top, whole) in fractions.items()}


def graded_ndcg(test: Ratings, scores: Array, k: int, stream: Stream) -> Array:
    """NDCG at k of each user's own test items in order of `scores`, with the rating as gain.

    `stream` breaks ties. It is NaN for a user without test ratings.
    """
    ranks = np.arange(len(test)) - test.by_user.starts[test.users]
    discounts = np.where(ranks < k, _discount(ranks), 0)
    draws = stream.uniform(test.users, test.items)

    def gain(by: Array) -> Array:
        order = np.lexsort((draws, -by, test.users))
        return np.bincount(test.users, test.values[order] * discounts, test.n_users)

    ideal = gain(test.values)
    return np.asarray(gain(scores) / np.where(ideal > 0, ideal, np.nan))


def _discount(ranks: Offsets) -> Array:
    """Ranks count from 0."""
    return np.asarray(1 / np.log2(ranks + 2))
