"""Matrix factorization, and the polarization-aware kinds of Sun and Nasraoui (OHARS 2021).

They differ only in the target that they fit, and in whether they have biases.
"""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from mira.core.arrays import Floats, Ints
from mira.core.errors import MiraError
from mira.core.ratings import Ratings
from mira.core.scale import CLICKS
from mira.learn.depolarize import depolarize
from mira.learn.detector import Detector, detector_for
from mira.learn.factorization.trainer import Trainer, TrainerSettings
from mira.learn.ranking.top_k import Ranker
from mira.modules.backends.adjustments import Adjustments
from mira.modules.backends.protocol import BACKENDS, Context
from mira.modules.backends.ranked import RankedByVectors


class _Factorization(RankedByVectors):
    STATE = ("trainer",)
    biased: ClassVar[bool] = False

    def __init__(self, settings: TrainerSettings, context: Context) -> None:
        shape = context.n_users, len(context.catalogue)
        self.trainer = Trainer(settings, shape, self.biased, context.streams)
        self.scale, self.tie_break = context.scale, context.tie_break

    def learn(self, ratings: Ratings) -> None:
        """Go on training the factors, on all ratings."""
        self.trainer.fit(ratings, self._targets(ratings), self._offered)
        self.restored()

    def grow(self, context: Context) -> None:
        """See `Grows`. New users and items have their small random starting vectors."""
        self.trainer.grow(context.n_users, len(context.catalogue))
        self.tie_break = context.tie_break
        self.restored()

    def restored(self) -> None:
        """Rank by the trainer's present factors."""
        self.ranker = Ranker(self.trainer.factors, self.tie_break)

    def _targets(self, ratings: Ratings) -> Floats:
        return ratings.values


@BACKENDS.register("mf", TrainerSettings)
class MF(_Factorization):
    """Matrix factorization without biases."""

    def predict(self, users: Ints, items: Ints) -> Floats:
        """Return the scores, cut to the scale."""
        return np.clip(self.score(users, items), self.scale.low, self.scale.high)


@BACKENDS.register("implicit-mf", TrainerSettings)
class ImplicitMF(_Factorization):
    """MF on who took what, whatever they rated it: every log counts as a click log."""

    def learn(self, ratings: Ratings) -> None:
        """Go on training the factors, with each rating as a click."""
        super().learn(replace(ratings, values=np.ones_like(ratings.values), scale=CLICKS))


@BACKENDS.register("biased-mf", TrainerSettings)
class BiasedMF(MF):
    """Matrix factorization with an overall mean and user and item biases."""

    biased = True


class UpaSettings(TrainerSettings):
    """The settings of the polarization-aware back ends."""

    strength: float = Field(1.0, ge=0, le=100)
    """Multiplies the shift towards the middle of a user's range."""
    clamp: bool = True
    """Stop a rating at that middle, since crossing it inverts the user's order."""
    phi: float | None = Field(None, ge=0, le=1)
    """One polarization score for every user, in place of the detector's."""
    detector: Literal["auto", "labels", "simulated"] = "auto"
    """What the forest learns from: the data's `labels`, as in the paper, or our simulated raters.
    "auto" takes the labels if there are any."""
    calibrated: bool = True
    """Ours: turn the forest's vote into a probability that allows for the number of ratings. If
    false, phi is the vote itself."""
    base_rate: float | None = Field(None, gt=0, lt=1)
    """The share of all users who are polarized, for calibration. By default their share in the
    labels, or 0.05 with simulated raters."""
    placebo: bool = False
    """Ours: shuffle the scores among users, in the same way at each training. An effect that
    survives this does not come from knowing who is polarized."""

    def check_labels(self, has_labels: bool) -> None:
        """Raise a MiraError if these settings ask for labels that the data lacks."""
        if self.detector == "labels" and not has_labels:
            raise MiraError(
                'detector = "labels" needs labelled users. Set `labels` (in a scenario, '
                "world.labels) to a table with the columns user and polarized."
            )


@BACKENDS.register("upamf", UpaSettings)
class UpaMF(MF):
    """MF on ratings moved towards the middle, the more so the more polarized their user is."""

    needs_ratings = True

    def __init__(self, settings: UpaSettings, context: Context) -> None:
        super().__init__(settings, context)
        self.settings, self.shuffling = settings, context.streams("placebo")
        self._labelled = None if settings.detector == "simulated" else context.labelled
        settings.check_labels(context.labelled is not None)

    @cached_property
    def detector(self) -> Detector:
        """What scores the users. Labels describe the data's ratings, so it is fitted only once."""
        fitted = self._labelled.detector if self._labelled else detector_for(self.scale)
        settings = self.settings
        return replace(fitted.assuming(settings.base_rate), calibrated=settings.calibrated)

    def grow(self, context: Context) -> None:
        """See `Grows`. A class with its own `__init__` must say so, or it is built anew."""
        super().grow(context)

    def resume(self, ratings: Ratings) -> None:
        """See `Resumes`. The adjustments follow from the ratings alone."""
        self._targets(ratings)

    def adjustments(self, users: Ints) -> Adjustments:
        """See `AdjustsRatings`. A user who arrived after the last training has no ratings."""
        phi, before, after = self._adjustments
        is_new, rows = users >= len(phi), np.minimum(users, len(phi) - 1)
        before = before.take(rows)
        before.ends[is_new] = before.starts[is_new]
        polarization = np.where(is_new, self._unrated_phi, phi[rows])
        return Adjustments(polarization, before, before._replace(values=after.values))

    def polarization(self, ratings: Ratings) -> Floats:
        """Return each user's polarization score phi, from 0 to 1."""
        if self.settings.phi is not None:
            return np.full(ratings.n_users, self.settings.phi, np.float32)
        phi = self.detector.phi(ratings)
        if self.settings.placebo:
            # Only among raters, or scores would be lost on those who have yet to arrive.
            raters = np.flatnonzero(ratings.by_user.lengths)
            ring = raters[np.argsort(self.shuffling.uniform(raters), kind="stable")]
            # Each takes the next one's score, so a newcomer changes a single other user's donor.
            phi[ring] = phi[np.roll(ring, -1)]
        return phi

    def _targets(self, ratings: Ratings) -> Floats:
        settings, phi, rows = self.settings, self.polarization(ratings), ratings.by_user
        moved = depolarize(ratings, phi, settings.strength, settings.clamp)
        targets = self._blend(ratings, moved, phi)
        self._adjustments = Adjustments(phi, rows, rows._replace(values=targets))
        unrated = self.detector.base_rate if settings.phi is None else settings.phi
        self._unrated_phi = np.float32(unrated)
        return targets

    def _blend(self, ratings: Ratings, moved: Floats, phi: Floats) -> Floats:
        return moved


@BACKENDS.register("biased-upamf", UpaSettings)
class BiasedUpaMF(UpaMF):
    """Matrix factorization with biases, on ratings that are toned down for polarized users."""

    biased = True


@BACKENDS.register("wupamf", UpaSettings)
class WUpaMF(UpaMF):
    """MF on a blend of real and moved ratings, weighted by the user's polarization."""

    def _blend(self, ratings: Ratings, moved: Floats, phi: Floats) -> Floats:
        """This target has the gradient of the paper's weighted sum of two squared errors."""
        weights = phi[ratings.users]
        return (1 - weights) * ratings.values + weights * moved
