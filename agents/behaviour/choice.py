"""Choice rules (ours): which item of a slate a user takes."""

from typing import Annotated, Literal, Protocol

import numpy as np
from pydantic import Field

from mira.agents.behaviour.context import RuleContext
from mira.agents.checks import BehaviourChecks
from mira.core.arrays import NOTHING, Floats, Ints
from mira.core.registry import Registry
from mira.core.settings import FITTED, Settings, or_fitted
from mira.core.streams import Stream
from mira.learn.curves import logistic
from mira.learn.people.interest import ChoiceFit
from mira.learn.ranking.candidates import first_greatest, gather, without


class Choice(Protocol):
    """A choice rule. Its method may take a `RuleContext` as `context`."""

    def choose(self, users: Ints, slates: Ints, appeal: Floats, rng: Stream) -> Ints:
        """Return the item that each user takes, as a position in their slate.

        Args:
            users: (rows,) indices.
            slates: (rows, k) item indices, padded with NOTHING. Earlier picks are left out.
            appeal: (rows, k) interest plus the cohort's noise, and minus infinity at padding.
            rng: Keyed draws for this pick, as in `rng.uniform(users)`.

        Returns:
            (rows,) positions from 0, with NOTHING for a user who takes no item.
        """


CHOICES: Registry[Choice] = Registry("choice rule", BehaviourChecks)


@CHOICES.register("best")
class Best(Settings):
    """Takes the most appealing item, by default wherever it stands."""

    position_bias: float = Field(0.0, ge=0, le=10)
    """Appeal is multiplied by position to minus this power, or divided by that if it is negative.
    Chaney, Stewart and Engelhardt (2018) use 0.8."""
    skip_taken: bool = False
    """With `world.repeats`, pass over the items taken before, which keep their places."""

    def choose(
        self,
        users: Ints,
        slates: Ints,
        appeal: Floats,
        rng: Stream,
        context: RuleContext | None = None,
    ) -> Ints:
        """Return the position of the greatest discounted appeal, or NOTHING if there is no item."""
        if self.skip_taken and context:
            slates = without(slates, context.history, len(context.catalogue))
            appeal = np.where(slates == NOTHING, -np.inf, appeal)
        if self.position_bias:
            depth = np.arange(1.0, slates.shape[1] + 1) ** self.position_bias
            appeal = np.where(appeal > 0, appeal / depth, appeal * depth)
        return first_greatest(appeal, slates)


@CHOICES.register("logit")
class Logit(Settings):
    """Takes an item with odds that rise with its appeal and fall with its position, or none."""

    temperature: float = Field(0.5, ge=0.001, le=1000)
    """The appeal that multiplies an item's odds by e."""
    position_bias: Annotated[float, Field(ge=0, le=100)] | Literal["fitted"] = or_fitted(
        ChoiceFit().position_bias
    )
    """Odds fall as position to this power. For a log of impressions the default is "fitted"."""
    reluctance: float = Field(0.0, ge=-1000, le=1000)
    """The appeal of taking nothing."""

    def choose(
        self,
        users: Ints,
        slates: Ints,
        appeal: Floats,
        rng: Stream,
        context: RuleContext | None = None,
    ) -> Ints:
        """Return a draw from the softmax over a slate's positions and NOTHING."""
        fit = context.people.fit if context else ChoiceFit()
        power = fit.position_bias if self.position_bias == FITTED else self.position_bias
        # The greatest of log odds plus Gumbel noise is a draw from the softmax, and needs no exp.
        discount = power * np.log1p(np.arange(slates.shape[1], dtype=np.float32))
        draws = appeal / self.temperature - discount + rng.gumbel(users, slates)
        positions = first_greatest(draws, slates)
        best = gather(draws, positions[:, None], -np.inf)[:, 0]
        nothing = self.reluctance / self.temperature + rng.gumbel(users)
        return np.where(best > nothing, positions, NOTHING).astype(np.int32)


@CHOICES.register("cascade")
class Cascade(Settings):
    """Reads from the top, and takes the first item that is good enough, or gives up on the way."""

    temperature: float = Field(0.5, ge=0.001, le=1000)
    """The appeal that multiplies the odds of taking an item by e."""
    reluctance: float = Field(1.0, ge=-1000, le=1000)
    """The appeal at which an item is taken half the time."""
    persistence: float = Field(0.9, ge=0, le=1)
    """The chance of reading on after passing over an item."""

    def choose(self, users: Ints, slates: Ints, appeal: Floats, rng: Stream) -> Ints:
        """Return the first position that is both reached and accepted, or NOTHING."""
        chances = logistic((appeal - self.reluctance) / self.temperature)
        reached = rng.uniform(users)[:, None] < self.persistence ** np.arange(slates.shape[1])
        taken = reached & (rng.uniform(users, slates) < chances)
        return np.where(taken.any(axis=1), taken.argmax(axis=1), NOTHING).astype(np.int32)
