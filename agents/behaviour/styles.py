"""Rating styles (ours): how felt affinity becomes a rating."""

from typing import Protocol

import numpy as np
from pydantic import Field

from mira.agents.checks import BehaviourChecks
from mira.agents.population import Population
from mira.core.arrays import Floats, Ints
from mira.core.registry import Registry
from mira.core.settings import Settings
from mira.learn.curves import polarize, style_curve


class Style(Protocol):
    @property
    def extremity(self) -> float:
        """Where members start, between the neutral curve at 0 and the polarized one at 1."""

    def rate(self, people: Population, users: Ints, items: Ints, felt: Floats) -> Floats:
        """Points of the rating scale, taken as [0, 1]."""


STYLES: Registry[Style] = Registry("style", BehaviourChecks)


@STYLES.register("neutral")
class Neutral(Settings):
    """Ratings rise evenly with affinity."""

    extremity: float = Field(0.0, ge=0, le=1)
    """0 is an even curve, and 1 a step from the bottom of the scale to the top."""

    def rate(self, people: Population, users: Ints, items: Ints, felt: Floats) -> Floats:
        return style_curve(felt, people.extremity[users])


@STYLES.register("polarized")
class Polarized(Neutral):
    """Nearly every rating is at one end of the scale."""

    extremity: float = Field(1.0, ge=0, le=1)
    """0 is an even curve, and 1 a step from the bottom of the scale to the top."""


@STYLES.register("enthusiastic")
class Enthusiastic(Neutral):
    """Rates everything higher."""

    shift: float = Field(1.4, ge=0, le=10)
    """How much more affinity is rated than felt; 1.4 is one star of five."""

    def rate(self, people: Population, users: Ints, items: Ints, felt: Floats) -> Floats:
        return super().rate(people, users, items, felt + self.shift)


@STYLES.register("critical")
class Critical(Neutral):
    """Rates everything lower."""

    shift: float = Field(1.4, ge=0, le=10)
    """How much less affinity is rated than felt; 1.4 is one star of five."""

    def rate(self, people: Population, users: Ints, items: Ints, felt: Floats) -> Floats:
        return super().rate(people, users, items, felt - self.shift)


@STYLES.register("conformist")
class Conformist(Neutral):
    """Is pulled towards the item's displayed mean rating."""

    pull: float = Field(0.6, ge=0, le=1)
    """The share of the way from their own verdict to the mean."""

    def rate(self, people: Population, users: Ints, items: Ints, felt: Floats) -> Floats:
        own = super().rate(people, users, items, felt)
        return _towards_mean(people, items, own, self.pull)


@STYLES.register("contrarian")
class Contrarian(Neutral):
    """Is pushed away from the item's displayed mean rating."""

    push: float = Field(0.6, ge=0, le=10)
    """The share by which their distance from the mean grows."""

    def rate(self, people: Population, users: Ints, items: Ints, felt: Floats) -> Floats:
        own = super().rate(people, users, items, felt)
        return _towards_mean(people, items, own, -self.push)


@STYLES.register("own")
class Own(Settings):
    """Each user keeps the histogram of their real ratings. In a synthetic world, neutral."""

    @property
    def extremity(self) -> float:
        return 0.0

    def rate(self, people: Population, users: Ints, items: Ints, felt: Floats) -> Floats:
        if people.own_styles is None:
            return style_curve(felt, people.extremity[users])
        own = people.scale.to_unit(people.own_styles.rate(users, felt, items))
        return polarize(own, felt, people.extremity[users])


def _towards_mean(people: Population, items: Ints, own: Floats, share: float) -> Floats:
    """An item that nobody has rated displays no mean, and sways nobody."""
    return np.asarray(own + share * np.nan_to_num(people.displayed_means(items) - own))
