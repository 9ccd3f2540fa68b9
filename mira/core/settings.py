"""Settings that check themselves, and errors that name the key at fault."""

import ast
import inspect
import re
import sys
from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from typing import Any, Final, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic_core import PydanticCustomError

from mira.core.errors import MiraError, suggest

_UNION_BRANCH = re.compile(r"|(constrained-)?(int|float|str)|.*\[.*\]")
"""Parts of an error's location that name a type that pydantic tried, and not a key."""


def invalid(reason: str, key: str = "") -> PydanticCustomError:
    """An error for a validator to raise, about its own value or one `key` inside it."""
    return PydanticCustomError("invalid", "{reason}", {"reason": reason, "key": key})


class Settings(BaseModel):
    """Frozen values with declared ranges. A field's docstring is its documentation."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        validate_default=True,
        defer_build=True,
    )

    def __init_subclass__(cls, **keywords: Any) -> None:
        # Reading MIRA's own source would slow every command, so `meaning_of` does it on demand.
        super().__init_subclass__(**keywords)
        cls.model_config["use_attribute_docstrings"] = not is_builtin(cls.__module__)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise invalid(f"unknown key. {suggest(str(key), cls.model_fields)}", str(key))
        return values

    @field_validator("*", mode="wrap")
    @classmethod
    def _refuse_booleans_as_numbers(cls, value: Any, validate: Any) -> Any:
        checked = validate(value)
        if isinstance(value, bool) and type(checked) in (int, float):
            raise invalid(f"should be a number, not {str(value).lower()}.")
        return checked

    @classmethod
    def parse(cls, values: Mapping[str, Any], source: str = "") -> Self:
        """Check `values`, or raise one MiraError that starts with `source` and the dotted key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
        parts = [*first["loc"], first.get("ctx", {}).get("key", "")]
        key = ".".join(str(part) for part in parts if not _UNION_BRANCH.fullmatch(str(part)))
        reason = first["msg"].removeprefix("Input ").removeprefix("Value error, ")
        if first["type"] in ("model_type", "dict_type"):
            reason = "should be a table"
        if first["type"] not in ("invalid", "value_error"):
            reason = f"{reason}, not {first['input']!r:.60}."
        raise MiraError(": ".join(part for part in (source, key, reason) if part))


def is_builtin(module: str) -> bool:
    """Whether the module of this name is MIRA's own."""
    return module.startswith("mira.")


def meaning_of(settings: type[Settings], key: str) -> str:
    """Return a setting's documentation on one line: its own, or else the one that it inherits."""
    inherited = (
        _docstrings(owner.__module__).get((owner.__name__, key))
        for owner in settings.__mro__
        if is_builtin(owner.__module__)
    )
    words = settings.model_fields[key].description or next(filter(None, inherited), "")
    return " ".join(words.split())


@cache
def _docstrings(module: str) -> dict[tuple[str, str], str]:
    """The docstring of each annotated attribute in a module, by class and name."""
    found = {}
    for owner in ast.walk(ast.parse(inspect.getsource(sys.modules[module]))):
        if isinstance(owner, ast.ClassDef):
            for pair in pairwise(owner.body):
                match pair:
                    case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(words))):
                        found[owner.name, key] = words
    return found


FITTED: Final = "fitted"
"""In place of a number: whatever the log shows."""


def or_fitted(default: float) -> Any:
    """Return the field of a setting that is a number, or else "fitted"."""
    return Field(default, union_mode="left_to_right")
