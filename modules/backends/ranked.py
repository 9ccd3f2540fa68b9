"""What all back ends that score by factors have in common."""

from collections.abc import Callable

import numpy as np

from mira.core.arrays import Floats, Ints, Rows
from mira.learn.ranking.top_k import Ranker, Ranking


class RankedByFactors:
    """Ranks and scores with `ranker`, which a subclass sets when it learns or grows."""

    ranker: Ranker
    _offered: Ints | None = None
    _on_offer: tuple[Ranker, Ranker] | None = None
    """A `ranker`, and the same among the items on offer."""

    def offer(self, items: Ints) -> None:
        """See `TakesOffers`."""
        self._offered, self._on_offer = items, None

    def best(self, users: Ints, excluded: Rows, count: int) -> Ranking:
        """See `Backend`."""
        if self._on_offer is None or self._on_offer[0] is not self.ranker:
            self._on_offer = self.ranker, self.ranker.among(self._offered)
        return self._on_offer[1].best(users, excluded, count)

    def score(self, users: Ints, items: Ints) -> Floats:
        """See `Scores`."""
        return self.ranker.factors.score(users, items)


class RankedByVectors(RankedByFactors):
    """For factors that also say which users, and which items, are alike."""

    def user_vectors(self) -> Floats:
        """See `HasUserVectors`."""
        return self.ranker.factors.users

    def item_vectors(self) -> Floats:
        """See `HasItemVectors`."""
        return self.ranker.factors.items


def for_rows(of_pairs: Callable[[Ints, Ints], Floats], users: Ints, items: Ints) -> Floats:
    """Apply a function of flat pairs where `items` has an entry, or a row, for each user."""
    repeated = users if items.ndim == 1 else np.repeat(users, items.shape[1])
    return of_pairs(repeated, np.maximum(items, 0).ravel()).reshape(items.shape)
