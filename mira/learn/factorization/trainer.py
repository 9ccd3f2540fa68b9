"""Matrix factorization by stochastic gradient descent: the trainer of every MF but `als`."""

from itertools import product
from typing import NamedTuple

import numpy as np
from pydantic import Field

from mira.core.arrays import Array, Floats, Ints, Offsets, grown
from mira.core.errors import MiraError
from mira.core.native.kernels import parallel_rows
from mira.core.native.simd import (
    aligned_zeros,
    padded,
)
from mira.core.ratings import Ratings
from mira.core.settings import Settings
from mira.core.streams import Streams
from mira.learn.factorization.clicks import with_non_clicks
from mira.learn.factorization.descent import ENTRY, Blocks, Side, descend, shuffle
from mira.learn.factorization.factors import Factors
from mira.learn.factorization.settled import Settled, most_settled, signatures, split

_START_DEVIATION = 0.05
_MOST_STRETCH = 10
_RETIRED_STEP = 0.15
"""Multiplies the steps of items that are trained on a sample, whose noise they would take on. Idle
users take none, since their sample leans towards rare items."""
_RATINGS_PER_BLOCK, _ROWS_PER_STRATUM, _UPDATES_PER_STAY = 50_000, 250, 64


class TrainerSettings(Settings):
    """The settings of matrix factorization."""

    rank: int = Field(16, ge=1, le=512)
    """Factors per user and per item."""
    epochs: int = Field(15, ge=1, le=10_000)
    """Passes over the ratings at each training."""
    least_updates: int = Field(4_000_000, ge=0)
    """The first training starts from nothing, so on few ratings it makes more passes, up to ten
    times `epochs`, until it has made this many updates."""
    learning_rate: float = Field(0.025, gt=0, le=10)
    """The step size eta."""
    regularisation: float = Field(0.03, ge=0, le=100)
    """The penalty lambda, paid once per rating."""
    prior: float = Field(6.0, ge=0, le=1000)
    """A further penalty, paid once per user and per item, which guards those with few ratings.
    Below about 5, spare factors go on fitting noise for hundreds of epochs."""
    cooling: bool = True
    """Lower the step size towards zero over the epochs."""
    standardise: bool = True
    """Centre the ratings and divide them by their spread, so that the settings suit any scale."""
    non_clicks: int = Field(4, ge=1, le=100)
    """On a click log, the items drawn for each click, at each training, as examples of no click."""
    sample_above: int = Field(300_000, ge=0)
    """Once retired items or idle users have more ratings than this, and four times as many as the
    rest, each pass of a retraining takes only a sample of theirs. 0 takes all, as on clicks."""


class _Pass(NamedTuple):
    """Each epoch trains on the next of so many `slices` of `blocks`."""

    blocks: Blocks
    slices: int = 1
    paces: tuple[Floats, Floats] | None = None
    """They multiply the steps of each user, and of each item."""


class Trainer:
    """Fits factors to a target per rating. Each fit starts where the last one ended.

    Args:
        settings: The model's size, and how it is trained.
        shape: The numbers of users and of items.
        biased: Whether to learn an overall mean, and user and item biases.
        streams: For the starting values and the order of training.
        bias_penalty: Multiplies the penalties, for the biases.
    """

    STATE = (
        *("users", "items", "user_biases", "item_biases", "centre", "unit", "fits"),
        *("user_signatures", "item_counts"),
    )

    def __init__(
        self,
        settings: TrainerSettings,
        shape: tuple[int, int],
        biased: bool,
        streams: Streams,
        bias_penalty: float = 1.0,
    ) -> None:
        self.settings, self.biased, self.streams = settings, biased, streams
        self.bias_penalty = np.float32(bias_penalty)
        self.users = self.items = aligned_zeros(0, padded(settings.rank))
        self.user_biases = self.item_biases = np.zeros(0, np.float32)
        self.user_signatures: Array = np.zeros(0)
        self.item_counts: Offsets = np.zeros(0, np.int64)
        self.centre, self.unit, self.fits = 0.0, 1.0, 0
        self.grow(*shape)

    def grow(self, n_users: int, n_items: int) -> None:
        """Add users and items up to these counts, with starting values keyed by their row."""
        self.users = self._started("users", self.users, n_users)
        self.items = self._started("items", self.items, n_items)
        self.user_biases = grown(self.user_biases, n_users)
        self.item_biases = grown(self.item_biases, n_items)
        self.user_signatures = grown(self.user_signatures, n_users)
        self.item_counts = grown(self.item_counts, n_items)

    @property
    def factors(self) -> Factors:
        """The model, in the units of the targets."""
        rank, unit = self.settings.rank, np.float32(self.unit)
        return Factors(
            self.users[:, :rank] * unit,
            self.items[:, :rank].copy(),
            self.user_biases * unit,
            self.item_biases * unit,
            self.centre,
        )

    def fit(self, ratings: Ratings, targets: Floats, offered: Ints | None = None) -> None:
        """Train on a target for each rating. Clicks are fitted as 1, against non-clicks as 0.

        Items outside `offered` are retired; see `TrainerSettings.sample_above`.
        """
        settings, settled = self.settings, self._settled(ratings, offered)
        if ratings.scale.is_clicks:
            stream = self.streams("non-clicks", self.fits)
            ratings = with_non_clicks(ratings, settings.non_clicks, stream)
            targets = ratings.values
        self._standardise(ratings, targets)
        users = Side(self.users, self.user_biases, self._penalties(ratings.by_user.lengths))
        items = Side(self.items, self.item_biases, self._penalties(ratings.item_counts))
        wanted = 0 if self.fits else settings.least_updates // max(len(ratings), 1)
        epochs = min(max(wanted, settings.epochs), _MOST_STRETCH * settings.epochs)
        passes = self._passes(ratings, targets, settled, epochs)
        for epoch in range(epochs):
            cooled = 1 - epoch / epochs if settings.cooling else 1
            step = np.float32(2 * settings.learning_rate * cooled)
            for blocks, slices, paces in passes:
                strata, laps = len(blocks.edges), blocks.laps * slices
                work = len(blocks.entries) / (strata * laps) * self.users.shape[1] * 2
                rule = users, items, step, paces, self.biased, self.bias_penalty
                for lap, turn in product(range(epoch % slices, laps, slices), range(strata)):
                    parallel_rows(descend, strata, work, blocks, turn, lap, laps, *rule)
            self._check_convergence()
        self.fits += 1

    def _settled(self, ratings: Ratings, offered: Ints | None) -> Settled | None:
        """Note who and what has been rated, and return what may be sampled."""
        now = signatures(ratings.by_user, float(ratings.scale.low)), ratings.item_counts
        then = self.user_signatures, self.item_counts
        idle, retired = (new == old[: len(new)] for new, old in zip(now, then, strict=True))
        self.user_signatures, self.item_counts = map(grown, now, map(len, then))
        retired[slice(None) if offered is None else offered[offered < len(retired)]] = False
        # On clicks, a sample ranks new items worse than a full fit does.
        above = 0 if ratings.scale.is_clicks else self.settings.sample_above
        return most_settled(ratings, idle, retired, above) if above else None

    def _passes(
        self, ratings: Ratings, targets: Floats, settled: Settled | None, epochs: int
    ) -> list[_Pass]:
        if settled is None:
            return [_Pass(self._blocks(ratings, targets, "training order"))]
        above, stream = self.settings.sample_above, self.streams("sample", self.fits)
        rest, sample, slices, shares = split(ratings, targets, settled, above, epochs, stream)
        # On the other side, the rest count by the share of the settled ones that is taken, so that
        # the expected gradient keeps its direction. Smaller steps average out the sample's noise.
        roots, ones = shares ** np.float32(0.5), np.ones(len(settled.flags), np.float32)
        paces = (shares * roots, ones), (roots, ones * (0 if settled.of_users else _RETIRED_STEP))
        for_rest, for_sample = (pair[::-1] if settled.of_users else pair for pair in paces)
        return [
            _Pass(self._blocks(rest, rest.values, "training order"), 1, for_rest),
            _Pass(self._blocks(sample, sample.values, "sample's order"), slices, for_sample),
        ]

    def _blocks(self, ratings: Ratings, targets: Floats, purpose: str) -> Blocks:
        user_counts, item_counts = ratings.by_user.lengths, ratings.item_counts
        # Blocks that share no user and no item train side by side (Gemulla et al. 2011). Their
        # number follows from the data alone, so the number of threads cannot change the result.
        smaller_side = max(
            1, int(min(np.count_nonzero(user_counts), np.count_nonzero(item_counts)))
        )
        most = min(np.sqrt(len(ratings) / _RATINGS_PER_BLOCK), smaller_side / _ROWS_PER_STRATUM)
        strata = 2 ** int(np.log2(max(1, most)))
        # A long stay in one block lets its users and items drift off together, which costs much
        # accuracy. So an epoch goes round the blocks several times, for a slice of each.
        laps = 1 + len(ratings) // (strata * smaller_side * _UPDATES_PER_STAY) * (strata > 1)
        edges = np.zeros((strata, strata + 1), np.int64)
        blocks = Blocks(np.empty(len(ratings), ENTRY), edges, laps)
        first_users = np.searchsorted(_stratify(user_counts, strata), np.arange(strata + 1))
        rows, standard = ratings.by_user._replace(values=targets), (self.centre, self.unit)
        order = first_users, _stratify(item_counts, strata), self.streams(purpose, self.fits).key
        arguments = rows, *map(np.float32, standard), *order, blocks
        parallel_rows(shuffle, strata, 30 * len(ratings), *arguments)
        return blocks

    def _started(self, side: str, old: Floats, count: int) -> Floats:
        if count <= len(old):
            return old
        rank, new = self.settings.rank, np.arange(len(old), count)
        vectors = aligned_zeros(count, padded(rank))
        draws = self.streams(f"starting {side}").normal(new, np.arange(rank)[None])
        vectors[: len(old)], vectors[len(old) :, :rank] = old, _START_DEVIATION * draws
        return vectors

    def _standardise(self, ratings: Ratings, targets: Floats) -> None:
        if not len(targets):
            self.centre = ratings.scale.middle
            return
        if self.biased:
            self.centre = float(targets.mean(dtype=np.float64))
        elif self.settings.standardise:
            self.centre = ratings.scale.middle
        if self.settings.standardise:
            squares = targets - np.float32(self.centre)
            squares *= squares
            self.unit = float(np.sqrt(squares.mean(dtype=np.float64))) or 1.0

    def _penalties(self, counts: Offsets) -> Floats:
        """Each rating carries its share of the prior."""
        shared = self.settings.prior / np.maximum(counts, 1)
        return (self.settings.regularisation + shared).astype(np.float32)

    def _check_convergence(self) -> None:
        if not np.abs(self.items).max(initial=0) < 1e6:
            raise MiraError(
                "Matrix factorization diverged. Lower the back end's learning_rate, "
                f"now {self.settings.learning_rate:g}."
            )


def _stratify(counts: Offsets, strata: int) -> Ints:
    """Cut users or items into runs that hold about equally many ratings."""
    return np.asarray(np.cumsum(counts) * strata // (counts.sum() + 1), np.int32)
