"""Weights from what follows what in users' histories: sequential rules, after Ludewig and Jannach
(2018). The discounts and the scaling by popularity are ours.
"""

import numpy as np

from mira.core.arrays import NOTHING, Floats, Ints, Offsets, Rows
from mira.core.clock import latest
from mira.core.native.kernels import kernel, parallel_rows
from mira.core.ratings import Ratings, grouped
from mira.core.streams import Streams
from mira.learn.items.weights import ItemWeights
from mira.learn.ranking.selection import TILE, select_among
from mira.learn.ranking.tie_break import TieBreak, order_of
from mira.learn.ranking.top_k import Ranking

REACH = 10
"""Items that are further apart in a history make no link."""
DECAY = 0.65
"""By default, a user's item counts by this factor for each of theirs that is later."""
_LINKS = 100
_PER_PLACE, _BACKWARDS, _PRIOR_RATINGS = 0.8, 0.25, 5


def in_order(ratings: Ratings, streams: Streams) -> Rows:
    """Return a row of items per user, oldest first. A draw orders those of one moment."""
    rows = ratings.by_user
    places, _ = latest(ratings, int(rows.lengths.max(initial=0)), streams("tied times"))
    return rows._replace(columns=rows.columns[places], values=rows.values[places])


def fading_cues(items: Ints, decay: float) -> Rows:
    """Return rows of (users, k) items, newest first and padded, with the values decay^place."""
    pulls = (decay ** np.arange(items.shape[1])).astype(np.float32)
    cues = Rows.of_table(items, np.tile(pulls, (len(items), 1)))
    return cues._replace(ends=cues.starts + (items != NOTHING).sum(axis=1))


def sequential_rules(histories: Rows, counts: Offsets, streams: Streams) -> ItemWeights:
    """Return links from each item to those that most often come soon after it.

    Where j stands d places after i in a history, the link from i to j gains 0.8^(d - 1), and that
    from j to i a quarter as much. With a and b ratings of its ends, a link is then divided by
    (a + 5)^(1/2) x (b + 5)^(1/4).

    Args:
        histories: As `in_order` returns them.
        counts: (items,) each item's number of ratings.
        streams: For the draws that break ties.
    """
    weights = ItemWeights(counts, 0, _LINKS, streams)
    slots = weights.arrays.slots[histories.columns]
    places, by_slot = grouped(slots, len(counts)), counts[weights.items]
    onwards = _PER_PLACE ** np.arange(REACH)
    gains = np.concatenate([_BACKWARDS * onwards[::-1], [0], onwards]).astype(np.float32)
    scales = ((by_slot + _PRIOR_RATINGS) ** -0.25).astype(np.float32)
    where = np.append(0, np.cumsum(by_slot)), places, histories.owners()
    arguments = histories._replace(columns=slots), gains, scales, weights.link_ties
    parallel_rows(
        _link, len(counts), len(places) * len(gains), *where, *arguments, weights.arrays.links
    )
    return weights


@kernel
def _link(
    first: int,
    last: int,
    edges: Offsets,
    places: Offsets,
    owners: Ints,
    histories: Rows,
    gains: Floats,
    scales: Floats,
    tie_break: TieBreak,
    links: Ranking,
) -> None:
    """Slot s stands at `places[edges[s]:edges[s + 1]]` in `histories`, whose rows are `owners`.

    gains: (2 x reach + 1,) by distance, from behind to ahead; scales: (slots,).
    """
    starts, ends, slots, _ = histories
    sums, met = np.zeros(len(scales), np.float32), np.empty(len(scales) + 1, np.int32)
    reach, weights = len(gains) // 2, np.empty(len(scales) + TILE, np.float32)
    for slot in range(first, last):
        size, order = np.uint64(0), order_of(tie_break, slot)
        for place in places[edges[slot] : edges[slot + 1]]:
            user = owners[place]
            for near in range(max(starts[user], place - reach), min(ends[user], place + reach + 1)):
                met[size] = other = np.uint32(slots[np.uint64(near)])
                size += np.uint64((sums[other] == 0) & (near != place))
                sums[other] += gains[np.uint64(near - place + reach)]
        for at, other in enumerate(met[:size]):
            weights[at], sums[other] = sums[other] * scales[slot] ** 2 * scales[other], 0
        count = int(np.int64(size))  # As a uint64, it would compile `select_among` again.
        select_among(met, count, weights, order, links.items[slot], links.scores[slot])
