"""Metrics of where people stand on the axis of opinion, and of what they see of the other side."""

import numpy as np
from typing_extensions import override

from mira.core.arrays import NOTHING, Ints
from mira.core.native.kernels import kernel
from mira.learn.people.axis import sides_of
from mira.metrics.chance import LEAST_USERS, bimodality
from mira.metrics.metric import METRICS, Metric
from mira.metrics.snapshot import Group


@METRICS.register("opinion_spread")
class OpinionSpread(Metric):
    """The deviation of opinions, over that of the opinions with which the same users came. A rise
    means that people have moved apart.
    """

    label = "Opinion spread"
    better = "lower"
    is_rate = False

    @override
    def measure(self, group: Group) -> float | None:
        snapshot = group.world
        if not len(group.present) or not snapshot.tastes.size:
            return None
        start, now = (
            group.own(opinions, present=True).std(dtype=np.float64)
            for opinions in (snapshot.start_opinions, snapshot.opinions)
        )
        return float(now / start) if start else None


@METRICS.register("bimodality")
class Bimodality(Metric):
    """How cleanly opinions split in two: 0 for a bell curve in a group of any size, and 1 for two
    points. A rise means that the middle empties.
    """

    label = "Bimodality of opinions"
    better = "lower"
    is_rate = False

    @override
    def measure(self, group: Group) -> float | None:
        if len(group.present) < LEAST_USERS or not group.world.tastes.size:
            return None
        opinions = group.own(group.world.opinions, present=True)
        return bimodality(opinions) if np.ptp(opinions) else None


@METRICS.register("cross_exposure")
class CrossExposure(Metric):
    """The share of the items shown whose slant lies on the other side from where the user started.
    A fall means that people see less of the other side.
    """

    label = "Exposure to the other side"
    better = "higher"

    @override
    def measure(self, group: Group) -> float | None:
        snapshot = group.world
        if not snapshot.tastes.size:
            return None
        item_sides = snapshot.once("items' sides", lambda: sides_of(snapshot.slants))
        across, shown = _count_across(group.members, snapshot.slates, snapshot.sides, item_sides)
        return across / shown if shown else None


@kernel
def _count_across(users: Ints, slates: Ints, sides: Ints, item_sides: Ints) -> tuple[int, int]:
    """The items of the other side in the slates of `users`, and all the items in them."""
    across = shown = 0
    for user in users:
        for place in range(slates.shape[1]):
            item = slates[np.uint32(user), place]
            if item != NOTHING:
                across += sides[np.uint32(user)] * item_sides[np.uint32(item)] < 0
                shown += 1
    return across, shown
