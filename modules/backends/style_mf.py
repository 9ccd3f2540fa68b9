"""`style-mf` (ours): learn taste apart from the way in which each user uses the scale."""

import numpy as np
from pydantic import Field

from mira.core.arrays import Floats, Ints, Rows, grown
from mira.core.native.kernels import kernel, parallel_rows
from mira.core.ratings import Ratings
from mira.learn.factorization.trainer import Trainer, TrainerSettings
from mira.learn.ranking.top_k import Ranker
from mira.modules.backends.protocol import BACKENDS, Context
from mira.modules.backends.ranked import RankedByVectors, for_rows


class StyleSettings(TrainerSettings):
    """The settings of `style-mf`."""

    shrinkage: float = Field(3.0, gt=0, le=1000)
    """Imaginary ratings that pull a user's mean and deviation towards everyone's."""
    variance: float = Field(0.9, ge=0.01, le=100)
    """The assumed error variance v of a standardised prediction."""


@BACKENDS.register("style-mf", StyleSettings)
class StyleMF(RankedByVectors):
    """Biased MF on each user's standardised ratings, predicting in that user's own style.

    A prediction is the median of the user's own ratings z, reweighted by exp(z_predicted z / v).
    """

    STATE = ("trainer", "means", "deviations", "n_levels", "levels", "counts")
    needs_ratings = True

    def __init__(self, settings: StyleSettings, context: Context) -> None:
        self.settings, self.scale, self.tie_break = settings, context.scale, context.tie_break
        shape = context.n_users, len(context.catalogue)
        self.trainer = Trainer(settings, shape, True, context.streams)
        self.means = self.deviations = self.levels = np.zeros(0, np.float32)
        self.n_levels, self.counts = np.zeros(0, np.int64), np.zeros(0, np.int32)
        self._unrated_style = context.scale.middle, 1.0

    def learn(self, ratings: Ratings) -> None:
        """Measure each user's style, and go on training the factors on standardised ratings."""
        users, values = ratings.users, ratings.values
        self.means, self.deviations = self._styles(ratings)
        standard = (values - self.means[users]) / self.deviations[users]
        self.trainer.fit(ratings, standard, self._offered)

        distinct, level_of = np.unique(values, return_inverse=True)
        span = max(len(distinct), 1)
        pairs, counts = np.unique(users.astype(np.int64) * span + level_of, return_counts=True)
        self.n_levels = np.bincount(pairs // span, minlength=ratings.n_users)
        self.levels, self.counts = distinct[pairs % span], counts.astype(np.int32)
        self.restored()

    def resume(self, ratings: Ratings) -> None:
        """See `Resumes`. The style of a user without ratings follows from everyone's."""
        self._styles(ratings)

    def grow(self, context: Context) -> None:
        """See `Grows`. New users have the mean style."""
        n_users, (mean, deviation) = context.n_users, self._unrated_style
        self.trainer.grow(n_users, len(context.catalogue))
        self.means = grown(self.means, n_users, mean)
        self.deviations = grown(self.deviations, n_users, deviation)
        self.n_levels, self.tie_break = grown(self.n_levels, n_users), context.tie_break
        self.restored()

    def restored(self) -> None:
        """Rank by the trainer's present factors."""
        self.ranker = Ranker(self.trainer.factors, self.tie_break)

    def predict(self, users: Ints, items: Ints) -> Floats:
        """Return ratings in each user's own style."""
        return for_rows(self._predict_pairs, users, items)

    def _styles(self, ratings: Ratings) -> tuple[Floats, Floats]:
        """Return each user's mean and deviation, and note those of a user without ratings."""
        users, values, extra = ratings.users, ratings.values, self.settings.shrinkage
        weights = ratings.by_user.lengths + extra
        means = (np.bincount(users, values, ratings.n_users) + extra * ratings.mean) / weights
        squares = np.square(values - means[users])
        usual = (squares.mean() if len(squares) else 0) or 1
        variances = (np.bincount(users, squares, ratings.n_users) + extra * usual) / weights
        self._unrated_style = ratings.mean, float(np.sqrt(usual, dtype=np.float32))
        return means.astype(np.float32), np.sqrt(variances, dtype=np.float32)

    def _predict_pairs(self, users: Ints, items: Ints) -> Floats:
        standard = self.score(users, items)
        # A user without ratings has no style, and keeps this.
        ratings = self.means[users] + self.deviations[users] * standard
        # z is linear in the rating, so up to a constant the weights are exp(tilt x rating).
        tilts = standard / (np.float32(self.settings.variance) * self.deviations[users])
        styles = Rows.packed(self.n_levels, self.counts, self.levels)
        parallel_rows(_tilted_medians, len(users), 200 * len(users), styles, users, tilts, ratings)
        return np.clip(ratings, self.scale.low, self.scale.high)


@kernel
def _tilted_medians(
    first: int, last: int, styles: Rows, users: Ints, tilts: Floats, medians: Floats
) -> None:
    """A row of `styles` has a user's distinct ratings, ascending, and their counts as columns."""
    starts, ends, counts, levels = styles
    running = np.empty((ends - starts).max())
    for pair in range(first, last):
        start, end, tilt = starts[users[pair]], ends[users[pair]], tilts[pair]
        if start == end:
            continue
        heaviest, mass = levels[end - 1] if tilt > 0 else levels[start], 0.0
        for level in range(start, end):
            mass += counts[level] * np.exp(tilt * (levels[level] - heaviest))
            running[level - start] = mass
        level = start
        while running[level - start] < mass / 2:
            level += 1
        medians[pair] = levels[level]
