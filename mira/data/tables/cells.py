"""Ids and ratings from the cells of a column."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from mira.core.arrays import Array, Ints
from mira.data.tables.headers import is_number
from mira.data.tables.table import Column

_ROUNDED = re.compile(r"\d[.,]\d+[eE]\+\d+")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
LIKES = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_LARGEST_RATING = 1e15


def natural_order(ids: Iterable[str]) -> list[str]:
    """The different ids: all-digit ones by number, then the others by code point."""

    def key(name: str) -> tuple[bool, int, str, str]:
        if name.isascii() and name.isdigit():
            digits = name.lstrip("0")
            return False, len(digits), digits, name
        return True, 0, name, name

    return sorted(set(ids), key=key)


def read_ids(column: Column) -> tuple[list[str], Ints]:
    """The ids in a column, and which of them each row holds."""
    ids, codes = column.distinct
    valid = np.array([name != "" and not _ROUNDED.fullmatch(name) for name in ids])
    if not valid.all():
        column.require(
            valid[codes], "is a long id rounded to a number", "Correct or remove the row."
        )
    return ids, codes


def positions(ids: list[str], ordered: list[str]) -> Ints:
    """Return the index in `ordered` of each of `ids`."""
    index = {name: at for at, name in enumerate(ordered)}
    return np.array([index[name] for name in ids], np.int32)


def to_number(cell: str) -> float:
    """A number with a decimal point or comma, or else NaN."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    return float(cell.replace(",", ".")) if is_number(cell) else np.nan


def read_values(column: Column, scale_known: bool, advice: str) -> Array:
    """The numbers in a column. On a known scale, 1,234 cannot be misread unnoticed."""
    values = column.cast(pa.float64())
    if values is None:
        cells, codes = column.distinct
        commas = [cell for cell in cells if "," in cell]
        if commas and not scale_known and all(map(_THOUSANDS.fullmatch, commas)):
            row = int(np.argmax(codes == cells.index(commas[0])))
            column.refuse(row, "may hold decimals or thousands", "Set `scale` to mean decimals.")
        values = np.array([LIKES.get(cell.lower(), to_number(cell)) for cell in cells])[codes]
    column.require(np.abs(values) < _LARGEST_RATING, "is not a usable number", advice)
    return values
