"""What a back end must return. `mira.core.guard` applies these checks to a third party's."""

from typing import Any

import numpy as np

from mira.core.arrays import NOTHING, Floats, Ints, Rows
from mira.core.guard import Checks, OutputError, distinct, finite, instance
from mira.learn.ranking.candidates import without
from mira.learn.ranking.top_k import Ranking


def checked_ranking(result: Any, shape: tuple[int, int], n_items: int) -> Ranking:
    """Return rows of different items with finite scores, and any padding at their ends."""
    instance(result, Ranking)
    items = distinct(result.items, "items", shape, n_items)
    real = items != NOTHING
    if (real[:, 1:] > real[:, :-1]).any():
        raise OutputError("a row that goes on after -1")
    return Ranking(items, finite(result.scores, "scores", shape, where=real, padding=-np.inf))


def require_allowed(items: Ints, barred: Rows, n_items: int) -> None:
    """Refuse an item that stands in its user's row of `barred`."""
    if (without(items, barred, n_items) != items).any():
        raise OutputError("an item that the user has rated, or that is not on offer")


class BackendChecks(Checks):
    def __init__(self, culprit: str, context: Any) -> None:
        super().__init__(culprit, context)
        self.n_users, self.n_items = context.n_users, len(context.catalogue)
        self.ends = context.scale.low, context.scale.high

    def best(self, result: Any, users: Ints, seen: Rows, count: int) -> Ranking:
        best = checked_ranking(result, (len(users), count), self.n_items)
        require_allowed(best.items, seen, self.n_items)
        if (best.scores[:, 1:] > best.scores[:, :-1]).any():
            raise OutputError("scores that are not in falling order")
        return best

    def score(self, result: Any, users: Ints, items: Ints) -> Floats:
        return finite(result, "scores", items.shape, where=items != NOTHING)

    def predict(self, result: Any, users: Ints, items: Ints) -> Floats:
        return finite(result, "ratings", items.shape, self.ends, items != NOTHING)

    likeliest = predict

    def uncertainty(self, result: Any, users: Ints, items: Ints) -> Floats:
        return finite(result, "deviations", items.shape, (0, np.inf), items != NOTHING)

    def like_probability(self, result: Any, users: Ints, items: Ints) -> Floats:
        return finite(result, "chances", items.shape, (0, 1), items != NOTHING)

    def user_vectors(self, result: Any) -> Floats:
        return finite(result, "user vectors", (self.n_users, np.atleast_1d(result).shape[-1]))

    def item_vectors(self, result: Any) -> Floats:
        return finite(result, "item vectors", (self.n_items, np.atleast_1d(result).shape[-1]))
