"""Replaceable parts, by name. The schema and `mira list` follow from what is registered here."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar, cast

from pydantic_core import core_schema

from mira.core.errors import MiraError, suggest
from mira.core.guard import Checks, Guarded, blaming, checked
from mira.core.settings import Settings, invalid, is_builtin

Part = TypeVar("Part")
Factory = TypeVar("Factory", bound=Callable[..., Any])


@dataclass(frozen=True)
class Component(Generic[Part]):
    """A part as a scenario chose it: its name and its settings."""

    name: str
    settings: Settings
    factory: Callable[..., Any]
    origin: str = ""
    """The module that registered it."""
    kind: str = "component"
    checks: type[Checks] = Checks

    def build(self, *context: object) -> Part:
        """Return the part, behind its checks if it is a third party's. One without state is its
        own settings.
        """
        stateless = self.factory is type(self.settings)
        with blaming(self.culprit):
            part = self.settings if stateless else self.factory(self.settings, *context)
        if self.checks is not Checks and not is_builtin(self.origin):
            part = Guarded(part, self.checks(self.culprit, *context))
        return cast(Part, part)

    def call(self, *arguments: object) -> Any:
        """Return the checked result of a component that is a function."""
        checks = self.checks(self.culprit)
        check = checks if callable(checks) and not is_builtin(self.origin) else None
        return checked(self.factory, self.culprit, check)(*arguments)

    @cached_property
    def culprit(self) -> str:
        """The words by which an error message names this component."""
        return f"The {self.kind} '{self.name}' of {Path(_place(self.origin)).name}"

    @cached_property
    def summary(self) -> str:
        """The first paragraph of the docstring."""
        return _summary(self.factory)

    def table(self) -> dict[str, Any]:
        """Return the name and the settings, as a scenario's table gives them."""
        return {"name": self.name, **self.settings.model_dump(mode="json", exclude_none=True)}


@dataclass(frozen=True)
class Entry:
    """A registered component. `origin` is the name of the module that registered it."""

    factory: Callable[..., Any]
    settings: type[Settings]
    origin: str

    @property
    def summary(self) -> str:
        """The first paragraph of the docstring."""
        return _summary(self.factory)


class Registry(Generic[Part]):
    """The parts of one kind.

    A settings field typed `Annotated[Component[Part], registry]` takes a name, or a table with
    `name` and that part's settings.
    """

    ALL: ClassVar[list["Registry[Any]"]] = []

    def __init__(self, kind: str, checks: type[Checks] = Checks) -> None:
        self.kind, self.checks = kind, checks
        self.entries: dict[str, Entry] = {}
        self.ALL.append(self)

    def register(
        self, name: str, settings: type[Settings] = Settings
    ) -> Callable[[Factory], Factory]:
        """Decorate a subclass of Settings, or anything called as `factory(settings, *context)`.

        A name can be taken once, though a notebook may run the same definition again.
        """
        if not isinstance(name, str) or not name:
            raise MiraError(f'A {self.kind} needs a name, as in register("mine").')
        if not (isinstance(settings, type) and issubclass(settings, Settings)):
            raise MiraError(f"The settings of the {self.kind} '{name}' must subclass Settings.")
        origin = sys._getframe(1).f_globals.get("__name__", "")

        def add(factory: Factory) -> Factory:
            own: Any = factory
            old = self.entries.get(name)
            if old and (old.origin, _title(old.factory)) != (origin, _title(factory)):
                raise MiraError(
                    f"The {self.kind} '{name}' is registered twice: it is already "
                    f"{_title(old.factory)} in {_place(old.origin)}. Choose another name."
                )
            stateless = isinstance(own, type) and issubclass(own, Settings)
            self.entries[name] = Entry(factory, own if stateless else settings, origin)
            return factory

        return add

    @staticmethod
    def default(name: str) -> Any:
        """A name as a field's default, which is checked and resolved like any other value."""
        return name

    def choose(self, choice: object) -> Component[Part]:
        """Return the component for a name or a table with `name`, with its settings checked."""
        if isinstance(choice, Component):
            return choice
        table = dict(choice) if isinstance(choice, Mapping) else {"name": choice}
        name = table.pop("name", None)
        if not isinstance(name, str):
            raise invalid(f"should be a name, or a table with a name. {suggest('', self.entries)}")
        if name not in self.entries:
            advice = suggest(name, self.entries)
            advice += "" if advice.endswith("?") else " One from a plug-in needs --plugin FILE.py."
            raise invalid(f"unknown {self.kind} '{name}'. {advice}")
        entry = self.entries[name]
        for key in table:
            if key not in (known := entry.settings.model_fields):
                raise invalid(f"'{name}' has no such setting. {suggest(key, known)}", key)
        settings = entry.settings.model_validate(table)
        return Component(name, settings, entry.factory, entry.origin, self.kind, self.checks)

    def __get_pydantic_core_schema__(self, *_: object) -> core_schema.CoreSchema:
        as_table = core_schema.plain_serializer_function_ser_schema(Component.table)
        return core_schema.no_info_plain_validator_function(self.choose, serialization=as_table)


def _summary(factory: Callable[..., Any]) -> str:
    return " ".join((inspect.getdoc(factory) or "").split("\n\n")[0].split())


def _title(factory: Callable[..., Any]) -> str:
    return getattr(factory, "__qualname__", repr(factory))


def _place(module: str) -> str:
    file = getattr(sys.modules.get(module), "__file__", None)
    return "MIRA" if is_builtin(module) else file or module
