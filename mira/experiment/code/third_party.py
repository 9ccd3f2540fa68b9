"""Third-party components: the code and variables that they can reach, and a hash of those."""

import dis
import hashlib
import itertools
import random
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import cached_property, partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from mira.core.registry import Component, is_builtin
from mira.experiment.code.sources import is_standard, libraries_of
from mira.experiment.storage.inputs import settings_in

MISSING = object()
"""The value of a variable that is not set."""
_CONSTANTS = str, bytes, int, float, complex, range, Enum, np.generic, type(None)
_COLLECTIONS = list, tuple, set, frozenset, deque
_GENERATORS = random.Random, np.random.RandomState, np.random.Generator, itertools.count
_GLOBAL_ACCESS = "LOAD_GLOBAL", "STORE_GLOBAL", "LOAD_NAME"
_CLASS_MACHINERY = "__", "_abc_", "model_config", "model_fields", "model_computed_fields"


def third_party_components(settings: object) -> list[Component[Any]]:
    """Return the components at any depth of `settings` whose code is not MIRA's."""
    parts = (part for part in settings_in(settings) if isinstance(part, Component))
    return [part for part in parts if not is_builtin(getattr(part.factory, "__module__", ""))]


class Variable(NamedTuple):
    """A name in a class, or in the dictionary of a module or an object."""

    holder: type | dict[str, Any]
    name: str

    def get(self) -> Any:
        names = vars(self.holder) if isinstance(self.holder, type) else self.holder
        return names.get(self.name, MISSING)

    def set(self, value: object) -> None:
        if value is self.get():
            return
        if isinstance(self.holder, type):
            if value is MISSING:
                delattr(self.holder, self.name)
            else:
                setattr(self.holder, self.name, value)
        elif value is MISSING:
            del self.holder[self.name]
        else:
            self.holder[self.name] = value


class Reach:
    """What some components refer to, followed through their authors' code but into no library."""

    def __init__(self, components: Iterable[Component[Any]]) -> None:
        self.functions: list[FunctionType] = []
        self.modules: set[str] = set()
        """The names of all modules met, libraries' too."""
        self._holders: list[type | dict[str, Any]] = []
        self._globals: dict[tuple[int, str], Variable] = {}
        self._seen: dict[int, object] = {}
        components = list(components)
        self._authored = {part.origin.partition(".")[0]: True for part in components}
        waiting: list[object] = [
            one for part in components for one in (part.factory, part.settings)
        ]
        while waiting:
            waiting += self._visit(waiting.pop())
        for part in components:
            if self.is_authored(type(part.settings).__module__):
                private = part.settings.__pydantic_private__
                self._holders += [vars(part.settings), *([] if private is None else [private])]

    def variables(self) -> list[Variable]:
        """Return the globals that the code names, and its classes' and settings' attributes."""
        attributes = (Variable(at, name) for at in self._holders for name in _attributes(at))
        return [*self._globals.values(), *attributes]

    def is_authored(self, module: str) -> bool:
        """Whether a module is the components' author's, and not Python's, MIRA's or a library's."""
        top = module.partition(".")[0]
        if top not in self._authored:
            self._authored[top] = not (is_standard(top) or libraries_of(top))
        return self._authored[top] and not is_standard(top)

    def is_mutable_data(self, value: object) -> bool:
        """Whether a value can change in place and be copied, unlike a library's model or client."""
        if isinstance(value, np.ndarray):
            return bool(value.flags.writeable) and not isinstance(value, np.memmap)
        plain = list, dict, set, deque, bytearray, SimpleNamespace, *_GENERATORS
        return isinstance(value, plain) or self._is_authored_object(value)

    def digest(self) -> str:
        """Return a hash of the code and its variables, the same in any process and file."""
        facts: list[object] = [(v.name, v.get()) for v in self.variables()]
        for function in self.functions:
            # A mutable value in a closure is its caller's, and changes as the code runs.
            fixed = [value for value in _closure(function) if not self.is_mutable_data(value)]
            facts.append((function.__code__, function.__defaults__, function.__kwdefaults__, fixed))
        return self.fingerprint(facts)

    def fingerprint(self, root: object) -> str:
        """Return a hash of a value's content. A library's object counts by its type."""
        digest, waiting = hashlib.sha256(), [root]
        seen: dict[int, tuple[int, object]] = {}
        while waiting:
            if isinstance(value := waiting.pop(), (*_CONSTANTS, bytearray, itertools.count)):
                text = repr(value)
            elif id(value) in seen:
                text = f"#{seen[id(value)][0]}"
            else:
                # Whether equal tuples are one object is up to the compiler.
                if self.is_mutable_data(value):
                    seen[id(value)] = len(seen), value
                waiting += (parts := list(self._content(value)))
                text = f"{type(value).__name__}({len(parts)})"
            digest.update(f"{text},".encode(errors="replace"))
        return digest.hexdigest()

    def _content(self, value: Any) -> Iterable[object]:
        if isinstance(value, set | frozenset):
            return sorted(map(self.fingerprint, value))
        if isinstance(value, _COLLECTIONS):
            return value
        if isinstance(value, dict):
            return itertools.chain.from_iterable(value.items())
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, type):
            return [kind.__name__ for kind in value.__mro__]
        if isinstance(value, FunctionType | ModuleType | PurePath):
            return [value.name if isinstance(value, PurePath) else value.__name__]
        if isinstance(value, partial):
            return value.func, value.args, value.keywords
        if isinstance(value, random.Random):
            return value.getstate()
        if isinstance(value, np.random.RandomState):
            return [value.get_state(legacy=False)]
        if isinstance(value, np.random.Generator):
            return [value.bit_generator.state]
        if isinstance(value, np.ndarray) or hasattr(type(value), "to_numpy"):
            array = np.asarray(value)
            if array.dtype.hasobject:
                return [array.tolist()]
            return array.shape, str(array.dtype), hashlib.sha256(array.tobytes()).digest()
        if isinstance(value, SimpleNamespace) or self._is_authored_object(value):
            return [vars(value)]
        return ()

    def _is_authored_object(self, value: object) -> bool:
        is_object = not isinstance(value, type) and hasattr(value, "__dict__")
        return is_object and self.is_authored(type(value).__module__)

    def _visit(self, value: Any) -> Iterable[object]:
        """Note a value, and return those that it refers to."""
        if isinstance(value, _CONSTANTS) or id(value) in self._seen:
            return ()
        self._seen[id(value)] = value
        inner: Iterable[object] = ()
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, type):
            self.modules.add(value.__module__)
            if self.is_authored(value.__module__):
                self._holders.append(value)
                methods = [v for v in vars(value).values() if isinstance(v, FunctionType)]
                inner = *value.__bases__, *methods, *map(vars(value).get, _attributes(value))
        elif isinstance(value, FunctionType):
            inner = *self._follow(value), vars(value).get("__wrapped__")
        elif isinstance(value, staticmethod | classmethod | MethodType):
            inner = [value.__func__]
        elif isinstance(value, partial | cached_property | property):
            inner = [value.fget if isinstance(value, property) else value.func]
        elif isinstance(value, (dict, *_COLLECTIONS)):
            inner = value.values() if isinstance(value, dict) else value
        elif self._is_authored_object(value):
            inner = type(value), *vars(value).values()
        else:
            inner = type(value), getattr(value, "__dict__", {}).get("__wrapped__")
        return inner

    def _follow(self, function: FunctionType) -> Iterator[object]:
        """Note the globals that a function names, and yield all that it refers to."""
        self.modules.add(home := function.__globals__.get("__name__", ""))
        if not self.is_authored(home):
            return
        self.functions.append(function)
        yield from (*_closure(function), function.__defaults__, function.__kwdefaults__)
        steps = [step for code in _nested(function.__code__) for step in dis.get_instructions(code)]
        named = [step.argval for step in steps if step.opname in _GLOBAL_ACCESS]
        values: list[Any] = [
            *self._note(function.__globals__, named),
            *self._imported(function, steps),
        ]
        # Any name in the function may be an attribute of a module that it uses. The list grows.
        names, opened = [step.argval for step in steps if step.opcode in dis.hasname], set()
        for value in values:
            is_new = isinstance(value, ModuleType) and value not in opened
            if is_new and self.is_authored(value.__name__):
                opened.add(value)
                values += self._note(vars(value), names)
        yield from values

    def _imported(self, function: FunctionType, steps: list[dis.Instruction]) -> Iterator[object]:
        """Run a function's imports of its author's modules now, to see what those hold."""
        steps = [step for step in steps if step.opname != "EXTENDED_ARG"]
        for level, names, module in zip(steps, steps[1:], steps[2:], strict=False):
            if module.opname != "IMPORT_NAME":
                continue
            self.modules.update(() if level.argval else [module.argval])
            if level.argval or self.is_authored(module.argval):
                # If it fails, the function will say so itself, should it ever get that far.
                with suppress(Exception):
                    scope = function.__globals__
                    yield __import__(module.argval, scope, None, names.argval, level.argval)

    def _note(self, namespace: dict[str, Any], names: list[str]) -> list[Any]:
        variables = [Variable(namespace, name) for name in names if not name.startswith("__")]
        self._globals |= {(id(namespace), variable.name): variable for variable in variables}
        return [variable.get() for variable in variables]


def _attributes(holder: type | Mapping[str, Any]) -> list[str]:
    names = vars(holder) if isinstance(holder, type) else holder
    return sorted(name for name in names if not name.startswith(_CLASS_MACHINERY))


def _closure(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The cell is empty.
            yield cell.cell_contents


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
