"""Keeping the meaning of scenario files that an earlier release wrote."""

import json
from pathlib import Path

from mira.core.formats import FORMAT
from mira.core.overrides import Leaves
from mira.scenario.schema import SYNTHETIC


def unmarked_format(path: Path) -> int:
    """Return the format of a scenario file that has no `format` key.

    Format 1 wrote none, so the manifest of its run speaks for it. Any other such file is a user's
    own, and takes the present defaults.
    """
    try:
        manifest = json.loads(path.with_name("manifest.json").read_bytes())
        return 1 if path.name == "scenario.toml" and manifest["format"] == 1 else FORMAT
    except (OSError, ValueError, KeyError, TypeError):
        return FORMAT


def old_defaults(format: int, leaves: Leaves) -> Leaves:
    """Return the values that give a file of that format its old behaviour where it is silent."""
    defaults: Leaves = {}
    if format < 2:
        defaults["recommender", "cycle", "name"] = "lida"
        if leaves.get(("world", "data"), SYNTHETIC) != SYNTHETIC:
            defaults["world", "missing"] = []
            if not any(key[:2] == ("world", "events") for key in leaves):
                defaults["world", "events"] = "taken"
    return defaults
