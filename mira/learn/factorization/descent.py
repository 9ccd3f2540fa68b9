"""The kernels of stochastic gradient descent, on blocks of ratings that train side by side."""

from typing import NamedTuple

import numpy as np

from mira.core.arrays import Array, Floats, Ints, Offsets, Rows
from mira.core.native.kernels import kernel
from mira.core.native.prefetch import prefetch
from mira.core.native.simd import WIDTH, load, multiply_add, splat, store, total
from mira.core.streams import below, branch

ENTRY = np.dtype([("user", np.int32), ("item", np.int32), ("target", np.float32)])
_AHEAD, _CACHED = 48, 2**18
"""Users' vectors are fetched so many ratings ahead, once they have so many values in all."""


class Side(NamedTuple):
    """The users or the items: (count, padded rank) vectors, and a bias and penalty for each."""

    vectors: Floats
    biases: Floats
    penalties: Floats


class Blocks(NamedTuple):
    """Blocks of `ENTRY`s. That of user stratum u and item stratum i starts at `edges[u, i]`."""

    entries: Array
    edges: Offsets
    laps: int


@kernel
def shuffle(
    first: int,
    last: int,
    rows: Rows,
    centre: np.float32,
    unit: np.float32,
    first_users: Offsets,
    item_strata: Ints,
    key: np.uint64,
    blocks: Blocks,
) -> None:
    """Deal ratings into `blocks`, by the inside-out Fisher-Yates shuffle within each.

    User stratum s, from `first` to `last`, has the packed `rows` from `first_users[s]` on.
    """
    dealt, (starts, stops, items, targets) = blocks.entries, rows
    for stratum in range(first, last):
        edges, low, high = blocks.edges[stratum], first_users[stratum], first_users[stratum + 1]
        if low == high:
            continue
        edges[0] = starts[low]
        for item in items[starts[low] : stops[high - 1]]:
            edges[np.uint32(item_strata[np.uint32(item)] + 1)] += 1
        for block in range(1, len(edges)):
            edges[block] += edges[block - 1]
        ends = edges.copy()
        for user in range(low, high):
            for entry in range(np.uint64(starts[user]), np.uint64(stops[user])):
                own = np.uint32(item_strata[np.uint32(items[entry])])
                end = ends[own]
                place = np.uint64(edges[own] + below(branch(key, entry), end - edges[own] + 1))
                old, new = dealt[np.uint64(end)], dealt[place]
                old["user"], old["item"], old["target"] = new["user"], new["item"], new["target"]
                new["user"], new["item"] = user, items[entry]
                new["target"] = (targets[entry] - centre) / unit
                ends[own] = end + 1


@kernel
def descend(
    first: int,
    last: int,
    blocks: Blocks,
    turn: int,
    lap: int,
    laps: int,
    users: Side,
    items: Side,
    step: np.float32,
    paces: tuple[Floats, Floats] | None,
    biased: bool,
    bias_penalty: np.float32,
) -> None:
    """p += step (e q - penalty p), and likewise q and the biases, where step is 2 eta.

    For each user stratum from `first` to `last`, it trains on slice `lap` of `laps` of the block
    whose item stratum lies `turn` further on. Any `paces` multiply users' and items' steps.
    """
    width, one, zero = users.vectors.shape[1], np.float32(1), np.float32(0)
    bias_step, is_large = step * bias_penalty, users.vectors.size > _CACHED
    for stratum in range(first, last):
        edges = blocks.edges[stratum, (stratum + turn) % len(blocks.edges) :]
        start, size = edges[0], edges[1] - edges[0]
        for at in range(start + size * lap // laps, start + size * (lap + 1) // laps):
            # Unsigned indices spare Numba its test for negative ones.
            entry = blocks.entries[np.uint64(at)]
            if is_large:
                coming = np.int64(blocks.entries[np.uint64(min(at + _AHEAD, edges[1] - 1))]["user"])
                prefetch(users.vectors, coming * width)
                prefetch(users.biases, coming)
                prefetch(users.penalties, coming)
            user, item = np.uint32(entry["user"]), np.uint32(entry["item"])
            p_at, q_at = np.int64(user) * width, np.int64(item) * width
            products = load(users.vectors, p_at) * load(items.vectors, q_at)
            for trait in range(WIDTH, width, WIDTH):
                p, q = load(users.vectors, p_at + trait), load(items.vectors, q_at + trait)
                products = multiply_add(p, q, products)
            user_bias, item_bias = users.biases[user], items.biases[item]
            pull = step * (entry["target"] - user_bias - item_bias - total(products))
            user_pace = one if paces is None else paces[0][user]
            item_pace = one if paces is None else paces[1][item]
            user_pull, user_penalty = user_pace * pull, user_pace * users.penalties[user]
            item_pull, item_penalty = item_pace * pull, item_pace * items.penalties[item]
            user_kept = max(one - step * user_penalty, zero)
            item_kept = max(one - step * item_penalty, zero)
            if biased:
                user_bias *= max(one - bias_step * user_penalty, zero)
                item_bias *= max(one - bias_step * item_penalty, zero)
                users.biases[user], items.biases[item] = (
                    user_bias + user_pull,
                    item_bias + item_pull,
                )
            for trait in range(0, width, WIDTH):
                p, q = load(users.vectors, p_at + trait), load(items.vectors, q_at + trait)
                store(
                    users.vectors,
                    p_at + trait,
                    multiply_add(splat(user_pull), q, splat(user_kept) * p),
                )
                store(
                    items.vectors,
                    q_at + trait,
                    multiply_add(splat(item_pull), p, splat(item_kept) * q),
                )
