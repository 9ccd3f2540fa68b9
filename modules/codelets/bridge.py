"""The bridge codelet (ours): what people on both sides of a divide in taste can agree on."""

import numpy as np
from typing_extensions import override

from mira.core.arrays import Bools, Floats, grown
from mira.core.ratings import Ratings
from mira.learn.factorization.factors import covariance, directions, dots
from mira.learn.items.genres import genre_shares, genre_sums
from mira.learn.ranking.global_ranker import GlobalRanker
from mira.modules.backends.baselines import item_means
from mira.modules.codelets.protocol import CODELETS, BaseCodelet, nominating
from mira.modules.messages import NOBODY, Scene, VectorRequest
from mira.modules.mind.growth import resized
from mira.modules.mind.proposal import Proposal


@CODELETS.register("bridge", nominating(5))
class Bridge(BaseCodelet):
    """An item's mean rating on whichever side of the main divide in taste likes it less.

    The divide is the leading axis of the back end's user vectors, or else of genre profiles.
    """

    @override
    def propose(self, scene: Scene, count: int) -> Proposal:
        def ranker() -> GlobalRanker:
            means = self.mind.cached((self, "means"), self._lesser_means, "training")
            offer, n_items = scene.percept.stimulus.offer, len(self.mind.context.catalogue)
            means = grown(means, n_items, means[-1])[:n_items]
            return GlobalRanker(means, self.mind.context.tie_break).among(offer.items)

        by_mean = self.mind.cached(self, ranker, "training", "offer")
        best = by_mean.best(scene.users, scene.percept.excluded, count)
        return Proposal(*best, by_mean.scores.__getitem__)

    def _lesser_means(self) -> Floats:
        """For one item more than there are, which stands for all that arrive later."""
        ratings = self.ratings()
        side = sides(self._tastes(ratings), ratings.by_user.lengths > 0)[ratings.users]
        ratings = resized(ratings, ratings.n_users, ratings.n_items + 1)
        return np.minimum(item_means(ratings.where(side)), item_means(ratings.where(~side)))

    def _tastes(self, ratings: Ratings) -> Floats:
        if (vectors := self.mind.ask(VectorRequest(NOBODY, "users")).vectors) is not None:
            return vectors
        deviations = ratings.by_user._replace(values=ratings.values - np.float32(ratings.mean))
        return genre_sums(deviations, genre_shares(self.mind.context.catalogue))


def sides(tastes: Floats, known: Bools) -> Bools:
    """Which side of the mean each user is on, along the axis in which directions vary most."""
    if not tastes.size or not known.any():
        return np.zeros(len(tastes), bool)
    units = directions(tastes)
    axis = np.linalg.eigh(covariance(units, np.flatnonzero(known).astype(np.int32)))[1][:, -1]
    along = dots(units, np.tile(axis.astype(np.float32), (len(units), 1)))
    return np.asarray(along > along[known].mean())
