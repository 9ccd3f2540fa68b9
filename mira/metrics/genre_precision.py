"""Three readings of the precision of Santos et al., "MIRA", arXiv 1902.09291, section 10.1."""

import numpy as np

from mira.core.arrays import NOTHING, Array, Bools, Ints, Rows
from mira.core.native.kernels import kernel
from mira.core.ratings import Ratings
from mira.core.streams import Stream
from mira.learn.ranking.tie_break import TieBreak, insert_drawn, order_of
from mira.metrics.lists import mean_over

FAVOURITES = 6
READINGS = "any", "combination", "share"


class GenrePrecision:
    """Precision against each user's most liked genres, and most liked whole sets of genres."""

    def __init__(self, ratings: Ratings, genres: Bools, stream: Stream) -> None:
        """`stream` chooses among a user's equally common genres, or sets."""
        liked = ratings.where(ratings.values >= ratings.scale.liked).by_user
        sets, set_of_item = np.unique(genres, axis=0, return_inverse=True)
        labelled = genres.any(axis=1)
        self._genres = _labels(genres.sum(axis=1), np.nonzero(genres)[1])
        self._sets = _labels(np.asarray(labelled, np.int64), set_of_item.ravel()[labelled])
        tie_break = TieBreak.among(max(genres.shape[1], len(sets)), stream)
        self._best_genres = _commonest(liked, self._genres, genres.shape[1], tie_break)
        self._best_sets = _commonest(liked, self._sets, len(sets), tie_break)

    def of(self, users: Ints, lists: Ints) -> dict[str, Array]:
        """Each reading for each user's list; NaN if the list is empty or the user likes nothing."""
        genres = _matches(lists, self._genres, self._best_genres[users])
        sets = _matches(lists, self._sets, self._best_sets[users])
        likes = self._best_genres[users, 0] != NOTHING
        correct: list[Array] = [genres > 0, sets, genres / FAVOURITES]
        means = (np.where(likes, mean_over(lists, values), np.nan) for values in correct)
        return dict(zip(READINGS, means, strict=True))


def _labels(counts: Array, labels: Array) -> Rows:
    return Rows.packed(counts, labels.astype(np.int32), np.zeros(0, np.float32))


@kernel
def _commonest(liked: Rows, labels: Rows, n_labels: int, tie_break: TieBreak) -> Ints:
    """The labels most often on each user's liked items, (users, 6)."""
    best = np.full((len(liked.starts), FAVOURITES), NOTHING, np.int32)
    counts, most = np.zeros(n_labels, np.int32), np.zeros(FAVOURITES, np.int32)
    for user in range(len(best)):
        counts[:], most[:], order = 0, 0, order_of(tie_break, user)
        for item in liked.columns[liked.starts[user] : liked.ends[user]]:
            for at in range(labels.starts[item], labels.ends[item]):
                counts[labels.columns[at]] += 1
        for label in range(n_labels):
            if counts[label]:
                insert_drawn(best[user], most, label, counts[label], order)
    return best


@kernel
def _matches(lists: Ints, labels: Rows, favourites: Ints) -> Ints:
    """How many of each listed item's labels are in its row of `favourites`, (users, k)."""
    matches = np.zeros(lists.shape, np.int32)
    for row in range(len(lists)):
        for place, item in enumerate(lists[row]):
            if item == NOTHING:
                break
            for at in range(labels.starts[item], labels.ends[item]):
                for favourite in range(FAVOURITES):
                    matches[row, place] += favourites[row, favourite] == labels.columns[at]
    return matches
