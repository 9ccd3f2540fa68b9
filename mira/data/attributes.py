"""Attributes of users and items: the columns of their tables that have no other role."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa

from mira.data.tables.selection import single_values
from mira.data.tables.table import Column, Table, is_list

_WHOLE_FLOAT = re.compile(r"-?\d+\.0")
_ROW_NUMBERS = re.compile(r"(unnamed_\d+|index_level_\d+)?")
"""What pandas calls a frame's index when it saves one."""
_WORD_BREAK = re.compile(r"(?<=[a-z\d])(?=[A-Z])")
_TITLE_YEAR = re.compile(r"\(((?:1[89]|20)\d\d)\)\s*$")
_YEAR = re.compile(r"(?<!\d)(?:1\d|20)\d\d(?=(\d{4})?(?!\d))")
_YEAR_COLUMNS = "release_year", "publication_year", "year_of_publication", "start_year"
_DATE_COLUMNS = "release_date", "released", "publication_date", "published", "published_at"


def attribute_name(header: str) -> str:
    """Return a column's name in lower-case snake form: `releaseDate` becomes `release_date`."""
    name = re.sub(r":(token|float)(_seq)?$", "", header)  # RecBole's types.
    return re.sub(r"[\W_]+", "_", _WORD_BREAK.sub("_", name)).strip("_").lower()


def read_attributes(table: Table, used: Collection[int], ids: Column) -> dict[str, list[str]]:
    """Return the columns of `table` that hold anything, as text, except those at `used`.

    Each has an entry for each row of `ids`, a column that was selected from the table.
    """
    attributes: dict[str, list[str]] = {}
    for place in sorted(set(range(table.width)) - set(used)):
        name = attribute_name(table.header[place]) if table.header else f"column_{place + 1}"
        cells = table.column(place)
        kind = cells.type.value_type if is_list(cells.type) else cells.type
        if _ROW_NUMBERS.fullmatch(name) or pa.types.is_nested(kind) or pa.types.is_null(kind):
            continue
        rows = np.searchsorted(np.asarray(table.lines), np.asarray(ids.lines))
        column = Column(name, single_values(cells), ids.where, table.lines).take(rows)
        if any(values := _texts(column)):
            attributes[f"{name}_{place + 1}" if name in attributes else name] = values
    return attributes


def first_conflict(ids: Column, cells: list[str]) -> int | None:
    """Return the first row whose cell differs from that of an earlier row with the same id."""
    names, codes = ids.distinct
    if len(set(names)) == len(codes):
        return None
    first: dict[str, str] = {}
    rows = enumerate(zip(codes.tolist(), cells, strict=True))
    return next(
        (row for row, (at, cell) in rows if first.setdefault(names[at], cell) != cell), None
    )


def with_years(attributes: dict[str, list[str]], titles: list[str]) -> dict[str, list[str]]:
    """Return items' attributes with `year`, if they lack it and a title or a date gives one."""
    if "year" in attributes:
        return attributes
    sources = [
        *((attributes[name], _YEAR, 0) for name in _YEAR_COLUMNS if name in attributes),
        (titles, _TITLE_YEAR, 1),
        *((attributes[name], _YEAR, 0) for name in _DATE_COLUMNS if name in attributes),
    ]
    years = [""] * len(titles)
    for cells, pattern, group in sources:
        years = [
            year or (found[group] if (found := pattern.search(cell)) else "")
            for year, cell in zip(years, cells, strict=True)
        ]
    return attributes | {"year": years} if any(years) else attributes


def _texts(column: Column) -> list[str]:
    """A frame with an empty cell saves its whole numbers as 1995.0."""
    cells, codes = column.distinct
    cells = [cell[:-2] if _WHOLE_FLOAT.fullmatch(cell) else cell for cell in cells]
    return [cells[code] for code in codes.tolist()]
