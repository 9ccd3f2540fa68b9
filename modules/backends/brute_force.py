"""Top-k lists for a back end that can only score items, one block of users at a time."""

from collections.abc import Callable

import numpy as np

from mira.core.arrays import Floats, Ints, Rows
from mira.learn.ranking.candidates import gather, strongest, without
from mira.learn.ranking.top_k import Ranking
from mira.modules.backends.protocol import Context

_BLOCK = 1 << 18
"""Scores held at a time."""


def best_by_score(
    scores_of: Callable[[Ints], Floats],
    context: Context,
    offered: Ints,
    users: Ints,
    excluded: Rows,
    count: int,
) -> Ranking:
    """Return each user's `count` best items of the `offered`, outside their row of `excluded`.

    `scores_of` takes some users, and returns their (users, offered) scores.
    """
    best = Ranking.empty(len(users), count)
    size = max(1, _BLOCK // max(len(offered), 1))
    for start in range(0, len(users), size):
        rows = np.arange(start, min(start + size, len(users)))
        items, scores = np.tile(offered, (len(rows), 1)), scores_of(users[rows])
        allowed = without(items, excluded.take(rows), len(context.catalogue))
        level = np.zeros_like(items)
        places = strongest(allowed, level, scores, level, count, context.tie_break, users[rows])
        best.items[rows], best.scores[rows] = gather(items, places), gather(scores, places, -np.inf)
    return best
