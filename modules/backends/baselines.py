"""The yardsticks: chance, and two lists that are the same for everyone."""

import numpy as np

from mira.core.arrays import NOTHING, Floats, Ints, Rows
from mira.core.native.kernels import kernel
from mira.core.ratings import Ratings
from mira.core.settings import Settings
from mira.core.streams import below, branch
from mira.learn.ranking.top_k import GlobalRanker, Ranking
from mira.modules.backends.protocol import BACKENDS, Context

_PRIOR_RATINGS = 5


def item_means(ratings: Ratings) -> Floats:
    sums = np.bincount(ratings.items, ratings.values, ratings.n_items)
    means = (sums + _PRIOR_RATINGS * ratings.mean) / (ratings.item_counts + _PRIOR_RATINGS)
    return means.astype(np.float32)


class _SameForAll:
    chart: GlobalRanker

    def __init__(self, settings: Settings, context: Context) -> None:
        self.tie_break = context.tie_break

    def best(self, users: Ints, seen: Rows, count: int) -> Ranking:
        return self.chart.best(users, seen, count)

    def score(self, users: Ints, items: Ints) -> Floats:
        return self.chart.scores[items]


@BACKENDS.register("popular")
class Popular(_SameForAll):
    """The items with the most ratings."""

    def learn(self, ratings: Ratings) -> None:
        self.chart = GlobalRanker(ratings.item_counts, self.tie_break)


@BACKENDS.register("item-mean")
class ItemMean(_SameForAll):
    """The items with the best mean rating, counting five extra ratings at the overall mean."""

    needs_ratings = True

    def learn(self, ratings: Ratings) -> None:
        self.chart = GlobalRanker(item_means(ratings), self.tie_break)

    def predict(self, users: Ints, items: Ints) -> Floats:
        return self.score(users, items)


@BACKENDS.register("random")
class Random:
    """Unseen items drawn afresh at every visit."""

    def __init__(self, settings: Settings, context: Context) -> None:
        self.streams, self.n_items = context.streams, len(context.catalogue)
        self.begin(0)

    def learn(self, ratings: Ratings) -> None:
        """It has nothing to learn."""

    def begin(self, step: int) -> None:
        self.stream = self.streams("random slates", step)

    def best(self, users: Ints, seen: Rows, count: int) -> Ranking:
        """A score only marks the place in the list."""
        items = _draw_unseen(self.stream.key, users, seen, self.n_items, count)
        falling = 1 - np.arange(count, dtype=np.float32) / np.float32(self.n_items)
        return Ranking(items, np.where(items == NOTHING, -np.inf, falling))


@kernel
def _draw_unseen(key: np.uint64, users: Ints, seen: Rows, n_items: int, count: int) -> Ints:
    """Draw with replacement and skip repeats, so that a list costs what it holds."""
    drawn = np.full((len(users), count), NOTHING, np.int32)
    taken_in = np.full(n_items, NOTHING, np.int32)
    for row, user in enumerate(users):
        for entry in range(seen.starts[row], seen.ends[row]):
            taken_in[seen.columns[entry]] = row
        own_key, attempt = branch(key, user), 0
        for place in range(min(count, n_items - (seen.ends[row] - seen.starts[row]))):
            item = below(branch(own_key, attempt), n_items)
            while taken_in[item] == row:
                attempt += 1
                item = below(branch(own_key, attempt), n_items)
            drawn[row, place], taken_in[item] = item, row
    return drawn
