"""Each user's best items by scores that all users share, such as popularity."""

from functools import cached_property

import numpy as np

from mira.core.arrays import NOTHING, Array, Floats, Ints, Offsets, Rows
from mira.core.native.kernels import kernel
from mira.learn.ranking.tie_break import (
    TieBreak,
    index_at,
    is_worth_walking,
    keep_earliest,
    order_of,
)
from mira.learn.ranking.top_k import Ranking


class GlobalRanker:
    """Ranks items by scores that are the same for everyone.

    A user costs their history and their list, and at worst the root of the catalogue's size for
    each listed item that ties.

    Args:
        scores: (items,).
        tie_break: Each user's order among items that tie.
    """

    def __init__(self, scores: Array, tie_break: TieBreak) -> None:
        self.scores, self._tie_break = scores.astype(np.float32, copy=False), tie_break
        self._items: Ints | None = None

    def among(self, items: Ints | None) -> "GlobalRanker":
        """Return a ranker of only these ascending items, or of all for None.

        Its lists are those that excluding the others would give.
        """
        other = GlobalRanker(self.scores, self._tie_break)
        other._items = items
        return other

    def best(self, users: Ints, excluded: Rows, count: int) -> Ranking:
        """Return the `count` best items of each user, outside that user's row of `excluded`."""
        best = Ranking.empty(len(users), count)
        _read_from_top(*self._sorted, self._tie_break, users, excluded, best)
        return best

    @cached_property
    def _sorted(self) -> tuple[Ints, Offsets, Floats]:
        items = np.arange(len(self.scores)) if self._items is None else self._items
        ranked = items[np.argsort(-self.scores[items])].astype(np.int32)
        # NaN ties with nothing, so a walk among tied items passes over those left out.
        scores = np.full(len(self.scores), np.nan, np.float32)
        scores[ranked] = self.scores[ranked]
        rising = -scores[ranked]
        return ranked, np.searchsorted(rising, rising, side="right"), scores


@kernel
def _read_from_top(
    ranked: Ints,
    tie_ends: Offsets,
    scores: Floats,
    tie_break: TieBreak,
    users: Ints,
    excluded: Rows,
    best: Ranking,
) -> None:
    """ranked and tie_ends: (ranked items,); scores: (items,); best: (users, count).

    `ranked[at:tie_ends[at]]` have one score.
    """
    items, best_scores = best
    count, excluded_in = items.shape[1], np.full(len(scores), NOTHING, np.int32)
    places = np.empty(count + 1, np.int64)
    for row in range(len(items)):
        for entry in range(np.uint64(excluded.starts[row]), np.uint64(excluded.ends[row])):
            excluded_in[np.uint32(excluded.columns[entry])] = row
        order, filled, at = order_of(tie_break, users[row]), 0, 0
        while filled < count and at < len(ranked):
            item, end = np.uint32(ranked[np.uint64(at)]), tie_ends[np.uint64(at)]
            score, wanted, found = scores[item], count - filled, 0
            if end == at + 1:
                if excluded_in[item] != row:
                    items[row, np.uint64(filled)], best_scores[row, np.uint64(filled)] = item, score
                    filled += 1
                at = end
                continue
            # The walk is cut short, since most of the tied may be excluded.
            for place in range(end - at if is_worth_walking(order, end - at, wanted) else 0):
                met = index_at(order, place)
                if met < len(scores) and scores[met] == score and excluded_in[met] != row:
                    places[found], found = met, found + 1
                    if found == wanted:
                        break
            if found < wanted:
                found = 0
                for other in range(np.uint64(at), np.uint64(end)):
                    if excluded_in[np.uint32(ranked[other])] != row:
                        found = keep_earliest(places, found, wanted, order, ranked[other])
            for slot in range(found):
                items[row, filled], best_scores[row, filled] = np.int32(places[slot]), score
                filled += 1
            at = end
