"""Rating styles (ours): how perceived affinity becomes a rating."""

from typing import Protocol

import numpy as np
from pydantic import Field
from typing_extensions import override

from mira.agents.checks import BehaviourChecks
from mira.agents.population import Population
from mira.core.arrays import Floats, Ints
from mira.core.registry import Registry
from mira.core.settings import Settings
from mira.learn.curves import polarize, style_curve


class Style(Protocol):
    """A rating style. `rate` may take a `RuleContext` as `context`."""

    @property
    def extremity(self) -> float:
        """Members' starting extremity: 0 for the neutral curve, and 1 for the polarized one."""

    def rate(self, people: Population, users: Ints, items: Ints, perceived: Floats) -> Floats:
        """Return each user's rating of one item.

        Args:
            people: The population, for `extremity` and `displayed_means`. Do not change it.
            users: (rows,) indices.
            items: (rows,) indices.
            perceived: (rows,) true affinity plus the cohort's noise. 0 is indifference.

        Returns:
            (rows,) ratings, where 0 is the bottom of the scale and 1 the top. They are then clipped
            and rounded to the scale.
        """


STYLES: Registry[Style] = Registry("style", BehaviourChecks)


@STYLES.register("neutral")
class Neutral(Settings):
    """Ratings rise evenly with affinity."""

    extremity: float = Field(0.0, ge=0, le=1)
    """0 is an even curve, and 1 a step from the bottom of the scale to the top."""

    def rate(self, people: Population, users: Ints, items: Ints, perceived: Floats) -> Floats:
        """Return the style curve of perceived affinity, at each user's present extremity."""
        return style_curve(perceived, people.extremity[users])


@STYLES.register("polarized")
class Polarized(Neutral):
    """Nearly every rating is at one end of the scale."""

    extremity: float = Field(1.0, ge=0, le=1)
    """0 is an even curve, and 1 a step from the bottom of the scale to the top."""


@STYLES.register("enthusiastic")
class Enthusiastic(Neutral):
    """Rates everything higher."""

    shift: float = Field(1.4, ge=0, le=10)
    """Added to perceived affinity before rating; 1.4 is one star of five."""

    @override
    def rate(self, people: Population, users: Ints, items: Ints, perceived: Floats) -> Floats:
        return super().rate(people, users, items, perceived + self.shift)


@STYLES.register("critical")
class Critical(Neutral):
    """Rates everything lower."""

    shift: float = Field(1.4, ge=0, le=10)
    """Subtracted from perceived affinity before rating; 1.4 is one star of five."""

    @override
    def rate(self, people: Population, users: Ints, items: Ints, perceived: Floats) -> Floats:
        return super().rate(people, users, items, perceived - self.shift)


@STYLES.register("conformist")
class Conformist(Neutral):
    """Is pulled towards the item's displayed mean rating."""

    pull: float = Field(0.6, ge=0, le=1)
    """The share of the way from their own rating to the mean."""

    @override
    def rate(self, people: Population, users: Ints, items: Ints, perceived: Floats) -> Floats:
        own = super().rate(people, users, items, perceived)
        return _towards_mean(people, items, own, self.pull)


@STYLES.register("contrarian")
class Contrarian(Neutral):
    """Is pushed away from the item's displayed mean rating."""

    push: float = Field(0.6, ge=0, le=10)
    """The share by which their distance from the mean grows."""

    @override
    def rate(self, people: Population, users: Ints, items: Ints, perceived: Floats) -> Floats:
        own = super().rate(people, users, items, perceived)
        return _towards_mean(people, items, own, -self.push)


@STYLES.register("own")
class Own(Settings):
    """Each user keeps the histogram of their real ratings. In a synthetic world, neutral."""

    @property
    def extremity(self) -> float:
        """0, so that members start with their own histograms."""
        return 0.0

    def rate(self, people: Population, users: Ints, items: Ints, perceived: Floats) -> Floats:
        """Return ratings from each user's own histogram, made more extreme by any hardening."""
        if people.own_styles is None:
            return style_curve(perceived, people.extremity[users])
        own = people.scale.to_unit(people.own_styles.rate(users, perceived, items))
        return polarize(own, perceived, people.extremity[users])


def _towards_mean(people: Population, items: Ints, own: Floats, share: float) -> Floats:
    """An item that nobody has rated displays no mean, and changes no rating."""
    return np.asarray(own + share * np.nan_to_num(people.displayed_means(items) - own))
