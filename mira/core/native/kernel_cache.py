"""Keeping kernels' machine code on disk for as long as every source behind it is unchanged.

Numba's own cache looks only at the file that defines a kernel, though the helpers and constants of
other files are compiled into it.
"""

import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numba
from numba.core import caching
from numba.core.runtime import rtsys

from mira.core.system.home import provide_home

UNCACHED: set[str] = set()
"""The modules whose kernels have no writable folder, and so compile in every process."""

# Parsing these files instead would take a tenth of a small command.
_IMPORT = re.compile(r"^(?:from|import) ([\w.]+)(?: import (\([^)]*\)|.*))?", re.MULTILINE)


class _Source(NamedTuple):
    spec: object
    digest: bytes
    imports: list[str]


_SOURCES: dict[str, _Source] = {}


def keep_on_disk(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Give `dispatcher`, which Numba made of `function`, a cache if there is a place for one."""
    provide_home()
    try:
        dispatcher._cache = _Cache(function)
    except RuntimeError:  # Numba's "no locator available"
        UNCACHED.add(function.__module__)


def folder_and_digest(function: Callable[..., Any]) -> tuple[Path | None, str]:
    """Return where kernels beside `function` are kept, if anywhere, and its sources' digest."""
    provide_home()
    try:
        files = _Files(function)
    except RuntimeError:
        return None, ""
    return Path(files.locator.get_cache_path()), files.digest


class _Files(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """The sources' digest is in each file's name, so code of other sources is never opened."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.digest = _digest(function.__module__)
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        name = re.sub("[<>]", "", fullname)
        return f"{name}-{self.digest}.{_python()}{abiflags}"

    def reduce(self, compiled: object) -> tuple[object, ...]:
        # Loading a helper's environment imports the part of the compiler that defined the helper.
        *parts, environments = super().reduce(compiled)
        return *parts, tuple(one for one in environments if one.consts)

    def remove_outdated(self) -> None:
        module = self.filename_base.partition(".")[0]
        for path in Path(self.locator.get_cache_path()).glob(f"{module}.*.{_python()}*.nb[ic]"):
            if self.digest not in path.name:
                path.unlink(missing_ok=True)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """A full disk, or another account's files, cost a compilation and never the run."""

    _impl_class = _Files

    def load_overload(self, signature: object, context: object) -> object:
        # Numba's own method would first import its whole compiler, and SciPy's BLAS for that.
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):
            self._impl.remove_outdated()
        with suppress(OSError):
            super().save_overload(signature, compiled)


def _python() -> str:
    return f"py{sys.version_info.major}{sys.version_info.minor}"


def _digest(module: str) -> str:
    """Of a module, and of all that it imports from its package, directly or not."""
    found: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in found:
            source = _source(sys.modules[name])
            found[name] = source.digest
            waiting += source.imports
    parts = [numba.__version__.encode(), *(found[name] for name in sorted(found))]
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def _source(module: ModuleType) -> _Source:
    """Read once for each time it is loaded, since a later edit is not the code that runs here."""
    known = _SOURCES.get(module.__name__)
    if known is None or known.spec is not module.__spec__:
        content = Path(module.__file__).read_bytes() if module.__file__ else b""
        imports = list(_imports(module, content.decode()))
        known = _Source(module.__spec__, hashlib.sha256(content).digest(), imports)
        _SOURCES[module.__name__] = known
    return known


def _imports(module: ModuleType, text: str) -> Iterator[str]:
    package = module.__name__.partition(".")[0]
    for written, members in _IMPORT.findall(text):
        home = resolve_name(written, module.__package__)
        if home.partition(".")[0] == package:
            names = [home, *(f"{home}.{member}" for member in re.findall(r"\w+", members))]
            yield from (name for name in names if name in sys.modules)
