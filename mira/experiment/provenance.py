"""What a run's results depend on, and the check that a resumed run depends on the same."""

import json
import platform
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mira.core.errors import MiraError
from mira.core.formats import FORMAT
from mira.core.loader import Plugin, plugins_behind
from mira.core.overrides import dotted
from mira.core.registry import Component
from mira.experiment.inputs import (
    data_paths,
    file_hash,
    named_files,
    recorded_inputs,
    settings_in,
    substituted,
)
from mira.experiment.manifest import Manifest
from mira.experiment.preflight import fidelity_rows, preflight
from mira.experiment.recording import tables_of
from mira.experiment.sources import MIRA, Dependencies, source_digest
from mira.experiment.summary import design_of
from mira.experiment.third_party import Reach, third_party_components
from mira.real_world.fit import RealWorlds
from mira.scenario import Scenario, scenario_text

_LIBRARIES = (
    *("mira-recsim", "mesa", "networkx", "numba", "llvmlite", "numpy", "scikit-learn", "scipy"),
    *("faiss", "faiss-cpu", "faiss-gpu", "pandas", "pyarrow"),
)
_ORDERED = "arms", "cohorts", "sweep"
_MOST_SHOWN = 10


def used_plugins(scenario: Scenario) -> list[Plugin]:
    parts = settings_in(scenario.setups)
    return plugins_behind(part.origin for part in parts if isinstance(part, Component))


def dependencies(scenario: Scenario) -> Dependencies:
    """Return the code that can change a scenario's results: ours, libraries' and third parties'."""
    found = Dependencies()
    found.sources[MIRA] = source_digest(MIRA) or ""
    for name in _LIBRARIES:
        found.add_library(name)
    plugins = used_plugins(scenario)
    for plugin in plugins:
        if plugin.path:
            found.add_imports(plugin.source, "", Path(plugin.path))
        else:
            found.add_package(plugin.module.partition(".")[0])
            found.add_library(plugin.name, with_requirements=True)
    parts = {(p.name, id(p.factory)): p for p in third_party_components(scenario.setups)}
    for part in parts.values():
        homes = {part.origin, getattr(part.factory, "__module__", part.origin)}
        homes = {home for home in homes if not plugins_behind([home])}
        if scripts := set(filter(_is_script, homes)):
            # The rest of a script is not hashed, since that is where `resume=True` gets added.
            reach = Reach([part])
            title = getattr(part.factory, "__name__", "")
            found.sources[f"{title}, registered as '{part.name}'"] = reach.digest()
            homes = (homes | reach.modules) - scripts
        for module in sorted(homes):
            found.add_module(module)
    return found


def _is_script(module: str) -> bool:
    return module == "__main__" or not getattr(sys.modules.get(module), "__spec__", None)


def new_manifest(scenario: Scenario, real_worlds: RealWorlds) -> Manifest:
    """Return the manifest of a run that is about to start. Bad data fails here."""
    # Before any plug-in runs, which may import or change things.
    code = dependencies(scenario)
    return {
        "format": FORMAT,
        "status": "running",
        "failures": [],
        "versions": dict(sorted(code.versions.items())),
        "sources": dict(sorted(code.sources.items())),
        "python": platform.python_version(),
        "machine": platform.machine(),
        "worlds": preflight(scenario, real_worlds),
        "fidelity": fidelity_rows(scenario, real_worlds),
        "data": {str(p): file_hash(p) if p.is_file() else None for p in data_paths(scenario)},
        "files": {str(path): file_hash(path) for path in named_files(scenario)},
        "plugins": [plugin.record() for plugin in used_plugins(scenario)],
        "design": design_of(scenario),
        "tables": list(tables_of(scenario.first)),
        "outputs": {},
        "scenario": tomllib.loads(scenario_text(scenario)),
    }


def require_same(folder: Path, old: Manifest, new: Manifest) -> None:
    """Refuse to mix results that do not belong together. Only `replicates` may rise."""
    before, after = dict(_facts(substituted(old, _renamed(old, new)))), dict(_facts(new))
    if after["replicates"] > before["replicates"]:
        before["replicates"] = after["replicates"]
    changes = [
        f"{key} was {_spelt(before.get(key))} and is now {_spelt(after.get(key))}"
        for key in before | after
        if before.get(key) != after.get(key)
    ]
    if len(changes) > _MOST_SHOWN:
        changes[_MOST_SHOWN:] = [f"and {len(changes) - _MOST_SHOWN} more"]
    if changes:
        lines = "".join(f"\n  {change}" for change in changes)
        raise MiraError(
            f"Cannot resume {folder}, since this is not the run that it holds:{lines}\n"
            "Undo that, or choose another --out. Only `replicates` may be raised."
        )


def _renamed(old: Manifest, new: Manifest) -> dict[str, str]:
    """Files are known by content, so each is compared with the one named in its place."""
    before, after = recorded_inputs(old), recorded_inputs(new)
    paths = dict(zip(before, after, strict=True)) if len(before) == len(after) else {}
    names = {plugin["sha256"]: plugin["name"] for plugin in new["plugins"] if plugin["path"]}
    return paths | {p["name"]: names[p["sha256"]] for p in old["plugins"] if p["sha256"] in names}


def _facts(manifest: Manifest) -> Iterator[tuple[str, Any]]:
    tables = manifest["scenario"]
    yield from ((f"the order of {key}", list(tables.get(key, ()))) for key in _ORDERED)
    yield from _leaves(tables, ())
    for world in manifest["worlds"]:
        where = f"cell {world['cell']}, arm {world['arm']}"
        yield f"the hash of {world['data']} ({where})", world["sha256"]
        yield f"the hash of its titles and times ({where})", world["titles_and_times"]
    yield from ((f"the hash of {path}", digest) for path, digest in manifest["files"].items())
    yield from ((f"the version of {name}", number) for name, number in manifest["versions"].items())
    for name, digest in manifest["sources"].items():
        yield f"the hash of the source of {'MIRA' if name == MIRA else name}", digest
    yield "the version of Python", manifest["python"].rpartition(".")[0]
    yield "the kind of CPU", manifest["machine"]
    for plugin in manifest["plugins"]:
        yield f"the hash of the plug-in {plugin['name']}", plugin["sha256"]
        yield f"the version of the plug-in {plugin['name']}", plugin["version"]


def _leaves(table: dict[str, Any], key: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*key, name))
        else:
            yield dotted((*key, name)), value


def _spelt(value: object) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)
