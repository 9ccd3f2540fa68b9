"""What a metric can read: the state after one step, and one group of users."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from mira.core.arrays import Array, Bools, Floats, Ints, Offsets, Rows
from mira.core.catalogue import Catalogue
from mira.core.events import Taken
from mira.core.scale import Scale
from mira.core.streams import Stream, Streams
from mira.learn.detector import Detector
from mira.learn.factorization.factors import directions
from mira.learn.people.axis import Axis
from mira.learn.preferences import Preferences
from mira.learn.ranking.candidates import count_items

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Value = TypeVar("Value")
_LEAST_PER_COHORT, _LEAST_PER_GROUP = 8, 32


class Sample(NamedTuple):
    """(rows,) user indices, and (rows,) how many users of the population each stands for."""

    users: Ints
    weights: Array


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The state after a step. Arrays have a row for each user or item so far, present or not.

    A metric must change none of them.

    Attributes:
        step: The number of steps taken.
        scale: The rating scale.
        user_ids, user_attributes: Each user's id, and their columns of `world.people`.
        tastes, start_directions: (users, traits) tastes, and the starting ones at length 1. They
            have no columns if the preference model has no tastes.
        axis, start_opinions, sides: The axis of `opinions` and `slants`, and each user's opinion
            when they came, with its sign. Without tastes, places are NaN and sides 0.
        opening: Gives true `interest` and `affinity` as they were when the step opened.
        extremity: Each user's, from 0 to 1.
        present, arrived: Who is present, and who has joined, whether or not they have left since.
        rated: Each user's items (`columns`) with their latest ratings (`values`), oldest first.
        repeats: Whether an item can be taken again.
        histograms: (users, bins) counts of ratings, which `detector` turns into `phi`.
        panel_ratings: Gives the (rows, k) ratings that some users would give to a fixed panel of
            items now. The rows of those whose class has its own `rate` are NaN.
        raw_metrics: The scenario's setting of that name.
        ties: (users, users) weights between those who are present, or None without a network.
        queues: Each cohort's members, in the fixed random order in which samples take them.
        streams: The replicate's random streams.
        catalogue: Items' `ids`, `titles`, `genres` and `attributes`.
        available, released: Which items are on offer, and the step from which each was.
        item_ratings: How many ratings each item has had.
        item_traits, genres: (items, traits) true traits, and (items, genres) rows of length 1.
        item_creators, creators_active: Each item's creator or NOTHING, and which creators have not
            quit. Both are empty without creators.
        visiting, organic: Who came in the step, and who of them did not look at their slate.
        slates: (users, slate) items shown, padded with NOTHING.
        taken: The arrays `users`, `items`, `ratings` and `positions`, with a row per item taken.
        taken_affinities: The user's true affinity for each of those.
        positions: Where in the slate each user's first pick stood, from 0, or NOTHING.
        ratings, affinities: Each user's mean over what they took, or NaN if they took nothing.
        predict, user_vectors: The back end's methods, if it has them and is serving, or None.
    """

    step: int
    scale: Scale
    user_ids: list[str]
    user_attributes: dict[str, list[str]]
    tastes: Floats
    start_directions: Floats
    axis: Axis
    start_opinions: Floats
    sides: Ints
    opening: Preferences
    extremity: Floats
    present: Bools
    arrived: Bools
    rated: Rows
    repeats: bool
    histograms: Ints
    detector: Detector
    panel_ratings: Callable[[Ints], Floats]
    raw_metrics: bool
    ties: "csr_array | None"
    queues: list[Ints]
    streams: Streams
    catalogue: Catalogue
    available: Bools
    released: Ints
    item_ratings: Offsets
    item_traits: Floats
    genres: Floats
    item_creators: Ints
    creators_active: Bools
    visiting: Bools
    organic: Bools
    slates: Ints
    taken: Taken
    taken_affinities: Floats
    positions: Ints
    ratings: Floats
    affinities: Floats
    predict: Callable[[Ints, Ints], Floats] | None
    user_vectors: Callable[[], Floats] | None
    _kept: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return `compute()`, which is called only once per step for each `key`.

        Groups use it to share work.
        """
        if key not in self._kept:
            self._kept[key] = compute()
        value: Value = self._kept[key]
        return value

    @cached_property
    def phi(self) -> Floats:
        """(users,) polarization scores, from 0 to 1."""
        return self.detector.score(self.histograms)

    @cached_property
    def directions(self) -> Floats:
        """(users, traits) `tastes` at length 1."""
        return directions(self.tastes)

    @cached_property
    def opinions(self) -> Floats:
        """(users,) places on the axis, measured from its middle."""
        return self.axis.opinions(self.tastes)

    @cached_property
    def slants(self) -> Floats:
        """(items,) places on the axis."""
        return self.axis.slants(self.item_traits)

    @property
    def pairing(self) -> Stream:
        """The draws that give users their peers."""
        return self.streams("pairing")

    @cached_property
    def offered(self) -> Ints:
        """The items on offer, ascending."""
        return np.flatnonzero(self.available).astype(np.int32)

    @cached_property
    def item_counts(self) -> Offsets:
        """(items,) how many different users have rated each item."""
        if not self.repeats:
            return self.item_ratings
        return np.bincount(self.rated.columns, minlength=len(self.available))

    def excluded(self, users: Ints) -> Rows:
        """Return the items that each of `users` could not take again as the step opened."""
        rated = self.rated.take(users)
        if self.repeats:
            return rated._replace(ends=rated.starts)
        edges = np.searchsorted(self.taken.users, np.array([users, users + 1], np.int32))
        return rated._replace(ends=rated.ends - (edges[1] - edges[0]))

    def sample(self, size: int) -> Sample:
        """Return about `size` users: from each cohort in proportion, and at least 8 if it has them.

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
    """The users for whom a metric is measured: everyone, a cohort, or a group by attribute.

    Attributes:
        world: The step's `Snapshot`.
        members: Ascending user indices, including those who have left.
        overlaps: Whether it cuts across cohorts, and so is estimated on a sample of its own.
    """

    world: Snapshot
    members: Ints
    overlaps: bool = False

    def own(self, values: Array, present: bool = False) -> Array:
        """Return the rows of the members, or of the `present` ones. It may be `values` itself."""
        users = self.present if present else self.members
        return values if len(users) == len(values) else values.take(users, axis=0)

    def own_sample(self, size: int) -> Ints:
        """Return the group's share of a sample of `size` users, and at least 32 if it has them."""
        count = max(_LEAST_PER_GROUP, size * len(self.members) // len(self.world.present))
        return self._queue[:count].copy()

    @cached_property
    def _queue(self) -> Ints:
        """The members who are there or visited, in the fixed random order of all samples."""
        snapshot = self.world
        here = self.members[(snapshot.present | snapshot.visiting)[self.members]]
        return np.asarray(here[np.argsort(snapshot.streams("sample").uniform(here), kind="stable")])

    @cached_property
    def present(self) -> Ints:
        """The indices of the members who have joined and not left."""
        return self.members if (here := self.own(self.world.present)).all() else self.members[here]

    @cached_property
    def mask(self) -> Bools:
        """(users,) whether each user is a member."""
        mask = np.zeros_like(self.world.present)
        mask[self.members if len(self.members) < len(mask) else slice(None)] = True
        return mask

    @cached_property
    def exposure(self) -> Offsets:
        """How often the members were shown each item that is on offer."""
        slates, available = self.own(self.world.slates), self.world.available
        return np.asarray(count_items(slates, len(available))[available])
