"""Files on disk or inside archives, behind one type."""

import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePath

from mira.core.errors import MiraError
from mira.data.tables.limits import LIMITS, check_limit, check_unpacked

_BLOCK = 1 << 22
_FAILURES = (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class File:
    """`name` is for messages: a path, which may continue inside a zip."""

    name: str
    load: Callable[[], bytes]

    @classmethod
    def at(cls, path: Path) -> "File":
        """Return the file at a path. It is not opened until it is read."""
        return cls(str(path), partial(_load_path, path))

    @property
    def base(self) -> str:
        """The last part of the name, in lower case and without `.gz`."""
        return PurePath(self.name).name.lower().removesuffix(".gz")

    @property
    def stem(self) -> str:
        """`base` up to its first dot."""
        return self.base.partition(".")[0]

    def read(self) -> bytes:
        """The content, with any gzip undone."""
        with explaining(self.name):
            content = self.load()
            return _gunzip(self.name, content) if content.startswith(b"\x1f\x8b") else content


@contextmanager
def explaining(name: str) -> Iterator[None]:
    """Turn the ways in which a file can be missing, locked or damaged into one message."""
    try:
        yield
    except (*_FAILURES, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or f"it is damaged or locked ({error})"
        raise MiraError(f"Cannot read {name}: {reason}.") from None


def list_folder(folder: Path) -> list[File]:
    """Return the visible files directly inside a folder, by name."""
    with explaining(str(folder)):
        paths = sorted(islice(folder.iterdir(), LIMITS["files"] + 1))
        check_limit(str(folder), len(paths), "files")
        return [File.at(path) for path in paths if _visible(path.name) and path.is_file()]


def list_zip(file: File) -> list[File]:
    """The files at any depth of a zip. Nothing is unpacked until it is read, and never to disk."""
    archive = open_zip(file.name, file.read())
    return [
        File(f"{file.name}/{entry.filename}", partial(_load_entry, archive, entry))
        for entry in sorted(archive.infolist(), key=lambda entry: entry.filename)
        if not entry.is_dir() and _visible(PurePath(entry.filename).name)
    ]


def open_zip(name: str, content: bytes) -> zipfile.ZipFile:
    """Return the archive in `content`, if it is within the limits. `name` is for messages."""
    with explaining(name):
        archive = zipfile.ZipFile(io.BytesIO(content))
    check_limit(name, len(archive.infolist()), "files")
    check_unpacked(name, sum(entry.file_size for entry in archive.infolist()), len(content))
    return archive


def _visible(name: str) -> bool:
    """Leave out what macOS and Office put beside people's files."""
    return not name.startswith((".", "~$"))


def _load_path(path: Path) -> bytes:
    size = path.stat().st_size
    check_limit(str(path), size, "bytes")
    with path.open("rb") as stream:
        content = stream.read(size or LIMITS["bytes"] + 1)  # A pipe has no size.
    check_limit(str(path), len(content), "bytes")
    return content


def _load_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    with archive.open(entry) as stream:
        return stream.read(entry.file_size)  # No more than the size that was checked.


def _gunzip(name: str, packed: bytes) -> bytes:
    content = io.BytesIO()
    with gzip.open(io.BytesIO(packed)) as stream:
        while block := stream.read(_BLOCK):
            content.write(block)
            check_unpacked(name, content.tell(), len(packed))
    return content.getvalue()
