"""Boredom (ours): taking an item lowers a user's affinity for its genres for a while."""

from typing import Protocol

import numpy as np
from pydantic import Field

from mira.agents.checks import BehaviourChecks
from mira.core.arrays import Floats
from mira.core.registry import Registry
from mira.core.settings import Settings


class Boredom(Protocol):
    def tire(self, fatigue: Floats, genres: Floats) -> Floats:
        """(users, genres) fatigue one step later.

        `genres` has a row of length 1 for the item that each user took, or of zeros.
        """


BOREDOMS: Registry[Boredom] = Registry("boredom rule", BehaviourChecks)


@BOREDOMS.register("none")
class NoBoredom(Settings):
    """Never tires of a genre."""

    def tire(self, fatigue: Floats, genres: Floats) -> Floats:
        return np.zeros_like(fatigue)


@BOREDOMS.register("genre")
class GenreBoredom(Settings):
    """Tires of a genre with each item of it, and recovers with time."""

    strength: float = Field(0.3, ge=0, le=100)
    """The affinity that an item loses when one of the same genres has just been taken."""
    recovery: float = Field(0.2, ge=0, le=1)
    """The share of fatigue that fades in each step."""

    def tire(self, fatigue: Floats, genres: Floats) -> Floats:
        return (1 - self.recovery) * fatigue + self.strength * genres
