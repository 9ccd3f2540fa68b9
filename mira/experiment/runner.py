"""Running every unit of a scenario into a run folder, or those that it still lacks."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import joblib

from mira.core.errors import MiraError
from mira.core.native.kernels import MOST_THREADS, using_threads
from mira.core.overrides import Overrides
from mira.experiment import memory as budget
from mira.experiment.execution import cluster
from mira.experiment.execution.payload import Payload
from mira.experiment.execution.progress import Progress
from mira.experiment.execution.serial import estimated_seconds, run_serially, workers_save_time
from mira.experiment.execution.work import Failure, Outcome, Work
from mira.experiment.provenance import new_manifest
from mira.experiment.resuming import prepare, scenario_to_run
from mira.experiment.storage import folder as layout
from mira.experiment.storage.manifest import Manifest, write_manifest
from mira.real_world.fit import RealWorlds
from mira.scenario import Scenario, ScenarioSource, Unit

MOST_WORKERS = 1024


class Experiment(NamedTuple):
    """A run whose units have all finished or failed, and whose status is still "running"."""

    scenario: Scenario
    folder: Path
    manifest: Manifest


@contextmanager
def run_units(
    scenario: ScenarioSource,
    out: Path | str | None,
    *,
    overrides: Overrides | None,
    resume: bool,
    workers: int | None,
    threads: int | None,
    scheduler: str | None,
    memory: float | None,
    checkpoint_every: float | None,
    progress: Progress,
    prepared: Callable[[Path], None],
) -> Iterator[Experiment]:
    """Run the units that the folder lacks, and hold its lock until the block ends.

    The arguments are those of `mira.run`, and `prepared` is called with the folder before the first
    unit. An exception before the block has set the manifest's status marks the run as failed or
    interrupted.
    """
    _check_options(out, resume, workers, scheduler, memory, checkpoint_every)
    resumed = Path(out) if out is not None and resume and layout.holds_run(Path(out)) else None
    scenario = scenario_to_run(scenario, overrides, resumed)
    folder = layout.default_folder(scenario) if out is None else Path(out)
    if not resumed:
        layout.require_free(folder)
    work = Work(scenario, RealWorlds(), threads, checkpoint_every)
    with ExitStack() as stack:
        stack.enter_context(using_threads(threads))
        client = None if scheduler is None else stack.enter_context(cluster.connected(scheduler))
        most = _most_workers(work, workers, memory, client)
        scenario = work.real_worlds.settled(scenario)
        work = replace(work, scenario=scenario)
        manifest = new_manifest(scenario, work.real_worlds)
        stack.enter_context(layout.writing(folder))
        left = prepare(folder, scenario.units, manifest, resume)
        prepared(folder)
        progress.started(scenario, folder, manifest["worlds"], left)
        if client:
            work = replace(work, threads=threads or 1)
            outcomes = cluster.run_on_cluster(work, folder, list(left), progress, client)
        else:
            outcomes = _run_locally(work, folder, left, progress, most, is_chosen=bool(workers))
        stack.enter_context(_recording_failure(folder, manifest))
        _collect(outcomes, scenario, manifest["failures"], progress)
        yield Experiment(scenario, folder, manifest)


def _check_options(
    out: object,
    resume: bool,
    workers: int | None,
    scheduler: str | None,
    memory: float | None,
    checkpoint_every: float | None,
) -> None:
    if resume and out is None:
        raise MiraError("--resume needs --out, the folder of the run to go on with.")
    if workers is not None and not 1 <= workers <= MOST_WORKERS:
        raise MiraError(f"--workers must be from 1 to {MOST_WORKERS}, not {workers}.")
    if workers is not None and scheduler is not None:
        raise MiraError("--workers counts local processes, so it has no effect with --scheduler.")
    if memory is not None and not 0 < memory < float("inf"):
        raise MiraError(f"--memory must be a number of GB above 0, not {memory}.")
    if checkpoint_every is not None and not checkpoint_every >= 0:
        raise MiraError(f"--checkpoint-every must be 0 or more seconds, not {checkpoint_every}.")


def _most_workers(work: Work, workers: int | None, memory: float | None, client: Any) -> int:
    """How many local processes may run. What cannot fit in memory is refused here."""
    need = budget.needed(work.scenario, work.real_worlds)
    limit = memory * budget.GB if memory else budget.available()
    fit = budget.processes_that_fit(need, limit)
    if client and not memory and (remote := cluster.memory_per_task(client)):
        budget.processes_that_fit(need, remote, "is the most that a Dask worker has per thread")
    if workers and min(workers, len(work.scenario.units)) > fit:
        raise MiraError(
            f"{workers} workers need about {need / budget.GB:,.1f} GB of memory each, and "
            f"{limit / budget.GB:,.1f} GB is available. Use --workers {fit}."
        )
    return workers or min(fit, _cores(work))


def _cores(work: Work) -> int:
    return work.threads or min(int(joblib.cpu_count()), MOST_THREADS)


def _run_locally(
    work: Work, folder: Path, left: dict[Unit, int], progress: Progress, most: int, is_chosen: bool
) -> Iterator[tuple[Unit, Outcome]]:
    """Use `most` processes if the user chose them or if they save time, and otherwise this one."""
    count, payload = min(most, len(left)), None
    threads = max(1, _cores(work) // max(count, 1))
    if count > 1 and (is_chosen or workers_save_time(estimated_seconds(work, left), count)):
        try:
            payload = Payload.of(replace(work, threads=threads), with_files=False)
        except MiraError:
            if is_chosen:
                raise
            count = 1
    if payload is None:
        yield from run_serially(work, folder, list(left), progress, max(count, 1))
        return
    from mira.experiment.execution.processes import run_in_processes

    progress.note(f"Running in {count} processes.")
    yield from run_in_processes(
        payload, folder, _slowest_first(work, left), progress, count, threads
    )


def _slowest_first(work: Work, left: dict[Unit, int]) -> list[Unit]:
    """Within each replicate. Workers then end together, and start on different kernels."""
    seconds = dict(zip(left, estimated_seconds(work, left), strict=True))
    return sorted(left, key=lambda unit: (unit.replicate, -seconds[unit]))


def _collect(
    outcomes: Any, scenario: Scenario, failures: list[dict[str, Any]], progress: Progress
) -> None:
    """Wait for every unit, and add those that fail to `failures`."""
    with closing(outcomes):
        for unit, outcome in outcomes:
            if isinstance(outcome, Failure):
                failures.append(unit._asdict() | outcome._asdict())
            progress.reached(unit, scenario.first.steps)
    failures.sort(key=lambda f: (f["replicate"], f["cell"], list(scenario.arms).index(f["arm"])))


@contextmanager
def _recording_failure(folder: Path, manifest: Manifest) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        status = "failed" if isinstance(error, Exception) else "interrupted"
        if manifest["status"] == "running":
            # On a full disk even this may fail. The folder then stays "running", and resumes too.
            with suppress(OSError):
                write_manifest(folder, manifest | {"status": status})
        raise
