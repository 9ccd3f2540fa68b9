"""The file of a saved simulation: its arrays, its format, and what they belong to."""

import ast
import json
import re
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from mira.core.arrays import Array, Rows, grown
from mira.core.errors import MiraError
from mira.core.events import Events
from mira.core.formats import FORMAT, checked_format
from mira.core.histories import Histories
from mira.core.overrides import dotted
from mira.core.ratings import Ratings
from mira.core.system.files import atomic
from mira.scenario import Setup
from mira.scenario.migrations import old_defaults
from mira.scenario.resolve import SCHEMA
from mira.scenario.schema import Phase

_SYNTHETIC_KEYS = {"traits", "tastes", "bias_deviation"}
"""The rest of a world's settings count through the data that they give, wherever it lies."""
_FORMAT_1 = re.compile(
    r"Streams\(seed=(\d+), replicate=(\d+)\) (\{.*?\}) (\[\(.*\)\]) (\[.*\]) (\w+)"
)


class Identity(NamedTuple):
    """All that a saved state depends on. `phases` has the settings from each scheduled step."""

    seed: int
    replicate: int
    phases: dict[str, dict[str, Any]]
    user_classes: list[str]
    data: str


def phase_tables(setup: Setup) -> dict[str, dict[str, Any]]:
    """Return the settings that go into an `Identity`."""
    return {str(step): _tables(phase) for step, phase in setup.phases.items()}


def write_state(path: Path, identity: Identity, arrays: Mapping[str, Any]) -> None:
    """Write the arrays to an .npz file, atomically."""
    with atomic(path) as partial, partial.open("wb") as stream:
        np.savez(stream, format=FORMAT, identity=json.dumps(identity), **arrays)


def read_state(path: Path, identity: Identity, start: Ratings) -> dict[str, Array]:
    """Return a file's arrays as this release names them. Those of another identity are refused.

    `start` holds the ratings with which the simulation began.
    """
    try:
        with path.open("rb") as stream:
            arrays = dict(np.lib.npyio.NpzFile(stream))
        format = checked_format(np.asarray(arrays.get("format", 1)).item(), path)
        if format == 1:
            _upgrade_format_1(arrays)
        saved = Identity(*json.loads(str(arrays["identity"])))
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise MiraError(f"Cannot read the saved state in {path}: {error}") from None
    if format < FORMAT:
        phases = {step: _upgraded(tables, format) for step, tables in saved.phases.items()}
        saved = saved._replace(phases=phases)
    # As text, since the order of cohorts and of codelets matters.
    if json.dumps(saved) != json.dumps(identity):
        raise MiraError(f"{path} was not saved by this scenario, arm, replicate and data.")
    if format == 1:
        _upgrade_platform(arrays, start)
    return arrays


def _tables(phase: Phase) -> dict[str, Any]:
    kept: dict[str, Any] = dict.fromkeys(Phase.model_fields, True) | {"world": _SYNTHETIC_KEYS}
    leaves = SCHEMA.leaves(phase.model_dump(mode="json", include=kept, exclude_none=True))
    return {dotted(key): _by_content(value) for key, value in leaves.items()}


def _by_content(value: Any) -> Any:
    """A file that a setting names counts by its hash, wherever it lies."""
    if isinstance(value, str) and Path(value).is_absolute() and Path(value).is_file():
        return sha256(Path(value).read_bytes()).hexdigest()
    return value


def _upgraded(tables: dict[str, Any], format: int) -> dict[str, Any]:
    """The same settings with the keys added since, or none if they name what is not loaded."""
    leaves = SCHEMA.leaves(tables)
    try:
        return _tables(Phase.parse(SCHEMA.tree(old_defaults(format, leaves) | leaves)))
    except MiraError:
        return {}


def _upgrade_format_1(arrays: dict[str, Array]) -> None:
    if not (parts := _FORMAT_1.fullmatch(str(arrays["identity"]))):
        raise ValueError("MIRA did not write it.")
    seed, replicate, world, settings, classes, data = parts.groups()
    phases = {
        step: {"world": json.loads(world)} | json.loads(tables)
        for step, tables in ast.literal_eval(settings)
    }
    identity = Identity(int(seed), int(replicate), phases, ast.literal_eval(classes), data)
    arrays["identity"] = np.asarray(json.dumps(identity))


def _upgrade_platform(arrays: dict[str, Array], start: Ratings) -> None:
    """Format 1 has no log, only people's histories. Their rows are dated at the step of saving."""
    for key in [key for key in arrays if key.startswith("service.")]:
        arrays[key.replace("service.", "platform.", 1)] = arrays.pop(key)
    arrays["platform.trained_at"] = np.asarray(arrays["now"] * arrays["platform.cycle.rehearsed"])
    for name in Histories.STATE:
        arrays[f"platform.log.histories.{name}"] = arrays[f"people.histories.{name}"]
    starts, ends, items, values = (arrays[f"people.histories.{n}"] for n in Histories.STATE[:4])
    later = Rows(starts + grown(start.by_user.lengths, len(starts)), ends, items, values)
    places = later.places()
    events = Events.of(later.owners(), items[places], int(arrays["now"]), values[places])
    arrays |= {f"platform.log.{name}": column for name, column in events._asdict().items()}
    _upgrade_cycle(arrays)


def _upgrade_cycle(arrays: dict[str, Array]) -> None:
    """In format 1 nobody and nothing arrived in a cycle: it had room for all from the start."""
    cycle, memory = "platform.cycle.", "platform.cycle.declarative_memory."
    is_trained = arrays[f"{cycle}is_calibrated"] = arrays.pop(f"{cycle}rehearsed")
    n_users, n_items = len(arrays[f"{memory}learned"]), len(arrays["people.item_counts"])
    sizes = {f"{memory}learned_users": n_users, f"{memory}learned_items": n_items}
    arrays |= {key: np.asarray(size * is_trained) for key, size in sizes.items()}
    arrays[f"{memory}learned_events"] = np.asarray(0)
    for key in [key for key in arrays if re.fullmatch(rf"{cycle}attention\..*\.fitted", key)]:
        arrays[f"{key}_items"] = np.asarray(n_items)
