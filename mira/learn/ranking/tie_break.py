"""The keyed draw that breaks ties, so that no index decides who wins.

Each user has a random order of all items (or, for neighbours, of all users), and of two that tie
the earlier wins. The order is a keyed permutation that can be computed in both directions. So a few
tied items are compared by their places, and among many it is enough to walk it from its start.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numba.extending import register_jitable

from mira.core.arrays import Array, Ints, Offsets
from mira.core.native.kernels import inline
from mira.core.streams import Stream, branch

_FEWEST_BITS = 8
"""Narrower numbers mix too poorly."""
_ROUNDS, _KEY_SHIFT = 4, 13
_MULTIPLIER = np.uint64(0x94D049BB133111EB)
_INVERSE = np.uint64(pow(int(_MULTIPLIER), -1, 2**64))


class Order(NamedTuple):
    """One user's permutation of the numbers below 2**bits."""

    key: np.uint64
    bits: np.uint64


class TieBreak(NamedTuple):
    """Every user's order. It is the same in every arm, step, batch and thread."""

    key: np.uint64
    bits: np.uint64

    @classmethod
    def among(cls, size: int, stream: Stream) -> Self:
        """The draw of `stream` for the indices below `size`."""
        return cls(stream.key, np.uint64(max(_FEWEST_BITS, int(size - 1).bit_length())))

    def places(self, users: Array, items: Array) -> Array:
        """Where items stand in their user's order. The lower place wins a tie.

        Args:
            users: (rows,) indices.
            items: An entry or a row for each user, or one row for all.

        Returns:
            A whole number for each pair, different for each of a user's items.
        """
        keys = branch(self.key, users)
        order = Order(keys[:, None] if items.ndim == 2 else keys, self.bits)
        return np.asarray(place_of(order, items))


@inline
def order_of(tie_break: TieBreak, user: int) -> Order:
    """Return one user's order, inside a kernel."""
    return Order(branch(tie_break.key, user), tie_break.bits)


@register_jitable  # type: ignore[untyped-decorator]
def place_of(order: Order, index: Any) -> Any:
    """Rounds of steps that can each be undone. Works on arrays in NumPy and scalars in kernels."""
    one = np.uint64(1)
    value, mask, half = np.uint64(index), (one << order.bits) - one, (order.bits + one) >> one
    for turn in range(_ROUNDS):
        value = (value + (order.key >> np.uint64(turn * _KEY_SHIFT))) * _MULTIPLIER & mask
        value = value ^ (value >> half)
    return np.int64(value)


@inline
def index_at(order: Order, place: int) -> int:
    """The inverse of `place_of`. The index may lie beyond the last item."""
    one = np.uint64(1)
    value, mask, half = np.uint64(place), (one << order.bits) - one, (order.bits + one) >> one
    for turn in range(_ROUNDS):
        value = value ^ (value >> half)
        value = value * _INVERSE - (order.key >> np.uint64((_ROUNDS - 1 - turn) * _KEY_SHIFT))
        value = value & mask
    return np.int64(value)  # type: ignore[return-value]


@inline
def is_worth_walking(order: Order, tied: int, wanted: int) -> bool:
    """Whether a walk should meet `wanted` of the `tied` in fewer steps than there are of them."""
    return bool(tied * tied > wanted << np.int64(order.bits))


@inline
def insert_drawn(indices: Ints, keys: Array, index: int, key: float, order: Order) -> None:
    """Put an entry in its place in a descending list, if it has one. `order` ranks equal keys."""
    at, place = len(keys), -1
    while at > 0 and keys[at - 1] <= key:
        if keys[at - 1] == key:
            place = place_of(order, index) if place < 0 else place
            if place_of(order, indices[at - 1]) < place:
                break
        if at < len(keys):
            indices[at], keys[at] = indices[at - 1], keys[at - 1]
        at -= 1
    if at < len(keys):
        indices[at], keys[at] = index, key


def by_count(counts: Array, stream: Stream) -> Ints:
    """All indices by falling count, with ties in one drawn order: for a cut that all share."""
    draws = branch(stream.key, np.arange(len(counts)))
    return np.lexsort((draws, -counts)).astype(np.int32)


@inline
def keep_earliest(places: Offsets, found: int, wanted: int, order: Order, item: int) -> int:
    """Add an item to the `found` earliest in `order`, keep `wanted` of them, and return how many.

    An entry of `places`, which has one to spare, is a place above the 32 bits of its item.
    """
    entry, at = place_of(order, item) << 32 | item, np.uint64(found)
    while at and places[at - np.uint64(1)] > entry:
        places[at] = places[at - np.uint64(1)]
        at -= np.uint64(1)
    places[at] = entry
    return min(found + 1, wanted)
