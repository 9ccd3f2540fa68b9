"""What a metric of a simulation is: one number for a group, or None where it has none."""

import re
from numbers import Real
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field
from typing_extensions import override

from mira.core.arrays import Array, Ints
from mira.core.guard import Checks, OutputError, shaped
from mira.core.registry import Registry
from mira.core.settings import Settings
from mira.metrics.snapshot import Group, Snapshot


class Metric(Settings):
    """A base for metrics. A subclass writes `measure`, and its fields are its settings."""

    label: ClassVar[str]
    """Its name in tables and charts; by default the words of the class's name."""
    better: ClassVar[Literal["higher", "lower"] | None] = None
    """Which way is better for people. A metric must say so to serve as a reward."""
    is_rate: ClassVar[bool] = True
    """A rate describes one step's events; a level describes the state after it, from step 0."""
    needs_ratings: ClassVar[bool] = False
    """Such a metric is left out in a world of clicks."""

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        if "label" not in vars(cls):
            cls.label = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cls.__name__).capitalize()

    def measure(self, group: Group) -> float | None:
        """Return the metric's value for a group of users. It must change nothing.

        Args:
            group: Its `members` are user indices, and its `world` is the step's `Snapshot`.

        Returns:
            A finite number, or None if the metric is undefined for this group.
        """
        raise NotImplementedError


class MetricChecks(Checks):
    """What a third party's metric must return."""

    def measure(self, result: Any, group: Group) -> float | None:
        """Require a finite number, or None."""
        if result is None:
            return None
        if not isinstance(result, Real | np.bool_) or not np.isfinite(float(result)):
            raise OutputError(f"{result!r:.40}, and not a finite number or None for no value")
        return float(result)


METRICS: Registry[Metric] = Registry("metric", MetricChecks)


class Mean(Metric):
    """A base for the mean of a value per user. A subclass writes `values`.

    A level (`is_rate = False`) counts only the users who are present.
    """

    def values(self, snapshot: Snapshot) -> Array:
        """Return (users,) values for everyone so far, NaN where undefined. All groups share it."""
        raise NotImplementedError

    @override
    def measure(self, group: Group) -> float | None:
        values = group.world.once(self, lambda: self.values(group.world))
        values = shaped(values, "values", group.world.present.shape)
        return _mean(group.own(values, present=not self.is_rate), None)


class SampledMean(Metric):
    """A base for the mean of a costly value per user, estimated on a fixed sample of users."""

    sample: int = Field(500, ge=1, le=100_000_000)
    """About how many users it is estimated on."""

    def values(self, snapshot: Snapshot, users: Ints) -> Array | None:
        """Return (rows,) values for (rows,) `users`, NaN where undefined, or None if all are."""
        raise NotImplementedError

    @override
    def measure(self, group: Group) -> float | None:
        snapshot = group.world
        if group.overlaps:
            users = group.own_sample(self.sample)
            own = self.values(snapshot, users) if len(users) else None
            return _mean(self._known(own, users, snapshot), None)
        users, weights = snapshot.once(self.sample, lambda: snapshot.sample(self.sample))
        values = snapshot.once(self, lambda: self.values(snapshot, users) if len(users) else None)
        return _mean(
            np.where(group.mask[users], self._known(values, users, snapshot), np.nan), weights
        )

    def _known(self, values: Array | None, users: Ints, snapshot: Snapshot) -> Array:
        if values is None:
            return np.full(len(users), np.nan)
        counted = self.is_rate | snapshot.present[users]
        return np.where(counted, shaped(values, "values", users.shape), np.nan)


class MeanOfTaken(Metric):
    """The mean of a value per item that the group's members took in the step."""

    def values(self, snapshot: Snapshot) -> Array:
        """Return a value for each row of `snapshot.taken`, NaN where undefined."""
        raise NotImplementedError

    @override
    def measure(self, group: Group) -> float | None:
        snapshot, users = group.world, group.world.taken.users
        values = shaped(snapshot.once(self, lambda: self.values(snapshot)), "values", users.shape)
        everyone = len(group.members) == len(snapshot.present)
        return _mean(values if everyone else values.compress(group.mask[users]), None)


def _mean(values: Array, weights: Array | None) -> float | None:
    if (unknown := np.isnan(values)).any():
        values, weights = values[~unknown], weights if weights is None else weights[~unknown]
    if not len(values):
        return None
    if weights is None:
        return float(values.mean(dtype=np.float64))
    return float((values * weights).sum() / weights.sum())
