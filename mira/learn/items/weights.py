"""Weights from item to item, and the lists that they give from a user's items, the cues.

Items are held in order of their number of ratings. An item's place in that order is its slot.
Keyed draws break ties in that order, among an item's links and among a user's best items.
"""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple

import numpy as np

from mira.core.arrays import NOTHING, Floats, Ints, Offsets, Rows, grown
from mira.core.native.borrowing import borrowed
from mira.core.native.kernels import kernel, parallel_rows
from mira.core.native.simd import WIDTH, padded, splat, store
from mira.core.streams import Streams
from mira.learn.ranking.candidates import gather
from mira.learn.ranking.selection import (
    ALL_ITEMS,
    TILE,
    Subset,
    position_of,
    scratch_for,
    select_best,
)
from mira.learn.ranking.tie_break import TieBreak, by_count, order_of
from mira.learn.ranking.top_k import Ranking


class Weights(NamedTuple):
    """slots: (items,); dense: (head, head); links: (items, links), from slot to slots."""

    slots: Ints
    dense: Floats
    links: Ranking


class ItemWeights:
    """All weights among the most rated items, and each item's strongest links beyond those.

    They start at 0, for an estimator to fill in. Ties depend on the number of items at the start.
    To get the same weights again after the catalogue has grown, fit at the earlier size and `grow`.

    Args:
        counts: (items,) each item's number of ratings.
        head: How many of the most rated have dense weights.
        links: How many links an item keeps.
        streams: For the draws that break ties.

    Attributes:
        items: The item in each slot.
        arrays: The weights.
        link_ties: Each item's order among equal links.
    """

    def __init__(self, counts: Offsets, head: int, links: int, streams: Streams) -> None:
        self.items = by_count(counts, streams("most rated"))
        self.link_ties = TieBreak.among(len(counts), streams("tied links"))
        self._ties = TieBreak.among(len(counts), streams("tied associations"))
        self._offered, self._closed = ALL_ITEMS, np.zeros(0, np.int32)
        slots, dense = np.argsort(self.items).astype(np.int32), np.zeros((head, head), np.float32)
        self.arrays = Weights(slots, dense, Ranking.empty(len(slots), links))

    def grow(self, n_items: int) -> None:
        """Add items without any weight, up to `n_items`. Call `among` again afterwards."""
        slots, dense, links = self.arrays
        if n_items > len(slots):
            new = np.arange(len(slots), n_items, dtype=np.int32)
            links = Ranking(grown(links.items, n_items, NOTHING), grown(links.scores, n_items))
            self.items = np.append(self.items, new)
            self.arrays = Weights(np.append(slots, new), dense, links)

    def among(self, items: Ints | None) -> "ItemWeights":
        """Return the same weights towards only these ascending items, or towards all for None.

        Results are those that excluding the others would give. Any item may still be a cue.
        """
        other, (slots, dense, _) = copy(self), self.arrays
        other._offered, other._closed = ALL_ITEMS, self._closed[:0]
        if items is not None and len(items) < len(slots):
            # All dense items are summed, since whole rows add faster than parts of them.
            head, offered = np.arange(len(dense), dtype=np.int32), slots[items]
            other._offered = Subset.of(np.append(head, offered[offered >= len(head)]), len(slots))
            other._closed = np.setdiff1d(head, offered, assume_unique=True)
        return other

    def best(
        self, users: Ints, cues: Rows, excluded: Rows, count: int, weighted: bool = False
    ) -> Ranking:
        """Return the `count` items to which each user's cues have the greatest positive sum.

        Args:
            users: (rows,), for their ties.
            cues: A row of items for each user.
            excluded: A row for each user, of items to leave out.
            count: The length of a list.
            weighted: Whether a link counts by its cue's value. If not, the sum of a user's links
                is divided by the root of their number of cues, since overlaps repeat each other.
        """
        best = Ranking.empty(len(users), count)
        if count:
            self._for_rows(_best, cues, weighted, self._closed, excluded, self._ties, users, best)
        return best._replace(
            items=gather(self.items[None], best.items.reshape(1, -1)).reshape(best.items.shape)
        )

    def score(self, cues: Rows, items: Ints, weighted: bool = False) -> Floats:
        """Return the sums for (rows, k) `items` on offer, and 0 for NOTHING; see `best`."""
        sums = np.zeros(items.shape, np.float32)
        self._for_rows(_score, cues, weighted, items, sums)
        return sums

    def _for_rows(self, task: Callable[..., None], cues: Rows, *others: object) -> None:
        slots, dense, links = self.arrays
        width = padded(len(self._offered.items if len(self._offered.positions) else slots), TILE)
        rows, per_cue = len(cues.starts), len(dense) / 4 + 4 * links.items.shape[1]
        work = cues.lengths.sum() * per_cue + rows * width
        parallel_rows(task, rows, work, self.arrays, self._offered, width, cues, *others)

    def weights(self, sources: Ints, target: int, pulls: Floats | None = None) -> Floats:
        """Return the part of each of one user's cues, `sources`, in the sum for the item `target`.

        `pulls` are the cues' values, if the sum is weighted.
        """
        slots, dense, links = self.arrays
        origins, goal = slots[sources], slots[target]
        weights: Floats = np.where(links.items[origins] == goal, links.scores[origins], 0).sum(
            axis=1
        )
        weights *= np.float32(max(len(sources), 1) ** -0.5) if pulls is None else pulls
        if goal < len(dense):
            inside = origins < len(dense)
            weights[inside] += dense[origins[inside], goal]
        return weights


@kernel
def _best(
    first: int,
    last: int,
    weights: Weights,
    offered: Subset,
    width: int,
    cues: Rows,
    weighted: bool,
    closed: Ints,
    excluded: Rows,
    tie_break: TieBreak,
    users: Ints,
    best: Ranking,
) -> None:
    """best: each row's top slots. The dense slots that are `closed` are not on offer."""
    weights, offered, cues, excluded, best = borrowed((weights, offered, cues, excluded, best))
    sums, slots = np.empty(width, np.float32), weights.slots
    scratch = scratch_for(sums)
    for row in range(first, last):
        _spread(weights, offered, cues, row, weighted, sums)
        for slot in closed:
            sums[slot] = 0
        for item in excluded.columns[excluded.starts[row] : excluded.ends[row]]:
            position = position_of(offered, slots[item])
            if position != NOTHING:
                sums[position] = 0
        order = order_of(tie_break, users[row])
        select_best(sums, offered, order, best.items[row], best.scores[row], np.float32(0), scratch)


@kernel
def _score(
    first: int,
    last: int,
    weights: Weights,
    offered: Subset,
    width: int,
    cues: Rows,
    weighted: bool,
    items: Ints,
    scores: Floats,
) -> None:
    """items and scores: (rows, k)."""
    weights, offered, cues, items = borrowed((weights, offered, cues, items))
    sums, slots = np.empty(width, np.float32), weights.slots
    for row in range(first, last):
        _spread(weights, offered, cues, row, weighted, sums)
        for place, item in enumerate(items[row]):
            position = NOTHING if item == NOTHING else position_of(offered, slots[item])
            if position != NOTHING:
                scores[row, place] = sums[position]


@kernel
def _spread(
    weights: Weights, offered: Subset, cues: Rows, row: int, weighted: bool, sums: Floats
) -> None:
    """sums: the weight from one row's cues to each of `offered`, which starts with the dense."""
    # Unpacked once: Numba counts references to a tuple's arrays at each use inside a loop.
    slots, dense, links = weights
    targets, strengths, positions = links.items, links.scores, offered.positions
    starts, ends, items, values = cues
    share, is_subset = np.float32(max(ends[row] - starts[row], 1) ** -0.5), len(positions) > 0
    for at in range(0, len(sums), WIDTH):
        store(sums, at, splat(0))
    head, waiting = np.uint64(len(dense)), 0
    a = b = c = np.uint32(0)
    for entry in range(starts[row], ends[row]):
        slot, pull = np.uint32(slots[items[entry]]), values[entry] if weighted else share
        if slot < head and waiting < 3:
            a, b, c, waiting = slot, a, b, waiting + 1
        elif slot < head:  # Four rows at a time keep more loads under way.
            for other in range(head):
                sums[other] += (
                    dense[a, other] + dense[b, other] + dense[c, other] + dense[slot, other]
                )
            waiting = 0
        for link in range(np.uint64(targets.shape[1])):
            position = targets[slot, link]
            if position == NOTHING:
                break
            if is_subset:
                position = positions[np.uint32(position)]
            if position != NOTHING:
                sums[np.uint32(position)] += pull * strengths[slot, link]
    for _ in range(waiting):
        for other in range(head):
            sums[other] += dense[a, other]
        a, b = b, c
