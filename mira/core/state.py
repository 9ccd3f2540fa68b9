"""State as named arrays. A stateful part lists, in `STATE`, the attributes that change.

Each is an array, a number, a Python literal such as a string or a list of numbers, another part
with a `STATE`, or a dictionary of such parts. Anything else is refused when it is saved.
"""

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from mira.core.arrays import Array
from mira.core.errors import MiraError, PluginError
from mira.core.settings import is_builtin

_SCALAR, _LITERAL = ":scalar", ":literal"
"""Endings of the names of NumPy scalars, and of literals, which are kept as their source text."""


def export_state(part: object, prefix: str = "") -> dict[str, Array]:
    """Return the state of a part and of the parts inside it. Arrays are not copied."""
    arrays = {}
    for name, value in _members(part):
        key = prefix + name
        if _is_array(value):
            arrays[key + _SCALAR * isinstance(value, np.generic)] = np.asarray(value)
        elif _is_ours(part, name) or _is_part(value):
            arrays |= export_state(value, f"{key}.")
        else:
            arrays[key + _LITERAL] = np.asarray(_literal(value, part, name))
    return arrays


def restore_state(part: object, arrays: Mapping[str, Array], prefix: str = "") -> None:
    """Put exported state into a part built with the same settings.

    A part that derives something from its state rebuilds it in a method named `restored`.
    """
    for name, value in _members(part):
        key = prefix + name
        if key in arrays:
            is_number = not arrays[key].ndim and not isinstance(value, np.ndarray)
            setattr(part, name, arrays[key].item() if is_number else arrays[key].copy())
        elif key + _SCALAR in arrays:
            setattr(part, name, arrays[key + _SCALAR][()])
        elif key + _LITERAL in arrays:
            setattr(part, name, ast.literal_eval(arrays[key + _LITERAL].item()))
        elif _is_part(value) or (_is_ours(part, name) and not _is_array(value)):
            restore_state(value, arrays, f"{key}.")
        else:
            raise MiraError(f"The saved state has no value for {part.__class__.__name__}.{name}.")
    if restored := getattr(part, "restored", None):
        restored()


def carry_over(old: object, new: object, larger: bool = False) -> None:
    """Give a part the state of another of its class, if all their arrays have the same shapes.

    With `larger`, the new part has been built for more users or items, and always takes the state.
    Where its array or list is the larger, the old one goes into its leading corner.
    """
    arrays, own = export_state(old), export_state(new)
    if larger:
        arrays = {key: _in_corner(key, array, own.get(key)) for key, array in arrays.items()}
    shapes = [{key: array.shape for key, array in state.items()} for state in (arrays, own)]
    if arrays and old.__class__ is new.__class__ and (larger or shapes[0] == shapes[1]):
        restore_state(new, arrays)


def _in_corner(key: str, old: Array, new: Array | None) -> Array:
    if new is not None and key.endswith(_LITERAL):
        first, second = (ast.literal_eval(text.item()) for text in (old, new))
        are_lists = isinstance(first, list) and isinstance(second, list)
        return np.asarray(repr(first + second[len(first) :])) if are_lists else old
    if new is None or not 0 < old.ndim == new.ndim or np.greater(old.shape, new.shape).any():
        return old
    corner = new.astype(old.dtype)
    corner[tuple(map(slice, old.shape))] = old
    return corner


def _members(part: object) -> Iterator[tuple[str, Any]]:
    """An attribute that only learning creates is None until then."""
    if isinstance(part, dict):
        yield from ((str(name), value) for name, value in part.items())
        return
    names = getattr(part, "STATE", ())
    if isinstance(names, str):
        raise PluginError(f"{part.__class__.__name__}.STATE should be a tuple: ({names!r},).")
    for name in names:
        yield name, getattr(part, name, None)


def _is_array(value: object) -> bool:
    plain = type(value) in (np.ndarray, bool, int, float) or isinstance(value, np.generic)
    return plain and not np.asarray(value).dtype.hasobject


def _is_part(value: object) -> bool:
    if isinstance(value, dict):
        return bool(value) and all(hasattr(inner, "STATE") for inner in value.values())
    return hasattr(value, "STATE")


def _is_ours(part: object, name: str) -> bool:
    """MIRA's own classes also list parts that are absent, or that derive all that they know."""
    return isinstance(part, dict) or any(
        is_builtin(kind.__module__) and name in vars(kind).get("STATE", ())
        for kind in part.__class__.__mro__
    )


def _literal(value: object, part: object, name: str) -> str:
    with suppress(ValueError, SyntaxError):
        again = ast.literal_eval(text := repr(value))
        if type(again) is type(value) and again == value:
            return text
    raise PluginError(
        f"Cannot save {part.__class__.__name__}.{name}, which is {value!r:.60}. STATE may name "
        "NumPy arrays and numbers, and Python's own numbers, strings, lists, sets and dicts."
    )
