"""Codelets that follow associations from a user's items to others."""

import numpy as np
from pydantic import Field

from mira.core.arrays import Floats, Ints
from mira.core.ratings import Ratings
from mira.learn.items.associations import Associations
from mira.modules.codelets.protocol import CODELETS, CodeletSettings, signed_root
from mira.modules.messages import Scene
from mira.modules.mind import Mind
from mira.modules.proposal import Proposal


class AssociationSettings(CodeletSettings):
    nominees: int = Field(30, ge=0, le=1000)
    """Items that it nominates per ten slots of a slate."""
    regularisation: float = Field(500.0, ge=1, le=1e9)
    """EASE's penalty lambda."""
    dense: int = Field(2500, ge=0, le=10_000)
    """How many of the most rated items EASE covers. The others keep their strongest links."""
    refit_every: int = Field(5, ge=1)
    """Retrainings between refits, which come sooner if the ratings have doubled."""


@CODELETS.register("association", AssociationSettings)
class Association:
    """Items that are rated by the people who rated the user's items (EASE, Steck 2019)."""

    STATE = ("fitted", "age")
    prior = 0.05

    def __init__(self, settings: AssociationSettings, mind: Mind) -> None:
        self.settings, self.memory, self.streams = settings, mind.memory, mind.context.streams
        self.fitted, self.age = np.zeros(mind.context.n_users, np.int64), 0
        self.restored()

    def counted(self, ratings: Ratings) -> Ratings:
        return ratings

    def retrain(self) -> None:
        self.age += 1
        learned = self.memory.learned
        if self.age >= self.settings.refit_every or learned.sum() > 2 * self.fitted.sum():
            self.fitted, self.age = learned, 0
            self.restored()

    def restored(self) -> None:
        ratings = self.counted(self.memory.histories.ratings(self.fitted))
        regularisation, dense = self.settings.regularisation, self.settings.dense
        self.associations = Associations(ratings, regularisation, dense, self.streams)

    def propose(self, scene: Scene, count: int) -> Proposal:
        own = self.memory.until_retraining(self, lambda: self.counted(self.memory.ratings).by_user)
        cues, associations = own.take(scene.users), self.associations
        barred = scene.percept.barred
        best, strength = associations.spread_from(scene.users, cues, barred, max(count, 1))

        def sources(row: int, item: int) -> tuple[Ints, Floats]:
            items = cues.columns[cues.span(row)]
            return items, associations.weights(items, item)

        return Proposal(*best, lambda items: signed_root(strength(items)), sources)


@CODELETS.register("liking", AssociationSettings)
class Liking(Association):
    """Items that are liked by the people who liked the user's items (EASE on likes alone)."""

    def counted(self, ratings: Ratings) -> Ratings:
        return ratings.where(ratings.values >= ratings.scale.liked)
