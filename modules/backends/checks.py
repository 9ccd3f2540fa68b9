"""What a back end must return. `mira.core.guard` applies these checks to a third party's."""

from typing import Any

import numpy as np

from mira.core.arrays import NOTHING, Array, Bools, Floats, Ints, Rows, grown
from mira.core.guard import Checks, OutputError, distinct, finite, indices, instance, shaped
from mira.learn.ranking.candidates import without
from mira.learn.ranking.top_k import Ranking
from mira.modules.backends.adjustments import Adjustments


def exact_scores(values: Any, shape: tuple[int, ...]) -> Array:
    """Return scores at their own precision, once they are known to be finite as float32."""
    rounded, given = finite(values, "scores", shape), np.asarray(values)
    return rounded if np.can_cast(given.dtype, np.float32) else given.astype(np.float64)


def checked_ranking(result: Any, shape: tuple[int, int], n_items: int) -> Ranking:
    """Return rows of different items with finite scores, and any padding at their ends."""
    instance(result, Ranking)
    items = distinct(result.items, "items", shape, n_items)
    real = items != NOTHING
    if (real[:, 1:] > real[:, :-1]).any():
        raise OutputError("a row that goes on after -1")
    return Ranking(items, finite(result.scores, "scores", shape, where=real, padding=-np.inf))


def require_allowed(items: Ints, excluded: Rows, n_items: int) -> None:
    """Raise an OutputError if an item stands in its user's row of `excluded`."""
    if (without(items, excluded, n_items) != items).any():
        raise OutputError("an item that the user has rated, or that is not on offer")


class BackendChecks(Checks):
    """A check for each method of `protocol.py`. It follows the sizes and the offer."""

    REQUIRED = ("learn", "best")

    def __init__(self, culprit: str, context: Any) -> None:
        super().__init__(culprit, context)
        self.n_users, self.n_items = context.n_users, len(context.catalogue)
        self.ends = context.scale.low, context.scale.high
        self.is_offered: Bools | None = None

    def grow(self, result: Any, context: Any) -> None:
        """Note the new sizes."""
        self.n_users, self.n_items = context.n_users, len(context.catalogue)
        if self.is_offered is not None:
            self.is_offered = grown(self.is_offered, self.n_items, False)

    def offer(self, result: Any, items: Ints) -> None:
        """Note the items that `best` may return."""
        self.is_offered = np.zeros(self.n_items, bool)
        self.is_offered[items] = True

    def adjustments(self, result: Any, users: Ints) -> Adjustments:
        """Require a score from 0 to 1 for each user, and the same items before and after."""
        instance(result, Adjustments)
        polarization = finite(result.polarization, "polarization scores", users.shape, (0, 1))
        before, after = (self._rated(rows, len(users)) for rows in result[1:])
        if not (
            np.array_equal(before.ends, after.ends) and (before.columns == after.columns).all()
        ):
            raise OutputError("other items after the move than before")
        return Adjustments(polarization, before, after)

    def _rated(self, rows: Any, count: int) -> Rows:
        instance(rows, Rows)
        size = np.size(rows.columns)
        starts, ends = (shaped(edges, "row edges", (count,), "iu") for edges in rows[:2])
        if ((starts < 0) | (starts > ends) | (ends > size)).any():
            raise OutputError("rows that lie outside their entries")
        places = Rows(starts.astype(np.int64), ends.astype(np.int64), *rows[2:]).places()
        items, values = (shaped(part, "entries", (size,))[places] for part in rows[2:])
        items = indices(items, "items", places.shape, self.n_items)
        return Rows.packed(ends - starts, items, finite(values, "ratings", places.shape))

    def best(self, result: Any, users: Ints, excluded: Rows, count: int) -> Ranking:
        """Require falling scores, and only items that are on offer and not in `excluded`."""
        best = checked_ranking(result, (len(users), count), self.n_items)
        require_allowed(best.items, excluded, self.n_items)
        listed = best.items[best.items != NOTHING]
        if self.is_offered is not None and not self.is_offered[listed].all():
            raise OutputError("an item that is not on offer")
        if (best.scores[:, 1:] > best.scores[:, :-1]).any():
            raise OutputError("scores that are not in falling order")
        return best

    def score(self, result: Any, users: Ints, items: Ints) -> Floats:
        """Require finite scores."""
        return finite(result, "scores", items.shape, where=items != NOTHING)

    def predict(self, result: Any, users: Ints, items: Ints) -> Floats:
        """Require ratings within the scale."""
        return finite(result, "ratings", items.shape, self.ends, items != NOTHING)

    likeliest = predict

    def uncertainty(self, result: Any, users: Ints, items: Ints) -> Floats:
        """Require deviations of at least 0."""
        return finite(result, "deviations", items.shape, (0, np.inf), items != NOTHING)

    def like_probability(self, result: Any, users: Ints, items: Ints) -> Floats:
        """Require probabilities."""
        return finite(result, "chances", items.shape, (0, 1), items != NOTHING)

    def user_vectors(self, result: Any) -> Floats:
        """Require a finite row for each user."""
        return finite(result, "user vectors", (self.n_users, np.atleast_1d(result).shape[-1]))

    def item_vectors(self, result: Any) -> Floats:
        """Require a finite row for each item."""
        return finite(result, "item vectors", (self.n_items, np.atleast_1d(result).shape[-1]))
