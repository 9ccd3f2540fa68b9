"""Showing how a run is going: a bar on a terminal, and a line per tenth of the run elsewhere."""

from pathlib import Path
from typing import Any, Self

from rich import progress as bars

from mira.cli.plugins import plugin_flags
from mira.cli.terminal import PSEUDO_GENRES, console, say, text
from mira.core.errors import PluginError
from mira.core.system.shell import command_line
from mira.experiment.execution.progress import Progress
from mira.scenario import Scenario, Unit

_MOST_LINES = 8


def describe_worlds(worlds: list[dict[str, Any]]) -> list[str]:
    """Return a few lines about the sizes and cohorts of a manifest's `worlds`."""
    lines = list(dict.fromkeys(line for world in worlds for line in _describe(world)))
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and so on, for {len(worlds):,} worlds"]
    return lines


def _describe(world: dict[str, Any]) -> list[str]:
    kind = "clicks" if world["clicks"] else "ratings"
    cohorts = ", ".join(
        f"{name} {cohort['users']:,}"
        + ("" if world["clicks"] else f" ({cohort['flagged']:,} flagged as polarized)")
        for name, cohort in world["cohorts"].items()
    )
    sizes = f"{world['users']:,} users, {world['items']:,} items, {world['ratings']:,} {kind}"
    lines = [f"World: {world['data']}; {sizes} at the start", f"Cohorts: {cohorts}"]
    return lines if world["has_genres"] else [*lines, PSEUDO_GENRES]


class ProgressBar(Progress):
    """Shows a run's progress on standard error and, if the run stops, how to resume it."""

    def __init__(self) -> None:
        self._console = console(stderr=True)
        self._bar = bars.Progress(
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(),
            bars.TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
            refresh_per_second=4,
        )
        self._folder: Path | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
        # A plug-in at fault has to be edited, and then its run cannot go on.
        if kind and self._folder and not issubclass(kind, PluginError):
            command = command_line(
                "mira", "run", "--out", str(self._folder), "--resume", *plugin_flags()
            )
            say(f"The run stopped early. To go on with it: {command}")

    def started(
        self, scenario: Scenario, folder: Path, worlds: list[dict[str, Any]], left: dict[Unit, int]
    ) -> None:
        """Describe the worlds, and start the bar at the share of steps that are done."""
        for line in describe_worlds(worlds):
            say(line)
        units, steps = len(scenario.units), scenario.first.steps
        self._folder, self._steps, self._has_cells = folder, dict(left), len(scenario.cells) > 1
        self._total, self._done = units * steps, (units - len(left)) * steps + sum(left.values())
        self._tenths = 10 * self._done // self._total
        if self._done:
            say(f"Resuming: {units - len(left):,} of {units:,} runs are finished.")
        self._task = self._bar.add_task("", total=self._total, completed=self._done)
        if not self._bar.disable:
            self._bar.start()

    def reached(self, unit: Unit, step: int) -> None:
        """Move the bar or, without a terminal, print a line at each tenth of the run."""
        self._done, self._steps[unit] = self._done + step - self._steps[unit], step
        cell = f"cell {unit.cell}, " if self._has_cells else ""
        where = text(f"replicate {unit.replicate}, {cell}arm {unit.arm}").plain
        self._bar.update(self._task, completed=self._done, description=where)
        if self._bar.disable and (tenths := 10 * self._done // self._total) > self._tenths:
            self._tenths = tenths
            say(f"{10 * tenths:3}% {where}")

    def note(self, message: str) -> None:
        """Print the message."""
        say(message)
