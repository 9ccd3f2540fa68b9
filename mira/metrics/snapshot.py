"""What a metric gets to see: the world after one step, and one group's part of it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from mira.core.arrays import Array, Bools, Floats, Ints, Offsets, Rows
from mira.core.scale import Scale
from mira.core.streams import Stream
from mira.learn.detector import Detector
from mira.learn.factorization.factors import Factors, directions
from mira.metrics import lists

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Value = TypeVar("Value")
_LEAST_PER_COHORT = 8


class Sample(NamedTuple):
    """Some users, and how many each stands for."""

    users: Ints
    weights: Array


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Arrays have a row for each user or item, there or not."""

    scale: Scale
    tastes: Floats
    start_directions: Floats
    opening: Factors
    """True affinities when the step began."""
    extremity: Floats
    present: Bools
    arrived: Bools
    """Who has joined, whether or not they have left since."""
    rated: Rows
    histograms: Ints
    detector: Detector
    ties: "csr_array | None"
    queues: list[Ints]
    """Each cohort's members, in the fixed random order in which samples take them."""
    pairing: Stream

    available: Bools
    item_counts: Offsets
    item_units: Rows
    genres: Floats

    visiting: Bools
    organic: Bools
    slates: Ints
    positions: Ints
    ratings: Floats
    affinities: Floats
    """Like `ratings`, NaN for a user who took nothing."""

    predict: Callable[[Ints, Ints], Floats] | None
    user_vectors: Callable[[], Floats] | None
    """Like `predict`, None unless a back end that has the ability is serving."""

    _kept: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Share a result between groups."""
        if key not in self._kept:
            self._kept[key] = compute()
        value: Value = self._kept[key]
        return value

    @cached_property
    def phi(self) -> Floats:
        return self.detector.score(self.histograms)

    @cached_property
    def directions(self) -> Floats:
        return directions(self.tastes)

    def sample(self, size: int) -> Sample:
        """About `size` users, from each cohort in proportion but never only a few.

        They are the same in every step and arm, except that those who leave are replaced.
        """
        total = sum(map(len, self._waiting))
        taken = [q[: max(_LEAST_PER_COHORT, size * len(q) // max(total, 1))] for q in self._waiting]
        weights = [len(q) / max(len(t), 1) for q, t in zip(self._waiting, taken, strict=True)]
        return Sample(np.concatenate(taken), np.repeat(weights, list(map(len, taken))))

    @cached_property
    def _waiting(self) -> list[Ints]:
        here = self.present | self.visiting
        return self.queues if here.all() else [queue[here[queue]] for queue in self.queues]


@dataclass(frozen=True, eq=False)
class Group:
    """`members` includes those who have left, and those yet to come."""

    world: Snapshot
    members: Ints

    @cached_property
    def present(self) -> Ints:
        return np.asarray(self.members[self.world.present[self.members]])

    @cached_property
    def mask(self) -> Bools:
        mask = np.zeros_like(self.world.present)
        mask[self.members] = True
        return mask

    @cached_property
    def exposure(self) -> Offsets:
        """How often the members were shown each item that is on offer."""
        slates, available = self.world.slates.take(self.members, axis=0), self.world.available
        return np.asarray(lists.exposure(slates, len(available))[available])
