"""Rows that label a table and are no data: its header once more, and totals."""

import re
from collections.abc import Mapping

import numpy as np

from mira.core.arrays import Bools
from mira.data.tables.headers import Roles, plain
from mira.data.tables.table import Column

_DIGIT = re.compile(r"\d")
_TOTAL = re.compile(r"\W*((grand |sub-?)?totals?|sum|average|mean)\W*", re.IGNORECASE)
_LEAST_IDS = 2
"""To show what the ids of a column look like."""


def label_rows(columns: Mapping[str, Column], names: Mapping[str, str], roles: Roles) -> Bools:
    """The rows that are surely labels. One that may be either is refused.

    `columns` go from left to right, and `names` has what the header calls each, if there is one.
    """
    ids = [column for role, column in columns.items() if role in roles.ids]
    labels = _repeated_headers(ids[0], columns, names, roles)
    for column in ids:
        labels |= _totals(column, labels)
    last = len(labels) - 1
    for column in (*ids, next(iter(columns.values()))):
        if not labels[last] and _TOTAL.fullmatch(column.text(last)):
            _, codes = column.distinct
            if codes[last] not in codes[:last]:
                column.refuse(last, "looks like a row of totals", "Remove the row.")
    return labels


def _repeated_headers(
    key: Column, columns: Mapping[str, Column], names: Mapping[str, str], roles: Roles
) -> Bools:
    """Files that were joined end to end keep their headers."""
    own = {role: {plain(name)} for role, name in names.items()}
    if len(columns) > 1:  # One cell alone may be somebody's id.
        own = {role: {*own.get(role, ()), *roles.names.get(role, ())} for role in columns}
    known = set().union(*own.values())
    cells, codes = key.distinct
    suspects = [
        cell == names.get(key.role) or (not _DIGIT.search(cell) and plain(cell) in known)
        for cell in cells
    ]
    headers = np.zeros(len(codes), bool)
    for row in np.flatnonzero(np.array(suspects)[codes]).tolist() if any(suspects) else ():
        words = {role: plain(column.text(row)) for role, column in columns.items()}
        if all(word in own.get(role, ()) for role, word in words.items()):
            headers[row] = any(words.values())
        elif all(word and word in known for word in words.values()):
            advice = "Give every part of the file its columns in the same order."
            key.refuse(row, "is part of a second header, which differs from the first", advice)
    return headers


def _totals(column: Column, headers: Bools) -> Bools:
    """Where every other id has a digit, "Total" is none."""
    cells, codes = column.distinct
    skipped = set(codes[headers].tolist())
    words = [
        code
        for code, cell in enumerate(cells)
        if cell and not _DIGIT.search(cell) and code not in skipped
    ]
    totals = [code for code in words if _TOTAL.fullmatch(cells[code])]
    if totals and totals == words and len(cells) - len(totals) >= _LEAST_IDS:
        return np.isin(codes, totals)
    return np.zeros(len(codes), bool)
