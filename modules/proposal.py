"""What one codelet hands to attention."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mira.core.arrays import NOTHING, Floats, Ints, Rows
from mira.learn.ranking.candidates import gather, look_up, strongest
from mira.learn.ranking.tie_break import TieBreak


@dataclass(frozen=True, eq=False)
class Proposal:
    """Nominated items with their evidence, as (users, k) arrays."""

    items: Ints
    evidence: Floats
    appraise: Callable[[Ints], Floats] | None = None
    """Evidence on any (users, n) items. Without it, an item counts by its rank among `items`."""
    sources: Callable[[int, int], tuple[Ints, Floats]] | None = None
    """For a row and an item: the user's rated items behind the evidence, and each one's part."""
    tiers: Ints | None = None
    """Items of a tier above 0 are a fallback."""
    raters: Ints | None = None
    """Among equal evidence the greater number wins, and after that the draw."""
    votes: Ints | None = None
    """From a codelet that chose a cluster: the number of the user's items nearest to each."""

    @classmethod
    def silent(cls, users: int, appraise: Callable[[Ints], Floats] | None = None) -> Self:
        """No nominations."""
        return cls(np.zeros((users, 0), np.int32), np.zeros((users, 0), np.float32), appraise)

    @cached_property
    def level(self) -> Ints:
        return np.zeros(self.items.shape, np.int32)

    def leading(self, count: int, tie_break: TieBreak, users: Ints) -> Self:
        """The strongest `count` nominations of each of `users`."""
        if self.items.shape[1] <= count:
            return self
        if not count:
            return replace(self, items=self.items[:, :0], evidence=self.evidence[:, :0])
        tiers, raters = (self.level if part is None else part for part in (self.tiers, self.raters))
        places = strongest(self.items, tiers, self.evidence, raters, count, tie_break, users)
        items, evidence = gather(self.items, places), gather(self.evidence, places, -np.inf)
        return replace(self, items=items, evidence=evidence, tiers=None, raters=None)

    def evidence_on(self, items: Ints) -> Floats:
        if self.appraise:
            return self.appraise(items)
        ranks = np.arange(self.items.shape[1], 0, -1, dtype=np.float32)
        return look_up(items, Rows.of_table(self.items, ranks * (self.items != NOTHING)))
