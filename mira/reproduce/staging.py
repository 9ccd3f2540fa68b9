"""What the reproductions that step a whole simulation have in common."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from mira.core.arrays import Array

if TYPE_CHECKING:
    from mira.simulation.model import Simulation

TOLERANCE = 1e-4
"""How near a simulation must come to a closed form."""


def steps_of(simulation: "Simulation") -> Iterator[int]:
    """Pause at the start, which is step 0, and after every step."""
    yield simulation.now
    while simulation.running:
        simulation.step()
        yield simulation.now


def debate(starts: Array, society: dict[str, Any], steps: int, seed: int = 0) -> Iterator[Array]:
    """Opinions on one topic at each step, among people whom nothing but their friends can sway."""
    from mira.simulation.model import Simulation

    simulation = Simulation(
        {
            "seed": seed,
            "steps": steps,
            "world": {"users": len(starts), "items": 1, "history": 0, "traits": 1},
            "cohorts.everyone.activity": 0,
            "society": society | {"certainty": 1 - TOLERANCE / 1000},
            "recommender": {"enabled": False, "cycle": "direct", "backend": "random"},
        }
    )
    try:
        simulation.society.convince(starts[:, None])
        for _ in steps_of(simulation):
            yield simulation.society.opinions[:, 0]
    finally:
        simulation.close()
