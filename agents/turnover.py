"""Turnover (ours): when users and items arrive, and when items expire."""

from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from mira.core.arrays import Ints
from mira.core.settings import Settings
from mira.core.streams import Stream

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
