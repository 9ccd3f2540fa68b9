"""Keeping what third-party code remembers in one unit from reaching the next.

A process runs many units, and which ones depends on workers and interruptions. So each unit gets a
copy of the data on its components' classes, modules and settings, and its own seed for the global
generators of `random` and NumPy.
"""

import logging
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import cache
from typing import Any

import numpy as np

# Importing this draws from `random`, and scikit-learn would do so in a process's first unit.
import rich.style  # noqa: F401

from mira.core.streams import Streams
from mira.experiment.code.fingerprint import fingerprint
from mira.experiment.code.plain_data import plain_copies, plain_digest
from mira.experiment.code.reach import MISSING, Reach, Variable
from mira.experiment.code.third_party import third_party_components
from mira.scenario import Setup

_LOCK = threading.RLock()
"""The threads of a Dask worker share classes and modules, so such units take turns."""


@contextmanager
def isolated(setup: Setup, replicate: int) -> Iterator[Callable[[], bool]]:
    """Run one simulation of `setup` from the state that its third-party code has now.

    Yields a function that tells whether a checkpoint would hold all of the simulation's state.
    """
    if not (components := third_party_components(setup)):
        yield lambda: True
        return
    is_declared = all(_declares_state(part.factory) for part in components)
    with _LOCK:
        reach = Reach(components)
        with _seeded(Streams(setup.seed, replicate)), _copied(reach) as changes:
            seeds = fingerprint(_global_generators(), reach.authors)
            yield (
                lambda: (
                    is_declared
                    and not changes()
                    and fingerprint(_global_generators(), reach.authors) == seeds
                )
            )


def _declares_state(factory: Any) -> bool:
    """An inherited `STATE` says nothing of what a subclass adds; its own must include that one."""
    if not isinstance(factory, type) or "STATE" not in vars(factory):
        return False
    inherited = {name for base in factory.__bases__ for name in getattr(base, "STATE", ())}
    return inherited <= set(vars(factory)["STATE"])


def _global_generators() -> tuple[Any, Any]:
    return random.getstate(), np.random.get_state(legacy=False)  # noqa: NPY002


@contextmanager
def _seeded(streams: Streams) -> Iterator[None]:
    python, numpy = _global_generators()
    random.seed(key := int(streams("global generators").key))
    np.random.seed(key >> 32)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


@contextmanager
def _copied(reach: Reach) -> Iterator[Callable[[], list[str]]]:
    """Yields a function that names the variables that are not as they were."""
    before = {_key(variable): (variable, variable.get()) for variable in reach.variables()}
    mutable = [(v, value) for v, value in before.values() if reach.authors.is_mutable_data(value)]
    copies = plain_copies([value for _, value in mutable if not _is_frame(value)])
    for variable, value in mutable:
        with suppress(Exception):  # It holds a lock, a file or a connection, say.
            variable.set(deepcopy(value, copies))

    def digest(variable: Variable) -> str:
        value = variable.get()
        data = np.asarray(value) if _is_frame(value) else value
        return plain_digest(data) or fingerprint(value, reach.authors)

    digests = {key: digest(variable) for key, (variable, _) in before.items()}

    def changed() -> list[str]:
        return [v.name for v in reach.variables() if digests.get(_key(v)) != digest(v)]

    try:
        yield changed
    finally:
        for name in changed():
            _warn_of_reset(name)
        for variable in reach.variables():
            if _key(variable) not in before:
                variable.set(MISSING)
        for variable, value in before.values():
            variable.set(value)


def _is_frame(value: object) -> bool:
    return hasattr(type(value), "to_numpy")


def _key(variable: Variable) -> tuple[int, str]:
    return id(variable.holder), variable.name


@cache
def _warn_of_reset(name: str) -> None:
    logging.getLogger("mira").warning(
        "A plug-in changed `%s`, which its class, module or settings hold. That is undone after "
        "each simulation, so that none depends on another.",
        name,
    )
