"""The groups of users and of items by which a scenario wants its results."""

from collections.abc import Mapping

import numpy as np

from mira.core.arrays import Array, Ints, grown
from mira.core.catalogue import Catalogue
from mira.core.errors import MiraError, suggest

MOST_USER_GROUPS, MOST_ITEM_GROUPS = 200, 10_000
"""For each key. Every metric is measured for each group of users."""

Groups = dict[str, Ints]
"""Ascending indices, under names such as `gender=F`."""


def user_groups(
    keys: list[str], attributes: Mapping[str, list[str]], counts: Array, size: int
) -> Groups:
    """Return the groups of `size` users.

    Args:
        keys: Names of attributes, or `activity`.
        attributes: Columns with an entry for each user. A user without a value is in no group.
        counts: The starting users' numbers of starting ratings.
        size: The number of users so far.
    """
    columns = {"activity": _thirds(counts, size)} | dict(attributes)
    groups: Groups = {}
    for key in keys:
        if key not in columns:
            advice = "" if attributes else " Further attributes come from world.people."
            raise MiraError(
                f"groups.users: unknown attribute '{key}'. {suggest(key, columns)}{advice}"
            )
        groups |= _by_value("users", key, columns[key], MOST_USER_GROUPS)
    return groups


def item_groups(keys: list[str], catalogue: Catalogue, counts: Array, may_grow: bool) -> Groups:
    """Return the groups of a catalogue's items.

    Args:
        keys: Names of attributes, `genre` or `popularity`.
        catalogue: The items so far. One without a value is in no group.
        counts: The starting items' numbers of starting ratings.
        may_grow: Whether items may be published, with attributes that none has yet.
    """
    columns = {"popularity": _thirds(counts, len(catalogue))} | catalogue.attributes
    groups: Groups = {}
    for key in keys:
        if key in columns:
            groups |= _by_value("items", key, columns[key], MOST_ITEM_GROUPS)
        elif key == "genre" and catalogue.genre_names:
            for name, flags in zip(catalogue.genre_names, catalogue.genres.T, strict=True):
                groups[f"genre={name}"] = np.flatnonzero(flags).astype(np.int32)
        elif not may_grow:
            known = [*columns, *["genre"][: len(catalogue.genre_names)]]
            raise MiraError(
                f"groups.items: unknown attribute '{key}'. {suggest(key, known)} Further "
                "attributes come from the columns of world.catalogue."
            )
    return groups


def _thirds(counts: Array, size: int) -> Array:
    """`low`, `medium` or `high` among those with starting ratings, and `none` for the others."""
    counts = grown(counts, size)
    low, high = np.quantile(counts[counts > 0], [1 / 3, 2 / 3]) if counts.any() else (0, 0)
    return np.select([counts == 0, counts < low, counts > high], ["none", "low", "high"], "medium")


def _by_value(kind: str, key: str, values: list[str] | Array, most: int) -> Groups:
    names, numbers = np.unique(np.array(values, object), return_inverse=True)
    if len(names) > most:
        raise MiraError(
            f"groups.{kind}: '{key}' has {len(names):,} different values, and the limit is "
            f"{most:,}. Add a column that puts them into fewer classes."
        )
    order = np.argsort(numbers, kind="stable").astype(np.int32)
    members = np.split(order, np.cumsum(np.bincount(numbers))[:-1])
    return {f"{key}={name}": rows for name, rows in zip(names, members, strict=True) if name}
