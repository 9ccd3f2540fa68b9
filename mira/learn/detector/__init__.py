"""The polarization detector: phi, the probability that a user's rating histogram is U-shaped.

The random forest is Sun and Nasraoui's (OHARS 2021). Its features, training data, calibration and
shrinkage are ours.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from mira.core.arrays import Array, Floats, Ints
from mira.core.errors import MiraError
from mira.core.native.result_cache import cached_on_disk
from mira.core.ratings import Ratings
from mira.core.scale import Scale
from mira.core.streams import Streams
from mira.learn.detector.forest import Forest
from mira.learn.detector.histograms import SUMMARIES, bins_of, count_bins, describe, histograms_of
from mira.learn.raters import rule_labels, styled_raters

__all__ = ["BASE_RATE", "FLAGGED", "Detector", "detector_for", "require_examples", "rule_labels"]

FLAGGED = 0.5
"""A user is flagged as polarized when phi is at least this."""
BASE_RATE = 0.05
"""The share of polarized users that `detector_for` assumes before it sees a rating."""

_HALF_TRUSTED = 6
"""With this many ratings, phi lies halfway between the base rate and the forest's probability."""
_LEAST_EXAMPLES, _LEAST_LEVELS = 10, 3
_TRAINING_RATERS = 8000


@dataclass(frozen=True, eq=False)
class Detector:
    """Scores users on one scale. Without a forest, everyone gets the base rate.

    `slope` and `intercept` turn the log-odds of the forest's vote into calibrated log-odds.
    Unless `calibrated`, phi is the vote itself, as in the paper.
    """

    scale: Scale
    base_rate: float = 0.0
    forest: Forest | None = None
    slope: float = 1.0
    intercept: float = 0.0
    calibrated: bool = True

    @classmethod
    def trained_on(cls, ratings: Ratings, labels: Array, base_rate: float | None = None) -> Self:
        """Learn from a label per user, true or 1 if polarized. Users without ratings are ignored.

        `base_rate` is the share of polarized users among those to be scored, by default the share
        in `labels`. Give it if the labelled users are not a random sample.
        """
        labels = np.asarray(labels)
        if labels.shape != (ratings.n_users,) or not np.isin(labels, (0, 1)).all():
            raise MiraError(f"Give one label, 0 or 1, for each of the {ratings.n_users:,} users.")
        if base_rate is not None and not 0 < base_rate < 1:
            raise MiraError(f"base_rate must be above 0 and below 1, not {base_rate}.")
        if ratings.scale.levels < _LEAST_LEVELS:
            return cls(ratings.scale)
        rated = ratings.by_user.lengths > 0
        labels = labels[rated].astype(bool)
        require_examples(labels)
        forest, slope, intercept = _train(describe(histograms_of(ratings)[rated]), labels)
        return cls(ratings.scale, float(labels.mean()), forest, slope, intercept).assuming(
            base_rate
        )

    def assuming(self, base_rate: float | None) -> Self:
        """Return the detector for users of whom this share is polarized. None changes nothing."""
        if base_rate is None or self.forest is None:
            return self
        share = self.base_rate
        # Bayes' rule: another prior multiplies every user's odds by the same factor.
        shift = float(np.log(base_rate / (1 - base_rate) * (1 - share) / share))
        return replace(self, base_rate=base_rate, intercept=self.intercept + shift)

    def bins(self, values: Array) -> Ints:
        """The histogram column of each rating."""
        return bins_of(values, self.scale)

    def histograms(self, ratings: Ratings) -> Ints:
        """Counts of ratings, (users, bins)."""
        if ratings.scale != self.scale:
            raise MiraError(f"The detector's scale is {self.scale}; the data's is {ratings.scale}.")
        return histograms_of(ratings)

    def score(self, histograms: Ints) -> Floats:
        """phi for each row of `histograms`."""
        if histograms.shape[1:] != (bins := count_bins(self.scale),):
            raise ValueError(f"histograms must be (users, {bins}), not {histograms.shape}")
        if self.forest is None:
            return np.full(len(histograms), self.base_rate, np.float32)
        features = describe(histograms)
        votes = self.forest.vote(features)
        if not self.calibrated:
            return np.where(histograms.any(axis=1), votes, np.float32(self.base_rate))
        log_odds = self.slope * _log_odds(votes) + self.intercept
        probability = 1 / (1 + np.exp(-log_odds))
        # Squaring the count distrusts a handful of ratings and hardly touches a full history.
        prior_weight = _HALF_TRUSTED**2 / (
            _HALF_TRUSTED**2 + features[:, SUMMARIES.index("count")] ** 2
        )
        return np.asarray(
            prior_weight * self.base_rate + (1 - prior_weight) * probability, np.float32
        )

    def phi(self, ratings: Ratings) -> Floats:
        """phi for each user."""
        return self.score(self.histograms(ratings))


@cache
def detector_for(scale: Scale) -> Detector:
    """The detector trained on simulated raters of this scale, the same in every run."""
    if scale.levels < _LEAST_LEVELS:
        return Detector(scale)
    fit = _fit_to_simulated(scale)
    forest = Forest(fit["features"], fit["thresholds"], fit["leaves"], int(fit["depth"]))
    return Detector(scale, BASE_RATE, forest, float(fit["slope"]), float(fit["intercept"]))


@cached_on_disk("scikit-learn", "scipy")
def _fit_to_simulated(scale: Scale) -> dict[str, Array]:
    rng = Streams()("detector").generator()
    fit = Detector.trained_on(*styled_raters(scale, _TRAINING_RATERS, rng), BASE_RATE)
    parts = vars(fit.forest) | {"slope": fit.slope, "intercept": fit.intercept}
    return {name: np.asarray(part) for name, part in parts.items()}


def require_examples(labels: Array) -> None:
    """Raise a MiraError unless these true and false labels are enough to train a detector."""
    if min(labels.sum(), (~labels).sum()) < _LEAST_EXAMPLES:
        raise MiraError(
            f"The detector needs {_LEAST_EXAMPLES} polarized and {_LEAST_EXAMPLES} other users "
            f"with ratings to learn from, not {labels.sum():,} and {(~labels).sum():,}. Label more "
            "users."
        )


def _train(features: Floats, labels: Array) -> tuple[Forest, float, float]:
    """A forest, with the slope and intercept of Platt scaling on its out-of-bag votes."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression

    classifier = RandomForestClassifier(
        n_estimators=32,
        max_depth=6,
        min_samples_leaf=2,
        max_samples=len(labels) // 2,
        oob_score=True,
        random_state=0,
    ).fit(features, labels)
    platt = LogisticRegression().fit(_log_odds(classifier.oob_decision_function_[:, 1:]), labels)
    return Forest.flatten(classifier), float(platt.coef_[0, 0]), float(platt.intercept_[0])


def _log_odds(votes: Array) -> Array:
    """Smoothed, so that a unanimous vote stays finite."""
    return np.asarray(np.log((votes + 0.01) / (1.01 - votes)))
