"""An unfinished unit on disk: its rows so far, in parts, and the state to go on from.

Files are named by the last step that they cover. The record is saved last and lists one state with
all the parts that lead up to it, so whenever a process dies, files outside it can be dropped.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pyarrow as pa
import pyarrow.parquet as pq

from mira.core.system.files import atomic, unfinished_name
from mira.experiment.storage.folder import own_file
from mira.experiment.storage.records import (
    DamagedFileError,
    Entry,
    Record,
    entry_of,
    load_record,
    save_record,
    verify,
)

if TYPE_CHECKING:
    from mira.simulation.model import Simulation

WHERE = {"cell": pa.int32(), "arm": pa.string(), "replicate": pa.int32(), "step": pa.int32()}
"""The columns that every table starts with."""
_RECORD = "record.json"
_PART_OR_STATE = re.compile(r"\d{7}(-\w+\.arrow|\.npz)")
_BUFFERED_BYTES, _ROW_GROUP_BYTES = 64_000_000, 16_000_000
_BATCH_BYTES = 4_000
"""What holding a batch costs beside its rows."""


class Checkpoint:
    """An unfinished unit's files in `folder`. Only those that `record` lists count."""

    def __init__(self, folder: Path, record: Record) -> None:
        self.folder, self.record = folder, record
        self._held: dict[str, list[pa.RecordBatch]] = defaultdict(list)
        self._held_bytes = 0

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Return what `folder` holds, or an empty checkpoint if any of it is damaged."""
        if not (path := own_file(folder, _RECORD)).exists():
            return cls(folder, {})
        try:
            checkpoint = cls(folder, load_record(path))
            if not (checkpoint.state and all(map(_PART_OR_STATE.fullmatch, checkpoint.record))):
                raise DamagedFileError(f"{path} is damaged.")
            for name, entry in checkpoint.record.items():
                verify(own_file(folder, name), entry)
        except DamagedFileError as error:
            logging.getLogger("mira").warning("%s Its unit starts again.", error.fault)
            return cls(folder, {})
        return checkpoint

    @property
    def state(self) -> Path | None:
        """The file of the saved simulation, if there is one."""
        return next((self.folder / name for name in self.record if name.endswith(".npz")), None)

    @property
    def step(self) -> int:
        """The step of the saved simulation, or 0."""
        return int(state.stem) if (state := self.state) else 0

    def strays(self) -> list[Path]:
        """Return our files that the record does not list. Anybody else's are left alone."""
        kept = {_RECORD, *self.record} if self.record else set()
        return [
            own_file(self.folder, path.name)
            for path in (self.folder.iterdir() if self.folder.exists() else ())
            if path.name not in kept and _is_ours(unfinished_name(path) or path.name)
        ]

    def rewind(self) -> None:
        """Delete our files that the record does not list, and make the folder if it is missing."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for path in self.strays():
            path.unlink()

    def clear(self) -> None:
        """Drop all progress, so that the unit starts again."""
        self.record = {}
        self.rewind()

    def remove(self) -> None:
        """Delete the checkpoint, and its folder unless that holds somebody else's files."""
        if self.folder.exists():
            self.clear()
            if not any(self.folder.iterdir()):
                self.folder.rmdir()

    def add(self, step: int, rows: dict[str, pa.RecordBatch]) -> None:
        """Add one step's rows, by table. They are written once enough are held in memory."""
        for table, batch in rows.items():
            self._held[table].append(batch)
            self._held_bytes += _size(batch)
        if self._held_bytes > _BUFFERED_BYTES:
            self.spill(step)

    def spill(self, step: int) -> None:
        """Write the rows that are held in memory."""
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        for table, batches in self._held.items():
            with (
                atomic(path := self.folder / f"{step:07}-{table}.arrow") as partial,
                partial.open("wb") as stream,
                pa.ipc.new_stream(stream, batches[0].schema, options=options) as writer,
            ):
                for batch in batches:
                    writer.write_batch(batch)
            self.record[path.name] = entry_of(path, sum(map(len, batches)))
        self._held.clear()
        self._held_bytes = 0

    def save(self, simulation: "Simulation") -> None:
        """Write the rows so far, the simulation's state and then the record."""
        self.spill(simulation.now)
        simulation.save(path := self.folder / f"{simulation.now:07}.npz")
        if earlier := self.state:
            del self.record[earlier.name]
        self.record[path.name] = entry_of(path)
        self.commit()

    def commit(self) -> None:
        """Save the record, whose state must be of the step of its last parts."""
        save_record(self.folder / _RECORD, self.record)
        self.rewind()

    def join(self, table: str, path: Path) -> Entry:
        """Write a table's rows as one file, whose bytes do not depend on where parts were cut."""
        path.parent.mkdir(exist_ok=True)
        return save_parquet(path, self._batches(table))

    def _batches(self, table: str) -> Iterator[pa.RecordBatch]:
        options = pa.ipc.IpcReadOptions(use_threads=False)
        for name in sorted(name for name in self.record if name.endswith(f"-{table}.arrow")):
            verify(part := own_file(self.folder, name), self.record[name])
            with pa.OSFile(str(part)) as stream:
                yield from pa.ipc.open_stream(stream, options=options)
        yield from self._held.get(table, ())


def save_parquet(path: Path, batches: Iterable[pa.RecordBatch]) -> Entry:
    """Stream batches into row groups of a useful size, and return the file's entry in a record."""
    rest = iter(batches)
    first = next(rest, pa.RecordBatch.from_pylist([], pa.schema(WHERE)))
    options = {"compression": "zstd", "write_statistics": ["step"]}
    with (
        atomic(path) as partial,
        partial.open("wb") as stream,
        pq.ParquetWriter(stream, first.schema, **options) as writer,
    ):
        group: list[pa.RecordBatch] = []
        size = rows = 0
        for batch in chain([first], rest):
            if size > _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
            group.append(batch)
            size, rows = size + _size(batch), rows + len(batch)
        writer.write_table(pa.Table.from_batches(group))
    return entry_of(path, rows)


def _is_ours(name: str) -> bool:
    return name == _RECORD or bool(_PART_OR_STATE.fullmatch(name))


def _size(batch: pa.RecordBatch) -> int:
    """The same whether or not a batch has been through a part."""
    return int(pa.ipc.get_record_batch_size(batch)) + _BATCH_BYTES
