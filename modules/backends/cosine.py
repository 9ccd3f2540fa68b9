"""The published declarative memory: nearest users by the cosine of their ratings."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from mira.core.arrays import Floats, Ints, Rows, grown
from mira.core.ratings import Ratings
from mira.core.settings import Settings
from mira.learn.ranking.top_k import Ranking
from mira.modules.backends.baselines import item_means, unrated_mean
from mira.modules.backends.pooled import RankedFromPools
from mira.modules.backends.protocol import BACKENDS, Context
from mira.modules.backends.ranked import for_rows
from mira.modules.retrieval.neighbour_index import needs_index, space_of_ratings
from mira.modules.retrieval.neighbours import KnownNeighbours, Pool, pool_ratings

_BLOCK = 256


class CosineSettings(Settings):
    """The settings of `cosine`."""

    neighbours: int = Field(10, ge=1, le=1000)
    """Similar users behind its own lists and predictions. The `paper` cycle sets its own."""


@BACKENDS.register("cosine", CosineSettings)
class Cosine(RankedFromPools):
    """Items' mean rating among the users with the most similar ratings."""

    def __init__(self, settings: CosineSettings, context: Context) -> None:
        needs_index("ratings", context.n_users, context.has_few_visitors)
        self.neighbours, self.context = settings.neighbours, context
        self._known: KnownNeighbours | None = None

    def learn(self, ratings: Ratings) -> None:
        """Keep the ratings. Neighbours are found when they are first wanted."""
        self.ratings, self._item_means, self._known = ratings, item_means(ratings), None

    def grow(self, context: Context) -> None:
        """See `Grows`. New users have no neighbours, and new items are in nobody's pool."""
        if context.neighbour_tie_break != self.context.neighbour_tie_break:
            self._known = None
        if self._known:
            self._known.grow(context.n_users)
        super().grow(context)

    def predict(self, users: Ints, items: Ints) -> Floats:
        """Return the neighbours' mean rating, or if they have none (ours), the item's mean."""
        return for_rows(self._predict_pairs, users, items)

    def _predict_pairs(self, users: Ints, items: Ints) -> Floats:
        n_items = len(self.context.catalogue)
        predictions = grown(self._item_means, n_items, unrated_mean(self.ratings))[items]
        order = np.argsort(users, kind="stable")
        distinct, counts = np.unique(users, return_counts=True)
        asked = Rows.packed(counts, order.astype(np.int32), predictions)
        for rows, pool in self._pools(distinct):
            means = np.full((len(rows), n_items + 1), np.nan, np.float32)
            np.put_along_axis(means, pool.items, pool.means, axis=1)
            pairs = asked.columns[asked.take(rows).places()]
            found = means[asked.take(rows).owners(), items[pairs]]
            predictions[pairs] = np.where(np.isnan(found), predictions[pairs], found)
        return predictions

    def _candidates(self, pool: Pool) -> Ranking:
        return Ranking(pool.items, pool.means)

    def _pools(self, users: Ints) -> Iterator[tuple[Ints, Pool]]:
        if self._known is None:
            ties, few_visit = self.context.neighbour_tie_break, self.context.has_few_visitors
            space = space_of_ratings(self.ratings, ties, few_visit)
            known = KnownNeighbours(space, self.ratings.n_users, self.neighbours)
            known.grow(self.context.n_users)
            self._known = known
        for start in range(0, len(users), _BLOCK):
            rows = np.arange(start, min(start + _BLOCK, len(users)), dtype=np.int32)
            yield rows, pool_ratings(self.ratings, self._known.of(users[rows]))
