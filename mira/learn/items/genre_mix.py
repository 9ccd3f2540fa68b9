"""Mixes of genres, and how far a slate's is from a history's (Steck, RecSys 2018)."""

import numpy as np

from mira.core.arrays import NOTHING, Array, Floats, Ints, Rows
from mira.core.catalogue import Catalogue
from mira.learn.items.genres import genre_shares, genre_sums

SMOOTHING = 0.01
"""Steck's alpha: the share of the history's mix in the slate's, which keeps a divergence finite."""


def mix_shares(catalogue: Catalogue) -> Floats:
    """Return (items, genres + 1) rows that add up to 1. Ours: having no genre is the last genre."""
    shares = genre_shares(catalogue)
    return np.column_stack([shares, np.einsum("ig->i", shares) == 0])


def genre_mix(lists: Rows | Ints, shares: Floats) -> Floats:
    """Return the mean of `shares` over each row's items, or zeros for a row without any.

    Args:
        lists: Rows of items, or a table of them padded with NOTHING. Ratings play no part.
        shares: From `mix_shares`.
    """
    if not isinstance(lists, Rows):
        shown = lists != NOTHING
        lists = Rows.packed(shown.sum(axis=1), lists[shown], np.empty(0, np.float32))
    counts = np.maximum(lists.lengths, 1).astype(np.float32)
    return genre_sums(lists, shares, weighted=False) / counts[:, None]


def miscalibration(wanted: Floats, shown: Floats) -> Array:
    """Return KL(wanted, shown) in nats for (rows, genres) mixes, or NaN where either is empty."""
    smoothed = (1 - SMOOTHING) * shown.astype(float) + SMOOTHING * wanted
    ratios = np.divide(wanted, smoothed, where=wanted > 0, out=np.ones_like(smoothed))
    divergence = (wanted * np.log(ratios)).sum(axis=1)
    return np.where(wanted.any(axis=1) & shown.any(axis=1), divergence, np.nan)
