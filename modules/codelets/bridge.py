"""The bridge codelet (ours): what people on both sides of a divide in taste can agree on."""

from dataclasses import replace
from typing import Literal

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
from mira.modules.mind import Mind
from mira.modules.mind.proposal import Proposal


@CODELETS.register("bridge", nominating(5))
class Bridge(BaseCodelet):
    """An item's mean rating on whichever side of the main divide in taste likes it less.

    The divide is the leading axis of the back end's user vectors, or else of genre profiles. With
    clicks, the share of a side that took the item stands in for its rating.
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
        return Proposal(*best, by_mean.scores.take)

    def _lesser_means(self) -> Floats:
        ratings = self.ratings()
        return np.asarray(approvals(ratings, divide(self.mind, ratings, "attention"))[0])


def approvals(ratings: Ratings, sides: Bools) -> Floats:
    """Return each item's approval on the side that likes it less, and on the other.

    Approval is the mean rating, shrunk as by `item_means`. With clicks, which are all alike, it is
    the share of the side's users who took the item.

    Args:
        ratings: Everyone's.
        sides: (users,) each user's side.

    Returns:
        (2, items + 1). The last column stands for all items that arrive later.
    """
    ratings = replace(ratings, n_items=ratings.n_items + 1, times=None)
    halves = (ratings.where(side[ratings.users]) for side in (sides, ~sides))
    if ratings.scale.is_clicks:
        both = [half.item_counts / max(len(np.unique(half.users)), 1) for half in halves]
    else:
        both = [item_means(half).astype(float) for half in halves]
    return np.sort(np.array(both, np.float32), axis=0)


def divide(mind: Mind, ratings: Ratings, asker: Literal["attention", "procedural_memory"]) -> Bools:
    """Return each user's side of the main divide in taste, as far as `ratings` show it."""
    tastes = mind.ask(VectorRequest(NOBODY, "users", asker=asker)).vectors
    if tastes is None:
        # Clicks do not deviate from their mean, so there a profile is what the user took.
        middle = np.float32(0 if ratings.scale.is_clicks else ratings.mean)
        deviations = ratings.by_user._replace(values=ratings.values - middle)
        tastes = genre_sums(deviations, genre_shares(mind.context.catalogue))
    return sides(tastes, ratings.by_user.lengths > 0)


def sides(tastes: Floats, known: Bools) -> Bools:
    """Which side of the mean each user is on, along the axis in which directions vary most."""
    if not tastes.size or not known.any():
        return np.zeros(len(tastes), bool)
    units = directions(tastes)
    axis = np.linalg.eigh(covariance(units, np.flatnonzero(known).astype(np.int32)))[1][:, -1]
    along = dots(units, np.tile(axis.astype(np.float32), (len(units), 1)))
    return np.asarray(along > along[known].mean())
