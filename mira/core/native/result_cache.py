"""Keeping small, pure results on disk beside the kernels, where the libraries behind them take
longer to import than the rest of a command.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from importlib.metadata import version
from typing import ParamSpec

import numpy as np
from llvmlite import binding

from mira.core.arrays import Array
from mira.core.native.kernel_cache import folder_and_digest
from mira.core.system.files import atomic

Arguments = ParamSpec("Arguments")
Arrays = dict[str, Array]

_FILES = 16
"""For each function. Its arguments choose one, so the cache does not grow."""


def cached_on_disk(
    *libraries: str,
) -> Callable[[Callable[Arguments, Arrays]], Callable[Arguments, Arrays]]:
    """Decorate a pure function that returns named arrays, and whose arguments have a full `repr`.

    A result is used again only with the same sources, kind of CPU, and versions of NumPy and of
    the distributions `libraries`. Without a folder that can be written, it is computed each time.
    """

    def decorate(function: Callable[Arguments, Arrays]) -> Callable[Arguments, Arrays]:
        folder, sources = folder_and_digest(function)
        if folder is None:
            return function

        @wraps(function)
        def cached(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Arrays:
            call = repr((arguments, keywords))
            versions = np.__version__, *map(version, libraries)
            key = repr((call, sources, versions, binding.get_host_cpu_name()))
            number = hashlib.sha256(call.encode()).digest()[0] % _FILES
            path = folder / f"{function.__module__}.{function.__name__}.{number}.npz"
            with suppress(Exception), path.open("rb") as stream:  # Damage can raise almost any.
                kept = dict(np.load(stream))
                if kept.pop("_key") == key + repr(list(kept)):
                    return kept
            arrays = function(*arguments, **keywords)
            with suppress(OSError), atomic(path) as partial, partial.open("wb") as stream:
                np.savez(stream, _key=key + repr(list(arrays)), **arrays)  # type: ignore[arg-type]
            return arrays

        return cached

    return decorate
