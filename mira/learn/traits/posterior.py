"""A summary of the trait model's sweeps whose size does not depend on their number."""

import numpy as np

from mira.core.arrays import Array, Floats, Ints
from mira.learn.traits.draws import Conditional

_WIDTH_PER_TRAIT = 2
_SWEEPS_PER_COMPRESSION = 4


class Side:
    """Means over sweeps for the users or the items.

    Attributes:
        vectors: (count, width).
        biases: (count,).
        doubts: (count,) the variance that a row adds to its affinity with an average partner.
        reaches: (count,) the gain by which a row magnifies its partners' variance.
    """

    STATE = ("vectors", "biases", "doubts", "reaches")

    def __init__(self, count: int, width: int) -> None:
        self.vectors = np.zeros((count, width), np.float32)
        self.biases = np.zeros(count, np.float32)
        self.doubts, self.reaches = np.ones(count, np.float32), np.ones(count, np.float32)

    def update(self, biases: Floats, variances: Floats, gains: Floats, sweeps: int) -> None:
        """Add one sweep's (count,) values to the means, of which it is number `sweeps`."""
        for mean, latest in (self.biases, biases), (self.doubts, variances), (self.reaches, gains):
            mean += (latest - mean) / sweeps

    def extend(self, other: "Side") -> None:
        """Append the rows of `other`."""
        for name in self.STATE:
            setattr(self, name, np.concatenate([getattr(self, name), getattr(other, name)]))


class Posterior:
    """The mean and variance of every affinity, in factored form."""

    STATE = ("users", "items")

    def __init__(self, n_users: int, n_items: int, rank: int) -> None:
        self.width = _WIDTH_PER_TRAIT * rank
        self.users, self.items = Side(n_users, self.width), Side(n_items, self.width)
        self._sweeps = 0
        self._waiting: list[tuple[Floats, Floats]] = []

    def add(self, users: Conditional, items: Conditional, last: bool) -> None:
        """Count one sweep. Conditional means stand in for draws, as they are far less noisy."""
        self._sweeps += 1
        user_variances, item_gains = _split_variance(users, items.draws)
        item_variances, user_gains = _split_variance(items, users.draws)
        self.users.update(users.means[:, 0], user_variances, user_gains, self._sweeps)
        self.items.update(items.means[:, 0], item_variances, item_gains, self._sweeps)
        self._waiting.append((users.means[:, 1:], items.means[:, 1:]))
        if last or len(self._waiting) == _SWEEPS_PER_COMPRESSION:
            self._absorb_waiting()

    def variance(self, users: Ints, items: Ints) -> Floats:
        """Return the posterior variance of the affinity of each (user, item) pair."""
        from_user = self.users.doubts[users] * self.items.reaches[items]
        return from_user + self.items.doubts[items] * self.users.reaches[users]

    def _absorb_waiting(self) -> None:
        """Traits rotate from sweep to sweep, so it is their products that are averaged."""
        users, items = zip(*self._waiting, strict=True)
        earlier = self.users.vectors * (self._sweeps - len(self._waiting))
        self.users.vectors, self.items.vectors = compress(
            np.hstack([earlier, *users], dtype=np.float64) / self._sweeps,
            np.hstack([self.items.vectors, *items], dtype=np.float64),
            self.width,
        )
        self._waiting = []


def compress(left: Array, right: Array, width: int) -> tuple[Floats, Floats]:
    """Factors of the truncated SVD of left @ right.T, which share the singular values evenly."""
    values, vectors = np.linalg.eigh(left.T @ left)
    root, gram = vectors * np.sqrt(np.maximum(values, 0)), right.T @ right
    squares, axes = np.linalg.eigh(root.T @ gram @ root)
    squares, axes = squares[::-1][:width], root @ axes[:, ::-1][:, :width]
    # Directions that are only rounding error get a weight of zero.
    squares = np.where(squares > 1e-10 * squares.max(initial=0), squares, np.inf)
    return (
        (left @ (gram @ axes * squares**-0.75)).astype(np.float32),
        (right @ (axes * squares**-0.25)).astype(np.float32),
    )


def _split_variance(own: Conditional, partners: Floats) -> tuple[Floats, Floats]:
    """One side's variances and its partners' gains. A product stands for (error . partner)^2."""
    errors, regressors = own.draws - own.means, partners.copy()
    regressors[:, 0] = 1
    variances, gains = mean_squares(errors, regressors), mean_squares(regressors, errors)
    return variances, gains / (variances.sum() / max(len(variances), 1) or 1)


def mean_squares(rows: Floats, others: Floats) -> Floats:
    """For each row, the mean over the others of (row . other)^2."""
    moments = others.T @ others / max(len(others), 1)
    return np.asarray(np.maximum(np.einsum("ij,ij->i", rows @ moments, rows), 0))
