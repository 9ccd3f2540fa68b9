"""Genres: summing them over histories, and making some up for data that has none."""

from dataclasses import replace

import numpy as np

from mira.core.arrays import NOTHING, Floats, Rows
from mira.core.catalogue import Catalogue
from mira.core.native.kernels import kernel
from mira.core.native.simd import WIDTH, load_first, multiply_add, splat, store_first
from mira.core.ratings import Ratings
from mira.core.streams import Streams
from mira.learn.factorization.factors import directions
from mira.learn.factorization.trainer import Trainer, TrainerSettings

_GROUPS = 12


def with_genres(catalogue: Catalogue, ratings: Ratings) -> Catalogue:
    """The catalogue itself if it has genres, or else one with pseudo-genres (ours).

    These are K-Means groups of item factors: items that the same people like.
    """
    if catalogue.genres.any():
        return catalogue
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    trainer = Trainer(
        TrainerSettings(rank=8, prior=2.5, least_updates=0),
        (ratings.n_users, ratings.n_items),
        True,
        Streams(),
    )
    trainer.fit(ratings, ratings.values)
    rated = np.flatnonzero(ratings.item_counts)
    vectors = directions(trainer.factors.items[rated])
    groups = min(_GROUPS, len(np.unique(vectors.round(3), axis=0)))
    genres = np.zeros((len(catalogue), max(groups, 1)), bool)
    if groups:
        with threadpool_limits(1):
            genres[rated, KMeans(groups, random_state=0).fit_predict(vectors)] = True
    names = [f"pseudo-genre {number + 1}" for number in range(genres.shape[1])]
    return replace(catalogue, genre_names=names, genres=genres, pseudo_genres=True)


def genre_sums(rows: Rows, genres: Floats, weighted: bool = True) -> Floats:
    """For each row, the sum of its items' vectors in `genres`, by default times their values."""
    return _genre_sums(rows, np.ascontiguousarray(genres, np.float32), weighted)


@kernel
def _genre_sums(rows: Rows, genres: Floats, weighted: bool) -> Floats:
    sums = np.zeros((len(rows.starts), genres.shape[1]), np.float32)
    (starts, ends, items, values), width = rows, genres.shape[1]
    for row in range(len(sums)):
        for first in range(0, width, WIDTH):
            part = splat(0)
            for entry in range(np.uint64(starts[row]), np.uint64(ends[row])):
                if items[entry] != NOTHING:
                    shares = load_first(genres, items[entry] * width + first, width - first)
                    part = multiply_add(values[entry] if weighted else np.float32(1), shares, part)
            store_first(sums, row * width + first, width - first, part)
    return sums


def genre_shares(catalogue: Catalogue) -> Floats:
    """(items, genres): an item's genres, each with an equal share of 1."""
    shares = catalogue.genres.astype(np.float32)
    shares /= np.maximum(np.einsum("ig->i", shares), 1)[:, None]
    return shares
