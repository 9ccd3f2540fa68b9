"""Knowing code by its content: MIRA's own, and the modules and libraries that a plug-in imports.

Nothing is imported here.
"""

import hashlib
import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib.machinery import all_suffixes
from importlib.metadata import Distribution, distributions
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from mira.core.system.files import sha256_of
from mira.experiment.code.imports import imports_in

MIRA = "mira"
WHOLE = ".*"
"""After a package's name, it stands for all the files of that package."""
_NOT_COMPUTING = "analysis", "cli", "dashboard", "report", "runs.py", "scenarios"
_SITES = "site-packages", "dist-packages"
_imported: dict[str, tuple[object, bytes]] = {}
"""By module: its spec, which a reload replaces, and its source when it was first seen imported."""


class _Location(NamedTuple):
    file: Path | None
    folders: list[Path]
    """Where a package's modules are."""


class Dependencies:
    """Collects the hashes of source modules and the versions of libraries that some code needs."""

    def __init__(self) -> None:
        self.sources: dict[str, str] = {}
        self.versions: dict[str, str] = {}
        self._seen: set[str] = set()

    def add_library(self, name: str, with_requirements: bool = False) -> None:
        """Add a distribution, if it is installed."""
        name = re.sub(r"[-_.]+", "-", name).lower()
        if name not in self.versions and (library := _distribution(name)):
            self.versions[name] = library.version
            for line in (library.requires or ()) if with_requirements else ():
                if "extra" not in line.partition(";")[2]:
                    self.add_library(re.split(r"[^\w.-]", line)[0], with_requirements)

    def add_package(self, name: str) -> None:
        """Add every file of an installed plug-in, and what any of them imports."""
        self._seen.add(name + WHOLE)
        if digest := source_digest(name + WHOLE):
            self.sources[name + WHOLE] = digest
        for file in _files_of(name).values():
            if file.suffix == ".py":
                self.add_imports(file.read_bytes(), name, None)

    def add_module(self, name: str) -> None:
        """Add a module with the packages above it: as a library if it is installed as one."""
        top, parent = name.partition(".")[0], name.rpartition(".")[0]
        if is_standard(top) or {name, top + WHOLE} & self._seen:
            return
        self._seen.add(name)
        if parent:
            self.add_module(parent)
        else:
            for library in libraries_of(top) or [top]:
                self.add_library(library, with_requirements=True)
        if not libraries_of(top) and (place := _locate(name)) and place.file:
            self.sources[name] = source_digest(name) or ""
            self.add_imports(_source(name)[0], name if place.folders else parent, place.file)

    def add_imports(self, source: bytes, package: str, file: Path | None) -> None:
        """Add what `source` imports. If it computes a name, add every module beside its `file`."""
        for name in imports_in(source, package):
            if name:
                self.add_module(name)
            elif file:
                for beside in sorted(set(file.parent.glob("*.py")) - {file}):
                    self.add_module(f"{package}.{beside.stem}".lstrip("."))


def is_standard(top: str) -> bool:
    """Whether a top-level module is Python's or MIRA's."""
    return top == MIRA or (top in sys.stdlib_module_names and top != "__main__")


def library_version(name: str) -> str | None:
    """Return the version of the distribution `name`, or None if it is not installed."""
    return library.version if (library := _distribution(name)) else None


def libraries_of(top: str) -> list[str]:
    """Return the distributions that installed a top-level module: none for a user's own file."""
    place = _locate(top)
    paths = [] if place is None else place.folders or ([place.file] if place.file else [])
    names = [name for path in paths for name in _owners(path.parent).get(path.name, ())]
    # A system's package manager may keep no list of a library's files.
    return names or [top for path in paths if path.parent.name in _SITES]


def source_digest(name: str) -> str | None:
    """Return the hash of MIRA, of a WHOLE package or of one module; None if it is not here."""
    if name == MIRA:
        return _mira_digest()
    if name.endswith(WHOLE):
        files = _files_of(name.removesuffix(WHOLE))
        return (
            _digest(f"{key} {sha256_of(f)}".encode() for key, f in files.items()) if files else None
        )
    return _digest(versions) if (versions := _source(name)) else None


@cache
def _mira_digest() -> str:
    """Of the code that computes, and not of that which only shows results."""
    # A checkout keeps two packages outside mira/, and Git may change line ends on Windows.
    packages = {"": MIRA, "agents/": "mira.agents", "modules/": "mira.modules"}
    files = {
        prefix + key: file
        for prefix, package in packages.items()
        for key, file in _files_of(package).items()
        if file.suffix == ".py" and key.partition("/")[0] not in _NOT_COMPUTING
    }
    texts = (key.encode() + file.read_bytes() for key, file in sorted(files.items()))
    return _digest(text.replace(b"\r\n", b"\n") for text in texts)


def _digest(contents: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(contents)).hexdigest()


def _source(name: str) -> list[bytes]:
    """A module's source. One edited since its import has two, and so equals no other state."""
    place, spec = _locate(name), getattr(sys.modules.get(name), "__spec__", None)
    on_disk = [place.file.read_bytes()] if place and place.file and place.file.is_file() else []
    if spec and on_disk and _imported.get(name, (None,))[0] is not spec:
        _imported[name] = spec, on_disk[0]
    running = [_imported[name][1]] if name in _imported and _imported[name][0] is spec else []
    return list(dict.fromkeys(running + on_disk)) or ([b""] if place and place.file else [])


def _locate(name: str) -> _Location | None:
    parent, _, last = name.rpartition(".")
    if not parent or name in sys.modules:
        try:
            spec = find_spec(name)
        except (ImportError, ValueError):
            return None
        if spec is None:
            return None
        file = Path(spec.origin) if spec.origin and spec.has_location else None
        return _Location(file, [Path(at) for at in spec.submodule_search_locations or ()])
    # `find_spec` would import the parent.
    for folder in above.folders if (above := _locate(parent)) else ():
        files = [folder / last / "__init__.py", *(folder / (last + end) for end in all_suffixes())]
        file = next(filter(Path.is_file, files), None)
        if file or (folder / last).is_dir():
            return _Location(file, [folder / last] if file in (None, files[0]) else [])
    return None


def _files_of(package: str) -> dict[str, Path]:
    """By relative path, without caches and hidden files."""
    place = _locate(package) or _Location(None, [])
    files = {place.file.name: place.file} if place.file else {}
    for folder in place.folders:
        files |= {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    return {
        key: path
        for key, path in sorted(files.items())
        if not re.search(r"(^|/)(\.|__pycache__/)", key) and path.is_file()
    }


def _distribution(name: str) -> Distribution | None:
    return next(iter(distributions(name=name)), None) if name else None


@cache
def _owners(folder: Path) -> dict[str, list[str]]:
    """The distributions behind each file or folder in a place such as site-packages."""
    owners: dict[str, list[str]] = {}
    for library in distributions(path=[str(folder)]):
        # An editable install lists none of its modules, and so they count by content.
        name, record = library.name, library.read_text("RECORD") or ""
        for top in set(re.findall(r"^[^/,\n]+", record, re.MULTILINE)):
            owners.setdefault(top, []).append(name)
    return owners
