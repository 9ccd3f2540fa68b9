"""Priors of the trait model's vectors, and the item features that set their means."""

import re

import numpy as np

from mira.core.arrays import Array, Bools, Floats
from mira.core.catalogue import Catalogue
from mira.core.streams import Stream

_YEAR = re.compile(r"\((\d{4})\)\s*$")
_ERAS = 6
_STRENGTH = 4
"""A learned covariance leans on the book's as if on this many vectors."""


def item_features(catalogue: Catalogue) -> Array:
    """(items, features): genres, and eras if titles end in a year. Columns sum to zero.

    Eras peak at quantiles of the years and overlap, so a year's effect is piecewise linear.
    """
    years = np.array([int(m[1]) if (m := _YEAR.search(t)) else np.nan for t in catalogue.titles])
    columns = list(catalogue.genres.T)
    if (dated := ~np.isnan(years)).any():
        peaks = np.unique(np.quantile(years[dated], np.linspace(0, 1, _ERAS)))
        columns += [np.where(dated, np.interp(years, peaks, era), 0) for era in np.eye(len(peaks))]
    centred = [column - column.mean() for column in columns if len(np.unique(column)) > 1]
    return np.reshape(centred, (len(centred), len(catalogue))).T


class Prior:
    """(bias, traits) ~ N(features @ weights, covariance), for all users or for all items.

    A feature's weights are N(0, covariance / shrinkage). That is conjugate, so the weights and a
    learned covariance have a matrix-normal-Wishart posterior.
    """

    STATE = ("shrinkage",)

    def __init__(self, features: Array, rank: int, learned: bool) -> None:
        self.learned, self.n_features = learned, features.shape[1]
        self.design = np.hstack([features, np.ones((len(features), int(learned)))])
        self.book_covariance = np.diag([1.0] + [max(rank, 1) ** -0.5] * rank)
        self.shrinkage = 1.0

    def draw(self, vectors: Floats, rated: Bools, stream: Stream) -> tuple[Array, Array]:
        """Each vector's prior mean and their common precision, given the vectors with ratings.

        The others are integrated out: they say nothing, and would only slow the chain.
        """
        random, size = stream.generator(), vectors.shape[1]
        design, seen = self.design[rated], vectors[rated].astype(np.float64)
        penalties = np.ones(design.shape[1])
        penalties[: self.n_features] = self.shrinkage
        root = np.linalg.inv(np.linalg.cholesky(design.T @ design + np.diag(penalties)))
        explained = root @ (design.T @ seen)
        if self.learned:
            scatter = seen.T @ seen - explained.T @ explained + _STRENGTH * self.book_covariance
            precision = _wishart(scatter, len(seen) + size + 1 + _STRENGTH, random)
        else:
            precision = np.linalg.inv(self.book_covariance)
        luck = random.standard_normal(explained.shape)
        weights = root.T @ (explained + luck @ np.linalg.inv(np.linalg.cholesky(precision)))
        slopes = weights[: self.n_features]
        # The shrinkage has a Gamma(2, 0.2) prior.
        rate = 0.2 + np.sum(slopes @ precision * slopes) / 2
        self.shrinkage = float(random.gamma(2 + slopes.size / 2) / rate)
        return self.design @ weights, precision


def _wishart(scatter: Array, freedom: int, random: np.random.Generator) -> Array:
    """A precision matrix with mean freedom / scatter, by Bartlett's decomposition."""
    bartlett = np.tril(random.standard_normal(scatter.shape), -1)
    np.fill_diagonal(bartlett, np.sqrt(random.chisquare(freedom - np.arange(len(scatter)))))
    root = np.linalg.solve(np.linalg.cholesky(scatter).T, bartlett)
    return np.asarray(root @ root.T)
