"""The posterior of users and items that arrive between two fits of the trait model."""

import numpy as np
from threadpoolctl import threadpool_limits

from mira.core.arrays import Array, Ints
from mira.learn.traits.posterior import Side, mean_squares


class ColdStart:
    """A ridge regression of one side's posterior means on its features, as in the model's prior.

    It reads only rows with ratings, which later arrivals leave as they are.

    Args:
        side: The posterior of the users, or of the items.
        rated: Its rows that had ratings at the last fit.
        features: (rated, features).
        shrinkage: The penalty on the features' weights.
        intercept: Whether the prior has a learned mean.
        partners: (count, width) vectors of the other side's rows with ratings.
    """

    def __init__(
        self,
        side: Side,
        rated: Ints,
        features: Array,
        shrinkage: float,
        intercept: bool,
        partners: Array,
    ) -> None:
        design = np.column_stack([features, np.full(len(rated), float(intercept))])
        means = np.column_stack([side.biases[rated], side.vectors[rated]])
        penalties = np.diag([shrinkage] * features.shape[1] + [1.0])
        with threadpool_limits(1, "blas"):
            self._weights = np.linalg.solve(design.T @ design + penalties, design.T @ means)
            regressors = np.column_stack([np.ones(len(partners)), partners])
            unexplained = mean_squares(means - design @ self._weights, regressors)
        self._variance = (side.doubts[rated] + unexplained).mean() if len(rated) else 1
        self._gain = side.reaches[rated].mean() if len(rated) else 1

    def rows(self, features: Array) -> Side:
        """Return the posterior of new rows with these (count, features)."""
        means = np.tile(self._weights[-1], (len(features), 1))
        # One feature at a time, since BLAS may round a row differently in another batch.
        for column, weights in zip(features.T, self._weights[:-1], strict=True):
            means += column[:, None] * weights
        new = Side(len(features), means.shape[1] - 1)
        new.biases[:], new.vectors[:] = means[:, 0], means[:, 1:]
        new.doubts[:], new.reaches[:] = self._variance, self._gain
        return new
