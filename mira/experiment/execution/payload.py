"""Work packed for another process, which may not see this one's disk.

Pickle serves only this passage between a user's own processes. No result is ever stored in it.
"""

import io
import pickle
import shutil
import tempfile
import uuid
import weakref
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Self

import cloudpickle

from mira.core.errors import MiraError
from mira.core.loader import LOADED, Plugin, load_in_worker
from mira.experiment.code.dependencies import dependencies, used_plugins
from mira.experiment.code.sources import library_version, source_digest
from mira.experiment.execution.work import Work
from mira.experiment.storage.inputs import named_files


@dataclass(frozen=True)
class Payload:
    """The scenario, its fitted data sets, and any parts defined in a script or notebook."""

    work: bytes = field(compare=False, repr=False)
    files: list[tuple[str, bytes]] = field(compare=False, repr=False)
    versions: dict[str, str] = field(compare=False)
    sources: dict[str, str] = field(compare=False)
    plugins: list[Plugin] = field(compare=False)
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def of(cls, work: Work, with_files: bool) -> Self:
        """Pack `work`, with the content of the files that its settings name if `with_files`."""
        paths = named_files(work.scenario) if with_files else []
        numbers = {path: str(number) for number, path in enumerate(paths)}

        class Packer(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, value: object) -> str | None:
                return numbers.get(value) if isinstance(value, Path) else None

        try:
            Packer(stream := io.BytesIO()).dump(work)
        except (pickle.PicklingError, TypeError) as error:
            raise MiraError(
                f"A part of this scenario cannot be sent to workers ({error}). Use --workers 1."
            ) from None
        files = [(path.name, path.read_bytes()) for path in paths]
        used = used_plugins(work.scenario)
        plugins = [plugin for plugin in LOADED.values() if plugin.path or plugin in used]
        code = dependencies(work.scenario)
        return cls(stream.getvalue(), files, code.versions, code.sources, plugins)


@lru_cache(maxsize=1)
def unpack(payload: Payload) -> Work:
    """Return the work in a payload, once this worker's code is known to equal the run's.

    The worker's copies of named files last as long as the work does.
    """
    for name, wanted in payload.versions.items():
        if (version := library_version(name)) not in (None, wanted):
            raise MiraError(f"A worker has {name} {version}, but this run uses {wanted}.")
    load_in_worker(payload.plugins)  # Before the pickle asks for their classes.
    for name, wanted in payload.sources.items():
        if source_digest(name) not in (None, wanted):
            raise MiraError(
                f"A worker has other source for {name} than this run. Give every machine the same "
                "files, and start Python and any Dask workers again after an edit."
            )
    scratch = Path(tempfile.mkdtemp(prefix="mira-")) if payload.files else Path()

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, number: str) -> Path:
            name, content = payload.files[int(number)]
            if not (path := scratch / number / name).exists():
                path.parent.mkdir()
                path.write_bytes(content)
            return path

    work: Work = Unpacker(io.BytesIO(payload.work)).load()
    if payload.files:
        weakref.finalize(work, shutil.rmtree, scratch, ignore_errors=True)
    return work
