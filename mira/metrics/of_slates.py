"""Metrics of what the recommender showed in a step."""

import numpy as np
from pydantic import Field
from typing_extensions import override

from mira.core.arrays import NOTHING, Array, Ints, Rows
from mira.learn.items.genre_mix import genre_mix, miscalibration, mix_shares
from mira.learn.items.genres import genre_sums
from mira.learn.ranking.candidates import count_items
from mira.metrics import lists
from mira.metrics.metric import METRICS, Metric, SampledMean
from mira.metrics.snapshot import Group, Snapshot

_PAIRS_AT_ONCE = 2**20


@METRICS.register("diversity")
class Diversity(SampledMean):
    """The mean over a slate of each item's least cosine distance to another, on true traits. A
    fall means that slates narrow.
    """

    label = "Slate diversity"
    better = "higher"

    @override
    def values(self, snapshot: Snapshot, users: Ints) -> Array | None:
        vectors = snapshot.item_traits if snapshot.item_traits.size else snapshot.genres
        if not vectors.size:
            return None
        slates = snapshot.slates[users]
        is_shown = count_items(slates, len(vectors)) > 0
        shown, places = vectors[is_shown], np.append(np.cumsum(is_shown) - 1, NOTHING)
        units = Rows.of_table(np.indices(shown.shape, np.int32)[1], shown).directions()
        return lists.diversity(places[slates].astype(np.int32), units, vectors.shape[1])


@METRICS.register("genre_entropy")
class GenreEntropy(SampledMean):
    """The entropy, in bits, of a slate's genres, where each item divides one vote among its own. A
    fall means that a user sees fewer kinds of thing.
    """

    label = "Genre entropy"
    better = "higher"

    @override
    def values(self, snapshot: Snapshot, users: Ints) -> Array:
        rows = Rows.of_table(snapshot.slates[users], np.empty(0, np.float32))
        # Squares of a unit row add up to 1.
        votes = genre_sums(rows, np.square(snapshot.genres), weighted=False)
        totals = votes.sum(axis=1, keepdims=True)
        shares = votes / np.where(totals > 0, totals, np.nan)
        return np.asarray((shares * np.log2(1 / np.where(shares > 0, shares, 1))).sum(axis=1))


@METRICS.register("miscalibration")
class Miscalibration(SampledMean):
    """The Kullback-Leibler divergence of a slate's mix of genres from that of the user's history
    (Steck 2018). A rise means that slates leave out more of what a user takes.
    """

    label = "Miscalibration"
    better = "lower"

    @override
    def values(self, snapshot: Snapshot, users: Ints) -> Array | None:
        if not snapshot.catalogue.genres.any():
            return None
        shares = snapshot.once("mix shares", lambda: mix_shares(snapshot.catalogue))
        history = snapshot.rated.take(users) if snapshot.repeats else snapshot.excluded(users)
        return miscalibration(genre_mix(history, shares), genre_mix(snapshot.slates[users], shares))


@METRICS.register("novelty")
class Novelty(SampledMean):
    """The mean over a slate of -log2(the share of users who have rated the item). A fall means
    that slates turn to what is popular.
    """

    label = "Novelty"
    better = "higher"

    @override
    def values(self, snapshot: Snapshot, users: Ints) -> Array:
        return lists.novelty(
            snapshot.slates[users], snapshot.item_counts, int(snapshot.arrived.sum())
        )


@METRICS.register("coverage")
class Coverage(Metric):
    """The share of the items on offer that were shown to anyone in the step. A rise means that
    more items are shown.
    """

    label = "Coverage"
    better = "higher"

    @override
    def measure(self, group: Group) -> float | None:
        return lists.coverage(group.exposure) if len(group.exposure) else None


@METRICS.register("gini")
class Gini(Metric):
    """The Gini index of how often items are shown in the step, unshown ones included. A rise means
    that fewer items take more of the exposure.
    """

    label = "Gini of exposure"
    better = "lower"

    @override
    def measure(self, group: Group) -> float | None:
        return lists.gini(group.exposure) if group.exposure.any() else None


@METRICS.register("blind_spots")
class BlindSpots(SampledMean):
    """The share of the items on offer that the back end predicts below 0.95 of a user's best (Sun
    and Nasraoui 2021). A rise means that more of the catalogue is out of sight.
    """

    label = "Blind spots"
    better = "lower"
    needs_ratings = True

    sample: int = Field(32, ge=1, le=100_000_000)
    """About how many users it is estimated on."""

    @override
    def values(self, snapshot: Snapshot, users: Ints) -> Array | None:
        items = snapshot.offered
        if snapshot.predict is None or not len(items):
            return None
        blocks = min(len(users), 1 + len(users) * len(items) // _PAIRS_AT_ONCE)
        shares = []
        for block in np.array_split(users, blocks):
            predictions = snapshot.predict(block, np.tile(items, (len(block), 1)))
            shares.append(lists.blind_spots(predictions, snapshot.scale.low).mean(axis=1))
        return np.concatenate(shares)
