"""Hooks: plug-ins that act once a step, and record columns of their own."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mira.core.arrays import Array
from mira.core.guard import Checks, OutputError, instance, shaped
from mira.core.registry import Registry


class Hook:
    """A base for hooks, which are built as `hook(settings, simulation)` at step 0.

    Every method is given the `Simulation`. Attributes that change belong in `STATE`.
    """

    def __init__(self, settings: Any, simulation: Any) -> None:
        self.settings = settings

    def before_step(self, simulation: Any) -> None:
        """Act as a step opens, before arrivals and visits.

        An item that is published or retired here is on or off offer in this same step.
        """

    def after_step(self, simulation: Any) -> None:
        """Act once a step has closed, before it is measured and recorded."""

    def step_columns(self, simulation: Any) -> Mapping[str, float | str]:
        """Return columns for the table `steps`: a number or a text under each name.

        The names and types must be the same at every call, and it must change nothing.
        """
        return {}

    def user_columns(self, simulation: Any) -> Mapping[str, ArrayLike]:
        """Return columns for the table `users`: (len(simulation.people),) values under each name.

        The names and types must be the same at every call, and it must change nothing.
        """
        return {}


class _HookChecks(Checks):
    """A table's columns keep their names and types, so numbers are recorded as floats."""

    def step_columns(self, result: Any, simulation: Any) -> dict[str, Any]:
        return {name: value.item() for name, value in self._columns(result, "step", ()).items()}

    def user_columns(self, result: Any, simulation: Any) -> dict[str, Array]:
        return self._columns(result, "user", (len(simulation.people),))

    def _columns(self, result: Any, table: str, shape: tuple[int, ...]) -> dict[str, Array]:
        instance(result, Mapping)
        columns = {}
        for name, values in result.items():
            column = shaped(values, f"values of '{name}'", shape, "biufUO")
            if column.dtype.kind == "O" and not all(isinstance(v, str) for v in column.flat):
                raise OutputError(
                    f"values of '{name}' that are not all text, or all numbers or NaN"
                )
            columns[str(name)] = column.astype(str if column.dtype.kind in "UO" else np.float64)
        kinds = {name: column.dtype.kind for name, column in columns.items()}
        first = vars(self).setdefault(f"_{table}_kinds", kinds)
        if kinds != first:
            raise OutputError(
                f"columns whose names or types are not those of before: {list(first)}"
            )
        return {name: columns[name] for name in first}


HOOKS: Registry[Hook] = Registry("hook", _HookChecks)
