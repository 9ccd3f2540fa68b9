"""Everything that a scenario can name, described from its one definition."""

import json
import tomllib
from typing import Any

from mira.agents.behaviour.boredom import BOREDOMS
from mira.agents.behaviour.choice import CHOICES
from mira.agents.behaviour.churn import CHURNS
from mira.agents.behaviour.drift import DRIFTS
from mira.agents.behaviour.settings import USERS, CohortSettings
from mira.agents.behaviour.styles import STYLES
from mira.agents.creators.settings import CREATORS, CreatorSettings
from mira.agents.creators.strategies import STRATEGIES
from mira.agents.preferences import PREFERENCES
from mira.agents.social.influence import INFLUENCES
from mira.agents.social.networks import NETWORKS
from mira.agents.social.suggestions import FRIEND_RECOMMENDERS
from mira.agents.social.unfollowing import UNFOLLOWINGS
from mira.core.errors import MiraError
from mira.core.registry import Entry, Registry
from mira.core.settings import Settings, meaning_of
from mira.data.tastes import TASTES
from mira.metrics.definitions import METRICS
from mira.modules.backends import BACKENDS
from mira.modules.blueprint import SCHEMES
from mira.modules.codelets import CODELETS
from mira.modules.mind import MODULES
from mira.modules.presets import CYCLES
from mira.modules.rerankers import RERANKERS
from mira.scenario.files import shipped_scenarios
from mira.scenario.hooks import HOOKS
from mira.scenario.schema import Setup

REGISTRIES: dict[str, Registry[Any]] = {
    "cycles": CYCLES,
    "backends": BACKENDS,
    "codelets": CODELETS,
    "schemes": SCHEMES,
    "rerankers": RERANKERS,
    "users": USERS,
    "styles": STYLES,
    "choices": CHOICES,
    "drifts": DRIFTS,
    "boredoms": BOREDOMS,
    "churns": CHURNS,
    "preferences": PREFERENCES,
    "tastes": TASTES,
    "networks": NETWORKS,
    "influences": INFLUENCES,
    "unfollowings": UNFOLLOWINGS,
    "friend-recommenders": FRIEND_RECOMMENDERS,
    "strategies": STRATEGIES,
    "creators": CREATORS,
    "hooks": HOOKS,
    "metrics": METRICS,
}


def describe_settings(settings: type[Settings]) -> dict[str, dict[str, str]]:
    """Each setting's default, as TOML spells it, and its meaning. Inner tables give dotted keys."""
    try:
        defaults = settings.parse({}).model_dump(mode="json")
    except MiraError:  # A plug-in may have settings without a default.
        defaults = settings.model_construct().model_dump(mode="json", warnings=False)
    described: dict[str, dict[str, str]] = {}
    for key, field in settings.model_fields.items():
        inner, default = field.annotation, defaults.get(key)
        if isinstance(inner, type) and issubclass(inner, Settings):
            described |= {f"{key}.{name}": row for name, row in describe_settings(inner).items()}
            continue
        if isinstance(default, dict) and "name" in default:
            default = default["name"]
        shown = "" if field.default_factory else "unset" if default is None else json.dumps(default)
        shown = shown if key in defaults else "required"
        described[key] = {"default": shown, "meaning": meaning_of(settings, key)}
    return described


def catalogue_of_parts() -> dict[str, dict[str, Any]]:
    """Return each registered component's `summary` and `settings`, by kind and name."""

    def described(entry: Entry) -> dict[str, Any]:
        return {"summary": entry.summary, "settings": describe_settings(entry.settings)}

    parts: dict[str, dict[str, Any]] = {
        kind: {name: described(entry) for name, entry in registry.entries.items()}
        for kind, registry in REGISTRIES.items()
    }
    parts["modules"] = {
        f"{slot} = {name}": described(entry)
        for slot, registry in MODULES.items()
        for name, entry in registry.entries.items()
    }
    parts["scenarios"] = {
        name: {"summary": tomllib.loads(path.read_text("utf-8"))["name"], "settings": {}}
        for name, path in shipped_scenarios().items()
    }
    return parts


def reference_page() -> str:
    """docs/reference.md. Metrics have a page of their own."""
    keys = describe_settings(Setup)
    for table, settings in ("cohorts", CohortSettings), ("creators", CreatorSettings):
        del keys[table]
        keys |= {f"{table}.NAME.{key}": row for key, row in describe_settings(settings).items()}
    lines = [
        "# Reference\n",
        "Generated from the source by `python -m mira.scenario.reference > docs/reference.md`.",
        "`mira list KIND` prints the same. See also [scenarios](scenarios.md) and",
        "[metrics](metrics.md).\n",
        "## Scenario keys\n\n| Key | Default | Meaning |\n|---|---|---|",
        *(_row(key, keys[key]) for key in sorted(keys, key=lambda key: key.rpartition(".")[0])),
    ]
    for kind, parts in catalogue_of_parts().items():
        if kind in ("metrics", "scenarios"):
            continue
        lines.append(f"\n## {kind.capitalize()}\n\n| Name | What it is |\n|---|---|")
        lines += [f"| `{name}` | {part['summary']} |" for name, part in parts.items()]
        owners: dict[str, list[str]] = {}
        for name, part in parts.items():
            for key, setting in part["settings"].items():
                owners.setdefault(_row(key, setting), []).append(f"`{name}`")
        if owners:
            lines.append("\n| Setting | Default | Meaning | Of |\n|---|---|---|---|")
        for row, names in owners.items():
            lines.append(f"{row} {'all' if len(names) == len(parts) else ', '.join(names)} |")
    return "\n".join(lines)


def _row(key: str, setting: dict[str, str]) -> str:
    default = f"`{setting['default']}`" if setting["default"] else ""
    return f"| `{key}` | {default} | {setting['meaning']} |"


if __name__ == "__main__":
    print(reference_page())
