"""Keyed randomness: a draw depends on what it is for, never on the draws made before it."""

from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numpy as np
from numba.extending import register_jitable

from mira.core.arrays import Array, Floats, Offsets
from mira.core.native.kernels import kernel


@register_jitable  # type: ignore[untyped-decorator]
def branch(key: Any, counter: Any) -> Any:
    """The `counter`-th output of SplitMix64 (Steele, Lea and Flood 2014) seeded with `key`.

    Works on uint64 arrays in NumPy and on scalars in kernels.
    """
    bits = key + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@register_jitable  # type: ignore[untyped-decorator]
def below(bits: Any, bound: Any) -> Any:
    """A whole number in [0, bound), for a bound under 2**32."""
    return np.int64(((bits >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


@kernel
def _fill(keys: Array, counters: Offsets, draws: Floats) -> None:
    """keys: (rows,); counters: (rows, k); draws: (1 or 2, rows, k), from the halves of 64 bits.

    23 bits give a number strictly between 0 and 1, which float32 holds exactly.
    """
    last, half, unit = len(draws) - 1, np.float32(0.5), np.float32(2**-23)
    for row in range(len(keys)):
        for at in range(counters.shape[1]):
            bits = branch(keys[row], counters[row, at])
            low, high = bits << np.uint64(32) >> np.uint64(41), bits >> np.uint64(41)
            draws[last, row, at] = (np.float32(np.int32(low)) + half) * unit
            draws[0, row, at] = (np.float32(np.int32(high)) + half) * unit


@dataclass(frozen=True)
class Stream:
    """The random draws for one purpose at one step.

    Each method takes (users,) indices, and gives a draw per user. With `items`, which is (users,)
    or (users, k) indices, it gives a draw per pair. The same user or pair gets the same draw.
    """

    key: np.uint64

    def _uniforms(self, users: Array, items: Array | None, count: int) -> Floats:
        """One or two draws for each."""
        keys, counters = np.asarray(self.key), np.asarray(users)
        if items is not None:
            keys, counters = branch(self.key, users), items
            keys = keys[:, None] if items.ndim == 2 else keys
        shape = np.broadcast(keys, counters).shape
        draws, keys = np.empty((count, *shape), np.float32), np.ravel(keys)
        if draws.size:
            rows = np.full(shape, counters, np.int64).reshape(len(keys), -1)
            _fill(keys, rows, draws.reshape(count, *rows.shape))
        return draws

    def uniform(self, users: Array, items: Array | None = None) -> Floats:
        """Return draws strictly between 0 and 1, in the shape of `items`, or else of `users`."""
        return np.asarray(self._uniforms(users, items, 1)[0])

    def normal(self, users: Array, items: Array | None = None) -> Floats:
        """Return standard normal draws, in the shape of `items`, or else of `users`."""
        first, second = self._uniforms(users, items, 2)
        return np.asarray(np.sqrt(-2 * np.log(first)) * np.cos(2 * np.pi * second))

    def gumbel(self, users: Array, items: Array | None = None) -> Floats:
        """Return standard Gumbel draws, in the shape of `items`, or else of `users`."""
        return np.asarray(-np.log(-np.log(self.uniform(users, items))))

    def generator(self) -> np.random.Generator:
        """Return a NumPy generator, for work that is done in one piece, such as making a world."""
        return np.random.default_rng(int(self.key))


@dataclass(frozen=True)
class Streams:
    """The random streams of one replicate. Arms share them: common random numbers."""

    seed: int = 0
    replicate: int = 0

    def __call__(self, purpose: str, step: int = 0) -> Stream:
        """Return the stream for one `purpose`, which may be any name, at one step."""
        name = f"{self.seed}/{self.replicate}/{purpose}/{step}"
        return Stream(np.uint64(int.from_bytes(blake2b(name.encode(), digest_size=8).digest())))
