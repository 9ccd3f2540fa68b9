"""Pairing users, and comparing what the two have consumed."""

import numpy as np

from mira.core.arrays import NOTHING, Bools, Floats, Ints, Rows
from mira.core.native.kernels import kernel
from mira.core.streams import Stream
from mira.learn.factorization.factors import Factors
from mira.learn.ranking.tie_break import TieBreak
from mira.learn.ranking.top_k import Ranker


def random_peers(users: Ints, present: Bools, rng: Stream) -> Ints:
    """For each user, another who is present, or NOTHING."""
    others = np.flatnonzero(present).astype(np.int32)
    if len(others) < 2:
        return np.full_like(users, NOTHING)
    onwards = 1 + (rng.uniform(users) * np.float64(len(others) - 1)).astype(int)
    return np.asarray(others[(np.searchsorted(others, users) + onwards) % len(others)])


def nearest_peers(users: Ints, units: Floats, present: Bools, rng: Stream) -> Ints:
    """For each user, the other present one whose row of `units` is nearest, or NOTHING.

    `rng` chooses among the equally near.
    """
    penalties = np.where(present, 0, -np.inf).astype(np.float32)
    factors = Factors.unbiased(units, units)._replace(item_biases=penalties)
    themselves = Rows.packed(np.ones(len(users), int), users, np.zeros(len(users), np.float32))
    ranker = Ranker(factors, TieBreak.among(len(units), rng))
    return ranker.best(users, themselves, 1).items[:, 0]


@kernel
def jaccard(left: Rows, right: Rows, n_items: int) -> Floats:
    """For each pair of rows, the items in both over the items in either; NaN if both are empty."""
    indices = np.empty(len(left.starts), np.float32)
    marked_in = np.full(n_items, NOTHING, np.int32)
    for row in range(len(indices)):
        for entry in range(left.starts[row], left.ends[row]):
            marked_in[left.columns[entry]] = row
        shared = 0
        for entry in range(right.starts[row], right.ends[row]):
            shared += marked_in[right.columns[entry]] == row
        sizes = left.ends[row] - left.starts[row] + right.ends[row] - right.starts[row]
        indices[row] = shared / (sizes - shared)
    return indices
