"""Organic visits (ours): finding an item without the recommender, by popularity and interest."""

import numpy as np

from mira.agents.population import Population
from mira.core.arrays import NOTHING, Array, Bools, Floats, Ints, Rows
from mira.core.native.kernels import kernel
from mira.core.streams import Stream, below, branch

_ENCOUNTERS = 8
_INTEREST_WEIGHT = 0.5
_POPULAR_ATTEMPTS = 64


def browse(people: Population, users: Ints, rng: Stream, earlier: Ints | None = None) -> Ints:
    """Return an item for each user, who meets a few by popularity and takes one by interest.

    Args:
        people: The population.
        users: (rows,) indices.
        rng: The draws for this pick.
        earlier: (rows, k) items that were taken on this visit, and are not taken again.

    Returns:
        (rows,) items, with NOTHING for a user who met none that they could take.
    """
    if not len(users):
        return users
    items = people.items
    met = _encounter(rng.key, users, people.excluded(users), items.popularity, items.available)
    draws = _INTEREST_WEIGHT * people.interest(users, met)
    draws += rng.gumbel(users, NOTHING - np.arange(_ENCOUNTERS)[None])
    if earlier is not None and earlier.size:
        again = (met[:, :, None] == earlier[:, None, :]).any(axis=2)
        met[again], draws[again] = NOTHING, -np.inf
    return np.asarray(met[np.arange(len(users)), draws.argmax(axis=1)])


@kernel
def _encounter(
    key: np.uint64, users: Ints, excluded: Rows, popularity: Floats, available: Bools
) -> Ints:
    """(users, _ENCOUNTERS) items drawn with replacement; NOTHING for a user who has taken all."""
    offered = np.flatnonzero(available)
    cumulative = np.cumsum(popularity[offered].astype(np.float64))
    met = np.full((len(users), _ENCOUNTERS), NOTHING, np.int32)
    excluded_in = np.full(len(available), NOTHING, np.int32)
    for row, user in enumerate(users):
        allowed = len(offered)
        for entry in range(excluded.starts[row], excluded.ends[row]):
            excluded_in[excluded.columns[entry]] = row
            allowed -= available[excluded.columns[entry]]
        own_key, attempt, found = branch(key, user), 0, 0
        while allowed and found < _ENCOUNTERS:
            bits = branch(own_key, attempt)
            # After many rejections the draw turns uniform, so that the loop ends soon.
            if attempt < _POPULAR_ATTEMPTS * _ENCOUNTERS:
                at = _first_above(cumulative, below(bits, 2**31) / 2**31 * cumulative[-1])
            else:
                at = below(bits, len(offered))
            item, attempt = offered[at], attempt + 1
            if excluded_in[item] != row:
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
