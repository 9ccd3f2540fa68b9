"""Dotted keys: the one way in which a file, `--set`, an arm and a sweep all give settings."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, get_args, get_origin

from pydantic.fields import FieldInfo

from mira.core.errors import MiraError, suggest
from mira.core.registry import Registry
from mira.core.settings import Settings

Key = tuple[str, ...]
Leaves = dict[Key, Any]
Overrides = Mapping[str, Any] | Iterable[str]
"""A mapping from dotted keys to values, or strings of the form KEY=VALUE."""


def dotted(key: Key) -> str:
    """Return a key as text, with quotes around any part that holds a dot."""
    return ".".join(f'"{part}"' if "." in part else part for part in key)


def split_key(text: str) -> Key:
    """The parts of a dotted key, in which a part that holds dots is quoted."""
    try:
        ((key, _),) = _walk(tomllib.loads(f"{text} = 0"), ())
    except ValueError:
        return tuple(part.strip() for part in text.split("."))
    return key


def parse_overrides(overrides: Overrides | None) -> dict[str, Any]:
    """Return a value for each dotted key. A VALUE is read as TOML, or else as plain text."""
    if isinstance(overrides, Mapping):
        return dict(overrides)
    parsed = {}
    for override in [overrides] if isinstance(overrides, str) else overrides or ():
        key, equals, value = override.partition("=")
        if not equals or not key.strip():
            raise MiraError(f"--set needs KEY=VALUE, such as steps=20, not '{override}'.")
        try:
            parsed[key] = tomllib.loads(f"value = {value}")["value"]
        except (tomllib.TOMLDecodeError, RecursionError):
            parsed[key] = value.strip()
    return parsed


def nest(leaves: Leaves) -> dict[str, Any]:
    """Return nested tables, from a value for each key."""
    tree: dict[str, Any] = {}
    for key, value in leaves.items():
        table = tree
        for depth, part in enumerate(key[:-1]):
            if not isinstance(table := table.setdefault(part, {}), dict):
                raise MiraError(f"{dotted(key)}: {dotted(key[: depth + 1])} is not a table.")
        if value != {} or key[-1] not in table:
            table[key[-1]] = {} if value == {} else value
    return tree


def overlaid(earlier: Leaves, later: Leaves) -> Leaves:
    """Return both layers' settings. A later list also wins in what it says of its components."""
    if not any(isinstance(value, list) for value in later.values()):
        return earlier | later

    def is_restated(key: Key) -> bool:
        return any(
            _name_of(entry) == key[depth] and key[depth + 1 :] in dict(_walk(entry, ()))
            for depth in range(1, len(key) - 1)
            if isinstance(entries := later.get(key[:depth]), list)
            for entry in entries
        )

    return {k: v for k, v in earlier.items() if k in later or not is_restated(k)} | later


def _name_of(entry: Any) -> Any:
    return entry.get("name") if isinstance(entry, Mapping) else entry


def _walk(value: Any, key: Key) -> Iterator[tuple[Key, Any]]:
    if isinstance(value, Mapping) and value:
        for part, inner in value.items():
            yield from _walk(inner, (*key, str(part)))
    else:  # A manifest is JSON, which has no dates.
        yield key, value.isoformat() if isinstance(value, date) else value


def _registry_of(field: FieldInfo | None) -> Registry[Any] | None:
    for mark in field.metadata if field else ():
        if isinstance(mark, Registry):
            return mark
    return None


@dataclass(frozen=True)
class Schema:
    """Resolves dotted keys against `root`, the settings class that they belong to."""

    root: type[Settings]

    def field(self, key: Key) -> FieldInfo | None:
        """Return the field that `key` names, or None if there is none."""
        return dict(self._fields(key)).get(len(key))

    def registry(self, key: Key) -> Registry[Any] | None:
        """The registry of the component that `key` names, if it names one."""
        return _registry_of(self.field(key))

    def list_of(self, key: Key) -> Key:
        """Return the key of the list of components that `key` reaches into by a name, or ()."""
        for depth, field in self._fields(key[:-1]):
            if get_origin(field.annotation) is list:
                marks = get_args(get_args(field.annotation)[0])
                return key[:depth] if any(isinstance(mark, Registry) for mark in marks) else ()
        return ()

    def leaves(self, table: Mapping[str, Any]) -> Leaves:
        """One entry per value. A component given by name alone becomes the value of its `name`."""
        return {
            (*key, "name") if self.registry(key) and value != {} else key: value
            for text, inner in table.items()
            for key, value in _walk(inner, split_key(text))
        }

    def accepts(self, key: Key, leaves: Leaves) -> bool:
        """False for a setting that the component which `leaves` name does not have, or of
        one that their list leaves out.
        """
        for depth, field in self._fields(key[:-1]):
            if (registry := _registry_of(field)) and key[depth] != "name":
                entry = registry.entries.get(str(leaves.get((*key[:depth], "name"), field.default)))
                if entry is None:
                    break
                if key[depth] not in entry.settings.model_fields:
                    return False
        place = self.list_of(key)
        return not place or key[len(place)] in map(_name_of, self._entries(place, leaves))

    def tree(self, leaves: Leaves) -> dict[str, Any]:
        """Nested tables, in which a component that has settings but no name gets the default."""
        leaves = self._folded(leaves)
        names = {
            (*key[:depth], "name"): field.default
            for key in leaves
            for depth, field in self._fields(key)
            if _registry_of(field)
        }
        return nest(leaves | {key: name for key, name in names.items() if key not in leaves})

    def _fields(self, key: Key) -> Iterator[tuple[int, FieldInfo]]:
        """The fields along `key`, each with the number of the parts that name it."""
        kind: Any = self.root
        field = None
        for depth, part in enumerate(key, 1):
            if registry := _registry_of(field):
                # Whichever component is named, a setting of this name means the same.
                owners = (entry.settings for entry in registry.entries.values())
                kind = next((owner for owner in owners if part in owner.model_fields), None)
            if get_origin(kind) is dict:
                kind, field = get_args(kind)[1], None
            elif field := getattr(kind, "model_fields", {}).get(part):
                kind = field.annotation
                yield depth, field
            else:
                return

    def _entries(self, place: Key, leaves: Leaves) -> list[Any]:
        field = self.field(place)
        entries = leaves.get(place, field and field.get_default(call_default_factory=True))
        return list(entries) if isinstance(entries, list | tuple) else []

    def _folded(self, leaves: Leaves) -> Leaves:
        """Move each setting of a listed component into its list."""
        places = {key: place for key in leaves if (place := self.list_of(key))}
        folded = {key: value for key, value in leaves.items() if key not in places}
        for key, place in places.items():
            entries, (name, *setting) = self._entries(place, folded), key[len(place) :]
            if not setting or setting == ["name"]:
                raise MiraError(
                    f"{dotted(place)}: should be a list of names, or of tables with a name. A "
                    f"setting of a listed one is {dotted(place)}.NAME.SETTING."
                )
            if name not in (names := list(map(_name_of, entries))):
                advice = suggest(name, map(str, names)) if names else "Add it to that list."
                raise MiraError(f"{dotted(key)}: {dotted(place)} does not list '{name}'. {advice}")
            for at in (at for at, own in enumerate(names) if own == name):
                table = entries[at] if isinstance(entries[at], Mapping) else {"name": name}
                entries[at] = nest(dict(_walk(table, ())) | {tuple(setting): leaves[key]})
            folded[place] = entries
        return folded
