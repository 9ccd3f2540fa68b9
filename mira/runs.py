"""From a scenario to its summary and report, and opening a run later.

This joins `experiment`, `analysis` and `report`, of which each imports only those before it.
"""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from mira.analysis import traces
from mira.analysis.confirmation import confirmation_of
from mira.analysis.creators import creator_trace
from mira.analysis.frontier import Frontier, confirmed, frontier_of
from mira.analysis.log import unit_log
from mira.analysis.power import Power, power_of
from mira.analysis.summary import save_frame
from mira.analysis.tables import RunTables
from mira.core.errors import MiraError
from mira.core.message import Content
from mira.core.overrides import Overrides
from mira.core.system.files import require_new, save_text
from mira.experiment.execution.progress import Progress
from mira.experiment.storage.checkpoints import save_parquet
from mira.experiment.storage.folder import FIDELITY, METRICS, OUTCOMES, REPORT, SUMMARY, own_file
from mira.experiment.storage.manifest import write_manifest
from mira.experiment.storage.records import entry_of
from mira.report.export import Charts
from mira.report.view import RunView
from mira.scenario import ScenarioSource
from mira.tracing import Trace

if TYPE_CHECKING:
    from mira.experiment.runner import Experiment


class IncompleteRunWarning(UserWarning):
    """A run was opened whose status is not "complete"."""


class Run(RunTables):
    """A run folder: its tables, replays of its units, and its report. `open_run` gives one."""

    @property
    def verdict(self) -> str:
        """The answer in words, as the terminal and the report give it."""
        from mira.report.answer import answer

        return str(answer(RunView(self, ids=True)))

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
        """Return the messages of one user's cycle at one step.

        Args:
            user: The user's id.
            step: A step, from 1.
            arm: An arm's name; by default the control.
            replicate: The replicate, from 0.
            cell: The cell of the sweep, from 0.
            full: Whether to give whole lists, where the recorded trace has their first entries.

        Returns:
            The recorded messages or, if there are none or `full` is set, those of a replay.
        """
        return traces.trace(self, user, step, arm=arm, replicate=replicate, cell=cell, full=full)

    def trace_creator(
        self,
        creator: object,
        step: int | None = None,
        *,
        arm: str | None = None,
        replicate: int = 0,
        cell: int = 0,
    ) -> list[Content]:
        """Return what one creator saw, decided and published.

        Args:
            creator: The creator's id.
            step: A step; by default all of theirs.
            arm: An arm's name; by default the control.
            replicate: The replicate, from 0.
            cell: The cell of the sweep, from 0.

        Returns:
            A dict for each step, as `mira trace --creator ID --json` prints them.
        """
        return creator_trace(self, creator, step, self.scenario.unit(cell, arm, replicate))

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
        """Replay one user's cycle at one step, and return why each item was shown.

        Args:
            user: The user's id.
            step: A step, from 1.
            item: An item's id, to learn why that item was or was not shown.
            arm: An arm's name; by default the control.
            replicate: The replicate, from 0.
            cell: The cell of the sweep, from 0.

        Returns:
            Nested dicts and lists, as `mira explain --json` prints them.
        """
        return traces.explain(self, user, step, item=item, arm=arm, replicate=replicate, cell=cell)

    def timings(
        self, step: int | None = None, *, arm: str | None = None, replicate: int = 0, cell: int = 0
    ) -> pd.DataFrame:
        """Replay a unit, and return a frame of the seconds that each module took.

        Args:
            step: The step to time; by default all of them.
            arm: An arm's name; by default the control.
            replicate: The replicate, from 0.
            cell: The cell of the sweep, from 0.
        """
        return traces.timings(self, step, arm=arm, replicate=replicate, cell=cell)

    def log(
        self, *, arm: str | None = None, replicate: int = 0, cell: int = 0, start: bool = True
    ) -> pd.DataFrame:
        """Return what one unit showed and what was taken, as a log that `read_ratings` reads.

        The run must have recorded `slates`. Those that users ignored are left out.

        Args:
            arm: An arm's name; by default the control.
            replicate: The replicate, from 0.
            cell: The cell of the sweep, from 0.
            start: Whether to begin with the starting ratings. They are made again, as for a replay.

        Returns:
            The columns user, item, rating, timestamp (the step, without a calendar), event
            and position (from 1, and empty for an item found elsewhere). Read it with
            `events={"impression": "shown", "take": "taken"}`.
        """
        return unit_log(self, self.scenario.unit(cell, arm, replicate), start)

    def power(
        self,
        metric: str,
        effect: float | str,
        *,
        power: float = 0.8,
        arm: str | None = None,
        cell: int | None = None,
    ) -> Power:
        """Return the replicates that the verdict needs to see an effect, judging by this run.

        Args:
            metric: A metric that the run measured.
            effect: A difference from the control, in the metric's units or as text such as "2%".
            power: The chance of calling a true effect of that size clear.
            arm: The one arm to plan for; by default all.
            cell: The one cell of the sweep to plan for; by default all.
        """
        return power_of(self, metric, effect, power, arm, cell)

    def frontier(self, x: str, y: str, *, at_most: float | str | None = None) -> Frontier:
        """Return the trade-off between two metrics, over the arms and cells.

        Args:
            x: The metric to improve. `name:lower` or `name:higher` says which way is better.
            y: The metric that may suffer, given in the same way.
            at_most: The greatest loss in `y` to accept, in its units or as text such as "2%".
        """
        return frontier_of(self, x, y, at_most)

    def confirm(
        self,
        frontier: Frontier,
        out: Path | str,
        *,
        replicates: int | None = None,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> Frontier:
        """Test a frontier's chosen points on fresh replicates, and return it with their verdicts.

        Args:
            frontier: What `frontier` returned for this run.
            out: A folder for the new run. One that holds this confirmation is resumed.
            replicates: By default twice this run's, and at least 10.
            workers: Processes to run it on, as for `mira.run`.
            progress: An object that is told how the new run is going.
        """
        if frontier.chosen.empty:
            logging.getLogger("mira").info("No point was chosen, so there is nothing to confirm.")
            return frontier
        scenario, cells = confirmation_of(self, frontier, Path(out), replicates)
        fresh = run(scenario, out, resume=True, workers=workers, report=False, progress=progress)
        return confirmed(frontier, fresh, cells)

    def odd(self, path: Path | str | None = None, *, ids: bool = False) -> str:
        """Return the run's methods in the ODD protocol, as Markdown.

        Args:
            path: A file that does not exist yet, to write them to as well.
            ids: Whether to show real users' ids and files' folders.
        """
        from mira.report.odd.document import odd

        text = odd(RunView(self, ids))
        if path is not None:
            require_new(Path(path))
            save_text(Path(path), text)
        return text

    def charts(
        self,
        *,
        arms: Sequence[str] = (),
        cell: int = 0,
        group: str = "all",
        ids: bool = False,
        frontier: Frontier | None = None,
        metrics: Sequence[str] = (),
    ) -> Charts:
        """Return the report's charts by name, for one cell and one group.

        Args:
            arms: The arms to draw; by default those that the report opens with.
            cell: The cell of the sweep, from 0.
            group: `all`, a cohort, or a group such as `gender=F`.
            ids: Whether to show real users' ids and files' folders.
            frontier: A trade-off of this run, to draw as the chart `frontier`.
            metrics: The only metrics to draw.
        """
        from mira.report.runs import run_charts

        arms, metrics = ([one] if isinstance(one, str) else one for one in (arms, metrics))
        return run_charts(RunView(self, ids), arms, cell, group, frontier, metrics)

    def report(
        self, path: Path | str | None = None, *, ids: bool = False, frontier: Frontier | None = None
    ) -> Path:
        """Write the report, and return its path.

        Args:
            path: A file that does not exist yet; by default report.html in the run's folder is
                replaced.
            ids: Whether to show real users' ids and files' folders.
            frontier: A trade-off of this run, to show on the page.
        """
        from mira.report.page import page

        if path is not None:
            require_new(Path(path))
        target = Path(path or own_file(self.folder, REPORT))
        save_text(target, page(RunView(self, ids), frontier))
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
    """Return the run in `folder`, with a warning if it is not complete or a file is damaged."""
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
    """Run every unit of a scenario into a run folder, and summarise the results.

    No argument after `resume` changes a result.

    Args:
        scenario: A file, a shipped scenario's name, a dict of tables or a `Scenario`. By default it
            is the demo or, when resuming, the scenario of `out`.
        out: The run folder; by default a new one under runs/.
        overrides: Values by dotted key, or `KEY=VALUE` texts, as `--set` gives them.
        resume: Whether to compute only what `out` lacks or has lost.
        workers: The number of local processes; by default several only if that saves time.
        threads: The threads that those processes share; by default one for each core.
        scheduler: The address of a Dask scheduler, to use instead of local processes.
        memory: The memory to plan for, in GB; by default what is available.
        checkpoint_every: Seconds between a unit's checkpoints; by default about 60.
        report: Whether to write report.html.
        progress: An object that is told how the run is going.

    Returns:
        The complete run.

    Raises:
        FailedRunError: Some units failed, and the others have finished.
    """
    from mira.experiment.runner import run_units  # Opening a run needs no Mesa.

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
        prepared=_save_fidelity,
    ) as experiment:
        result = _conclude(experiment)
        if report:
            _report(result)
    if result.status == "failed":
        raise FailedRunError(result, len(experiment.scenario.units))
    return result


def _save_fidelity(folder: Path) -> None:
    """It is known at the start, and tells whether a long run is worth waiting for."""
    if len(fidelity := Run(folder).fidelity):
        save_frame(fidelity, folder / FIDELITY)


def _report(result: Run) -> None:
    """The results are safe by now, and no fault in drawing them may fail the run."""
    try:
        result.report()
    except Exception as error:
        message = "The results are saved, but the report is not: %r. To try again: mira report %s"
        logging.getLogger("mira").warning(message, error, result.folder)


def _conclude(experiment: "Experiment") -> Run:
    """Write what is made from all units together. The status comes last."""
    scenario, folder, manifest = experiment
    result = Run(folder)
    result.scenario = scenario
    outputs = {METRICS: save_parquet(folder / METRICS, result.batches("metrics"))}
    save_frame(result.summary, folder / SUMMARY)
    outputs[SUMMARY] = entry_of(folder / SUMMARY, len(result.summary))
    if scenario.uncertain:
        save_frame(result.outcomes, folder / OUTCOMES)
        outputs[OUTCOMES] = entry_of(folder / OUTCOMES, len(result.outcomes))
    if manifest["fidelity"]:
        outputs[FIDELITY] = entry_of(folder / FIDELITY, len(manifest["fidelity"]))
    ending = {"status": "failed" if manifest["failures"] else "complete", "outputs": outputs}
    write_manifest(folder, manifest | ending)
    manifest |= ending
    result.manifest = manifest
    return result
