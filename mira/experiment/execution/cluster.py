"""Running units on a Dask cluster, whose workers need no shared disk.

A task takes a unit as far as its next checkpoint and returns the new files, so the run folder holds
the checkpoints, and neither a lost worker nor a lost cluster costs more than one stretch.
"""

import tempfile
import threading
import time
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mira.core.errors import MiraError, missing_extra
from mira.core.system.files import atomic
from mira.experiment.execution.payload import Payload, unpack
from mira.experiment.execution.progress import Progress
from mira.experiment.execution.work import Failure, Outcome, Work
from mira.experiment.storage.checkpoints import Checkpoint
from mira.experiment.storage.records import Record
from mira.scenario import Unit

Files = dict[str, bytes]
_TASKS_PER_THREAD = 2
"""Enough to keep workers busy, and few enough that results do not pile up on them."""


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yield a client of the Dask scheduler at `address`, with Dask's own time-outs and TLS."""
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("--scheduler", "cluster") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MiraError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield client


def memory_per_task(client: Any) -> float | None:
    """Return the most bytes that any worker has for each thread, or None if one has no limit."""
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    limits = [worker["memory_limit"] / worker["nthreads"] for worker in workers]
    return float(max(limits)) if limits and all(limits) else None


def run_on_cluster(
    work: Work, folder: Path, units: list[Unit], progress: Progress, client: Any
) -> Iterator[tuple[Unit, Outcome]]:
    """Run `units` on the cluster of `client`, and yield each with its outcome as it ends.

    Their checkpoints and tables are written to the run folder `folder`.
    """
    from distributed import KilledWorker

    # As a task, unlike scattered data, the payload outlives the workers that hold it.
    payload = client.submit(_identity, Payload.of(work, with_files=True), pure=False)
    waiting, threads, counted = deque(units), -1, 0.0
    busy: dict[Any, Unit] = {}
    store = work.store(folder)
    checkpoints: dict[Unit, Checkpoint] = {}
    task_done = threading.Event()
    while waiting or busy:
        if threads < 0 or time.monotonic() > counted + 1:
            before, threads, counted = threads, sum(client.nthreads().values()), time.monotonic()
            if before and not threads:
                progress.note("Waiting for Dask workers.")
        while waiting and len(busy) < _TASKS_PER_THREAD * max(threads, 1):
            if (unit := waiting.popleft()) not in checkpoints:
                checkpoints[unit] = store.checkpoint(unit)
            future = client.submit(_advance, payload, _Task(unit, checkpoints[unit]), pure=False)
            future.add_done_callback(lambda _: task_done.set())
            busy[future] = unit
        task_done.wait(1)
        task_done.clear()
        for future in [future for future in busy if future.done()]:
            unit = busy.pop(future)
            if future.cancelled():
                raise ConnectionError("The Dask scheduler has gone, or has cancelled the work.")
            try:
                outcome, record, files = future.result()
            except (KilledWorker, OSError) as error:
                outcome = Failure(f"{type(error).__name__}: {error}")
            checkpoint = checkpoints[unit]
            if not isinstance(outcome, Failure):
                checkpoint.rewind()
                _write(files, checkpoint.folder)
                checkpoint.record = record
            if outcome is False:
                checkpoint.commit()
                progress.reached(unit, checkpoint.step)
                waiting.appendleft(unit)
                continue
            if outcome is True:
                store.publish(unit, checkpoint)
            del checkpoints[unit]
            yield unit, outcome


class _Task:
    """A unit, its record and its state. Dask would look for tasks inside a bare tuple or dict."""

    def __init__(self, unit: Unit, checkpoint: Checkpoint) -> None:
        self.unit, self.record = unit, checkpoint.record
        self.state = _read([checkpoint.state] if checkpoint.state else [])


def _identity(payload: Payload) -> Payload:
    return payload


def _advance(payload: Payload, task: _Task) -> tuple[Outcome, Record, Files]:
    """The unit's whole record afterwards, and those of its files that are new."""
    from distributed import get_worker

    worker = get_worker()
    running = worker.state.tasks[worker.get_current_task()]

    def stepped(_: int) -> None:
        # Dask cannot stop a task, but marks it once its run has ended.
        if running.state == "cancelled":
            raise MiraError("The run has stopped.")

    with tempfile.TemporaryDirectory(dir=worker.local_directory) as scratch:
        _write(task.state, folder := Path(scratch))
        checkpoint = Checkpoint(folder, dict(task.record))
        outcome = unpack(payload).advance(checkpoint, task.unit, stepped, once=True)
        if isinstance(outcome, Failure):
            return outcome, {}, {}
        record = checkpoint.record
        new = [folder / name for name, entry in record.items() if task.record.get(name) != entry]
        return outcome, record, _read(new)


def _read(paths: list[Path]) -> Files:
    return {path.name: path.read_bytes() for path in paths}


def _write(files: Files, folder: Path) -> None:
    for name in files:
        with atomic(folder / Path(name).name) as partial:
            partial.write_bytes(files[name])
