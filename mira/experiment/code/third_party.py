"""Third-party components, and which code and values are their authors' own."""

import itertools
import random
from collections import deque
from collections.abc import Iterable
from enum import Enum
from types import SimpleNamespace
from typing import Any

import numpy as np

from mira.core.registry import Component
from mira.core.settings import is_builtin
from mira.experiment.code.sources import is_standard, libraries_of
from mira.experiment.storage.inputs import settings_in

CONSTANTS = str, bytes, int, float, complex, range, Enum, np.generic, type(None)
COLLECTIONS = list, tuple, set, frozenset, deque
_CONTAINERS = list, dict, set, deque, bytearray, SimpleNamespace
_GENERATORS = random.Random, np.random.RandomState, np.random.Generator, itertools.count


def third_party_components(settings: object) -> list[Component[Any]]:
    """Return the components at any depth of `settings` whose code is not MIRA's."""
    parts = (part for part in settings_in(settings) if isinstance(part, Component))
    return [part for part in parts if not is_builtin(getattr(part.factory, "__module__", ""))]


class Authorship:
    """Tells what the authors of `components` wrote from what they only use."""

    def __init__(self, components: Iterable[Component[Any]]) -> None:
        self._authored = {part.origin.partition(".")[0]: True for part in components}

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
        import pandas as pd

        kinds = *_CONTAINERS, *_GENERATORS, pd.DataFrame, pd.Series
        return isinstance(value, kinds) or self.is_authored_object(value)

    def is_authored_object(self, value: object) -> bool:
        """Whether a value is an instance of one of the authors' classes."""
        is_object = not isinstance(value, type) and hasattr(value, "__dict__")
        return is_object and self.is_authored(type(value).__module__)
