"""From a scenario to its summary and report, and opening a run later.

This joins `experiment`, `analysis` and `report`, of which each imports only those before it.
"""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from mira.analysis import traces
from mira.analysis.summary import save_frame
from mira.analysis.tables import RunTables
from mira.core.errors import MiraError
from mira.core.message import Content
from mira.core.overrides import Overrides
from mira.core.system.files import require_new, save_text
from mira.experiment.execution.progress import Progress
from mira.experiment.runner import Experiment, run_units
from mira.experiment.storage.checkpoints import save_parquet
from mira.experiment.storage.folder import FIDELITY, METRICS, REPORT, SUMMARY, own_file
from mira.experiment.storage.manifest import write_manifest
from mira.experiment.storage.records import entry_of
from mira.report.export import Charts
from mira.report.view import RunView
from mira.scenario import ScenarioSource
from mira.tracing import Trace


class IncompleteRunWarning(UserWarning):
    pass


class Run(RunTables):
    """A run folder: its tables, replays of its units, and its report."""

    def trace(
        self,
        user: object,
        step: int,
        *,
        arm: str | None = None,
        replicate: int = 0,
        cell: int = 0,
        full: bool = False,
    ) -> Trace:
        """One user's messages at one step: as recorded, or by replay if not recorded or `full`."""
        return traces.trace(self, user, step, arm=arm, replicate=replicate, cell=cell, full=full)

    def explain(
        self,
        user: object,
        step: int,
        *,
        item: object = None,
        arm: str | None = None,
        replicate: int = 0,
        cell: int = 0,
    ) -> Content:
        """Why each item was shown to one user at one step, or why `item` was or was not."""
        return traces.explain(self, user, step, item=item, arm=arm, replicate=replicate, cell=cell)

    def timings(
        self, step: int | None = None, *, arm: str | None = None, replicate: int = 0, cell: int = 0
    ) -> pd.DataFrame:
        """Seconds per module, in a replay of one step or of all."""
        return traces.timings(self, step, arm=arm, replicate=replicate, cell=cell)

    def charts(
        self, *, arms: Sequence[str] = (), cell: int = 0, group: str = "all", ids: bool = False
    ) -> Charts:
        """The report's charts, for one cell and cohort; by default of the arms it opens with."""
        from mira.report.runs import run_charts

        return run_charts(
            RunView(self, ids), [arms] if isinstance(arms, str) else arms, cell, group
        )

    def report(self, path: Path | str | None = None, *, ids: bool = False) -> Path:
        """Write the report to a new file, or else over report.html in the run's folder.

        Real users get pseudonyms and files lose their folders, here and in `charts`, unless `ids`.
        """
        from mira.report.page import page

        if path is not None:
            require_new(Path(path))
        target = Path(path or own_file(self.folder, REPORT))
        save_text(target, page(RunView(self, ids)))
        return target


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


def open_run(folder: Path | str) -> Run:
    """Open a run folder, with a warning if it is not complete or a file is damaged."""
    run = Run(Path(folder))
    run.note_damage()
    if run.status != "complete":
        message = f"{folder} is not complete: its status is '{run.status}'."
        warnings.warn(message, IncompleteRunWarning, stacklevel=2)
    return run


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
    with run_units(
        scenario,
        out,
        overrides=overrides,
        resume=resume,
        workers=workers,
        threads=threads,
        scheduler=scheduler,
        memory=memory,
        checkpoint_every=checkpoint_every,
        progress=progress or Progress(),
    ) as experiment:
        result = _conclude(experiment)
        if report:
            _report(result)
    if result.status == "failed":
        raise FailedRunError(result, len(experiment.scenario.units))
    return result


def _report(result: Run) -> None:
    """The results are safe by now, and no fault in drawing them may fail the run."""
    try:
        result.report()
    except Exception as error:
        message = "The results are saved, but the report is not: %r. To try again: mira report %s"
        logging.getLogger("mira").warning(message, error, result.folder)


def _conclude(experiment: Experiment) -> Run:
    """Write what is made from all units together. The status comes last."""
    scenario, folder, manifest = experiment
    result = Run(folder)
    result.scenario = scenario
    outputs = {METRICS: save_parquet(folder / METRICS, result.batches("metrics"))}
    frames = {SUMMARY: result.summary} | (
        {FIDELITY: result.fidelity} if manifest["fidelity"] else {}
    )
    for name, frame in frames.items():
        save_frame(frame, folder / name)
        outputs[name] = entry_of(folder / name, len(frame))
    ending = {"status": "failed" if manifest["failures"] else "complete", "outputs": outputs}
    write_manifest(folder, manifest | ending)
    manifest |= ending
    result.manifest = manifest
    return result
