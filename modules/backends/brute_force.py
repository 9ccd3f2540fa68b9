"""Top-k lists for a back end that can only score items, one block of users at a time."""

from collections.abc import Callable

import numpy as np

from mira.core.arrays import NOTHING, Array, Ints, Rows
from mira.learn.ranking.candidates import gather, strongest, without
from mira.learn.ranking.top_k import Ranking
from mira.modules.backends.protocol import Context

_BLOCK = 1 << 18
"""Scores held at a time."""


def best_by_score(
    scores_of: Callable[[Ints], Array],
    context: Context,
    offered: Ints,
    users: Ints,
    excluded: Rows,
    count: int,
) -> Ranking:
    """Return each user's `count` best items of the `offered`, outside their row of `excluded`.

    `scores_of` takes some users, and returns their (users, offered) scores. The order is that of
    their full precision, though a `Ranking` holds them as float32.
    """
    best = Ranking.empty(len(users), count)
    size = max(1, _BLOCK // max(len(offered), 1))
    for start in range(0, len(users), size):
        rows = np.arange(start, min(start + size, len(users)))
        items, exact = np.tile(offered, (len(rows), 1)), scores_of(users[rows])
        scores, draw = exact.astype(np.float32), (count, context.tie_break, users[rows])
        allowed = without(items, excluded.take(rows), len(context.catalogue))
        level = np.zeros_like(items)
        places = strongest(allowed, level, scores, level, *draw)
        if count and (remainders := (exact - scores).astype(np.float32)).any():
            # Scores such as timestamps tie in float32. Rank the leaders again by what it dropped.
            top = gather(scores, places, -np.inf)
            allowed[scores < top[:, -1:]] = NOTHING
            leaders, tiers = np.nonzero(allowed != NOTHING), np.zeros_like(level)
            leading = scores[leaders]
            tiers[leaders] = sum(column[leaders[0]] > leading for column in top.T)
            places = strongest(allowed, tiers, remainders, level, *draw)
        best.items[rows], best.scores[rows] = gather(items, places), gather(scores, places, -np.inf)
    return best
