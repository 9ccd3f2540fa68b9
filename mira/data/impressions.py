"""The rows of a log whose items were shown."""

from typing import NamedTuple

import numpy as np

from mira.core.arrays import Ints, Offsets
from mira.core.dataset import Dataset
from mira.core.events import Events


class Impressions(NamedTuple):
    """Rows that `events` calls shown. `users` and `items` index the ids, which may be unknown."""

    user_ids: list[str]
    users: Ints
    item_ids: list[str]
    items: Ints
    times: Offsets | None


def known_impressions(impressions: Impressions, data: Dataset) -> tuple[Events, Offsets | None]:
    """Return the impressions of `data`'s users and items, whether or not they led to a take.

    Leaving out the taken would tell a training set which of its pairs are taken later.

    Returns:
        The rows, by user, time and item, and the time of each if the ratings have times.
    """
    users = _indices(impressions.user_ids, data.user_index)[impressions.users]
    items = _indices(impressions.item_ids, data.catalogue.index)[impressions.items]
    ratings = data.ratings
    pairs = users.astype(np.int64) << 32 | items
    rows = np.flatnonzero((users >= 0) & (items >= 0))
    rows = rows[np.argsort(pairs[rows])]
    if (times := None if ratings.times is None else impressions.times) is not None:
        rows = rows[np.lexsort((times[rows], users[rows]))]
    return Events.of(users[rows], items[rows]), None if times is None else times[rows]


def _indices(ids: list[str], index: dict[str, int]) -> Ints:
    return np.array([index.get(name, -1) for name in ids], np.int32)
