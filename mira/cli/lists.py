"""Lists of recommendations as rows, and as CSV."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TextIO

import numpy as np

from mira.core.arrays import Array
from mira.core.dataset import Dataset
from mira.core.system.files import csv_lines, escape_formula, write_csv
from mira.evaluation.recommender import COLUMNS, Lists

_ROWS_PER_WRITE = 4096


def rows_of(lists: Lists, data: Dataset) -> Iterator[tuple[Any, ...]]:
    """Yield the values of `COLUMNS` for each item listed."""
    ids, titles = data.catalogue.ids, data.catalogue.titles
    for user, rank, item, score in zip(*(column.tolist() for column in lists), strict=True):
        yield data.user_ids[user], rank, ids[item], score, titles[item]


def write_lists(
    stream: TextIO, lists: Lists, data: Dataset, spell: Callable[[str], str] = str
) -> None:
    """Write `rows_of` as CSV in which no text is a formula. `spell` is applied to each text.

    Each different value of a column is formatted once, and the rows only join those cells.
    """

    def names(texts: list[str], end: str = ",") -> Array:
        return _cells((spell(escape_formula(text)) for text in texts), end)

    users, items = names(data.user_ids), names(data.catalogue.ids)
    titles, ranks = (
        names(data.catalogue.titles, "\n"),
        _cells(range(lists.ranks.max(initial=0) + 1)),
    )
    write_csv(stream, COLUMNS, [])
    for start in range(0, len(lists.items), _ROWS_PER_WRITE):
        user, rank, item, score = (column[start : start + _ROWS_PER_WRITE] for column in lists)
        # By their bits, since 0.0 and -0.0 are equal but are written differently.
        bits, which = np.unique(score.view(np.int64), return_inverse=True)
        scores = np.array([f"{value}," for value in bits.view(float).tolist()], object)
        cells: list[str] = [""] * (len(COLUMNS) * len(item))
        columns = users[user], ranks[rank], items[item], scores[which], titles[item]
        for place, column in enumerate(columns):
            cells[place :: len(COLUMNS)] = column.tolist()
        stream.write("".join(cells))


def _cells(values: Iterable[object], end: str = ",") -> Array:
    # An empty cell that is alone in its row would be quoted.
    return np.array([line[:-1] + end for line in csv_lines((v, "") for v in values)], object)
