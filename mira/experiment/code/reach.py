"""The functions, modules and variables that third-party components can reach."""

import dis
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from mira.core.registry import Component
from mira.experiment.code.fingerprint import fingerprint
from mira.experiment.code.plain_data import plain_digest
from mira.experiment.code.third_party import COLLECTIONS, CONSTANTS, Authorship

MISSING = object()
"""The value of a variable that is not set."""
_GLOBAL_ACCESS = "LOAD_GLOBAL", "STORE_GLOBAL", "LOAD_NAME"
_CLASS_MACHINERY = "__", "_abc_", "model_config", "model_fields", "model_computed_fields"
_LARGE = 100
"""From this length, it is quicker to rule out that a collection holds code than to walk it."""


class Variable(NamedTuple):
    """A name in a class, or in the dictionary of a module or an object."""

    holder: type | dict[str, Any]
    name: str

    def get(self) -> Any:
        """Return the variable's value, or MISSING."""
        names = vars(self.holder) if isinstance(self.holder, type) else self.holder
        return names.get(self.name, MISSING)

    def set(self, value: object) -> None:
        """Assign a value, or delete the variable if that is MISSING."""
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
        self.authors = Authorship(components)
        waiting: list[object] = [
            one for part in components for one in (part.factory, part.settings)
        ]
        while waiting:
            waiting += self._visit(waiting.pop())
        for part in components:
            if self.authors.is_authored(type(part.settings).__module__):
                private = part.settings.__pydantic_private__
                self._holders += [vars(part.settings), *([] if private is None else [private])]

    def variables(self) -> list[Variable]:
        """Return the globals that the code names, and its classes' and settings' attributes."""
        attributes = (Variable(at, name) for at in self._holders for name in _attributes(at))
        return [*self._globals.values(), *attributes]

    def digest(self) -> str:
        """Return a hash of the code and its variables, the same in any process and file."""
        facts: list[object] = [(v.name, v.get()) for v in self.variables()]
        for function in self.functions:
            # A mutable value in a closure is its caller's, and changes as the code runs.
            fixed = [
                value for value in _closure(function) if not self.authors.is_mutable_data(value)
            ]
            facts.append((function.__code__, function.__defaults__, function.__kwdefaults__, fixed))
        return fingerprint(facts, self.authors)

    def _visit(self, value: Any) -> Iterable[object]:
        """Note a value, and return those that it refers to."""
        if isinstance(value, CONSTANTS) or id(value) in self._seen:
            return ()
        self._seen[id(value)] = value
        inner: Iterable[object] = ()
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, type):
            self.modules.add(value.__module__)
            if self.authors.is_authored(value.__module__):
                self._holders.append(value)
                methods = [v for v in vars(value).values() if isinstance(v, FunctionType)]
                inner = *value.__bases__, *methods, *map(vars(value).get, _attributes(value))
        elif isinstance(value, FunctionType):
            inner = *self._follow(value), vars(value).get("__wrapped__")
        elif isinstance(value, staticmethod | classmethod | MethodType):
            inner = [value.__func__]
        elif isinstance(value, partial | cached_property | property):
            inner = [value.fget if isinstance(value, property) else value.func]
        elif isinstance(value, (dict, *COLLECTIONS)):
            if len(value) < _LARGE or not plain_digest(value):
                inner = value.values() if isinstance(value, dict) else value
        elif self.authors.is_authored_object(value):
            inner = type(value), *vars(value).values()
        else:
            inner = type(value), getattr(value, "__dict__", {}).get("__wrapped__")
        return inner

    def _follow(self, function: FunctionType) -> Iterator[object]:
        """Note the globals that a function names, and yield all that it refers to."""
        self.modules.add(home := function.__globals__.get("__name__", ""))
        if not self.authors.is_authored(home):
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
            if is_new and self.authors.is_authored(value.__name__):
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
            if level.argval or self.authors.is_authored(module.argval):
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
