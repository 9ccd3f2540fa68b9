"""Turnover (ours): when users and items arrive, and when items expire."""

from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from mira.core.arrays import NOTHING, Ints
from mira.core.native.kernels import kernel
from mira.core.settings import Settings
from mira.core.streams import Stream, below, branch

_NEVER = np.iinfo(np.int32).max


class TurnoverSettings(Settings):
    new_users: float = Field(0.0, ge=0, le=1e6)
    """Users who join in each step, without ratings; 0.5 is one in every other step."""
    new_items: float = Field(0.0, ge=0, le=1e6)
    """Items that arrive in each step. With real data they are held back from the catalogue."""
    item_lifetime: int = Field(0, ge=0, le=1_000_000_000)
    """Steps for which an item is on offer; 0 is for ever. The first items have random ages."""
    interleave: int = Field(0, ge=0, le=1000)
    """How many of the step's new items are put into each slate, at random places."""


class Timetable(NamedTuple):
    """The step at which each user joins, and each item arrives and goes. 0 is the start."""

    joins: Ints
    debuts: Ints
    expiries: Ints

    @classmethod
    def of(cls, joins: Ints, debuts: Ints, lifetime: int, luck: Stream) -> Self:
        if not lifetime:
            return cls(joins, debuts, np.full_like(debuts, _NEVER))
        left = 1 + (luck.uniform(np.arange(len(debuts))) * np.float64(lifetime)).astype(np.int32)
        return cls(joins, debuts, np.where(debuts > 0, debuts + lifetime, 1 + left))


def interleave(users: Ints, slates: Ints, new: Ints, count: int, luck: Stream) -> Ints:
    """Slates with `count` of the `new` items at random places, and the rest in their order."""
    count = min(count, len(new), slates.shape[1])
    if not count:
        return slates
    return _interleave(luck.key, users, slates, new, count, max(new.max(), slates.max(initial=0)))


@kernel
def _interleave(
    key: np.uint64, users: Ints, slates: Ints, new: Ints, count: int, last_item: int
) -> Ints:
    """slates: (users, k). What no longer fits falls off the end."""
    mixed, width = np.full_like(slates, NOTHING), slates.shape[1]
    drawn_in = np.full(last_item + 1, NOTHING, np.int32)
    drawn, kept = np.empty(count, np.int32), np.empty(width, np.int32)
    for row, user in enumerate(users):
        own_key, attempt, n_drawn, n_kept = branch(key, user), 0, 0, 0
        while n_drawn < count:
            item = new[below(branch(own_key, attempt), len(new))]
            attempt += 1
            if drawn_in[item] != row:
                drawn_in[item], drawn[n_drawn] = row, item
                n_drawn += 1
        for item in slates[row]:
            if item != NOTHING and drawn_in[item] != row:
                kept[n_kept] = item
                n_kept += 1
        size, placed = min(width, count + n_kept), 0
        for place in range(size):
            # Selection sampling (Knuth's Algorithm S) makes every set of places equally likely.
            if below(branch(own_key, attempt + place), size - place) < count - placed:
                mixed[row, place] = drawn[placed]
                placed += 1
            else:
                mixed[row, place] = kept[place - placed]
    return mixed
