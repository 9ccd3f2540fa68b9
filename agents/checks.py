"""What a third party's rule of behaviour must return. `mira.core.guard` applies these checks."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mira.core.arrays import NOTHING, Array, Floats, Ints
from mira.core.guard import Checks, OutputError, finite, indices
from mira.learn.ranking.candidates import gather

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class BehaviourChecks(Checks):
    """Each kind of rule has a method of its own name, so one class serves them all."""

    def rate(
        self, result: Any, people: object, users: Ints, items: Ints, felt: Floats, **_: object
    ) -> Floats:
        return finite(result, "ratings", users.shape)

    def choose(
        self, result: Any, users: Ints, slates: Ints, appeal: Floats, rng: object, **_: object
    ) -> Ints:
        positions = indices(result, "positions", users.shape, slates.shape[1])
        # Whoever picks an empty slot of a short slate has taken nothing.
        positions[gather(slates, positions[:, None])[:, 0] == NOTHING] = NOTHING
        return positions

    def move(self, result: Any, tastes: Floats, traits: Floats, **_: object) -> Floats:
        return finite(result, "tastes", tastes.shape)

    def tire(self, result: Any, fatigue: Floats, genres: Floats, **_: object) -> Floats:
        return finite(result, "levels of fatigue", fatigue.shape)

    def risk(self, result: Any, moods: Floats, **_: object) -> Floats:
        return finite(result, "chances", moods.shape, (0, 1))

    def sway(self, result: Any, opinions: Array, ties: object, rng: object, **_: object) -> Array:
        return finite(result, "opinions", opinions.shape, dtype=float)

    def join(self, result: Any, crowd: Any, ties: "csr_array", rng: object) -> Ints:
        return indices(result, "pairs", (len(result), 2), len(crowd.tastes))

    def connect(self, result: Any, crowd: Any, rng: object) -> "csr_array | None":
        from scipy.sparse import csr_array

        if result is None:
            return None
        shape = len(crowd.tastes), len(crowd.tastes)
        if not hasattr(result, "tocsr") or result.shape != shape:
            raise OutputError(f"no sparse matrix of shape {shape}, as `tie` makes it")
        ties: csr_array = csr_array(result, dtype=float)
        finite(ties.data, "weights", ties.data.shape, (0, np.inf))
        if (ties - ties.T).count_nonzero():
            raise OutputError("ties that are not mutual")
        return ties
