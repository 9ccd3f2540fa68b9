"""A fixed set of ratings, by index."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from mira.core.arrays import Array, Bools, Floats, Ints, Offsets, Rows
from mira.core.scale import Scale


@dataclass(frozen=True, eq=False)
class Ratings:
    """At most one rating per (user, item), grouped by user and oldest first within a user.

    `users`, `items`, `values` and any `times` have an entry per rating. Users and items are
    indices, below `n_users` and `n_items`.
    """

    users: Ints
    items: Ints
    values: Floats
    n_users: int
    n_items: int
    scale: Scale
    times: Offsets | None = None

    @classmethod
    def collect(
        cls,
        users: Array,
        items: Array,
        values: Array,
        shape: tuple[int, int],
        scale: Scale,
        times: Array | None = None,
    ) -> Self:
        """Return ratings from rows in any order, sorted by user, time and item.

        Args:
            users: The user index of each rating.
            items: The item index of each rating. No (user, item) pair may repeat.
            values: The ratings.
            shape: The numbers of users and of items.
            scale: The scale of `values`.
            times: A whole number for each rating, in any unit.
        """
        order = np.argsort(users.astype(np.int64) * shape[1] + items)
        if times is not None:
            order = order[np.lexsort((times[order], users[order]))]
        return cls(
            users[order].astype(np.int32, copy=False),
            items[order].astype(np.int32, copy=False),
            values[order].astype(np.float32, copy=False),
            *shape,
            scale,
            None if times is None else times[order].astype(np.int64, copy=False),
        )

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def by_user(self) -> Rows:
        """A row per user, with items as columns, oldest first."""
        return Rows.packed(_count(self.users, self.n_users), self.items, self.values)

    @cached_property
    def by_item(self) -> Rows:
        """A row per item, with users as columns, ascending."""
        order = grouped(self.items, self.n_items)
        return Rows.packed(self.item_counts, self.users[order], self.values[order])

    @cached_property
    def item_counts(self) -> Offsets:
        """(items,) the number of ratings of each item."""
        return _count(self.items, self.n_items)

    @cached_property
    def mean(self) -> float:
        """The mean rating, or the middle of the scale if there are no ratings."""
        return float(self.values.mean(dtype=np.float64)) if len(self) else self.scale.middle

    def where(self, kept: Bools | Offsets) -> Self:
        """Return the ratings that `kept` marks or lists in order, over the same users and items."""
        take = partial(np.compress, kept) if kept.dtype == bool else partial(np.take, indices=kept)
        return replace(
            self,
            users=take(self.users),
            items=take(self.items),
            values=take(self.values),
            times=None if self.times is None else take(self.times),
        )


class _RatingsOfRows(Ratings):
    @cached_property
    def users(self) -> Ints:
        return self.by_user.owners()


def ratings_of(rows: Rows, n_items: int, scale: Scale, times: Offsets | None) -> Ratings:
    """Return the ratings in packed `rows`, one for each user, and share their arrays.

    The column `users` is made only if it is read, which training factors does not do.
    """
    _, ends, items, values = rows
    ratings = _RatingsOfRows(items[:0], items, values, len(ends), n_items, scale, times)
    del vars(ratings)["users"]
    vars(ratings)["by_user"] = rows
    return ratings


def grouped(indices: Ints, size: int) -> Offsets:
    """Return the stable order of indices below `size`. NumPy sorts 16-bit ones by radix."""
    return np.argsort(indices.astype(np.min_scalar_type(size)), kind="stable")


def _count(indices: Ints, size: int) -> Offsets:
    """Unlike `bincount`, this makes no 64-bit copy of the indices."""
    counts = np.zeros(size, np.int64)
    np.add.at(counts, indices, 1)
    return counts
