"""Running units in local processes.

Loky starts them without importing the user's script. Each has an executor of its own, so that a
death is known to belong to one unit, and disturbs no other.
"""

import logging
import time
import warnings
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from multiprocessing import Pipe
from pathlib import Path

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from mira.experiment.execution import watchdog
from mira.experiment.execution.compiling import announce_compiling, on_compiling
from mira.experiment.execution.payload import Payload, unpack
from mira.experiment.execution.progress import Progress
from mira.experiment.execution.work import Failure, Outcome
from mira.scenario import Unit

_MOST_DEATHS = 3
_POLL_SECONDS = 0.2
_COMPILING = "compiling"
_THREAD_POOLS = "OMP", "OPENBLAS", "MKL", "NUMBA"


class _Worker:
    def __init__(self, threads: int) -> None:
        self.pipe, self._worker_end = Pipe()
        limits = {f"{library}_NUM_THREADS": str(threads) for library in _THREAD_POOLS}
        self.executor = ProcessPoolExecutor(
            1, initializer=watchdog.watch, initargs=(self._worker_end,), env=limits
        )

    def close(self) -> None:
        self.executor.shutdown(kill_workers=True)
        self.pipe.close()
        self._worker_end.close()


def run_in_processes(
    payload: Payload, folder: Path, units: list[Unit], progress: Progress, count: int, threads: int
) -> Iterator[tuple[Unit, Outcome]]:
    """Run `units` in `count` processes, and yield each with its outcome as it ends.

    Each process has `threads` threads, and writes to the run folder `folder`. A unit whose process
    dies goes on from its checkpoint in a new one.
    """
    waiting = deque(units)
    workers: list[_Worker] = []
    busy: dict[Future[Outcome], tuple[_Worker, Unit]] = {}
    deaths: Counter[Unit] = Counter()

    def submit(worker: _Worker, unit: Unit) -> None:
        try:
            future = worker.executor.submit(_complete, payload, folder.resolve(), unit)
        except BrokenProcessPool as error:
            (future := Future()).set_exception(error)
        busy[future] = worker, unit
        # Loky's own thread fails noisily if its executor is shut down before it has taken up a job.
        while not (future.running() or future.done()):
            time.sleep(0.001)

    try:
        with warnings.catch_warnings():
            # Loky renews a process that has grown, as it will after a larger cell of a sweep.
            warnings.filterwarnings("ignore", "A worker stopped while")
            while waiting or busy:
                while waiting and len(workers) < count:
                    workers.append(_Worker(threads))
                    submit(workers[-1], waiting.popleft())
                done, _ = wait(busy, _POLL_SECONDS, FIRST_COMPLETED)
                for worker, unit in busy.values():
                    _relay_messages(worker, unit, progress)
                for future in done:
                    worker, unit = busy.pop(future)
                    died = isinstance(future.exception(), BrokenProcessPool)
                    if (error := future.exception()) and not died:
                        raise error
                    if waiting and not died:
                        submit(worker, waiting.popleft())
                    else:
                        workers.remove(worker)
                        worker.close()
                    deaths[unit] += died
                    if not died:
                        yield unit, future.result()
                    elif deaths[unit] < _MOST_DEATHS:
                        progress.note("A worker died. Its work goes on in a new one.")
                        waiting.appendleft(unit)
                    else:
                        reason = f"Its worker died {_MOST_DEATHS} times, perhaps short of memory."
                        yield unit, Failure(reason)
    finally:
        for worker in workers:
            worker.close()


def _relay_messages(worker: _Worker, unit: Unit, progress: Progress) -> None:
    while worker.pipe.poll():
        if (message := worker.pipe.recv()) == _COMPILING:
            announce_compiling()
        elif isinstance(message, tuple):
            logging.getLogger("mira").log(*message)
        else:
            progress.reached(unit, message)


def _complete(payload: Payload, folder: Path, unit: Unit) -> Outcome:
    last_sent = time.monotonic()

    def stepped(step: int) -> None:
        nonlocal last_sent
        if time.monotonic() > last_sent + _POLL_SECONDS:
            last_sent = time.monotonic()
            watchdog.send(step)

    with on_compiling(lambda: watchdog.send(_COMPILING)):
        return unpack(payload).complete(folder, unit, stepped)
