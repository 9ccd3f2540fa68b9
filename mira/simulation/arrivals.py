"""The users and items that arrive during a run.

Each follows from the seed and its own number. They are drawn in batches that double in size, so
nothing depends on who comes later, and drawing costs a constant amount for each.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np

from mira.agents.items import ItemBatch
from mira.agents.user_batch import UserBatch
from mira.core.settings import is_builtin
from mira.core.streams import Streams
from mira.data.synthetic import numbered, synthetic_lift, synthetic_world
from mira.data.tastes import shaped_by
from mira.real_world.sample import Drawn, later_items, later_users
from mira.scenario import WorldSettings

_FIRST_BATCH = 64
Batch = TypeVar("Batch", UserBatch, ItemBatch)


class Arrivals:
    """Newcomers are numbered from 0, after the `n_users` and `n_items` that exist at the start."""

    def __init__(
        self,
        settings: WorldSettings,
        real: Drawn | None,
        streams: Streams,
        n_users: int,
        n_items: int,
    ) -> None:
        if real:
            users, items = (
                partial(later_users, real, streams, n_users),
                partial(later_items, real, streams),
            )
        else:
            users = partial(_synthetic_users, settings, streams)
            items = partial(_synthetic_items, settings, streams)
        self._users, self._items = lru_cache(1)(users), lru_cache(1)(items)
        self._n_users, self._n_items = n_users, n_items

    def users(self, first: int, last: int) -> Iterator[UserBatch]:
        """Yield the new users numbered from `first` up to `last`."""
        return _between(self._users, self._n_users, first, last)

    def items(self, first: int, last: int) -> Iterator[ItemBatch]:
        """Yield the new items numbered from `first` up to `last`."""
        return _between(self._items, self._n_items, first, last)

    def typical_items(self, count: int) -> ItemBatch:
        """Return `count` items such as would arrive, in one draw."""
        return self._items(self._n_items, self._n_items + count)


def _between(
    draw: Callable[[int, int], Batch], offset: int, first: int, last: int
) -> Iterator[Batch]:
    while first < last:
        size = _FIRST_BATCH << (first // _FIRST_BATCH + 1).bit_length() - 1
        start = size - _FIRST_BATCH
        end = min(last, start + size)
        yield draw(offset + start, offset + start + size).take(np.arange(first, end) - start)
        first = end


def draw_synthetic(
    settings: WorldSettings, streams: Streams, n_users: int, n_items: int, batch: int = 0
) -> tuple[UserBatch, ItemBatch]:
    """Return the first users and items of a synthetic world.

    The items beyond `settings.items` are drawn together, and anew for each number of `batch`.
    """
    first = int(settings.items)
    sizes = n_users, first, settings.traits, settings.bias_deviation
    truth = synthetic_world(
        *sizes, streams, n_items - first, batch, settings.catalogue_axis, settings.axis - 1
    )
    truth = shaped_by(settings.tastes.build(), truth, streams, settings.axis - 1)
    factors, ones = truth.factors, np.ones(n_users, np.float32)
    biases = factors.user_biases + np.float32(factors.mean)
    lift = synthetic_lift(n_users, n_items, streams, settings.has_lift)
    return (
        UserBatch(
            numbered(n_users),
            factors.users,
            biases,
            0 * ones,
            ones,
            None,
            {},
            lift.users,
            np.zeros((n_users, 0)),
        ),
        ItemBatch(
            truth.catalogue,
            factors.items,
            factors.item_biases,
            truth.popularity,
            lift.items,
            lift.items[:, :0],
        ),
    )


def _synthetic_users(settings: WorldSettings, streams: Streams, first: int, last: int) -> UserBatch:
    users, _ = draw_synthetic(settings, streams, last, int(settings.items))
    return users.take(np.arange(first, last))


def _synthetic_items(settings: WorldSettings, streams: Streams, first: int, last: int) -> ItemBatch:
    """A third party's kind of tastes may place items by the users. Ours need none."""
    n_users = 1 if is_builtin(settings.tastes.origin) else int(settings.users)
    _, items = draw_synthetic(settings, streams, n_users, last, batch=first)
    return items.take(np.arange(first, last))
