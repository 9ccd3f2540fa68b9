"""The units of a run on disk: which are due, which have finished, and their checked files."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from mira.core.system.files import unfinished_name
from mira.experiment.storage.checkpoints import Checkpoint
from mira.experiment.storage.folder import (
    CHECKPOINTS,
    RECORDS,
    own_file,
    own_folder,
    unit_file,
    unit_name,
)
from mira.experiment.storage.manifest import Manifest
from mira.experiment.storage.records import (
    DamagedFileError,
    Entry,
    load_record,
    save_record,
    verify,
)
from mira.scenario import Unit

_UNIT_FILE = re.compile(r"cell\d+-arm\d+-replicate\d+\.(parquet|json)")


class UnitStore:
    """The files of the units in a run folder, for the given arms and tables.

    A unit has finished once its record is saved, which lists its file of each table.
    """

    def __init__(self, folder: Path, arms: Iterable[str], tables: Iterable[str]) -> None:
        self.folder, self.arms, self.tables = folder, list(arms), list(tables)
        self._verified: set[tuple[Path, int, int]] = set()

    @classmethod
    def of(cls, folder: Path, manifest: Manifest) -> "UnitStore":
        """Return the store of the run in `folder`, for the format that its manifest gives."""
        arms = manifest["design"]["arms"]
        if manifest["format"] > 1:
            return cls(folder, arms, manifest["tables"])
        asked = [name for name in ("slates", "users") if name in manifest["scenario"]["record"]]
        return _Format1Store(
            folder, arms, ["metrics", "interactions", "trace", "portraits", *asked]
        )

    def checkpoint(self, unit: Unit) -> Checkpoint:
        """Return the unit's checkpoint, which is empty if any of its files is damaged."""
        return Checkpoint.load(self._checkpoint_folder(unit))

    def publish(self, unit: Unit, checkpoint: Checkpoint) -> None:
        """Turn the checkpoint of a unit that has taken its last step into the unit's files."""
        record = {table: checkpoint.join(table, self._path(unit, table)) for table in self.tables}
        (path := self._record_path(unit)).parent.mkdir(exist_ok=True)
        save_record(path, record)
        checkpoint.remove()

    def has_finished(self, unit: Unit) -> bool:
        """Whether the unit ever finished, whatever has become of its files since."""
        # Files without a record have lost it, unless they are being published from a checkpoint.
        has_files = any(self._path(unit, table).exists() for table in self.tables)
        is_published = has_files and not self._checkpoint_folder(unit).exists()
        return is_published or self._record_path(unit).exists()

    def file(self, unit: Unit, table: str) -> Path:
        """Return a finished unit's file of a table, or raise DamagedFileError."""
        record = load_record(path := self._record_path(unit))
        if record.keys() != set(self.tables):
            raise DamagedFileError(f"{path} is damaged.")
        return self.checked(self._path(unit, table), record[table])

    def checked(self, path: Path, entry: Entry | None) -> Path:
        """Return `path` if it matches `entry`. A file is hashed once, unless it changes."""
        facts = path.stat() if path.exists() else None
        key = (path, facts.st_size, facts.st_mtime_ns) if facts else (path, -1, -1)
        if key not in self._verified:
            self._verify(path, entry)
            self._verified.add(key)
        return path

    def fault(self, unit: Unit) -> str | None:
        """Say what is wrong with a finished unit's files, if anything."""
        try:
            for table in self.tables:
                self.file(unit, table)
        except DamagedFileError as error:
            return error.fault
        return None

    def discard(self, unit: Unit) -> None:
        """Delete the unit's record and tables."""
        for path in self._record_path(unit), *(self._path(unit, table) for table in self.tables):
            path.unlink(missing_ok=True)

    def leftovers(self) -> list[Path]:
        """Return the half-written files of units whose process was killed."""
        folders = (own_folder(self.folder, name) for name in (RECORDS, *self.tables))
        paths = (path for folder in folders if folder.exists() for path in folder.iterdir())
        return [path for path in paths if _UNIT_FILE.fullmatch(unfinished_name(path))]

    def _verify(self, path: Path, entry: Entry | None) -> None:
        if entry is None:
            raise DamagedFileError(f"{path} has no record.")
        verify(path, entry)

    def _path(self, unit: Unit, table: str) -> Path:
        return unit_file(self.folder, table, self.arms, unit)

    def _record_path(self, unit: Unit) -> Path:
        return own_file(self.folder, RECORDS, f"{unit_name(self.arms, unit)}.json")

    def _checkpoint_folder(self, unit: Unit) -> Path:
        return own_folder(self.folder, CHECKPOINTS, unit_name(self.arms, unit))


class _Format1Store(UnitStore):
    """Format 1 kept no records. A Parquet file ends in its footer, which shows that it is whole."""

    def file(self, unit: Unit, table: str) -> Path:
        return self.checked(self._path(unit, table), None)

    def _verify(self, path: Path, entry: Entry | None) -> None:
        if not path.exists():
            raise DamagedFileError(f"{path} is missing.")
        with suppress(pa.ArrowInvalid, OSError):
            pq.read_metadata(path)
            return
        raise DamagedFileError(f"{path} is cut short or damaged.")


def due_units(manifest: Manifest) -> list[Unit]:
    """Return every unit of a run's design, by cell, arm and replicate."""
    design = manifest["design"]
    axes = range(len(design["cells"])), design["arms"], range(design["replicates"])
    return [Unit(*place) for place in product(*axes)]
