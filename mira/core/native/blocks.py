"""Running array code for many users in blocks, which fit the CPU's cache and share its threads."""

from collections.abc import Callable

import numpy as np

from mira.core.arrays import Array, Ints
from mira.core.native.kernels import parallel_map

_BLOCK = 8192


def in_blocks(task: Callable[..., Array], users: Ints, *columns: Array) -> Array:
    """Return `task(users, *columns)`, for a task that changes nothing and keeps users apart.

    Every array, and the result, has a row for each entry of `users`. Entries of one user that
    follow each other stay in one block.
    """
    if len(users) <= _BLOCK:
        return task(users, *columns)
    spans, start = [], 0
    while start < len(users):
        end = start + _BLOCK
        while end < len(users) and users[end] == users[end - 1]:
            end += 1
        spans.append(slice(start, end))
        start = end
    parts = parallel_map(lambda span: task(*(array[span] for array in (users, *columns))), spans)
    return np.concatenate(list(parts))
