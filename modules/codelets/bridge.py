"""The bridge codelet (ours): what people on both sides of a divide in taste can agree on."""

import numpy as np

from mira.core.arrays import Bools, Floats
from mira.core.ratings import Ratings
from mira.core.settings import Settings
from mira.learn.factorization.factors import covariance, directions, dots
from mira.learn.items.genres import genre_shares, genre_sums
from mira.learn.ranking.top_k import GlobalRanker
from mira.modules.backends import HasUserVectors
from mira.modules.backends.baselines import item_means
from mira.modules.codelets.protocol import CODELETS, nominating
from mira.modules.messages import Scene
from mira.modules.mind import Mind
from mira.modules.proposal import Proposal


@CODELETS.register("bridge", nominating(5))
class Bridge:
    """An item's mean rating on whichever side of the main divide in taste likes it less.

    The divide is the leading axis of the back end's user vectors, or else of genre profiles.
    """

    def __init__(self, settings: Settings, mind: Mind) -> None:
        self.memory, self.catalogue = mind.memory, mind.context.catalogue
        self.tie_break = mind.context.tie_break

    def propose(self, scene: Scene, count: int) -> Proposal:
        chart = self.memory.until_retraining(self, self._common_ground)
        best = chart.best(scene.users, scene.percept.barred, count)
        return Proposal(*best, chart.scores.__getitem__)

    def _common_ground(self) -> GlobalRanker:
        ratings = self.memory.ratings
        side = sides(self._tastes(ratings), ratings.by_user.lengths > 0)[ratings.users]
        lesser = np.minimum(item_means(ratings.where(side)), item_means(ratings.where(~side)))
        return GlobalRanker(lesser, self.tie_break)

    def _tastes(self, ratings: Ratings) -> Floats:
        if isinstance(self.memory.backend, HasUserVectors):
            return self.memory.backend.user_vectors()
        deviations = ratings.by_user._replace(values=ratings.values - np.float32(ratings.mean))
        return genre_sums(deviations, genre_shares(self.catalogue))


def sides(tastes: Floats, known: Bools) -> Bools:
    """Which side of the mean each user is on, along the axis in which directions vary most."""
    if not tastes.size or not known.any():
        return np.zeros(len(tastes), bool)
    units = directions(tastes)
    axis = np.linalg.eigh(covariance(units, np.flatnonzero(known).astype(np.int32)))[1][:, -1]
    along = dots(units, np.tile(axis.astype(np.float32), (len(units), 1)))
    return np.asarray(along > along[known].mean())
