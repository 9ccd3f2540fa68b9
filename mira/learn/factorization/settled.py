"""Sampling settled ratings (ours), so that a retraining's cost follows what is new.

Ratings are settled if their item has retired, or if their user is idle. Either way they matter
mostly to the other side: a retired item's to its users, and an idle user's to the items.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mira.core.arrays import Array, Bools, Floats, Ints, Offsets, Rows
from mira.core.native.kernels import kernel
from mira.core.ratings import Ratings
from mira.core.streams import Stream

_DUE, _SAMPLED = 4, 2
"""For each other rating: how many are settled when sampling starts, and how many an epoch takes."""


class Settled(NamedTuple):
    """Which users, or else which items, have the settled ratings."""

    flags: Bools
    of_users: bool


class Split(NamedTuple):
    """The ratings that a retraining uses."""

    rest: Ratings
    """All that are not settled."""
    sample: Ratings
    """Settled ones for `slices` epochs together, so a pair may come more than once."""
    slices: int
    shares: Floats
    """For each of the other side, the share of its settled ratings that an epoch takes."""


def most_settled(ratings: Ratings, idle: Bools, retired: Bools, above: int) -> Settled | None:
    """Return the side with more settled ratings, or None if too few are settled to sample.

    Args:
        ratings: All so far.
        idle: (users,) who has rated nothing since the last fit.
        retired: (items,) which are off offer, and unrated since the last fit.
        above: More than so many ratings must be settled.
    """
    of_users, of_items = ratings.by_user.lengths[idle].sum(), ratings.item_counts[retired].sum()
    if (size := max(of_users, of_items)) <= max(above, _DUE * (len(ratings) - size)):
        return None
    return Settled(idle, True) if of_users > of_items else Settled(retired, False)


@kernel
def signatures(rows: Rows, low: float) -> Array:
    """A number for each row, which changes when a rating of at least `low` is added or replaced."""
    sums = np.zeros(len(rows.starts))
    for row in range(len(sums)):
        total = 0.0
        for value in rows.values[rows.starts[row] : rows.ends[row]]:
            total += value - low + 1
        sums[row] = total
    return sums


def split(
    ratings: Ratings, targets: Floats, settled: Settled, above: int, epochs: int, stream: Stream
) -> Split:
    """Return the ratings that are not `settled`, and a sample of those that are.

    Both have `targets` as their values. For each of the other side, an epoch takes twice its other
    ratings, and at least an equal part of a quarter of `above`.
    """
    sides = (ratings.items, ratings.item_counts), (ratings.users, ratings.by_user.lengths)
    (owners, sizes), (others, counts) = sides[::-1] if settled.of_users else sides
    rest = _places(owners, ~settled.flags, sizes[~settled.flags].sum())
    live = np.bincount(others[rest], minlength=len(counts))
    wanted = np.maximum(_SAMPLED * live, above / _DUE / np.count_nonzero(counts))
    shares = wanted / np.maximum(old := counts - live, wanted)
    per_epoch = (shares * old).sum()
    slices = int(np.clip(old.sum() // (2 * per_epoch), 1, epochs))  # This bounds the memory.
    sample = np.empty(int(slices * per_epoch) + len(counts) + 1, np.int64)
    phases = stream.uniform(np.arange(len(counts))).astype(float)
    size = _sample(owners, others, settled.flags, slices * shares, phases, sample)
    ratings = replace(ratings, values=targets, times=None)
    parts = ratings.where(rest), ratings.where(sample[:size])
    return Split(*parts, slices, shares.astype(np.float32))


@kernel
def _places(owners: Ints, flags: Bools, count: int) -> Offsets:
    """The `count` entries whose owner is flagged."""
    places, size = np.empty(count + 1, np.int64), np.uint64(0)
    for entry in range(len(owners)):
        places[size] = entry
        size += np.uint64(flags[np.uint32(owners[entry])])
    return places[:count]


@kernel
def _sample(
    owners: Ints, others: Ints, flags: Bools, rates: Array, credits: Array, sample: Offsets
) -> int:
    """Fill `sample` with entries whose owner is flagged, and return its size.

    Each of `others` takes its entries at its rate, evenly spaced from a random one of `credits`.
    """
    size = 0
    for entry in range(len(owners)):
        if flags[np.uint32(owners[entry])]:
            other = np.uint32(others[entry])
            credit = credits[other] + rates[other]
            while credit >= 1:
                sample[size], size, credit = entry, size + 1, credit - 1
            credits[other] = credit
    return size
