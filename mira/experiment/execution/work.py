"""Running one unit from its checkpoint. Every process and worker does it this way."""

import errno
import logging
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mira.core.errors import MiraError, PluginError
from mira.core.native.kernels import using_threads
from mira.experiment.code.isolation import isolated
from mira.experiment.recording import Recorder, tables_of
from mira.experiment.storage.checkpoints import Checkpoint
from mira.experiment.storage.units import UnitStore
from mira.real_world.fit import RealWorlds
from mira.scenario import Scenario, Unit
from mira.simulation.model import Simulation

CHECKPOINT_SECONDS = 60
_WORK_PER_OVERHEAD = 20
"""By default checkpoints are further apart if they would take more than a twentieth of the time."""
_DISK_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class Failure(NamedTuple):
    """Why a unit failed: one line, and the traceback of an unexpected exception."""

    error: str
    traceback: str | None = None
    is_mistake: bool = False
    """Whether the scenario is at fault, and not the code or the machine."""


Outcome = bool | Failure
"""True if the unit has finished, and False if it has paused."""


@dataclass(frozen=True)
class Work:
    """All that a process needs to run any unit. `checkpoint_every` is in seconds."""

    scenario: Scenario
    real_worlds: RealWorlds
    threads: int | None = None
    checkpoint_every: float | None = None

    def store(self, folder: Path) -> UnitStore:
        """Return the store of this scenario's units in the run folder `folder`."""
        return UnitStore(folder, self.scenario.arms, tables_of(self.scenario))

    def complete(self, folder: Path, unit: Unit, stepped: Callable[[int], object]) -> Outcome:
        """Run a unit to its end in the run folder `folder`, calling `stepped` with each step."""
        store = self.store(folder)
        outcome = self.advance(checkpoint := store.checkpoint(unit), unit, stepped)
        if outcome is True:
            store.publish(unit, checkpoint)
        return outcome

    def advance(
        self,
        checkpoint: Checkpoint,
        unit: Unit,
        stepped: Callable[[int], object],
        once: bool = False,
    ) -> Outcome:
        """Run a unit from its checkpoint, to which its rows and state are added.

        Only Ctrl-C, a full disk and a PluginError are raised, since they stop the other units too.

        Args:
            checkpoint: The unit's progress so far.
            unit: The cell, arm and replicate.
            stepped: Called with the number of each step taken.
            once: Whether to pause at the next checkpoint, and leave no rows in memory.

        Returns:
            True if the unit has finished, False if it has paused, or its failure.
        """
        setup = self.scenario.course(*unit)
        try:
            with using_threads(self.threads), isolated(setup, unit.replicate) as is_restorable:
                return self._advance(checkpoint, unit, stepped, once, is_restorable)
        except PluginError:
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _DISK_FULL:
                raise
            if _is_interrupt(error):
                raise KeyboardInterrupt from None
            if isinstance(error, MiraError):
                return Failure(str(error), is_mistake=True)
            return Failure(f"{type(error).__name__}: {error}", traceback.format_exc())

    def _advance(
        self,
        checkpoint: Checkpoint,
        unit: Unit,
        stepped: Callable[[int], object],
        once: bool,
        is_restorable: Callable[[], bool],
    ) -> bool:
        began = time.monotonic()
        checkpoint.rewind()
        saved_step = checkpoint.step
        simulation = self._start(checkpoint, unit)
        # The next state might be refused too, and a unit that pauses at each would never end.
        pauses = once and simulation.now == saved_step
        try:
            recorder, may_save = Recorder(simulation, tables_of(self.scenario)), True
            if not simulation.now:
                checkpoint.add(0, recorder.rows())
            due = self._next_checkpoint(began if pauses else time.monotonic())
            while simulation.running:
                simulation.step()
                checkpoint.add(simulation.now, recorder.rows())
                stepped(simulation.now)
                is_due = may_save and simulation.running and (began := time.monotonic()) >= due
                if is_due and (may_save := is_restorable()):
                    checkpoint.save(simulation)
                    if pauses:
                        return False
                    due = self._next_checkpoint(began)
            if once:
                checkpoint.spill(simulation.now)
            return True
        finally:
            simulation.close()

    def _start(self, checkpoint: Checkpoint, unit: Unit) -> Simulation:
        """The simulation at its checkpoint, or at step 0 if it will not take that state."""
        simulation = Simulation(self.scenario, **unit._asdict(), real_worlds=self.real_worlds)
        try:
            if state := checkpoint.state:
                simulation.restore(state)
        except MiraError as error:
            logging.getLogger("mira").warning("%s Its unit starts again.", error)
            simulation.close()
            checkpoint.clear()
            return self._start(checkpoint, unit)
        return simulation

    def _next_checkpoint(self, overhead_began: float) -> float:
        now = time.monotonic()
        if self.checkpoint_every is not None:
            return now + self.checkpoint_every
        return now + max(CHECKPOINT_SECONDS, _WORK_PER_OVERHEAD * (now - overhead_began))


def _is_interrupt(error: BaseException | None) -> bool:
    """Ctrl-C that arrives while a kernel returns comes out wrapped in a SystemError."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None
