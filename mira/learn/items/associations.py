"""Item-to-item weights: EASE (Steck 2019) among the most rated items, and sparse links beyond.

EASE regresses each item on all the others in closed form: with P the inverse of X'X + lambda I,
the weight from i to j is -P[i, j] / P[j, j]. Its cost is cubic, so ours is that any pair with a
less rated item gets only its damped overlap, and each item keeps the strongest of those links.
Unlike EASE's weights, overlaps repeat each other, so their sum is divided by the root of the
number of cues.

Items are held in order of their number of ratings. An item's place in that order is its slot.
Keyed draws break ties in that order, among an item's links and among a user's best items.
"""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from mira.core.arrays import NOTHING, Floats, Ints, Rows, grown
from mira.core.native.kernels import kernel, parallel_rows
from mira.core.native.simd import padded
from mira.core.ratings import Ratings
from mira.core.streams import Streams
from mira.learn.people.subsets import choose_ratings
from mira.learn.ranking.candidates import gather
from mira.learn.ranking.selection import ALL_ITEMS, TILE, Subset, position_of, select_best
from mira.learn.ranking.tie_break import TieBreak, by_count, insert_drawn, order_of
from mira.learn.ranking.top_k import Ranking

_LINKS = 20
_FEWEST_RATINGS = 5
"""With fewer, EASE's weights hardly differ from damped overlaps."""
_LONGEST_HISTORY = 2000
"""Counting pairs is quadratic in a history, so only a draw of this many of its ratings counts."""


class _Weights(NamedTuple):
    """slots: (items,); dense: (head, head); links: (items, _LINKS), from slot to slots."""

    slots: Ints
    dense: Floats
    links: Ranking


class Associations:
    """Weights between items, fitted once.

    Ties among links depend on `ratings.n_items`. To get the same weights again after the catalogue
    has grown, fit at the earlier size and then `grow`.

    Args:
        ratings: Who rated what. The values are ignored.
        regularisation: EASE's penalty lambda.
        dense: How many of the most rated items EASE covers.
        streams: For the draws that break ties.
    """

    def __init__(
        self, ratings: Ratings, regularisation: float, dense: int, streams: Streams
    ) -> None:
        if ratings.by_user.lengths.max(initial=0) > _LONGEST_HISTORY:
            counted = choose_ratings(ratings, _LONGEST_HISTORY, streams("counted ratings"))
            ratings = ratings.where(counted)
        counts = ratings.item_counts
        self._items = by_count(counts, streams("most rated"))
        self._streams, self._offered, self._closed = streams, ALL_ITEMS, np.zeros(0, np.int32)
        slots = np.argsort(self._items).astype(np.int32)
        head = min(dense, int(np.count_nonzero(counts >= _FEWEST_RATINGS)))
        gram, links = np.zeros((head, head), np.float32), Ranking.empty(len(slots), _LINKS)
        self._weights = _Weights(slots, gram, links)
        rated = ratings.by_user._replace(columns=slots[ratings.items])
        damping = (counts[self._items] + regularisation / 2).astype(np.float32)
        arguments = (
            ratings.by_item,
            rated,
            damping,
            TieBreak.among(len(counts), streams("tied links")),
            self._weights,
        )
        parallel_rows(_count_pairs, len(slots), np.square(rated.lengths).sum(), *arguments)
        if head:
            _solve_in_place(gram, regularisation)

    def grow(self, n_items: int) -> None:
        """Add items without any association, up to `n_items`. Call `among` again afterwards."""
        slots, dense, links = self._weights
        if n_items > len(slots):
            new = np.arange(len(slots), n_items, dtype=np.int32)
            links = Ranking(grown(links.items, n_items, NOTHING), grown(links.scores, n_items))
            self._items = np.append(self._items, new)
            self._weights = _Weights(np.append(slots, new), dense, links)

    def among(self, items: Ints | None) -> "Associations":
        """Return the same weights towards only these ascending items, or towards all for None.

        Results are those that excluding the others would give. Any item may still be a cue.
        """
        other, (slots, dense, _) = copy(self), self._weights
        other._offered, other._closed = ALL_ITEMS, self._closed[:0]
        if items is not None and len(items) < len(slots):
            # All of EASE's items are summed, since whole rows add faster than parts of them.
            head, offered = np.arange(len(dense), dtype=np.int32), slots[items]
            other._offered = Subset.of(np.append(head, offered[offered >= len(head)]), len(slots))
            other._closed = np.setdiff1d(head, offered, assume_unique=True)
        return other

    def spread_from(
        self, users: Ints, cues: Rows, excluded: Rows, count: int
    ) -> tuple[Ranking, Callable[[Ints], Floats]]:
        """Sum the weights from each user's cues.

        Args:
            users: (rows,), for their ties.
            cues: A row of items for each user.
            excluded: A row for each user, of items whose sum is 0.
            count: The length of a list.

        Returns:
            The items of greatest positive sum, and a function from (rows, k) items to their sums.
        """
        slots, rows, offered = self._weights.slots, len(cues.starts), self._offered
        width = len(offered.items) if len(offered.positions) else len(slots)
        sums, best = np.zeros((rows, padded(width, TILE)), np.float32), Ranking.empty(rows, count)
        work = cues.lengths.sum() * len(self._weights.dense) / 4 + sums.size
        tie_break = TieBreak.among(len(slots), self._streams("tied associations"))
        arguments = offered, self._closed, cues, excluded, tie_break, users, sums, best
        parallel_rows(_spread, rows, work, self._weights, *arguments)

        def strength(items: Ints) -> Floats:
            positions = offered.positions[slots[items]] if len(offered.positions) else slots[items]
            return gather(sums, np.where(items == NOTHING, NOTHING, positions), 0)

        items = np.where(best.items == NOTHING, NOTHING, self._items[best.items])
        return Ranking(items, best.scores), strength

    def weights(self, sources: Ints, target: int) -> Floats:
        """Return the weight from each of one user's cues, `sources`, to the item `target`."""
        slots, dense, links = self._weights
        origins, goal = slots[sources], slots[target]
        weights: Floats = np.where(links.items[origins] == goal, links.scores[origins], 0).sum(
            axis=1
        )
        weights /= np.float32(max(len(sources), 1) ** 0.5)
        if goal < len(dense):
            inside = origins < len(dense)
            weights[inside] += dense[origins[inside], goal]
        return weights


def _solve_in_place(gram: Floats, regularisation: float) -> None:
    from scipy.linalg.lapack import spotrf, spotri

    gram[np.diag_indices_from(gram)] += regularisation
    # LAPACK sees the transpose, so its upper triangle is our lower one.
    with threadpool_limits(1, "blas"):
        spotrf(gram.T, overwrite_a=True, clean=False)
        spotri(gram.T, overwrite_c=True)
    _to_weights(gram)


@kernel
def _to_weights(inverse: Floats) -> None:
    """From the lower triangle of P to all weights, in squares that stay in the cache."""
    size = len(inverse)
    scales = np.empty(size, np.float32)
    for i in range(size):
        scales[i], inverse[i, i] = -1 / inverse[i, i], 0
    for top in range(0, size, TILE):
        for left in range(0, top + 1, TILE):
            for i in range(top, min(top + TILE, size)):
                for j in range(left, min(left + TILE, i)):
                    inverse[j, i] = inverse[i, j] * scales[i]
                    inverse[i, j] *= scales[j]


@kernel
def _count_pairs(
    first: int,
    last: int,
    raters: Rows,
    rated: Rows,
    damping: Floats,
    tie_break: TieBreak,
    weights: _Weights,
) -> None:
    """Fill `dense` with the users that two items share, and `links` with the rest, damped."""
    slots, gram, links = weights
    head = len(gram)
    shared, met = np.zeros(len(slots), np.int32), np.empty(len(slots) + 1, np.uint32)
    for item in range(first, last):
        slot, size, order = slots[item], 0, order_of(tie_break, item)
        for user in raters.columns[raters.starts[item] : raters.ends[item]]:
            for entry in range(np.uint64(rated.starts[user]), np.uint64(rated.ends[user])):
                other = np.uint32(rated.columns[entry])
                met[size] = other
                size += shared[other] == 0
                shared[other] += 1
        for place in range(size):
            other = met[place]
            if slot < head and other < head:
                gram[slot, other] = shared[other]
            elif other != slot:
                weight = np.float32(shared[other]) / (damping[slot] + damping[other])
                if weight >= links.scores[slot, -1]:
                    insert_drawn(links.items[slot], links.scores[slot], int(other), weight, order)
            shared[other] = 0


@kernel
def _spread(
    first: int,
    last: int,
    weights: _Weights,
    offered: Subset,
    closed: Ints,
    cues: Rows,
    excluded: Rows,
    tie_break: TieBreak,
    users: Ints,
    sums: Floats,
    best: Ranking,
) -> None:
    """sums: (rows, positions in `offered`), the weight from a row's cues; best: its top slots.

    `offered` starts with all of EASE's slots, of which the `closed` are not on offer.
    """
    # Unpacked once: Numba counts references to a tuple's arrays at each use inside a loop.
    slots, dense, links = weights
    targets, strengths, positions = links.items, links.scores, offered.positions
    for row in range(first, last):
        own, share = sums[row], np.float32(max(cues.ends[row] - cues.starts[row], 1) ** -0.5)
        for item in cues.columns[cues.starts[row] : cues.ends[row]]:
            slot = slots[item]
            if slot < len(dense):
                onward = dense[slot]
                for other in range(len(onward)):
                    own[other] += onward[other]
            for link in range(targets.shape[1]):
                position = targets[slot, link]
                if position == NOTHING:
                    break
                if len(positions):
                    position = positions[position]
                if position != NOTHING:
                    own[position] += share * strengths[slot, link]
        for slot in closed:
            own[slot] = 0
        for item in excluded.columns[excluded.starts[row] : excluded.ends[row]]:
            position = position_of(offered, slots[item])
            if position != NOTHING:
                own[position] = 0
        order = order_of(tie_break, users[row])
        select_best(own, offered, order, best.items[row], best.scores[row], 0.0)
