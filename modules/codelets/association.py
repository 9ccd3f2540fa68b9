"""Codelets that follow associations from a user's items to others."""

from dataclasses import replace

import numpy as np
from pydantic import Field
from typing_extensions import override

from mira.core.arrays import Floats, Ints, Rows
from mira.core.ratings import Ratings
from mira.learn.items.associations import ease
from mira.modules.backends import Context
from mira.modules.codelets.protocol import CODELETS, BaseCodelet, CodeletSettings, signed_root
from mira.modules.messages import NOBODY, RatingsRequest, Scene
from mira.modules.mind import Mind
from mira.modules.mind.growth import resized
from mira.modules.mind.proposal import Proposal


class AssociationSettings(CodeletSettings):
    """The settings of `association` and `liking`."""

    nominees: int = Field(30, ge=0, le=1000)
    """Items that it nominates per ten slots of a slate."""
    regularisation: float = Field(500.0, ge=1, le=1e9)
    """EASE's penalty lambda."""
    dense: int = Field(1500, ge=0, le=10_000)
    """How many of the most rated items EASE covers. The others keep their strongest links."""
    refit_every: int = Field(5, ge=1)
    """Retrainings between refits. One comes sooner if ratings have doubled or are forgotten."""


@CODELETS.register("association", AssociationSettings)
class Association(BaseCodelet):
    """Items that are rated by the people who rated the user's items (EASE, Steck 2019)."""

    STATE = ("fitted", "fitted_items", "age")
    prior, costly, steady = 0.05, True, True
    settings: AssociationSettings

    def __init__(self, settings: AssociationSettings, mind: Mind) -> None:
        self.settings, self.mind = settings, mind
        self.fitted = np.zeros(mind.context.n_users, np.int64)
        """How many of each user's entries in the log the weights were fitted to."""
        self.fitted_items, self.age = len(mind.context.catalogue), 0
        self.restored()

    def counted(self, ratings: Ratings) -> Ratings:
        """Return the ratings that make associations."""
        return ratings

    def retrain(self) -> None:
        """Fit the weights again, if that is due."""
        self.age += 1
        reply = self.mind.ask(RatingsRequest(NOBODY))
        is_stale = self.mind.memory.has_forgotten or reply.lengths.sum() > 2 * self.fitted.sum()
        if is_stale or self.age >= self.settings.refit_every:
            self.fitted, self.fitted_items, self.age = reply.lengths, reply.ratings.n_items, 0
            self._fit(reply.ratings)

    def rest(self) -> None:
        """See `Rests`. It is fitted again when it wakes."""
        self.age = self.settings.refit_every

    def restored(self) -> None:
        """Fit at the size of the last fit, on which ties depend."""
        ratings = self.mind.ask(RatingsRequest(NOBODY, self.fitted)).ratings
        self._fit(resized(ratings, len(self.fitted), self.fitted_items))

    @override
    def grow(self, context: Context) -> None:
        self.associations.grow(len(context.catalogue))

    def _fit(self, ratings: Ratings) -> None:
        settings, context = self.settings, self.mind.context
        self.associations = ease(
            self.counted(ratings), settings.regularisation, settings.dense, context.streams
        )
        self.associations.grow(len(context.catalogue))

    def _cues(self) -> Rows:
        """Everyone's counted ratings at the last retraining."""
        mind = self.mind
        then = mind.cached((self, "counted"), lambda: self.counted(self.ratings()), "training")
        return resized(then, mind.context.n_users, then.n_items).by_user

    @override
    def propose(self, scene: Scene, count: int) -> Proposal:
        mind, users, offered = self.mind, scene.users, scene.percept.stimulus.offer.items
        cues = mind.cached((self, "cues"), self._cues, "training", "users").take(users)
        associations = mind.cached(
            self, lambda: self.associations.among(offered), "training", "offer"
        )
        best = associations.best(users, cues, scene.percept.excluded, count)

        def sources(row: int, item: int) -> tuple[Ints, Floats]:
            items = cues.columns[cues.span(row)]
            return items, associations.weights(items, item)

        def appraise(items: Ints) -> Floats:
            is_known = items is best.items
            return signed_root(best.scores if is_known else associations.score(cues, items))

        return Proposal(*best, appraise, sources)


@CODELETS.register("liking", AssociationSettings)
class Liking(Association):
    """Items that are liked by the people who liked the user's items (EASE on likes alone)."""

    @override
    def counted(self, ratings: Ratings) -> Ratings:
        return replace(ratings, times=None).where(ratings.values >= ratings.scale.liked)
