"""Asking people how they would rate a fixed panel of items, which changes nobody."""

from collections.abc import Iterable
from copy import copy
from typing import TYPE_CHECKING

import numpy as np
from typing_extensions import override

from mira.agents.behaviour.rules import Rules
from mira.core.arrays import Floats, Ints, grown
from mira.core.streams import Stream
from mira.simulation.world import World

if TYPE_CHECKING:
    from mira.agents.cohort import Cohort

PANEL_SIZE = 40
_POOL_SIZE = 2003
"""A prime, so that users' runs of `PANEL_SIZE` items start at every place of the pool."""


class Panel:
    """Each user's panel is a fixed draw of the starting items, by their odds of being come across.

    The noise in a rating, and the mean rating that an item displays, also stay as at the start.
    """

    def __init__(self, world: World) -> None:
        self._world, items, start = world, world.items, world.start.ratings
        odds = items.popularity[items.offered].astype(np.float64)
        rng = world.people.streams("panel").generator()
        self._pool = rng.choice(
            items.offered, _POOL_SIZE, p=odds / odds.sum() if odds.any() else None
        )
        self._counts = start.item_counts
        self._sums = np.bincount(start.items, start.values, start.n_items)

    def ratings(self, cohorts: Iterable["Cohort"], users: Ints) -> Floats:
        """Return the (rows, PANEL_SIZE) ratings that `users` of these cohorts would give now.

        A class's own `rate` may change the simulation, so it is not called, and its rows are NaN.
        """
        from mira.agents.user import User  # It imports Mesa, which `mira check` can do without.

        people = copy(self._world.people)
        items = people.items = copy(people.items)
        items.taken, items.rating_sums = (grown(a, len(items)) for a in (self._counts, self._sums))
        places = users[:, None].astype(np.int64) * PANEL_SIZE + np.arange(PANEL_SIZE)
        panels = self._pool[places % _POOL_SIZE]
        ratings, numbers = np.full(panels.shape, np.nan, np.float32), self._world.cohorts[users]
        for number, cohort in enumerate(cohorts):
            if cohort.kind.rate is User.rate and (own := numbers == number).any():
                rules = _FixedDraws(cohort.settings, people, cohort.rules.step)
                given = rules.rate(np.repeat(users[own], PANEL_SIZE), panels[own].ravel())
                ratings[own] = given.reshape(-1, PANEL_SIZE)
        return ratings


class _FixedDraws(Rules):
    @override
    def stream(self, purpose: str, pick: int = 0) -> Stream:
        return self.people.streams(f"panel: {purpose}")
