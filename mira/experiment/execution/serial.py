"""Running units in this process, and judging beforehand whether workers would be faster."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from numba.core import event

from mira.experiment.code.third_party import third_party_components
from mira.experiment.execution.progress import Progress
from mira.experiment.execution.work import Outcome, Work
from mira.scenario import Unit

_LEAST_SAVING = 5.0
"""Seconds. A worker takes about three to start."""
_SAVING_WORTH_A_NOTE = 60.0
# Seconds per step, and per user in it: through a cycle with one codelet, and with many.
_DIRECT, _CODELETS = (0.008, 5e-6), (0.03, 7e-5)
_PER_THIRD_PARTY_USER = 5e-5


def estimated_seconds(work: Work, left: dict[Unit, int]) -> list[float]:
    """Return a rough time for each unit, from its size and the step that it goes on from."""
    paces = {}
    for key, setup in work.scenario.setups.items():
        users = setup.world.users
        count = (
            users if isinstance(users, int) else len(work.real_worlds(setup.world).data.user_ids)
        )
        cycles = (phase.recommender.cycle.settings for phase in setup.phases.values())
        fixed, per_user = _CODELETS if any(hasattr(c, "codelets") for c in cycles) else _DIRECT
        per_user += _PER_THIRD_PARTY_USER * bool(third_party_components(setup))
        paces[key] = fixed + count * per_user
    steps = work.scenario.first.steps
    return [paces[unit.cell, unit.arm] * (steps - step) for unit, step in left.items()]


def workers_pay(seconds: list[float], workers: int, least: float = _LEAST_SAVING) -> bool:
    """Whether `workers` save `least` seconds on units of these lengths. None can split a unit."""
    return sum(seconds) - max(sum(seconds) / workers, max(seconds, default=0)) > least


def run_serially(
    work: Work, folder: Path, units: list[Unit], progress: Progress, most: int
) -> Iterator[tuple[Unit, Outcome]]:
    """Run every unit here, and say so if the first shows that `most` workers would save minutes."""
    for unit in units:
        began = time.monotonic()
        # Compiling and loading kernels happen once, so they say nothing about the pace.
        with event.install_listener("numba:compiler_lock", kernels := event.TimingListener()):
            outcome = work.complete(folder, unit, partial(progress.reached, unit))
        spent = time.monotonic() - began - (kernels.duration if kernels.done else 0)
        if unit == units[0] and workers_pay([spent] * len(units[1:]), most, _SAVING_WORTH_A_NOTE):
            progress.note(f"This run is slow for its size: --workers {most} would be faster.")
        yield unit, outcome
