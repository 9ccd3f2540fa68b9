"""Reading a run folder."""

import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mira.core.errors import MiraError, suggest
from mira.core.files import require_new, save_text
from mira.core.loader import naming_missing
from mira.core.message import Content
from mira.experiment import traces
from mira.experiment.folder import REPORT, read_manifest, unit_files
from mira.experiment.summary import headlines, summarise
from mira.report.export import Charts
from mira.report.view import RunView
from mira.scenario import Scenario, load_scenario
from mira.tracing import Trace


class IncompleteRunWarning(UserWarning):
    pass


class Run:
    """A run folder, whose tables are read when first used. They hold the units that finished."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.manifest = folder, read_manifest(folder)

    def __repr__(self) -> str:
        return f"<Run {self.folder} ({self.status})>"

    @property
    def status(self) -> str:
        return str(self.manifest["status"])

    @property
    def finished(self) -> int:
        """The number of units that have finished."""
        return len(unit_files(self.folder, "metrics"))

    @cached_property
    def scenario(self) -> Scenario:
        with naming_missing(self.manifest.get("plugins", ())):
            return load_scenario(self.folder / "scenario.toml")

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """cell, arm, replicate, step, group, metric, value"""
        return self.read("metrics")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The rows of summary.csv, with names exactly as given."""
        return summarise(self.batches("metrics"), self.manifest["design"])

    @cached_property
    def headlines(self) -> pd.DataFrame:
        """The summary's leading metrics for all users, and whether each difference is `clear`."""
        return headlines(self.summary)

    @cached_property
    def interactions(self) -> pd.DataFrame:
        """cell, arm, replicate, step, user, item, rating, source, position"""
        return self.read("interactions")

    @cached_property
    def traces(self) -> pd.DataFrame:
        """cell, arm, replicate, step, user, stage, sender, receiver, message, content (as JSON)"""
        return self.read("trace")

    @cached_property
    def slates(self) -> pd.DataFrame:
        """cell, arm, replicate, step, user, position, item, taken, ignored"""
        return self.read("slates")

    @cached_property
    def users(self) -> pd.DataFrame:
        """cell, arm, replicate, step, user, and the columns of `Simulation.user_table`"""
        return self.read("users")

    @cached_property
    def fidelity(self) -> pd.DataFrame:
        """cell, arm, data, measure, real, simulated; empty for a synthetic world"""
        columns = ["cell", "arm", "data", "measure", "real", "simulated"]
        return pd.DataFrame(self.manifest["fidelity"], columns=columns)

    def read(self, table: str, **where: Any) -> pd.DataFrame:
        """Some rows of a table that may be large: `read("slates", arm="mf", step=[1, 2])`."""
        files, parts = self._files(table), []
        if not files:
            asked = f'Set record = ["{table}"] to keep it.'
            why = asked if self.status == "complete" else f"Its status is '{self.status}'."
            raise MiraError(f"{self.folder} has no {table}. {why}")
        for file in files:
            schema = pq.read_schema(file)
            filters = [_filter(schema, column, wanted) for column, wanted in where.items()]
            parts.append(pq.read_table(file, filters=filters or None, partitioning=None))
        frame: pd.DataFrame = pa.concat_tables(parts, promote_options="default").to_pandas()
        return frame

    def has(self, table: str) -> bool:
        return bool(self._files(table))

    def batches(self, table: str) -> Iterator[pa.RecordBatch]:
        """A table's rows, a few at a time."""
        for file in self._files(table):
            with pq.ParquetFile(file) as reader:
                yield from reader.iter_batches(use_threads=False)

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
        target = Path(path or self.folder / REPORT)
        save_text(target, page(RunView(self, ids)))
        return target

    def _files(self, table: str) -> list[Path]:
        joined = self.folder / f"{table}.parquet"
        is_current = self.status == "complete" and joined.exists()
        return [joined] if is_current else unit_files(self.folder, table)


def _filter(schema: pa.Schema, column: str, wanted: Any) -> tuple[str, str, list[Any]]:
    if column not in schema.names:
        raise MiraError(f"Unknown column '{column}'. {suggest(column, schema.names)}")
    values = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
    is_text = schema.field(column).type == pa.string()
    return column, "in", [str(value) for value in values] if is_text else values


def open_run(folder: Path | str) -> Run:
    """Open a run folder, with a warning if it is not complete."""
    run = Run(Path(folder))
    if run.status != "complete":
        message = f"{folder} is not complete: its status is '{run.status}'."
        warnings.warn(message, IncompleteRunWarning, stacklevel=2)
    return run
