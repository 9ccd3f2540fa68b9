"""The mechanisms that a run uses, and their settings, as their own definitions describe them."""

import inspect
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations, groupby
from math import prod
from typing import Any, NamedTuple

from mira.core.overrides import Key, dotted
from mira.core.registry import Component
from mira.core.settings import Settings, is_builtin, meaning_of
from mira.report.assumptions import spelt
from mira.report.view import RunView
from mira.report.wording import listed
from mira.scenario import Scenario, Setup
from mira.scenario.schema import Phase
from mira.scenario.unused import unused_keys

_OWNED = {"cohorts": "cohort", "creators": "creator group"}
_PLACEHOLDERS = "none", "plain", "standard"
"""MIRA's components of these names add nothing to the model."""
_SYNTHETIC_ONLY = "tastes", "bias_deviation", "axis", "catalogue_axis"
_ARGUMENTS = re.compile(r"\n\n(Args|Attributes|Returns|Raises):.*", re.S)
_MOST_CELLS = 12


class Place(NamedTuple):
    """Where a value holds. `step` counts the spans between scheduled changes."""

    owner: str
    arm: str
    step: int
    cell: int
    replicate: int


class Row(NamedTuple):
    """A setting in words. Where its value varies, each value says where it holds."""

    name: str
    value: str
    meaning: str


@dataclass
class Mechanism:
    """A component or, without a `name`, a table of the scenario's own settings."""

    key: str
    """Such as `cohorts.drift`, without the name of the cohort."""
    kind: str = ""
    name: str = ""
    description: str = ""
    is_plugin: bool = False
    where: str = ""
    """The arms, cohorts, steps and cells that use it, or "" if all do."""
    rows: list[Row] = field(default_factory=list)


class _Use(NamedTuple):
    key: str
    owner: str
    part: Component[Any] | None
    settings: dict[str, tuple[str, str]]
    """The value and the meaning of each that has an effect. The value is "" if it is off."""


def mechanisms(run: RunView) -> list[Mechanism]:
    """Return what has an effect in any unit of a run at any step, in the order of the schema."""
    scenario = run.scenario
    steps = sorted({step for key in scenario.setups for step in scenario.course(*key).phases})
    wording = _Wording(scenario, steps)
    clicks = run.is_clicks
    found: dict[tuple[str, str], dict[Place, _Use]] = defaultdict(dict)
    everywhere: dict[str, list[Place]] = defaultdict(list)
    for cell, arm, replicate, setup in _setups(scenario):
        own = {id(p): _Reader(run, p, clicks).uses() for p in setup.phases.values()}
        for span, step in enumerate(steps):
            phase, place = setup.at(step), Place("", arm, span, cell, replicate)
            for use in own[id(phase)]:
                name = use.part.name if use.part else ""
                found[use.key, name][place._replace(owner=use.owner)] = use
            for table in Phase.model_fields:
                owners = getattr(phase, table) if table in _OWNED else ()
                everywhere[table] += [place._replace(owner=owner) for owner in owners or [""]]
    # The components of one key stay together, though later arms bring more of them.
    keys, tables = list(dict.fromkeys(key for key, _ in found)), list(Phase.model_fields)
    order = sorted(found, key=lambda at: (tables.index(_table(at[0])), keys.index(at[0])))
    return [_mechanism(run, found[at], everywhere[_table(at[0])], wording) for at in order]


def description_of(run: RunView, part: Component[Any]) -> str:
    """Return a component's docstring on one line, without what is meant for programmers."""
    text = " ".join(_ARGUMENTS.sub("", inspect.getdoc(part.factory) or "").split())
    # One that has none inherits the docstring of its base, which says nothing about it.
    return _public(run, text, part) if part.factory.__doc__ else ""


def _public(run: RunView, text: str, part: Component[Any] | None) -> str:
    """A plug-in's words may hold a path or an id."""
    text = text.replace("`", "")
    return text if not part or is_builtin(part.origin) else str(run.setting("name", text))


def _table(key: str) -> str:
    return key.partition(".")[0]


def _setups(scenario: Scenario) -> Iterator[tuple[int, str, int, Setup]]:
    """Two replicates show which values are drawn: two of each listed value, and those with the
    least and the most of each range.
    """
    drawers: dict[Hashable, list[tuple[float, int]]] = defaultdict(list)
    lists = {dotted(key) for key, one in scenario.uncertain.items() if one.kind == "values"}
    for replicate in range(scenario.first.replicates):
        for key, value in scenario.drawn_values(replicate).items():
            label, size = (repr(value), 0) if key in lists else (None, value)
            drawers[key, label].append((size, replicate))
    for replicate in sorted({0, *(end(own)[1] for own in drawers.values() for end in (min, max))}):
        for cell, arm in scenario.setups:
            yield cell, arm, replicate, scenario.course(cell, arm, replicate)


def _mechanism(
    run: RunView, uses: dict[Place, _Use], everywhere: list[Place], wording: "_Wording"
) -> Mechanism:
    key, _, part, _ = next(iter(uses.values()))
    noun = _OWNED.get(_table(key), "")
    meanings = {name: words for use in uses.values() for name, (_, words) in use.settings.items()}
    rows = []
    for name, meaning in meanings.items():
        values = {at: use.settings[name][0] for at, use in uses.items() if name in use.settings}
        if any(values.values()):
            values = {place: value or "none" for place, value in values.items()}
            rows.append(Row(name, wording.values(values, noun), meaning))
    where = wording.where({place: place in uses for place in everywhere}, noun)
    if not part:
        return Mechanism(key, where=where, rows=rows)
    description, is_plugin = description_of(run, part), not is_builtin(part.origin)
    return Mechanism(key, part.kind, part.name, description, is_plugin, where, rows)


class _Reader:
    """Finds the tables and components of one phase that have an effect."""

    def __init__(self, run: RunView, phase: Phase, clicks: bool) -> None:
        self._run, self._phase, self._uses = run, phase, list[_Use]()
        self._unused = set(unused_keys(phase, clicks))
        if not phase.world.is_synthetic:
            self._unused |= {("world", key) for key in _SYNTHETIC_ONLY}
        if len(phase.cohorts) == 1:
            self._unused |= {("cohorts", *phase.cohorts, key) for key in ("share", "members")}

    def uses(self) -> list[_Use]:
        for table in Phase.model_fields:
            value = getattr(self._phase, table)
            if table in _OWNED:
                for owner, settings in value.items():
                    self._add((table, owner), settings)
            elif isinstance(value, Settings):
                self._add((table,), value)
            else:
                self._value((table,), value)
        return self._uses

    def _add(self, key: Key, settings: Settings, part: Component[Any] | None = None) -> None:
        owner, inner = (key[1], key[2:]) if key[0] in _OWNED else ("", key[1:])
        self._uses.append(use := _Use(dotted((key[0], *inner)), owner, part, {}))
        for name, value, meaning in self._settings(key, settings, part):
            use.settings[dotted(name[len(key) :])] = value, _public(self._run, meaning, part)

    def _settings(
        self, table: Key, settings: Settings, part: Component[Any] | None
    ) -> Iterator[tuple[Key, str, str]]:
        for name, about in type(settings).model_fields.items():
            key, value = (*table, name), getattr(settings, name)
            if key in self._unused or name == "enabled":
                continue
            if not isinstance(value, Settings):
                # Outside components, a default of 0 or false is a mechanism that is switched off.
                is_off = not part and not value and value == about.default
                words = "" if is_off else self._value(key, value, settings)
                yield key, words, meaning_of(type(settings), name)
            elif getattr(value, "enabled", True):
                yield from self._settings(key, value, part)

    def _value(self, key: Key, value: Any, settings: Settings | None = None) -> str:
        """Spell a value, and add any components in it."""
        many = list(value.values()) if isinstance(value, dict) else value
        parts = many if isinstance(many, list) else [value]
        if not all(isinstance(part, Component) for part in parts):
            plain = settings and settings.model_dump(mode="json", include={key[-1]}).get(key[-1])
            return "" if plain is None else spelt(self._run.setting(key[-1], plain))
        used = [
            part
            for part in parts
            if getattr(part.settings, "enabled", True)
            and not (part.name in _PLACEHOLDERS and is_builtin(part.origin))
        ]
        names = [part.name for part in used]
        for at, part in enumerate(used):
            earlier = names[:at].count(part.name)
            own = replace(part, name=f"{part.name} (use {earlier + 1})") if earlier else part
            self._add(key, part.settings, own)
        return ", ".join(names)


class _Wording:
    """Says where something holds, by as few of a place's fields as decide it."""

    def __init__(self, scenario: Scenario, steps: list[int]) -> None:
        self._firsts = [max(step, 1) for step in steps]
        self._lasts = [*(step - 1 for step in steps[1:]), scenario.first.steps]
        self._counts = {"arm": len(scenario.arms), "step": len(steps), "cell": len(scenario.cells)}
        self._loose = ["replicate", *["cell"] * (len(scenario.cells) > _MOST_CELLS)]
        """Fields with too many values to name."""

    def where(self, is_used: Mapping[Place, bool], noun: str) -> str:
        named, loose = self._deciding(is_used)
        places = self._places([at for at, used in is_used.items() if used], named, noun)
        return ", ".join(filter(None, [places, *(f"some {name}s" for name in loose)]))

    def values(self, values: Mapping[Place, str], noun: str) -> str:
        named, loose = self._deciding(values)
        held: dict[Hashable, dict[str, None]] = defaultdict(dict)
        for place, value in values.items():
            held[_part(place, named)][value] = None
        words = {at: _one_of(list(own), loose) for at, own in held.items()}
        places: dict[str, list[Place]] = defaultdict(list)
        for place in values:
            places[words[_part(place, named)]].append(place)
        if len(places) == 1:
            return next(iter(places))
        return "; ".join(f"{v} ({self._places(own, named, noun)})" for v, own in places.items())

    def _deciding(self, values: Mapping[Place, Hashable]) -> tuple[list[str], list[str]]:
        def decide(fields: Iterable[str]) -> bool:
            seen: dict[Hashable, Hashable] = {}
            return all(seen.setdefault(_part(at, fields), v) == v for at, v in values.items())

        sizes = range(len(Place._fields) + 1)
        fewest = next(
            filter(decide, (own for n in sizes for own in combinations(Place._fields, n)))
        )
        loose = [name for name in fewest if name in self._loose]
        return [name for name in fewest if name not in self._loose], loose

    def _places(self, places: list[Place], fields: list[str], noun: str) -> str:
        distinct = list({_part(place, fields): place for place in places}.values())
        columns = [list(dict.fromkeys(getattr(at, name) for at in distinct)) for name in fields]
        if prod(map(len, columns)) > len(distinct):
            name, values = next(two for two in zip(fields, columns, strict=True) if two[1][1:])
            rest = [other for other in fields if other != name]
            alike: dict[Hashable, list[Place]] = defaultdict(list)
            for value in values:
                own = [at for at in distinct if getattr(at, name) == value]
                alike[frozenset(_part(at, rest) for at in own)] += own
            return " / ".join(self._places(own, fields, noun) for own in alike.values())
        return ", ".join(
            self._steps(own)
            if name == "step"
            else f"{noun if name == 'owner' else name}{'s' * (len(own) > 1)} "
            + listed(list(map(str, own)))
            for name, own in zip(fields, columns, strict=True)
            if len(own) != self._counts.get(name)
        )

    def _steps(self, spans: list[int]) -> str:
        runs = groupby(enumerate(sorted(spans)), lambda pair: pair[1] - pair[0])
        ends = [
            (self._firsts[(own := list(run))[0][1]], self._lasts[own[-1][1]]) for _, run in runs
        ]
        return listed(
            [f"steps {first} to {last}" if first < last else f"step {last}" for first, last in ends]
        )


def _part(place: Place, fields: Iterable[str]) -> tuple[Any, ...]:
    return tuple(getattr(place, name) for name in fields)


def _one_of(values: list[str], loose: list[str]) -> str:
    if len(values) == 1:
        return values[0]
    if "replicate" in loose:
        return "varies with each replicate's draws"
    return f"{' or '.join(values)}, by cell"
