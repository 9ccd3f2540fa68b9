"""Organic visits (ours): finding items without the recommender, by popularity and interest."""

import numpy as np

from mira.agents.population import Population
from mira.core.arrays import NOTHING, Array, Bools, Floats, Ints, Offsets, Rows, ranks_within
from mira.core.native.kernels import kernel
from mira.core.streams import Stream, below, branch
from mira.learn.people.interest import ENCOUNTERS

_POPULAR_ATTEMPTS = 64


def browse(people: Population, users: Ints, rng: Stream, turn: int = 0) -> Ints:
    """Return an item for each entry of `users`, who meets a few by popularity and takes one.

    Args:
        people: The population. What users have taken in this step is not taken again.
        users: (rows,) indices. Entries of one user follow each other, and get different items.
        rng: The draws for this step.
        turn: Each value gives other draws.

    Returns:
        (rows,) items, with NOTHING where a user met none that they could take.
    """
    if not len(users):
        return users
    visits, is_first = people.visits, (ranks := ranks_within(users)) == 0
    picks, owners = users + (ranks << 32) + (turn << 52), users[is_first]
    today = Rows.packed(visits.counts[owners], visits.items[visits.rows_of(owners)], visits.ratings)
    popularity, available = people.preferences.popularity(people), people.items.available
    offered, history = np.flatnonzero(available), people.excluded(owners)
    cumulative = np.cumsum(popularity[offered], dtype=np.float64)
    met = _encounter(rng.key, picks, is_first, history, today, offered, cumulative, available)
    draws = people.browsing(users, met) + rng.gumbel(picks, NOTHING - np.arange(ENCOUNTERS)[None])
    return _best_distinct(users, met, draws.astype(np.float32, copy=False), len(available))


@kernel
def _encounter(
    key: np.uint64,
    picks: Offsets,
    is_first: Bools,
    history: Rows,
    today: Rows,
    offered: Offsets,
    cumulative: Array,
    available: Bools,
) -> Ints:
    """(picks, ENCOUNTERS) items drawn with replacement; NOTHING for a user who has taken all.

    `is_first` marks each user's first pick. `history` and `today` have a row of items per user.
    `cumulative` is the running sum of the popularity of the `offered` items.
    """
    guide = _guide(cumulative)
    met = np.full((len(picks), ENCOUNTERS), NOTHING, np.int32)
    excluded_in, owner, allowed = np.full(len(available), NOTHING, np.int32), -1, 0
    for row, pick in enumerate(picks):
        if is_first[row]:
            owner, allowed = owner + 1, len(offered)
            for excluded in history, today:
                for entry in range(excluded.starts[owner], excluded.ends[owner]):
                    excluded_in[excluded.columns[entry]] = owner
                    allowed -= available[excluded.columns[entry]]
        own_key, attempt, found = branch(key, pick), 0, 0
        while allowed and found < ENCOUNTERS:
            bits = branch(own_key, attempt)
            # After many rejections the draw turns uniform, so that the loop ends soon.
            if attempt < _POPULAR_ATTEMPTS * ENCOUNTERS:
                share = below(bits, 2**31) / 2**31
                at, value = guide[np.uint64(share * len(guide))], share * cumulative[-1]
                while at < len(offered) - 1 and cumulative[np.uint64(at)] <= value:
                    at += 1
            else:
                at = below(bits, len(offered))
            item, attempt = offered[at], attempt + 1
            if excluded_in[item] != owner:
                met[row, found] = item
                found += 1
    return met


@kernel
def _best_distinct(users: Ints, met: Ints, draws: Floats, n_items: int) -> Ints:
    """Each row's item of greatest draw that an earlier row of the same user has not taken."""
    items, taken_by = (
        np.full(len(users), NOTHING, np.int32),
        np.full(n_items + 1, NOTHING, np.int32),
    )
    for row, user in enumerate(users):
        best = -np.inf
        for at, item in enumerate(met[row]):
            if draws[row, at] > best and taken_by[item] != user:
                best, items[row] = draws[row, at], item
        taken_by[items[row]] = user
    return items


@kernel
def _guide(cumulative: Array) -> Offsets:
    """For each of 2**k equal slices of the total, the entry at which a search starts."""
    size, at = 1, 0
    while size < 2 * len(cumulative):
        size *= 2
    guide = np.zeros(size, np.int64)
    for part in range(size):
        while at < len(cumulative) - 1 and cumulative[at] <= part / size * cumulative[-1]:
            at += 1
        guide[part] = at
    return guide
