"""Boredom (ours): taking an item lowers a user's affinity for its genres for a while."""

from typing import Protocol

import numpy as np
from pydantic import Field

from mira.agents.checks import BehaviourChecks
from mira.core.arrays import Floats
from mira.core.registry import Registry
from mira.core.settings import Settings


class Boredom(Protocol):
    """A boredom rule. Its method may take a `RuleContext` as `context`."""

    def tire(self, fatigue: Floats, genres: Floats) -> Floats:
        """Return users' fatigue one step later. It is called at every step, visit or not.

        Args:
            fatigue: (rows, genres). An item loses `fatigue . its genre vector` of its affinity.
            genres: (rows, genres) summed genre vectors of the items taken in this step. An item's
                has length 1, and the row of a user who took nothing is zeros.

        Returns:
            (rows, genres) fatigue.
        """


BOREDOMS: Registry[Boredom] = Registry("boredom rule", BehaviourChecks)


@BOREDOMS.register("none")
class NoBoredom(Settings):
    """Never gets bored of a genre."""

    def tire(self, fatigue: Floats, genres: Floats) -> Floats:
        """Return zeros."""
        return np.zeros_like(fatigue)


@BOREDOMS.register("genre")
class GenreBoredom(Settings):
    """Gets more bored of a genre with each item of it, and recovers with time."""

    strength: float = Field(0.3, ge=0, le=100)
    """The affinity that an item loses when one of the same genres has just been taken."""
    recovery: float = Field(0.2, ge=0, le=1)
    """The share of fatigue that fades in each step."""

    def tire(self, fatigue: Floats, genres: Floats) -> Floats:
        """Return (1 - recovery) x fatigue + strength x genres."""
        return (1 - self.recovery) * fatigue + self.strength * genres
