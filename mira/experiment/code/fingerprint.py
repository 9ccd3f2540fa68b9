"""Hashing the values that third-party code holds."""

import hashlib
import itertools
import random
from collections.abc import Iterable
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from mira.experiment.code.third_party import COLLECTIONS, CONSTANTS, Authorship


def fingerprint(root: object, authors: Authorship) -> str:
    """Return a hash of a value's content, the same in any process. A library's object counts
    by its type.
    """
    digest, waiting = hashlib.sha256(), [root]
    seen: dict[int, tuple[int, object]] = {}
    while waiting:
        if isinstance(value := waiting.pop(), (*CONSTANTS, bytearray, itertools.count)):
            text = repr(value)
        elif id(value) in seen:
            text = f"#{seen[id(value)][0]}"
        else:
            # Whether equal tuples are one object is up to the compiler.
            if authors.is_mutable_data(value):
                seen[id(value)] = len(seen), value
            waiting += (parts := list(_content(value, authors)))
            text = f"{type(value).__name__}({len(parts)})"
        digest.update(f"{text},".encode(errors="replace"))
    return digest.hexdigest()


def _content(value: Any, authors: Authorship) -> Iterable[object]:
    if isinstance(value, set | frozenset):
        return sorted(fingerprint(member, authors) for member in value)
    if isinstance(value, COLLECTIONS):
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
    if isinstance(value, SimpleNamespace) or authors.is_authored_object(value):
        return [vars(value)]
    return ()
