"""The trait model's conditional draws: a vector per user or item, and a latent value per rating.

A vector is (bias, traits). With the other side held fixed it is the coefficients of a Bayesian
linear regression on that side's (1, traits).
"""

import math
from typing import NamedTuple

import numpy as np

from mira.core.arrays import Array, Floats, Ints, Rows
from mira.core.native.kernels import inline, kernel, parallel_rows
from mira.core.native.simd import WIDTH, aligned_zeros, load, multiply_add, padded, splat, store
from mira.core.streams import Stream, branch

_CHUNK = 64
"""Ratings gathered at a time, few enough to stay in the first-level cache."""
_TILE = 4
_LEAST_CHANCE = 1e-300
_WORK_PER_RATING = 200


class Conditional(NamedTuple):
    """The means of one side's vectors given everything else, and a draw: (count, 1 + rank)."""

    means: Floats
    draws: Floats


def draw_vectors(
    targets: Rows, others: Floats, centres: Array, precision: Array, noise: float, stream: Stream
) -> Conditional:
    """Draw each row's vector, whose prior is N(its row of `centres`, inverse of `precision`).

    `targets` holds affinities plus noise of deviation `noise`; its columns index `others`.
    """
    count, size = centres.shape
    table = aligned_zeros(len(others), padded(size + 1))
    table[:, 0], table[:, 1], table[:, 2 : size + 1] = others[:, 0], 1, others[:, 1:]
    # The prior is multiplied by the noise variance, which saves dividing every rating by it.
    prior = aligned_zeros(padded(size + 1, _TILE), padded(size + 1))
    prior[1 : size + 1, 1 : size + 1] = scaled = precision * noise**2
    pulls = (centres @ scaled).astype(np.float32)
    drawn = Conditional(np.empty_like(pulls), np.empty_like(pulls))
    work = (len(targets.values) + count * size) * prior.size / 4
    parallel_rows(
        _draw_vectors, count, work, targets, table, prior, pulls, noise, stream.key, drawn
    )
    return drawn


@kernel
def _draw_vectors(
    first: int,
    last: int,
    targets: Rows,
    table: Floats,
    prior: Floats,
    pulls: Floats,
    noise: float,
    key: np.uint64,
    drawn: Conditional,
) -> None:
    """table: (others, width) of (bias, 1, traits); prior: (height, width); pulls: (rows, size).

    `system` is the lower triangle of the Gram matrix of (target - bias, 1, traits), plus the
    prior. So its column 0 is the right-hand side of the normal equations, the rest their matrix.
    """
    size, width = pulls.shape[1], table.shape[1]
    system, chunk = np.empty_like(prior), np.empty((_CHUNK, width), np.float32)
    for row in range(first, last):
        for at in range(0, prior.size, WIDTH):
            store(system, at, load(prior, at))
        for k in range(size):
            system[k + 1, 0] = pulls[row, k]
        for start in range(targets.starts[row], targets.ends[row], _CHUNK):
            filled = min(_CHUNK, targets.ends[row] - start)
            for entry in range(filled):
                other = targets.columns[start + entry]
                for at in range(0, width, WIDTH):
                    store(chunk, entry * width + at, load(table, other * width + at))
                chunk[entry, 0] = targets.values[start + entry] - table[other, 0]
            _add_gram(system, chunk, filled)
        _eliminate(system, size)
        # Row k now gives the k-th value's distribution given those before it.
        for k in range(size):
            mean = draw = system[k + 1, 0]
            for j in range(k):
                mean -= system[k + 1, j + 1] * drawn.means[row, j]
                draw -= system[k + 1, j + 1] * drawn.draws[row, j]
            pivot, error = system[k + 1, k + 1], _quantile(_uniform(branch(key, row), k))
            drawn.means[row, k] = mean / pivot
            drawn.draws[row, k] = (draw + noise * math.sqrt(pivot) * error) / pivot


@inline
def _add_gram(system: Floats, chunk: Floats, filled: int) -> None:
    """Add the products of the chunk's columns, holding four rows of sums in registers."""
    height, width = system.shape
    for top in range(0, height, _TILE):
        for left in range(0, top + 1, WIDTH):
            a = b = c = d = splat(0)
            for entry in range(filled):
                values = load(chunk, entry * width + left)
                a = multiply_add(splat(chunk[entry, top]), values, a)
                b = multiply_add(splat(chunk[entry, top + 1]), values, b)
                c = multiply_add(splat(chunk[entry, top + 2]), values, c)
                d = multiply_add(splat(chunk[entry, top + 3]), values, d)
            for down, sums in enumerate((a, b, c, d)):
                at = (top + down) * width + left
                store(system, at, load(system, at) + sums)


@inline
def _eliminate(system: Floats, size: int) -> None:
    """Cholesky's method without square roots, last row first, so that it runs along rows."""
    width = system.shape[1]
    for k in range(size, 0, -1):
        inverse = np.float32(-1) / system[k, k]
        for j in range(1, k):
            factor = splat(system[k, j] * inverse)
            for left in range(0, j + 1, WIDTH):
                at = j * width + left
                pivot_row = load(system, k * width + left)
                store(system, at, multiply_add(factor, pivot_row, load(system, at)))


def draw_latents(
    affinities: Rows, levels: Ints, cuts: Array, noise: float, stream: Stream
) -> Floats:
    """Each rating's noisy affinity, given that it lies between the user's cuts around its level."""
    latents = np.empty_like(affinities.values)
    arguments = affinities, levels, cuts, noise, stream.key, latents
    parallel_rows(_draw_latents, len(cuts), len(levels) * _WORK_PER_RATING, *arguments)
    return latents


@kernel
def _draw_latents(
    first: int,
    last: int,
    affinities: Rows,
    levels: Ints,
    cuts: Array,
    noise: float,
    key: np.uint64,
    latents: Floats,
) -> None:
    """levels and latents: (ratings,); cuts: (users, levels + 1), from -inf to inf."""
    for user in range(first, last):
        for entry in range(affinities.starts[user], affinities.ends[user]):
            affinity = affinities.values[entry]
            low, high, sign = _interval(cuts, user, levels[entry], affinity, noise)
            below, share = _cdf(low), _uniform(branch(key, user), affinities.columns[entry])
            error = _quantile(max(below + share * (_cdf(high) - below), _LEAST_CHANCE))
            latents[entry] = affinity + sign * noise * min(max(error, low), high)


def log_likelihoods(affinities: Rows, levels: Ints, cuts: Array, noise: float) -> Array:
    """The log probability of each user's levels, with the latent values integrated out."""
    sums = np.zeros(len(cuts))
    arguments = affinities, levels, cuts, noise, sums
    parallel_rows(_add_log_likelihoods, len(cuts), len(levels) * _WORK_PER_RATING, *arguments)
    return sums


@kernel
def _add_log_likelihoods(
    first: int, last: int, affinities: Rows, levels: Ints, cuts: Array, noise: float, sums: Array
) -> None:
    """levels: (ratings,); cuts: (users, levels + 1); sums: (users,)."""
    for user in range(first, last):
        for entry in range(affinities.starts[user], affinities.ends[user]):
            low, high, _ = _interval(cuts, user, levels[entry], affinities.values[entry], noise)
            sums[user] += math.log(max(_cdf(high) - _cdf(low), _LEAST_CHANCE))


@inline
def _interval(
    cuts: Array, user: int, level: int, affinity: float, noise: float
) -> tuple[float, float, float]:
    """A level's bounds on the standardised noise, and -1 if they were mirrored, else 1.

    Mirroring keeps them on the negative side, where the distribution function is precise.
    """
    low, high = (cuts[user, level] - affinity) / noise, (cuts[user, level + 1] - affinity) / noise
    return (-high, -low, -1.0) if low > -high else (low, high, 1.0)


@inline
def _uniform(key: np.uint64, counter: int) -> float:
    """A number strictly between 0 and 1."""
    return (float(branch(key, counter) >> np.uint64(12)) + 0.5) * 2.0**-52


@inline
def _cdf(value: float) -> float:
    return 0.5 * math.erfc(-value * math.sqrt(0.5))


@inline
def _quantile(chance: float) -> float:
    """The inverse of `_cdf` to within 0.00045 (Abramowitz and Stegun, formula 26.2.23)."""
    t = math.sqrt(-2 * math.log(min(chance, 1 - chance)))
    above = 2.515517 + t * (0.802853 + t * 0.010328)
    below = 1 + t * (1.432788 + t * (0.189269 + t * 0.001308))
    return math.copysign(t - above / below, chance - 0.5)
