"""How often items are taken when they are shown, and lists that explore what is unsure.

An item's rewards are Poisson, at its rate x its exposure, and the rate has a gamma prior. The root
of the rate then has a nearly normal posterior, with a deviation of 1 / (2 root of the exposure).
All scores are on the scale of that root.
"""

from functools import cache
from typing import NamedTuple, Self

import numpy as np

from mira.core.arrays import NOTHING, Array, Bools, Floats, Ints, Rows, grown, pair_keys
from mira.core.events import Events
from mira.core.native.kernels import inline, kernel, parallel_rows
from mira.core.native.simd import padded
from mira.core.streams import below, branch
from mira.learn.ranking.selection import TILE, Subset, position_of, scratch_for, select_best
from mira.learn.ranking.tie_break import TieBreak, order_of
from mira.learn.ranking.top_k import Ranking

_DEEPEST = 1000
"""Positions from here on share one weight."""
_ROUNDS, _LEVELS = 30, 2**16
_FIRST_EXPOSURE = 10
"""Before anything is known, one reward is expected in so many showings."""


class Posterior(NamedTuple):
    """(items,) gamma distributions of the rates, as counts that include the prior's.

    Attributes:
        rewards: The shapes.
        exposures: Showings, each weighted by its position. The mean weight is 1.
        prior_exposure: That of an item that was never shown, whose `rewards` is 1.
    """

    rewards: Array
    exposures: Array
    prior_exposure: float

    @classmethod
    def of(cls, events: Events, rewarded: Bools, popularity: float) -> Self:
        """Return the posterior of the items up to the last that the log names.

        Args:
            events: The log.
            rewarded: Which of its rows are rewards.
            popularity: The rewards added to the prior of an item with the usual number of them
                outside slates. Other items get more or fewer, in proportion.
        """
        shown, n_items = was_shown(events), int(events.items.max(initial=0)) + 1
        items, hits = events.items[shown], rewarded[shown]
        rewards = 1.0 + np.bincount(items[hits], minlength=n_items)
        prior = (len(items) + _FIRST_EXPOSURE) / (np.count_nonzero(hits) + 1)
        slots = np.minimum(events.positions[shown], _DEEPEST) + 1
        exposures = _exposures(items, slots, hits, rewards, prior)
        browsed = np.bincount(events.items[rewarded & ~shown], minlength=n_items)
        if browsed.any():
            rewards += popularity * browsed / browsed[browsed > 0].mean()
        return cls(rewards, exposures, prior)

    def roots(self, n_items: int) -> tuple[Floats, Floats]:
        """Return the mean root of each of `n_items` items' rate, and its exposure."""
        exposures = grown(self.exposures, n_items, self.prior_exposure)
        means = np.sqrt((grown(self.rewards, n_items, 1) - 0.25) / exposures)
        return means.astype(np.float32), exposures.astype(np.float32)


def was_shown(events: Events) -> Bools:
    """Return which rows come from a slate. In data that has slates but no positions, all do."""
    has_position, is_data = events.positions != NOTHING, events.steps == 0
    lacks_positions = (is_data & ~events.taken).any() and not (is_data & has_position).any()
    return np.asarray(~events.taken | has_position | (is_data & lacks_positions))


def _exposures(items: Ints, slots: Ints, hits: Bools, rewards: Array, prior: float) -> Array:
    """Fit a weight for each slot and a rate for each item in turn: the position-based model."""
    exposures = np.full(len(rewards), prior)
    if not len(items):
        return exposures
    cells, showings = np.unique(pair_keys(items, slots), return_counts=True)
    item_of, slot_of = np.divmod(cells, 2**32)
    slot_rewards = np.bincount(slots[hits], minlength=slot_of.max() + 1)
    rates = np.full(len(rewards), 1 / prior)
    for _ in range(_ROUNDS):
        weights = (slot_rewards + 1) / (np.bincount(slot_of, showings * rates[item_of]) + 1)
        weighted = showings * weights[slot_of]
        weighted *= len(items) / weighted.sum()
        exposures = prior + np.bincount(item_of, weighted, len(rewards))
        rates = rewards / exposures
    return exposures


@cache
def even_levels() -> Floats:
    """Return evenly spaced points of (0, 1), of which each pair of user and item draws one."""
    return (np.arange(_LEVELS, dtype=np.float32) + 0.5) / _LEVELS


class Draws(NamedTuple):
    """score = mean + deviations / (2 root of (exposure + pending)), at the pair's level.

    Attributes:
        means, exposures: (items,) as `Posterior.roots` gives them.
        deviations, pending: An entry for each of `even_levels`.
        key: That of the stream which gives each pair its level.
    """

    means: Floats
    exposures: Floats
    deviations: Floats
    pending: Floats
    key: np.uint64

    def score(self, users: Ints, items: Ints) -> Floats:
        """Return the scores of pairs: `items` has an entry, or a row, for each of `users`."""
        rows = np.ascontiguousarray(items[:, None] if items.ndim == 1 else items)
        return _score_pairs(self, users, rows).reshape(items.shape)

    def best(
        self, users: Ints, offered: Subset, excluded: Rows, count: int, tie_break: TieBreak
    ) -> Ranking:
        """Return each user's `count` best of the `offered` items, outside their `excluded` row."""
        best, size = Ranking.empty(len(users), count), len(offered.items)
        if count and size:
            arguments = self, users, offered, padded(size, TILE), excluded, tie_break, best
            parallel_rows(_rank_rows, len(users), 10 * len(users) * size, *arguments)
        return best


@inline
def _score(draws: Draws, user_key: np.uint64, item: int) -> np.float32:
    level, at = np.uint64(below(branch(user_key, item), _LEVELS)), np.uint32(item)
    deviation = np.float32(0.5) / np.sqrt(draws.exposures[at] + draws.pending[level])
    return np.float32(draws.means[at] + draws.deviations[level] * deviation)


@kernel
def _score_pairs(draws: Draws, users: Ints, items: Ints) -> Floats:
    """users: (rows,); items and the result: (rows, k)."""
    scores = np.empty(items.shape, np.float32)
    for row, user in enumerate(users):
        for place in range(items.shape[1]):
            scores[row, place] = _score(draws, branch(draws.key, user), max(items[row, place], 0))
    return scores


@kernel
def _rank_rows(
    first: int,
    last: int,
    draws: Draws,
    users: Ints,
    offered: Subset,
    width: int,
    excluded: Rows,
    tie_break: TieBreak,
    best: Ranking,
) -> None:
    """`width` is the number of offered items, padded to whole tiles."""
    scores = np.full(width, -np.inf, np.float32)
    scratch = scratch_for(scores)
    for row in range(first, last):
        user_key = branch(draws.key, users[row])
        for position, item in enumerate(offered.items):
            scores[position] = _score(draws, user_key, item)
        for item in excluded.columns[excluded.starts[row] : excluded.ends[row]]:
            if position_of(offered, item) != NOTHING:
                scores[position_of(offered, item)] = -np.inf
        order = order_of(tie_break, users[row])
        select_best(
            scores, offered, order, best.items[row], best.scores[row], np.float32(-np.inf), scratch
        )
