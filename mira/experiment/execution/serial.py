"""Running units in this process, and judging beforehand whether workers would be faster."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from numba.core import event

from mira.experiment.code.third_party import third_party_components
from mira.experiment.execution.progress import Progress
from mira.experiment.execution.work import Outcome, Work
from mira.scenario import Setup, Unit

_LEAST_SAVING = 4.0
"""Seconds. A worker takes two or three to start, and a single process has threads of its own."""
_SAVING_WORTH_A_NOTE = 60.0


class _Cost(NamedTuple):
    """Seconds on one thread, as `benchmarks/unit_time.py` measures them."""

    start_per_user: float
    step: float
    step_per_user: float


_COSTS = {"direct": _Cost(4e-5, 0.004, 2.5e-6), "paper": _Cost(4e-5, 0.004, 1.4e-5)}
_OTHER_CYCLES = _Cost(2e-4, 0.008, 6e-5)
_PER_THIRD_PARTY_USER = 5e-5


def estimated_seconds(work: Work, left: dict[Unit, int]) -> list[float]:
    """Return a rough time for each unit of `left`, which gives the step that it goes on from."""
    times = {key: _start_and_step(work, setup) for key, setup in work.scenario.setups.items()}
    seconds = []
    for unit, step in left.items():
        start, per_step = times[unit.cell, unit.arm]
        seconds.append(start + per_step * (work.scenario.first.steps - step))
    return seconds


def _start_and_step(work: Work, setup: Setup) -> tuple[float, float]:
    users = setup.world.users
    count = users if isinstance(users, int) else len(work.real_worlds(setup.world).data.user_ids)
    cycles = (phase.recommender.cycle.name for phase in setup.phases.values())
    cost = max(_COSTS.get(name, _OTHER_CYCLES) for name in cycles)
    per_user = cost.step_per_user + _PER_THIRD_PARTY_USER * bool(third_party_components(setup))
    return count * cost.start_per_user, cost.step + count * per_user


def workers_save_time(seconds: list[float], workers: int, least: float = _LEAST_SAVING) -> bool:
    """Whether `workers` processes save over `least` seconds on units that take `seconds` each."""
    return sum(seconds) - max(sum(seconds) / workers, max(seconds, default=0)) > least


def run_serially(
    work: Work, folder: Path, units: list[Unit], progress: Progress, most: int
) -> Iterator[tuple[Unit, Outcome]]:
    """Run `units` in this process, and yield each with its outcome as it ends.

    `progress` gets a note if the first unit shows that `most` workers would save minutes.
    """
    for unit in units:
        began = time.monotonic()
        # Compiling and loading kernels happen once, so they say nothing about the pace.
        with event.install_listener("numba:compiler_lock", kernels := event.TimingListener()):
            outcome = work.complete(folder, unit, partial(progress.reached, unit))
        spent = time.monotonic() - began - (kernels.duration if kernels.done else 0)
        if unit == units[0] and workers_save_time(
            [spent] * len(units[1:]), most, _SAVING_WORTH_A_NOTE
        ):
            progress.note(f"This run is slow for its size: --workers {most} would be faster.")
        yield unit, outcome
