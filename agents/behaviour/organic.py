"""Organic visits (ours): finding an item without the recommender, by popularity and taste."""

import numpy as np

from mira.agents.population import Population
from mira.core.arrays import NOTHING, Array, Bools, Floats, Ints, Rows
from mira.core.native.kernels import kernel
from mira.core.streams import Stream, below, branch

_ENCOUNTERS = 8
_TASTE_WEIGHT = 0.5
_PATIENCE = 64


def browse(people: Population, users: Ints, luck: Stream) -> Ints:
    """Each user meets a few unseen items, popular ones more often, and takes one by taste."""
    if not len(users):
        return users
    seen = people.histories.rows.take(users)
    met = _encounter(luck.key, users, seen, people.popularity, people.available)
    draws = _TASTE_WEIGHT * people.affinity(users, met)
    draws += luck.gumbel(users, NOTHING - np.arange(_ENCOUNTERS)[None])
    return np.asarray(met[np.arange(len(users)), draws.argmax(axis=1)])


@kernel
def _encounter(
    key: np.uint64, users: Ints, seen: Rows, popularity: Floats, available: Bools
) -> Ints:
    """(users, _ENCOUNTERS) items drawn with replacement; NOTHING for a user who has seen all."""
    offered = np.flatnonzero(available)
    cumulative = np.cumsum(popularity[offered].astype(np.float64))
    met = np.full((len(users), _ENCOUNTERS), NOTHING, np.int32)
    seen_in = np.full(len(available), NOTHING, np.int32)
    for row, user in enumerate(users):
        unseen = len(offered)
        for entry in range(seen.starts[row], seen.ends[row]):
            seen_in[seen.columns[entry]] = row
            unseen -= available[seen.columns[entry]]
        own_key, attempt, found = branch(key, user), 0, 0
        while unseen and found < _ENCOUNTERS:
            bits = branch(own_key, attempt)
            # A user who has seen all that is popular gives up on popularity, and so still ends.
            if attempt < _PATIENCE * _ENCOUNTERS:
                at = _first_above(cumulative, below(bits, 2**31) / 2**31 * cumulative[-1])
            else:
                at = below(bits, len(offered))
            item, attempt = offered[at], attempt + 1
            if seen_in[item] != row:
                met[row, found] = item
                found += 1
    return met


@kernel
def _first_above(ascending: Array, value: float) -> int:
    """Bisection without branches, several times faster here than `searchsorted`."""
    start, size = 0, len(ascending)
    while size > 1:
        half = size // 2
        start += half * (ascending[start + half - 1] <= value)
        size -= half
    return start
