"""The fidelity table (ours): how far simulated ratings resemble real ones that were held out."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mira.core.arrays import Array, Floats
from mira.core.ratings import Ratings
from mira.learn.detector import FLAGGED, detector_for
from mira.learn.factorization.factors import Factors
from mira.learn.traits.likelihoods import Levels
from mira.metrics.lists import gini

Row = dict[str, str | float]
Measure = Callable[[Ratings], float | None]
"""A figure about some ratings, or None where they do not determine it."""


def held_out_rows(
    held_out: Ratings, simulated: Sequence[Floats], control: Ratings, predictor: Factors
) -> list[Row]:
    """Compare `held_out` with repeated simulations of the same pairs.

    `control` holds as many other real ratings of each user, and shows how well real ratings agree
    with themselves. `predictor` was trained without `held_out`.
    """
    if not len(held_out):
        return []
    scale, levels = held_out.scale, Levels(held_out.scale, None)
    predicted = predictor.score(held_out.users, held_out.items)
    ranked = _centred(held_out, predicted)

    def histogram(ratings: Ratings) -> Array:
        return np.bincount(levels.of(ratings.values), minlength=len(levels)) / len(ratings)

    shares, means, deviations = histogram(held_out), _means(held_out), _deviations(held_out)
    totals: dict[str, Measure] = {
        "mean_rating": lambda r: r.mean,
        "rating_deviation": lambda r: float(r.values.std(dtype=np.float64)),
        "bottom_share": lambda r: float(histogram(r)[0]),
        "top_share": lambda r: float(histogram(r)[-1]),
        "polarized_users": lambda r: float(np.sum(detector_for(scale).phi(r) >= FLAGGED)),
        "predictability": lambda r: _correlation(predicted, r.values),
        "predictability_within_users": lambda r: _correlation(ranked, _centred(r, r.values)),
    }
    agreements: dict[str, Measure] = {
        "histogram_distance": lambda r: float(np.abs(histogram(r) - shares).sum() / 2),
        "user_mean_correlation": lambda r: _correlation(means, _means(r)),
        "user_deviation_correlation": lambda r: _correlation(deviations, _deviations(r)),
    }
    repeats = [replace(held_out, values=values) for values in simulated]
    return _rows(totals, held_out, repeats) + _rows(agreements, control, repeats)


def fitted_rows(known: Ratings, simulated: Sequence[Floats], truth: Factors) -> list[Row]:
    """How closely ratings follow true affinity, on pairs that the truth was drawn given.

    On other pairs the draw is a guess, which simulated ratings would follow and real ones not.
    """
    affinities = truth.score(known.users, known.items)
    repeats = [replace(known, values=values) for values in simulated]
    return _rows(
        {"affinity_correlation": lambda r: _correlation(affinities, r.values)}, known, repeats
    )


def click_rows(
    offered: Ratings, simulated: Sequence[Floats], training: Ratings, predictor: Factors
) -> list[Row]:
    """Compare real and simulated picks among `offered`: held-out clicks as 1, non-clicks as 0."""
    if not len(offered):
        return []
    predicted = _centred(offered, predictor.score(offered.users, offered.items))
    shares = (training.item_counts / training.n_users)[offered.items]

    def counts(picks: Ratings) -> Array:
        return np.bincount(picks.items[picks.values > 0], minlength=picks.n_items)

    measures: dict[str, Measure] = {
        "clicked_popularity": lambda r: float(shares[r.values > 0].mean()),
        "click_gini": lambda r: gini(counts(r)),
        "predictability_within_users": lambda r: _correlation(predicted, _centred(r, r.values)),
    }
    return _rows(measures, offered, [replace(offered, values=values) for values in simulated])


def _rows(measures: dict[str, Measure], real: Ratings, repeats: list[Ratings]) -> list[Row]:
    rows: list[Row] = []
    for name, measure in measures.items():
        figure = measure(real)
        figures = [value for value in map(measure, repeats) if value is not None]
        if figure is not None and figures:
            rows.append({"measure": name, "real": figure, "simulated": float(np.mean(figures))})
    return rows


def _per_user(ratings: Ratings, values: Array) -> Array:
    sums = np.bincount(ratings.users, values, ratings.n_users)
    return np.asarray(sums / np.maximum(ratings.by_user.lengths, 1))


def _centred(ratings: Ratings, values: Array) -> Array:
    return np.asarray(values - _per_user(ratings, values)[ratings.users])


def _means(ratings: Ratings) -> Array:
    return np.asarray(_per_user(ratings, ratings.values)[ratings.by_user.lengths > 0])


def _deviations(ratings: Ratings) -> Array:
    squares = _per_user(ratings, _centred(ratings, ratings.values) ** 2)
    counts = ratings.by_user.lengths
    return np.asarray(np.sqrt(squares * counts / np.maximum(counts - 1, 1))[counts > 1])


def _correlation(left: Array, right: Array) -> float | None:
    """Pearson's, from NumPy's own sums, which unlike BLAS's do not depend on threads."""
    if len(left) < 3 or not np.ptp(left) or not np.ptp(right):
        return None
    left, right = (side - side.mean(dtype=np.float64) for side in (left, right))
    return float(np.sum(left * right) / np.sqrt(np.sum(left**2) * np.sum(right**2)))
