"""Cells that would pass for the id of one user or item, and are none."""

import re

import numpy as np

from mira.data.tables.headers import SAMPLE_ROWS, plain
from mira.data.tables.reshaping import SPLIT_CELLS
from mira.data.tables.table import Column

_SEVERAL_IDS = re.compile(r"(?!\d{1,3}([ ,]\d{3})+$)[A-Za-z]*\d[\w-]*([ ,;|]+[A-Za-z]*\d[\w-]*)+")
"""Such as "10 11 12", but not "10 011", which may be one number with its digits grouped."""
_FORMULA_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}
_NULLS = {"NULL", "null", "\\N", "nan", "NaN", "None", "<NA>"}
_LEAST_IDS = 10
"""To show that the ids of a column all have digits."""


def check_ids(column: Column, name: str) -> None:
    """Refuse lists of ids, marks for no value, and one id in two spellings.

    `name` is the column's name in the header, or empty.
    """
    _check_single_ids(column, name)
    cells, codes = column.distinct
    ids = set(cells)

    def refuse(faulty: set[str], complaint: str, advice: str) -> None:
        column.require(np.array([cell not in faulty for cell in cells])[codes], complaint, advice)

    if errors := ids & _FORMULA_ERRORS:
        refuse(errors, "is a spreadsheet's error", "Correct or remove those rows.")
    if nulls := ids & _NULLS:
        others = ids - nulls
        if len(others) >= _LEAST_IDS and all(re.search(r"\d", other) for other in others):
            advice = "Remove those rows, or give them another id if they belong together."
            refuse(nulls, "looks like a mark for no value", advice)
    # A frame with an empty cell saves its ids as floats. One such pair alone may be two ids.
    floats = {cell for cell in ids if cell.endswith(".0") and cell[:-2] in ids}
    if len(floats) > 1:
        advice = "Write the ids alike in all rows, or rename them if they are different."
        refuse(floats, "is also written without its '.0'", advice)


def _check_single_ids(column: Column, name: str) -> None:
    """A cell with several ids would pass for one item. `name` is the column's, or empty."""
    cells = [column.text(row) for row in range(min(len(column), SAMPLE_ROWS))]
    plural = plain(name).endswith(("s", "list"))
    marks = "[ ,;|]" if name.endswith("list:token_seq") else "[;|]" if plural else None
    lists = [bool(_SEVERAL_IDS.fullmatch(c) or (marks and re.search(marks, c))) for c in cells]
    # Ids that all have the same number of parts may be compound keys.
    uneven = len({len(re.split("[ ,;|]+", cell)) for cell in cells}) > 1
    if sum(lists) > len(cells) / 3 and (plural or uneven):
        column.refuse(lists.index(True), "looks like several ids", SPLIT_CELLS)
