"""Users and items as vectors whose product scores a pair."""

from typing import NamedTuple, Self

import numpy as np

from mira.core.arrays import Array, Floats, Ints, grown
from mira.core.native.kernels import kernel, parallel_rows
from mira.core.native.simd import WIDTH, load, load_first, multiply_add, splat, total


class Factors(NamedTuple):
    """score = mean + user bias + item bias + user vector . item vector

    `users` is (users, rank) and `items` is (items, rank). The biases have an entry per row.
    """

    users: Floats
    items: Floats
    user_biases: Floats
    item_biases: Floats
    mean: float

    @classmethod
    def unbiased(cls, users: Floats, items: Floats) -> Self:
        """Return factors of these (users, rank) and (items, rank) vectors, with no biases."""
        return cls(
            users, items, np.zeros(len(users), np.float32), np.zeros(len(items), np.float32), 0.0
        )

    def grown(self, n_users: int, n_items: int) -> Self:
        """Return these factors with rows of zeros up to `n_users` and `n_items`."""
        return self._replace(
            users=grown(self.users, n_users),
            items=grown(self.items, n_items),
            user_biases=grown(self.user_biases, n_users),
            item_biases=grown(self.item_biases, n_items),
        )

    def score(self, users: Ints, items: Ints) -> Floats:
        """Scores of pairs: `items` has an entry, or a row, for each of `users`."""
        rows = np.ascontiguousarray(items[:, None] if items.ndim == 1 else items)
        scores = np.empty(rows.shape, np.float32)
        work = rows.size * (self.users.shape[1] + WIDTH)
        parallel_rows(_score_pairs, len(users), work, self, users, rows, scores)
        return scores.reshape(items.shape)


@kernel
def _score_pairs(
    first: int, last: int, factors: Factors, users: Ints, items: Ints, scores: Floats
) -> None:
    """users: (rows,); items and scores: (rows, k)."""
    user_vectors, item_vectors, user_biases, item_biases, mean = factors
    rank = user_vectors.shape[1]
    whole, rest = rank - rank % WIDTH, rank % WIDTH
    for row in range(first, last):
        # Unsigned indices spare Numba its test for negative ones.
        user = np.uint64(users[row])
        offset, p_at = user_biases[user] + mean, np.int64(user) * rank
        p_first = load(user_vectors, p_at) if whole else splat(0)
        p_rest = load_first(user_vectors, p_at + whole, rest)
        for column in range(items.shape[1]):
            item, sums = np.uint64(max(items[row, column], 0)), splat(0)
            q_at, trait = np.int64(item) * rank, WIDTH
            if whole:
                sums = p_first * load(item_vectors, q_at)
            while trait < whole:
                p, q = load(user_vectors, p_at + trait), load(item_vectors, q_at + trait)
                sums, trait = multiply_add(p, q, sums), trait + WIDTH
            if rest:
                sums = multiply_add(p_rest, load_first(item_vectors, q_at + whole, rest), sums)
            scores[row, column] = total(sums) + item_biases[item] + offset


@kernel
def dots(left: Floats, right: Floats) -> Floats:
    """The product of each row with its counterpart, summed from the first column to the last."""
    products = np.zeros(len(left), np.float32)
    for row in range(len(left)):
        for column in range(left.shape[1]):
            products[row] += left[row, column] * right[row, column]
    return products


def lengths(vectors: Floats) -> Floats:
    """Return the Euclidean length of each row."""
    return np.sqrt(dots(vectors, vectors))


def directions(vectors: Floats) -> Floats:
    """Rows scaled to length 1; a row of zeros stays so."""
    units = np.array(vectors, np.float32, order="C")
    _normalise(units)
    return units


@kernel
def _normalise(vectors: Floats) -> None:
    for row in range(len(vectors)):
        squares = np.float32(0)
        for column in range(vectors.shape[1]):
            squares += vectors[row, column] * vectors[row, column]
        for column in range(vectors.shape[1] if squares > 0 else 0):
            vectors[row, column] /= np.sqrt(squares)


@kernel
def covariance(vectors: Floats, rows: Ints) -> Array:
    """Of some rows, in an order of summation that BLAS, with its threads, would not promise."""
    width = vectors.shape[1]
    sums, products = np.zeros(width), np.zeros((width, width))
    for row in rows:
        for a in range(width):
            sums[a] += vectors[row, a]
            for b in range(width):
                products[a, b] += np.float64(vectors[row, a]) * vectors[row, b]
    for a in range(width):
        for b in range(width):
            products[a, b] = (products[a, b] - sums[a] * sums[b] / len(rows)) / len(rows)
    return products
