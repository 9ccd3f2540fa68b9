"""Keeping users' best items between retrainings, since only their exclusions change."""

from collections.abc import Callable

import numpy as np

from mira.core.arrays import Ints, Offsets, Rows, grown
from mira.core.native.kernels import kernel
from mira.learn.ranking.top_k import Ranking

_MOST_SPARE = 20


class Shortlists:
    """Each user's best items, with spares to replace those excluded since the list was made.

    Args:
        n_users: How many users there are.
        count: The length of a list.
        spare: How many further items to keep.
    """

    def __init__(self, n_users: int, count: int, spare: int) -> None:
        self.count, self._spare = count, min(spare, _MOST_SPARE)
        self._kept = Ranking.empty(n_users, count + self._spare)
        self._excluded_then = np.full(n_users, -self._spare - 1, np.int64)

    def grow(self, n_users: int) -> None:
        """Add users, without a list so far, up to `n_users`."""
        self._kept = Ranking(*(grown(part, n_users) for part in self._kept))
        self._excluded_then = grown(self._excluded_then, n_users, -self._spare - 1)

    def best(
        self, rank: Callable[[Ints, Rows, int], Ranking], users: Ints, excluded: Rows
    ) -> Ranking:
        """Return what `rank(users, excluded, count)` would, calling it only for stale lists.

        A user's row of `excluded` may only be appended to between calls.
        """
        lengths = excluded.lengths
        stale = np.flatnonzero(lengths - self._excluded_then[users] > self._spare)
        if len(stale):
            fresh = rank(users[stale], excluded.take(stale), self.count + self._spare)
            self._kept.items[users[stale]], self._kept.scores[users[stale]] = fresh
            self._excluded_then[users[stale]] = lengths[stale]
        best = Ranking.empty(len(users), self.count)
        _still_allowed(self._kept, self._excluded_then, users, excluded, best)
        return best


@kernel
def _still_allowed(
    kept: Ranking, excluded_then: Offsets, users: Ints, excluded: Rows, best: Ranking
) -> None:
    """kept and excluded_then have a row for every user, and the others for each of `users`."""
    for row, user in enumerate(users):
        filled = 0
        for place in range(kept.items.shape[1]):
            item, allowed = kept.items[user, place], True
            for entry in range(excluded.starts[row] + excluded_then[user], excluded.ends[row]):
                allowed &= excluded.columns[entry] != item
            if allowed:
                best.items[row, filled], best.scores[row, filled] = item, kept.scores[user, place]
                filled += 1
            if filled == best.items.shape[1]:
                break
