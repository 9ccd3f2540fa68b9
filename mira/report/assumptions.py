"""What a result rests on: the world, the people and the arms."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mira.core.overrides import Key, Leaves, dotted
from mira.core.registry import Component
from mira.core.settings import Settings, meaning_of
from mira.report.view import RunView
from mira.report.wording import counted, serving
from mira.scenario import Scenario
from mira.scenario.files import settings_of
from mira.scenario.layers import SCHEMA
from mira.scenario.schedule import SCHEDULE
from mira.scenario.usual import reason_for

_MOST_COHORTS, _MOST_DIFFERENCES = 9, 12
_PREFERENCES = "world.preferences"


class Setting(NamedTuple):
    """A row of the table of assumptions, in words."""

    name: str
    value: str
    meaning: str


def world(run: RunView) -> str:
    """Return a phrase with the size and source of the run's first world."""
    first = run.manifest["worlds"][0]
    sizes = f"{counted(first['users'], 'user')} and {counted(first['items'], 'item')}"
    return f"{sizes}, from {Path(first['data']).name}" if first["sha256"] else f"{sizes}, synthetic"


def preference_models(run: RunView) -> list[str]:
    """Return the names of the preference models that the scenario's arms and cells use."""
    leaves = SCHEMA.leaves(run.manifest["scenario"]).items()
    chosen = (v for key, v in leaves if ".".join(key).removesuffix(".name").endswith(_PREFERENCES))
    values = (one for value in chosen for one in (value if isinstance(value, list) else [value]))
    names = (value.get("name") if isinstance(value, dict) else value for value in values)
    return list(dict.fromkeys(filter(None, names))) or ["factors"]


def people(run: RunView, scenario: Scenario) -> dict[str, list[Setting]]:
    """Return the control's behaviour in the first cell, by cohort and then for everyone."""
    setup, sizes = scenario.first, run.manifest["worlds"][0]["cohorts"]
    idle = () if setup.world.has_tastes else ("drift", "hardening", "influence", "certainty")
    cohorts = {
        name: list(_settings(run, cohort, skipped=("share", "members", *idle)))
        for name, cohort in list(setup.cohorts.items())[:_MOST_COHORTS]
    }
    shared = [s for s in next(iter(cohorts.values())) if all(s in own for own in cohorts.values())]
    groups = {}
    for name, own in cohorts.items():
        title = f"Cohort {name}, {counted(sizes[name]['users'], 'user')}"
        groups[title] = [setting for setting in own if setting not in shared]
    others = tuple(set(type(setup.world).model_fields) - {"repeats"})
    groups["Everyone"] = [*shared, *_settings(run, setup.world, skipped=others)]
    if setup.society.network.name != "none":
        groups["Society"] = list(_settings(run, setup.society, skipped=idle))
    for name, creators in list(setup.creators.items())[:_MOST_COHORTS]:
        groups[f"Creators {name}"] = list(_settings(run, creators))
    groups["Turnover"] = list(_settings(run, setup.turnover))
    groups["Hooks"] = [Setting("Hook", *_component(run, "hooks", hook)) for hook in setup.hooks]
    return {title: settings for title, settings in groups.items() if settings}


def uncertain(run: RunView, scenario: Scenario) -> list[Setting]:
    """Return each uncertain setting with its values, and the reason for a usual range."""
    return [
        Setting(
            dotted(run.key(key)),
            one.words([spelt(run.setting(key[-1], value)) for value in one.values]),
            reason_for(key, one.values),
        )
        for key, one in scenario.uncertain.items()
    ]


def arms(
    run: RunView, scenario: Scenario, names: list[str]
) -> Iterator[tuple[str, str, list[str]]]:
    """Yield each arm's name, its recommender, and its scheduled or differing settings."""
    control = settings_of(scenario.first)
    for arm in names:
        setup = scenario.setups[0, arm]
        own = settings_of(setup)
        named = [("recommender", part, "name") for part in ("cycle", "backend")]
        # The defaults of a component that the control lacks would bury what was chosen.
        replaced = [k[:-1] for k in own if k[-1] == "name" and own[k] != control.get(k)]
        others = {
            "cell": [settings_of(scenario.setups[n, arm]) for n in range(1, len(scenario.cells))],
            "replicate": [settings_of(setups[0, arm]) for setups in scenario.extremes],
        }
        changes = [
            _change(run.key(key), run.setting(key[-1], value)) + _only_first(key, value, others)
            for key, value in own.items()
            if key not in named
            and (key[0] == SCHEDULE or control.get(key) != value)
            and (key[-1] == "name" or not _is_default(setup, key, value, replaced))
        ]
        if len(changes) > _MOST_DIFFERENCES:
            changes[_MOST_DIFFERENCES:] = [f"and {len(changes) - _MOST_DIFFERENCES} more"]
        yield arm, serving(setup.recommender), changes


def _only_first(key: Key, value: Any, others: dict[str, list[Leaves]]) -> str:
    """A swept or drawn value must not pass for the arm's own."""
    kinds = [kind for kind, rest in others.items() if any(one.get(key) != value for one in rest)]
    return f" in the first {' and '.join(kinds)}" if kinds else ""


def _change(key: tuple[str, ...], value: Any) -> str:
    if key[0] == SCHEDULE:
        return f"from step {key[1]}: {_change(key[2:], value)}"
    return f"{dotted(key).removesuffix('.name')} = {spelt(value)}"


def _is_default(setup: Any, key: tuple[str, ...], value: Any, replaced: list[Any]) -> bool:
    """Whether a setting is just what its newly named component comes with."""
    is_scheduled = key[0] == SCHEDULE
    part = setup.schedule[int(key[1])] if is_scheduled else setup
    for depth in range(2 * is_scheduled, len(key) - 1):
        part = part[key[depth]] if isinstance(part, dict) else getattr(part, key[depth])
        if isinstance(part, Component):
            if not is_scheduled and key[: depth + 1] not in replaced:
                return False
            default = type(part.settings)().model_dump(mode="json")
            for inner in key[depth + 1 :]:
                default = default.get(inner, {}) if isinstance(default, dict) else {}
            return bool(default == value)
    return False


def _settings(run: RunView, settings: Settings, skipped: tuple[str, ...] = ()) -> Iterator[Setting]:
    """Those that are switched on. A component is explained by its own description."""
    for key, value in settings:
        if key in skipped:
            continue
        meaning = meaning_of(type(settings), key)
        if isinstance(value, Component):
            value, meaning = (None, "") if value.name == "none" else _component(run, key, value)
        else:
            value = run.setting(key, str(value) if isinstance(value, Path) else value)
        if value:
            yield Setting(key.replace("_", " ").capitalize(), spelt(value), meaning)


def _component(run: RunView, key: str, part: Component[Any]) -> tuple[str, str]:
    """Its name with its settings, and the first paragraph of its description."""
    table = run.setting(key, part.table()) | {"name": part.name}
    return spelt(table), (inspect.getdoc(part.factory) or "").split("\n\n")[0]


def spelt(value: object) -> str:
    """Return a setting's value in words, with a component as its name and its settings."""
    if isinstance(value, list):
        return f"[{', '.join(map(spelt, value))}]"
    if isinstance(value, dict) and "name" in value:
        own = [f"{key} = {spelt(inner)}" for key, inner in value.items() if key != "name"]
        return f"{value['name']} ({', '.join(own)})" if own else str(value["name"])
    return str(value).lower() if isinstance(value, bool) else str(value)
