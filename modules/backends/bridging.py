"""`bridging`: the items that are liked by people who otherwise disagree."""

import numpy as np
from pydantic import Field

from mira.core.ratings import Ratings
from mira.learn.factorization.trainer import Trainer, TrainerSettings
from mira.modules.backends.baselines import SameForAll
from mira.modules.backends.protocol import BACKENDS, Context


class BridgingSettings(TrainerSettings):
    """The settings of `bridging`."""

    rank: int = Field(1, ge=1, le=512)
    """Axes of disagreement."""
    prior: float = Field(2.0, ge=0, le=1000)
    """A further penalty, paid once per user and per item, which guards those with few ratings."""
    intercept_penalty: float = Field(5.0, ge=0, le=1000)
    """Multiplies `regularisation` and `prior` for the intercepts, so that the factors explain
    whatever they can."""


@BACKENDS.register("bridging", BridgingSettings)
class Bridging(SameForAll):
    """Items by their intercept in a one-factor MF, as in Community Notes: the approval that is
    left once the raters' sides are accounted for.
    """

    STATE = ("trainer",)

    def __init__(self, settings: BridgingSettings, context: Context) -> None:
        super().__init__(settings, context)
        shape = context.n_users, len(context.catalogue)
        self.trainer = Trainer(settings, shape, True, context.streams, settings.intercept_penalty)

    def learn(self, ratings: Ratings) -> None:
        """Go on training the model, on all ratings."""
        self.trainer.fit(ratings, ratings.values, self._offered)
        self.restored()

    def grow(self, context: Context) -> None:
        """See `Grows`. A new item has an intercept of 0."""
        self.trainer.grow(context.n_users, len(context.catalogue))
        super().grow(context)

    def restored(self) -> None:
        """Score an item by the overall mean plus its intercept."""
        factors = self.trainer.factors
        self._rank_by(factors.item_biases + np.float32(factors.mean), factors.mean)
