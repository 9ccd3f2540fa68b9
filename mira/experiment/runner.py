"""Running every unit of a scenario into a run folder, or those that it still lacks."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib

from mira.core.errors import MiraError
from mira.core.native.kernels import MOST_THREADS, using_threads
from mira.core.overrides import Overrides
from mira.experiment import cluster
from mira.experiment import folder as layout
from mira.experiment import memory as budget
from mira.experiment.checkpoints import save_parquet
from mira.experiment.manifest import Manifest, Status, write_manifest
from mira.experiment.payload import Payload
from mira.experiment.progress import Progress
from mira.experiment.provenance import new_manifest
from mira.experiment.records import entry_of
from mira.experiment.results import Run
from mira.experiment.resuming import prepare, scenario_to_run
from mira.experiment.serial import estimated_seconds, run_serially, workers_pay
from mira.experiment.summary import save_frame
from mira.experiment.work import Failure, Outcome, Work
from mira.real_world.fit import RealWorlds
from mira.scenario import ScenarioSource, Unit

MOST_WORKERS = 1024


class FailedRunError(MiraError):
    """Some units failed. `run` holds the others, and `run.manifest["failures"]` the details."""

    def __init__(self, run: Run, total: int) -> None:
        failures = run.manifest["failures"]
        super().__init__(
            "{count:,} of {total:,} runs failed. The first was cell {cell}, arm '{arm}', replicate "
            "{replicate}: {error}\nAll are listed in {manifest}; --resume tries them again.".format(
                count=len(failures),
                total=total,
                manifest=run.folder / "manifest.json",
                **failures[0],
            )
        )
        self.run, self.is_mistake = run, all(failure["is_mistake"] for failure in failures)


def run(
    scenario: ScenarioSource = None,
    out: Path | str | None = None,
    *,
    overrides: Overrides | None = None,
    resume: bool = False,
    workers: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    memory: float | None = None,
    checkpoint_every: float | None = None,
    report: bool = True,
    progress: Progress | None = None,
) -> Run:
    """Run a scenario into the folder `out`, by default a new one under runs/.

    `resume` computes only what `out` lacks or has lost, by default of its own scenario. `workers`
    is the number of local processes, by default as many as pay; `threads` is shared among them.
    `scheduler` is the address of a Dask cluster to use instead. `memory` is in GB, and
    `checkpoint_every` in seconds. None of these changes a result. `report` writes report.html.
    """
    _check_options(out, resume, workers, scheduler, memory, checkpoint_every)
    progress = progress or Progress()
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
        manifest = new_manifest(scenario, work.real_worlds)
        stack.enter_context(layout.writing(folder))
        left = prepare(folder, scenario.units, manifest, resume)
        if manifest["fidelity"]:
            save_frame(Run(folder).fidelity, folder / layout.FIDELITY)
        progress.started(scenario, folder, manifest["worlds"], left)
        if client:
            work = replace(work, threads=threads or 1)
            outcomes = cluster.run_on_cluster(work, folder, list(left), progress, client)
        else:
            outcomes = _run_locally(work, folder, left, progress, most, is_chosen=bool(workers))
        result = _collect(outcomes, work, folder, manifest, progress)
        if report:
            _report(result)
    if result.status == "failed":
        raise FailedRunError(result, len(scenario.units))
    return result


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
    """Use `most` processes if the user chose them or if they pay, and otherwise this one."""
    count, payload = min(most, len(left)), None
    threads = max(1, _cores(work) // max(count, 1))
    if count > 1 and (is_chosen or workers_pay(estimated_seconds(work, left), count)):
        try:
            payload = Payload.of(replace(work, threads=threads), with_files=False)
        except MiraError:
            if is_chosen:
                raise
            count = 1
    if payload is None:
        yield from run_serially(work, folder, list(left), progress, max(count, 1))
        return
    from mira.experiment.processes import run_in_processes

    progress.note(f"Running in {count} processes.")
    yield from run_in_processes(payload, folder, list(left), progress, count, threads)


def _collect(
    outcomes: Any, work: Work, folder: Path, manifest: Manifest, progress: Progress
) -> Run:
    scenario, failures = work.scenario, manifest["failures"]
    try:
        with closing(outcomes):
            for unit, outcome in outcomes:
                if isinstance(outcome, Failure):
                    failures.append(unit._asdict() | outcome._asdict())
                progress.reached(unit, scenario.first.steps)
        failures.sort(
            key=lambda f: (f["replicate"], f["cell"], list(scenario.arms).index(f["arm"]))
        )
        return _conclude(work, folder, manifest, "failed" if failures else "complete")
    except BaseException as error:
        status = "failed" if isinstance(error, Exception) else "interrupted"
        # On a full disk even this may fail. The folder then stays "running", and resumes as well.
        with suppress(OSError):
            write_manifest(folder, manifest | {"status": status})
        raise


def _report(result: Run) -> None:
    """The results are safe by now, and no fault in drawing them may fail the run."""
    try:
        result.report()
    except Exception as error:
        message = "The results are saved, but the report is not: %r. To try again: mira report %s"
        logging.getLogger("mira").warning(message, error, result.folder)


def _conclude(work: Work, folder: Path, manifest: Manifest, status: Status) -> Run:
    """Write what is made from all units together. The status comes last."""
    result = Run(folder)
    result.scenario = work.scenario
    outputs = {layout.METRICS: save_parquet(folder / layout.METRICS, result.batches("metrics"))}
    save_frame(result.summary, folder / layout.SUMMARY)
    outputs[layout.SUMMARY] = entry_of(folder / layout.SUMMARY, len(result.summary))
    if manifest["fidelity"]:
        outputs[layout.FIDELITY] = entry_of(folder / layout.FIDELITY, len(manifest["fidelity"]))
    result.manifest = manifest | {"status": status, "outputs": outputs}
    write_manifest(folder, result.manifest)
    return result
