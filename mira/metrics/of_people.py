"""Metrics of the state that people are in."""

from typing import Literal

import numpy as np
from pydantic import Field
from typing_extensions import override

from mira.core.arrays import NOTHING, Array, Ints
from mira.learn.factorization.factors import covariance, directions, dots
from mira.learn.ranking.tie_break import TieBreak
from mira.metrics.chance import LEAST_USERS, age_bands, kappa, main_variance
from mira.metrics.metric import METRICS, Mean, Metric, SampledMean
from mira.metrics.overlap import jaccard, nearest_peers, random_peers
from mira.metrics.snapshot import Group, Snapshot

_BEST = 10


@METRICS.register("taste_polarization")
class TastePolarization(Metric):
    """The largest eigenvalue of the covariance of taste directions, less what chance adds in a
    small group: 0 for consensus, 1 / traits for an even spread, 1 for two opposite camps. A rise
    means that tastes line up along a divide.
    """

    label = "Taste polarization"
    better = "lower"
    is_rate = False

    @override
    def measure(self, group: Group) -> float | None:
        snapshot, count = group.world, len(group.present)
        if count < (1 if snapshot.raw_metrics else LEAST_USERS) or not snapshot.tastes.size:
            return None
        variances = np.linalg.eigvalsh(covariance(snapshot.directions, group.present)).clip(0)
        return float(variances[-1]) if snapshot.raw_metrics else main_variance(variances, count)


@METRICS.register("taste_drift")
class TasteDrift(Mean):
    """The mean of 1 - cos(taste now, taste at the start). A rise means that people have changed."""

    label = "Taste drift"
    better = "lower"
    is_rate = False

    @override
    def values(self, snapshot: Snapshot) -> Array:
        # Half the squared chord is 1 - cos, and is exactly 0 for a taste that has not moved.
        chords = snapshot.directions - snapshot.start_directions
        return dots(chords, chords) / 2 if chords.size else np.full(len(chords), np.nan)


@METRICS.register("friend_agreement")
class FriendAgreement(SampledMean):
    """The mean cosine between a user's taste and their friends'. A rise means echo chambers, unless
    all tastes are converging.
    """

    label = "Agreement with friends"
    better = "lower"
    is_rate = False

    @override
    def values(self, snapshot: Snapshot, users: Ints) -> Array | None:
        if snapshot.ties is None or not snapshot.tastes.size:
            return None
        ties = snapshot.ties[users]
        sums = ((ties @ snapshot.directions) * snapshot.directions[users]).sum(axis=1)
        degrees = ties.sum(axis=1)
        return np.asarray(sums / np.where(degrees > 0, degrees, np.nan))


@METRICS.register("homogenization")
class Homogenization(SampledMean):
    """Cohen's kappa of which items on offer a user and a peer have taken: 0 for the overlap that
    chance gives, and 1 for the same items. A rise means that people consume the same things.
    """

    label = "Homogenization"
    better = "lower"
    is_rate = False

    peer: Literal["random", "taste", "recommender"] = "random"
    """A random user, the nearest in true taste, or the nearest by the back end's user vectors
    (a random one if there are no tastes, or no vectors)."""

    def peers(self, snapshot: Snapshot, users: Ints) -> Ints:
        """Each user's peer among those present, or NOTHING."""
        if self.peer == "taste" and snapshot.tastes.size:
            return nearest_peers(users, snapshot.directions, snapshot.present, snapshot.pairing)
        if self.peer == "recommender" and snapshot.user_vectors:
            units = directions(snapshot.user_vectors())
            return nearest_peers(users, units, snapshot.present, snapshot.pairing)
        return random_peers(users, snapshot.present, snapshot.pairing)

    @override
    def values(self, snapshot: Snapshot, users: Ints) -> Array:
        peers = self.peers(snapshot, users)
        pairs = snapshot.rated.take(users), snapshot.rated.take(peers)
        if snapshot.raw_metrics:
            indices = jaccard(*pairs, len(snapshot.available))
        else:
            indices = kappa(*pairs, age_bands(snapshot.released, snapshot.available))
        return np.where(peers == NOTHING, np.nan, indices)


@METRICS.register("retention")
class Retention(Metric):
    """Users still present, as a share of those who have joined. A rise means that fewer leave."""

    label = "Retention"
    better = "higher"
    is_rate = False

    @override
    def measure(self, group: Group) -> float | None:
        arrived = np.count_nonzero(group.own(group.world.arrived))
        return len(group.present) / int(arrived) if arrived else None


@METRICS.register("exhausted")
class Exhausted(Mean):
    """The share of users who have rated every item on offer. A rise means that the catalogue runs
    out.
    """

    label = "Users with nothing left"
    better = "lower"
    is_rate = False

    @override
    def values(self, snapshot: Snapshot) -> Array:
        offered = np.count_nonzero(snapshot.available)
        exhausted = snapshot.rated.lengths >= offered
        exhausted &= snapshot.item_ratings[snapshot.offered].all()  # Or else nobody can be.
        rows = snapshot.rated.take(np.flatnonzero(exhausted))
        rated = np.bincount(
            rows.owners(), snapshot.available[rows.columns[rows.places()]], len(rows.ends)
        )
        exhausted[exhausted.copy()] = rated == offered
        return np.asarray(exhausted)


@METRICS.register("best_left")
class BestLeft(SampledMean):
    """True affinity for the ten best items that a user could still be shown, less their mean
    affinity for all on offer. A fall means that people are using the catalogue up.
    """

    label = "Best items left"
    better = "higher"
    is_rate = False

    sample: int = Field(100, ge=1, le=100_000_000)
    """About how many users it is estimated on."""

    @override
    def values(self, snapshot: Snapshot, users: Ints) -> Array:
        truth, excluded = snapshot.opening, snapshot.excluded(users)
        tie_break = TieBreak.among(len(snapshot.available), snapshot.pairing)
        best = truth.best(users, snapshot.offered, excluded, _BEST, tie_break)
        gains = best.scores - truth.mean_affinity(users)[:, None]
        return np.asarray(np.where(best.items == NOTHING, 0, gains).mean(axis=1))
