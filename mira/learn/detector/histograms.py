"""Users' rating histograms, and the features (ours) that describe their shape."""

import numpy as np

from mira.core.arrays import Array, Floats, Ints
from mira.core.native.kernels import inline, kernel
from mira.core.ratings import Ratings
from mira.core.scale import Scale

MOST_BINS = 11
SUMMARIES = ("mean", "deviation", "skewness", "kurtosis", "bimodality", "tail", "valley", "count")
"""The first columns of `describe`. The share of each bin follows them."""


def count_bins(scale: Scale) -> int:
    """Return the number of bins in a histogram of ratings on this scale."""
    return int(min(scale.levels, MOST_BINS))


def bins_of(values: Array, scale: Scale) -> Ints:
    """Each rating's bin: one per level, or equal parts of a scale with too many levels for that."""
    bins = count_bins(scale)
    return np.clip(scale.to_unit(values) * bins, 0, bins - 1).astype(np.int32)


def histograms_of(ratings: Ratings) -> Ints:
    """Counts of ratings, (users, bins)."""
    bins = count_bins(ratings.scale)
    cells = ratings.users.astype(np.int64) * bins + bins_of(ratings.values, ratings.scale)
    return np.bincount(cells, minlength=ratings.n_users * bins).astype(np.int32).reshape(-1, bins)


def describe(histograms: Ints) -> Floats:
    """The features of histograms of three or more bins, (users, summaries + bins)."""
    users, bins = histograms.shape
    features = np.empty((users, len(SUMMARIES) + bins), np.float32)
    _describe(np.ascontiguousarray(histograms, np.int32), np.linspace(0, 1, bins), features)
    return features


@kernel
def _describe(histograms: Ints, points: Array, features: Floats) -> None:
    """Fill `features` from `histograms` (users, bins), whose bins lie at `points` of [0, 1]."""
    bins = len(points)
    shares = np.empty(bins)
    for user in range(len(histograms)):
        count = 0
        for place in range(bins):
            count += histograms[user, place]
        for place in range(bins):
            shares[place] = histograms[user, place] / max(count, 1)
            features[user, len(SUMMARIES) + place] = shares[place]
        mean, deviation, skewness, kurtosis = _moments(shares, points)
        tail, valley = _tail_and_valley(shares, points)
        bimodality = (skewness**2 + 1) / kurtosis if kurtosis else 0.0
        summaries = mean, deviation, skewness, kurtosis, bimodality, tail, valley, float(count)
        for column, summary in enumerate(summaries):
            features[user, column] = summary


@inline
def _moments(shares: Array, points: Array) -> tuple[float, float, float, float]:
    """Mean, deviation, skewness and kurtosis; the last three are 0 if all ratings are equal."""
    mean = second = third = fourth = 0.0
    for place in range(len(points)):
        mean += shares[place] * points[place]
    for place in range(len(points)):
        gap = points[place] - mean
        square = shares[place] * gap * gap
        second, third, fourth = second + square, third + square * gap, fourth + square * gap * gap
    if second == 0:
        return mean, 0.0, 0.0, 0.0
    deviation = np.sqrt(second)
    return mean, deviation, third / (second * deviation), fourth / (second * second)


@inline
def _tail_and_valley(shares: Array, points: Array) -> tuple[float, float]:
    """The lesser share of the two outer quarters, and its mean bin less the mean bin between."""
    low = middle = high = 0.0
    outer = 0
    for place in range(len(points)):
        if points[place] < 0.25:
            low, outer = low + shares[place], outer + 1
        elif points[place] > 0.75:
            high += shares[place]
        else:
            middle += shares[place]
    tail = min(low, high)
    return tail, tail / outer - middle / (len(points) - 2 * outer)
