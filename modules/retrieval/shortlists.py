"""Keeping users' best items between retrainings, since little but their exclusions changes."""

from collections.abc import Callable

import numpy as np

from mira.core.arrays import NOTHING, Bools, Ints, Rows, grown
from mira.core.native.kernels import kernel
from mira.learn.ranking.top_k import Ranking

Rank = Callable[[Ints, Rows, int], Ranking]
"""As `Backend.best`."""

_MOST_SPARE = 20
_OVERHEAD = 400
"""What ranking costs beside its items, as a number of items."""


class Shortlists:
    """Each user's best items, with spares for those that are excluded or withdrawn later.

    Args:
        n_users: How many users there are.
        count: The length of a list.
        spare: How many further items to keep.
        available: (items,) whether each is on offer.

    Attributes:
        new: The items on offer that some list may have been made without.
    """

    def __init__(self, n_users: int, count: int, spare: int, available: Bools) -> None:
        self._available = self._lasting = available
        self.new: Ints = np.zeros(0, np.int32)
        self.count, self._kept = count, Ranking.empty(n_users, count + min(spare, _MOST_SPARE))
        self._excluded_then = np.full(n_users, NOTHING, np.int64)

    def grow(self, n_users: int) -> None:
        """Add users, without a list so far, up to `n_users`."""
        items, scores = self._kept
        self._kept = Ranking(grown(items, n_users, NOTHING), grown(scores, n_users, -np.inf))
        self._excluded_then = grown(self._excluded_then, n_users, NOTHING)

    def offer(self, available: Bools) -> None:
        """Follow a change in what is on offer. Once much of it is new, all lists are made again."""
        self._available, self._lasting = available, grown(self._lasting, len(available)) & available
        self.new = np.flatnonzero(available > self._lasting).astype(np.int32)
        if len(self.new) and 2 * (len(self.new) + _OVERHEAD) > np.count_nonzero(available):
            self._lasting, self.new, self._excluded_then[:] = available, self.new[:0], NOTHING

    def best(self, rank: Rank, users: Ints, excluded: Rows, rank_new: Rank | None) -> Ranking:
        """Return what `rank(users, excluded, count)` would, calling it only for stale lists.

        Args:
            rank: Ranks all items on offer.
            users: (rows,) indices.
            excluded: A row for each user, which may only be appended to between calls.
            rank_new: Ranks the items that are `new`, if there are any.
        """
        kept, then = self._kept, self._excluded_then.take(users)
        since = excluded._replace(starts=np.where(then < 0, excluded.ends, excluded.starts + then))
        best = first_allowed(kept, users, since, self._available, self.count)
        is_stale, short = then < 0, np.flatnonzero(best.items[:, -1] == NOTHING)
        is_stale[short] |= kept.items[users[short], -1] != NOTHING
        if rank_new and len(rows := np.flatnonzero(~is_stale)):
            new = rank_new(users[rows], excluded.take(rows), 1)
            is_stale[rows] = (new.items[:, 0] != NOTHING) & (
                new.scores[:, 0] >= best.scores[rows, -1]
            )
        if len(rows := np.flatnonzero(is_stale)):
            fresh = rank(users[rows], excluded.take(rows), kept.items.shape[1])
            kept.put(users[rows], fresh)
            best.put(rows, fresh)
            self._excluded_then[users[rows]] = excluded.lengths[rows]
        return best


def first_allowed(
    lists: Ranking, rows: Ints, excluded: Rows, available: Bools, count: int
) -> Ranking:
    """Return the first `count` items of some `rows` of `lists` that may still be shown.

    `excluded` has a row for each of `rows`, and `available` an entry for each item.
    """
    best = Ranking.empty(len(rows), count)
    if count:
        _first_allowed(lists, rows, excluded, available, best)
    return best


@kernel
def _first_allowed(
    lists: Ranking, rows: Ints, excluded: Rows, available: Bools, best: Ranking
) -> None:
    (items, scores), (best_items, best_scores) = lists, best
    starts, ends, columns, _ = excluded
    excluded_in = np.full(len(available), NOTHING, np.int32)
    for row in range(len(rows)):
        for entry in range(np.uint64(starts[row]), np.uint64(ends[row])):
            excluded_in[np.uint32(columns[entry])] = row
        source, filled = np.uint64(rows[row]), np.uint64(0)
        for place in range(items.shape[1]):
            item = items[source, place]
            if item == NOTHING or filled == best_items.shape[1]:
                break
            if available[np.uint32(item)] and excluded_in[np.uint32(item)] != row:
                best_items[row, filled], best_scores[row, filled] = item, scores[source, place]
                filled += np.uint64(1)
