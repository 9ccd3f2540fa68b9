"""Sampling the ratings of retired items (ours), so that a retraining's cost follows what is new."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mira.core.arrays import Bools, Floats, Ints, Offsets, Rows
from mira.core.native.kernels import kernel
from mira.core.ratings import Ratings
from mira.core.streams import Stream

_DUE, _SAMPLED = 4, 2
"""For each other rating: how many are settled when sampling starts, and how many an epoch takes."""


class Split(NamedTuple):
    """The ratings that a retraining uses."""

    rest: Ratings
    """All that are not settled."""
    sample: Ratings
    """Settled ones for all epochs together, so a pair may come more than once."""
    shares: Floats
    """(users,) the share of each one's settled ratings that an epoch takes."""


def settled_items(counts: Offsets, before: Offsets, offered: Ints, above: int) -> Bools | None:
    """Return which items are retired and unrated since the last fit; None if they hold too little.

    Args:
        counts: (items,) numbers of ratings.
        before: The same at the last fit.
        offered: The items that are not retired.
        above: Their ratings must be more than this.
    """
    settled = counts == before
    settled[offered] = False
    size = counts[settled].sum()
    return settled if size > max(above, _DUE * (counts.sum() - size)) else None


def split(
    ratings: Ratings, targets: Floats, settled: Bools, above: int, epochs: int, stream: Stream
) -> Split:
    """Return the ratings of items that are not `settled`, and a sample of the others.

    Both have `targets` as their values. An epoch takes twice a user's other ratings, and at least
    the user's equal part of a quarter of `above`.
    """
    rows, n_users = ratings.by_user, ratings.n_users
    least = above / _DUE / np.count_nonzero(rows.lengths)
    n_rest = ratings.item_counts[~settled[: ratings.n_items]].sum()
    most = epochs * ((1 + _SAMPLED) * n_rest + least * n_users) + n_users
    rest, sample = np.empty(n_rest, np.int64), np.empty(int(most) + 1, np.int64)
    phases, shares = stream.uniform(np.arange(n_users)), np.empty(n_users, np.float32)
    size = _choose(rows, settled, least, epochs, phases, rest, sample, shares)
    ratings = replace(ratings, values=targets, times=None)
    return Split(ratings.where(rest), ratings.where(sample[:size]), shares)


@kernel
def _choose(
    rows: Rows,
    settled: Bools,
    least: float,
    epochs: int,
    phases: Floats,
    rest: Offsets,
    sample: Offsets,
    shares: Floats,
) -> int:
    """Fill `rest` and `sample` with places in `rows`, and return the sample's size.

    A user's sample is evenly spaced along their row, from a random one of (users,) `phases`.
    """
    starts, ends, items, _ = rows
    n_rest = size = 0
    for user in range(len(starts)):
        earlier, length = n_rest, ends[user] - starts[user]
        for entry in range(np.uint64(starts[user]), np.uint64(ends[user])):
            if not settled[np.uint32(items[entry])]:
                rest[n_rest] = entry
                n_rest += 1
        wanted = max(_SAMPLED * (n_rest - earlier), least)
        shares[user] = share = wanted / max(length - (n_rest - earlier), wanted)
        stride = 1 / (epochs * share)
        offset = stride * phases[user]
        while offset < length:
            sample[size] = place = starts[user] + int(offset)
            size += settled[np.uint32(items[np.uint64(place)])]
            offset += stride
    return size
