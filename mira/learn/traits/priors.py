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


class ItemFeatures:
    """Turns items into features: genres, and eras if titles end in a year.

    Eras peak at quantiles of the years and overlap, so a year's effect is piecewise linear.

    Args:
        catalogue: The items that set the eras. Over them each feature varies, and sums to zero.
    """

    def __init__(self, catalogue: Catalogue) -> None:
        years = _years(catalogue)
        dated = years[~np.isnan(years)]
        quantiles = np.quantile(dated, np.linspace(0, 1, _ERAS)) if len(dated) else dated
        self._peaks = np.unique(quantiles)
        columns = enumerate(self._columns(catalogue, years))
        self._means = {at: column.mean() for at, column in columns if len(np.unique(column)) > 1}

    def of(self, catalogue: Catalogue) -> Array:
        """Return (items, features) for any items with the same genres."""
        columns = self._columns(catalogue, _years(catalogue))
        centred = [columns[at] - mean for at, mean in self._means.items()]
        return np.reshape(centred, (len(centred), len(catalogue))).T

    def _columns(self, catalogue: Catalogue, years: Array) -> list[Array]:
        eras = (np.interp(years, self._peaks, era) for era in np.eye(len(self._peaks)))
        return [*catalogue.genres.T, *(np.where(np.isnan(years), 0, era) for era in eras)]


def _years(catalogue: Catalogue) -> Array:
    return np.array([int(m[1]) if (m := _YEAR.search(t)) else np.nan for t in catalogue.titles])


def item_features(catalogue: Catalogue) -> Array:
    """Return the (items, features) of `ItemFeatures` for the catalogue that defines them."""
    return ItemFeatures(catalogue).of(catalogue)


class Prior:
    """(bias, traits) ~ N(features @ weights, covariance), for all users or for all items.

    A feature's weights are N(0, covariance / shrinkage). That is conjugate, so the weights and a
    learned covariance have a matrix-normal-Wishart posterior.
    """

    STATE = ("shrinkage",)

    def __init__(self, features: Array, rank: int, learned: bool) -> None:
        self.learned = learned
        self.set_features(features)
        self.book_covariance = np.diag([1.0] + [max(rank, 1) ** -0.5] * rank)
        self.shrinkage = 1.0

    def set_features(self, features: Array) -> None:
        """Use these (count, features) from the next draw on."""
        self.n_features = features.shape[1]
        self.design = np.hstack([features, np.ones((len(features), int(self.learned)))])

    def draw(self, vectors: Floats, rated: Bools, stream: Stream) -> tuple[Array, Array]:
        """Each vector's prior mean and their common precision, given the vectors with ratings.

        The others are integrated out: they say nothing, and would only slow the chain.
        """
        random, size = stream.generator(), vectors.shape[1]
        design, known = self.design[rated], vectors[rated].astype(np.float64)
        penalties = np.ones(design.shape[1])
        penalties[: self.n_features] = self.shrinkage
        root = np.linalg.inv(np.linalg.cholesky(design.T @ design + np.diag(penalties)))
        explained = root @ (design.T @ known)
        if self.learned:
            scatter = known.T @ known - explained.T @ explained + _STRENGTH * self.book_covariance
            precision = _wishart(scatter, len(known) + size + 1 + _STRENGTH, random)
        else:
            precision = np.linalg.inv(self.book_covariance)
        errors = random.standard_normal(explained.shape)
        weights = root.T @ (explained + errors @ np.linalg.inv(np.linalg.cholesky(precision)))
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
