"""Keeping users' best items between retrainings, since only what they have seen can change."""

import numpy as np

from mira.core.arrays import Ints, Offsets, Rows
from mira.core.native.kernels import kernel
from mira.learn.ranking.top_k import Ranking
from mira.modules.backends import Backend

_MOST_SPARE = 20


class Shortlists:
    """`count` items per user, and spares to replace those rated since the list was drawn up."""

    def __init__(self, n_users: int, count: int, spare: int) -> None:
        self.count, self._spare = count, min(spare, _MOST_SPARE)
        self._kept = Ranking.empty(n_users, count + self._spare)
        self._seen_then = np.full(n_users, -self._spare - 1, np.int64)

    def best(self, backend: Backend, users: Ints, seen: Rows) -> Ranking:
        lengths = seen.lengths
        stale = np.flatnonzero(lengths - self._seen_then[users] > self._spare)
        if len(stale):
            fresh = backend.best(users[stale], seen.take(stale), self.count + self._spare)
            self._kept.items[users[stale]], self._kept.scores[users[stale]] = fresh
            self._seen_then[users[stale]] = lengths[stale]
        best = Ranking.empty(len(users), self.count)
        _still_unseen(self._kept, self._seen_then, users, seen, best)
        return best


@kernel
def _still_unseen(
    kept: Ranking, seen_then: Offsets, users: Ints, seen: Rows, best: Ranking
) -> None:
    """kept and seen_then have a row for everyone; seen and best for each of `users`."""
    for row, user in enumerate(users):
        filled = 0
        for place in range(kept.items.shape[1]):
            item, unseen = kept.items[user, place], True
            for entry in range(seen.starts[row] + seen_then[user], seen.ends[row]):
                unseen &= seen.columns[entry] != item
            if unseen:
                best.items[row, filled], best.scores[row, filled] = item, kept.scores[user, place]
                filled += 1
            if filled == best.items.shape[1]:
                break
