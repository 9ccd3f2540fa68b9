"""Ties between users, as a symmetric sparse matrix of weights, and random walks along them."""

from typing import TYPE_CHECKING

import numpy as np

from mira.core.arrays import NOTHING, Array, Bools, Floats, Ints, Rows
from mira.core.native.kernels import inline, kernel
from mira.core.streams import Stream

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def tie(pairs: Array, weights: Array | None, n_users: int) -> "csr_array":
    """Return a symmetric (users, users) sparse matrix of weights.

    Args:
        pairs: (ties, 2) user indices, in either order. A user paired with themselves is left out.
        weights: (ties,), or None for ones. A repeated pair keeps its last weight.
        n_users: The number of rows.
    """
    from scipy.sparse import csr_array

    pairs = np.sort(np.asarray(pairs, np.int64).reshape(-1, 2), axis=1)[::-1]
    weights = np.ones(len(pairs)) if weights is None else np.asarray(weights, float)[::-1]
    _, kept = np.unique(pairs[:, 0] * n_users + pairs[:, 1], return_index=True)
    kept = kept[pairs[kept, 0] != pairs[kept, 1]]
    low, high = pairs[kept].T.astype(np.int32)
    upper = csr_array((weights[kept], (low, high)), shape=(n_users, n_users))
    return csr_array(upper + upper.T)


def ties_from(ties: "csr_array", first: int) -> tuple[Ints, Array]:
    """Return the (ties, 2) users and the weights of all ties of the users from row `first` on."""
    later = ties[first:].tocoo()
    return np.column_stack([later.row + first, later.col]).astype(np.int32), later.data


def extended(ties: "csr_array", more: "csr_array") -> "csr_array":
    """Return the sum of `ties` and those of a larger population, in the size of that."""
    starts = np.pad(ties.indptr, (0, more.shape[0] - ties.shape[0]), "edge")
    return type(more)(type(more)((ties.data, ties.indices, starts), shape=more.shape) + more)


def among(ties: "csr_array", present: Bools) -> "csr_array":
    """Return the same ties, with weight 0 where either user is not `present`."""
    if present.all():
        return ties
    both = present[ties.indices] & np.repeat(present, np.diff(ties.indptr))
    return type(ties)((ties.data * both, ties.indices, ties.indptr), shape=ties.shape)


def disjoint_pairs(ties: "csr_array", rng: Stream) -> Ints:
    """Return (users,) partners: in random order, each unpaired user picks an unpaired friend.

    A user who finds none is their own partner.
    """
    generator, n_users = rng.generator(), ties.shape[0]
    return _pair(
        ties.indptr,
        ties.indices,
        ties.data,
        generator.permutation(n_users),
        generator.random(n_users),
    )


def tips(
    ties: "csr_array", users: Ints, excluded: Rows, favourites: Ints, n_items: int, rng: Stream
) -> Ints:
    """Return an item that a random friend liked for each of `users`, or NOTHING.

    Args:
        ties: (all users, all users) weights, which are the odds of asking each friend.
        users: (rows,) indices.
        excluded: A row of items for each of `users`, which are never suggested.
        favourites: (all users,) the item that each would suggest, or NOTHING.
        n_items: The size of the catalogue.
        rng: The draws for this step.
    """
    draws = rng.uniform(users)
    return _tips(ties.indptr, ties.indices, ties.data, users, excluded, favourites, n_items, draws)


@inline
def _pick(weights: Array, draw: float) -> int:
    """An index, with a chance in proportion to its weight; NOTHING if all are 0."""
    left, picked = draw * weights.sum(), NOTHING
    for index in range(len(weights)):
        if weights[index] > 0:
            left, picked = left - weights[index], index
            if left < 0:
                break
    return picked


@kernel
def _pair(starts: Ints, friends: Ints, weights: Array, order: Array, draws: Array) -> Ints:
    partners = np.arange(len(order)).astype(np.int32)
    open_weights = np.empty(np.diff(starts).max())
    for user in order:
        if partners[user] != user:
            continue
        first, count = starts[user], starts[user + 1] - starts[user]
        for place in range(count):
            friend = friends[first + place]
            open_weights[place] = weights[first + place] * (partners[friend] == friend)
        picked = _pick(open_weights[:count], draws[user])
        if picked != NOTHING:
            partners[user], partners[friends[first + picked]] = friends[first + picked], user
    return partners


@kernel
def _tips(
    starts: Ints,
    friends: Ints,
    weights: Array,
    users: Ints,
    excluded: Rows,
    favourites: Ints,
    n_items: int,
    draws: Floats,
) -> Ints:
    """starts and favourites cover everyone; excluded and draws have a row for each of `users`."""
    heard = np.full(len(users), NOTHING, np.int32)
    excluded_in, useful = np.full(n_items, NOTHING, np.int32), np.empty(np.diff(starts).max())
    for row, user in enumerate(users):
        for entry in range(excluded.starts[row], excluded.ends[row]):
            excluded_in[excluded.columns[entry]] = row
        first, count = starts[user], starts[user + 1] - starts[user]
        for place in range(count):
            item = favourites[friends[first + place]]
            useful[place] = weights[first + place] * (item != NOTHING and excluded_in[item] != row)
        picked = _pick(useful[:count], draws[row])
        if picked != NOTHING:
            heard[row] = favourites[friends[first + picked]]
    return heard
