"""Records of what was written: each file's size, rows and hash.

A record is saved after the files that it lists, and a file counts only while it matches its record.
Checkpoints, finished units and the files made from all units are recorded alike.
"""

import json
from pathlib import Path
from typing import TypedDict

from mira.core.errors import MiraError
from mira.core.system.files import save_text, sha256_of
from mira.core.system.shell import command_line


class Entry(TypedDict):
    """What a record says of one file. `rows` is None unless it is a table."""

    bytes: int
    rows: int | None
    sha256: str


Record = dict[str, Entry]


class DamagedFileError(MiraError):
    """A file of a run is missing, or is not as it was written."""

    def __init__(self, fault: str, advice: str = "") -> None:
        super().__init__(f"{fault} {advice}".rstrip())
        self.fault = fault


def mending_advice(folder: Path) -> str:
    """Return a sentence with the command that mends the run in `folder`."""
    return f"To mend the run: {command_line('mira', 'run', '--out', str(folder), '--resume')}"


def entry_of(path: Path, rows: int | None = None) -> Entry:
    """Describe a file that has just been written, with its number of `rows` if it is a table."""
    return Entry(bytes=path.stat().st_size, rows=rows, sha256=sha256_of(path))


def verify(path: Path, entry: Entry) -> None:
    """Raise DamagedFileError unless the file is the one that `entry` describes."""
    if not path.exists():
        problem = "is missing"
    elif (size := path.stat().st_size) < entry["bytes"]:
        problem = f"is cut short: it has {size:,} of {entry['bytes']:,} bytes"
    elif sha256_of(path) != entry["sha256"]:
        problem = "has changed since it was written"
    else:
        return
    raise DamagedFileError(f"{path} {problem}.")


def save_record(path: Path, record: Record) -> None:
    """Write a record as JSON, atomically."""
    # With no final newline, a record that has lost even one byte does not parse.
    save_text(path, json.dumps(record, indent=2, sort_keys=True))


def load_record(path: Path) -> Record:
    """Return a saved record, or raise DamagedFileError."""
    try:
        return {
            name: Entry(bytes=int(entry["bytes"]), rows=entry["rows"], sha256=entry["sha256"])
            for name, entry in json.loads(path.read_bytes()).items()
        }
    except FileNotFoundError:
        raise DamagedFileError(f"{path} is missing.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DamagedFileError(f"{path} is damaged.") from None
