"""The copy of its scenario that a run folder holds, and what the run's manifest says about it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from mira.core.errors import MiraError

MANIFEST, PROVENANCE, SCENARIO = "manifest.json", "provenance.json", "scenario.toml"


def manifest_beside(path: Path) -> dict[str, Any]:
    """Return the manifest of the run whose scenario.toml is `path`, or {} for any other file."""
    for name in (MANIFEST, PROVENANCE) if path.name == SCENARIO else ():
        # A user's own project may well have a manifest.json of some other kind.
        with suppress(OSError, ValueError, KeyError, TypeError):
            manifest: dict[str, Any] = json.loads(path.with_name(name).read_bytes())
            if isinstance(manifest["format"], int):
                return manifest
    return {}


def is_cut_short(path: Path, manifest: dict[str, Any]) -> bool:
    """Whether the file is only the start of the manifest's scenario, which may still parse."""
    if not isinstance(tables := manifest.get("scenario"), dict):
        return False
    text = path.read_text(encoding="utf-8", errors="ignore").rstrip()
    whole = tomli_w.dumps(tables).rstrip()
    return text != whole and whole.startswith(text)


def require_whole(path: Path) -> None:
    """Raise MiraError if `path` is a run's scenario.toml that has lost its end."""
    if is_cut_short(path, manifest_beside(path)):
        raise MiraError(
            f"{path} is cut short. `--resume` on its run mends it. If you mean to use it as it is, "
            "give it another name."
        )
