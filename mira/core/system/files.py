"""Writing files so that none is ever half there, and no text turns into a formula."""

import csv
import hashlib
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import TextIO

from mira.core.errors import MiraError

_PARTIAL = re.compile(r"\.(.+)\.[0-9a-f]+\.partial")
_ROWS_PER_WRITE = 10_000
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden file to write, which is renamed to `path` if the block raises no error."""
    # A name that nobody can foresee, so that no link can be waiting under it.
    partial = path.with_name(f".{path.name}.{secrets.token_hex(6)}.partial")
    try:
        yield partial
        # Otherwise a power cut could leave the name on a file whose content never reached the disk.
        with partial.open("r+b") as stream:
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def unfinished_name(path: Path) -> str:
    """Return the name that `path` was to take, if `atomic` left it behind when killed, or ""."""
    return match[1] if (match := _PARTIAL.fullmatch(path.name)) else ""


def sha256_of(path: Path) -> str:
    """Return the SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def saving_text(path: Path) -> Iterator[TextIO]:
    """Yield a stream whose text becomes the file `path` atomically, as UTF-8."""
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        yield stream


def save_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, as UTF-8."""
    with saving_text(path) as stream:
        stream.write(text)


def require_new(path: Path) -> None:
    """Refuse, before any work is done, a file that exists or whose folder does not."""
    if path.exists() or path.is_symlink():
        raise MiraError(f"{path} already exists. Choose another name, or remove it.")
    if not path.parent.is_dir():
        raise MiraError(f"Cannot write {path}: there is no folder {path.parent}.")


def escape_formula(text: str) -> str:
    """Return `text` escaped so that a spreadsheet will not evaluate it. Numbers stay numbers."""
    risky = text.startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return f"'{text}" if risky else text


def csv_lines(rows: Iterable[Iterable[object]]) -> list[str]:
    """Return each row as a line of CSV, without its line end."""
    # Python 3.11 quotes a carriage return in a cell only if lines end in one, so they do at first.
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(rows)
    return [line[:-2] for line in lines]


def write_csv(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV to `stream`. The caller passes each distinct text through `escape_formula`."""
    lines, waiting = csv_lines([map(escape_formula, header)]), iter(rows)
    while lines:
        stream.write("\n".join(lines) + "\n")
        lines = csv_lines(islice(waiting, _ROWS_PER_WRITE))


def save_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file atomically. The caller passes text cells through `escape_formula`."""
    with saving_text(path) as stream:
        write_csv(stream, header, rows)
