"""Noticing that a supplied test set does not name users and items as the data does."""

import logging
from collections.abc import Collection

import numpy as np

from mira.core.arrays import Ints
from mira.core.dataset import Dataset
from mira.core.errors import MiraError

_NEARLY_ALL = 0.9


def check_ids(data: Dataset, test: Dataset) -> None:
    """Refuse a test set whose ids do not match those of `data`, and warn of a doubtful one.

    Ids are text and are never changed to fit, since `007` and `7` may be two items.
    """
    users, items = data.user_index, data.catalogue.index
    _check("item", test.catalogue.ids, test.ratings.items, items, users)
    _check("user", test.user_ids, test.ratings.users, users, items)


def _check(
    kind: str, ids: list[str], rows: Ints, known: Collection[str], other_column: Collection[str]
) -> None:
    """`rows` has an index into `ids` for each test rating."""
    counts = np.bincount(rows, minlength=len(ids)).tolist()
    unknown = {name: n for name, n in zip(ids, counts, strict=True) if n and name not in known}
    if not (missed := sum(unknown.values())):
        return
    is_total, is_most = missed == len(rows), missed >= _NEARLY_ALL * len(rows)
    fact = f"The {kind} of {missed:,} of the {len(rows):,} test ratings is unknown"
    fact = f"Every test {kind} is unknown" if is_total else fact
    spellings = {_loosely(name): name for name in known}
    alike = [name for name in unknown if _loosely(name) in spellings]
    if 2 * len(alike) > len(unknown):
        theirs, is_fatal = spellings[_loosely(alike[0])], is_most
        cause = f", as {alike[0]!r} is not {theirs!r}. Ids are text: write them alike in both."
    elif not is_most:
        return
    elif 2 * sum(name in other_column for name in unknown) > len(unknown) and is_total:
        is_fatal = kind == "item"
        cause = ", but most are ids of the data's other column. Are user and item swapped in it?"
    else:
        # New users are measured apart, whereas a new item can only count as a miss.
        is_fatal = is_total and kind == "item"
        cause = (
            f". The test set has ids such as {next(iter(unknown))!r}, and the data such as "
            f"{next(iter(known))!r}. Check that both use the same ids."
        )
    if is_fatal:
        raise MiraError(fact + cause)
    logging.getLogger("mira").warning(fact + cause)


def _loosely(name: str) -> str | float:
    """What is left of an id after a program has changed its case, quotes or number format."""
    bare = name.strip(" '\"").casefold()
    try:
        return float(bare)
    except ValueError:
        return bare
