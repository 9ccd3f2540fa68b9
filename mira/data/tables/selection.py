"""The wanted columns of a table, with one value in each cell and nothing but data in the rows."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mira.core.arrays import Bools
from mira.core.errors import MiraError
from mira.data.tables.headers import Roles
from mira.data.tables.labels import label_rows
from mira.data.tables.table import Column, Table, as_text, filled, is_list, to_numpy

_ROW_WORDS = {"text": "line", "json": "record"}
_BRACKETS = {"[": "]", "(": ")", "{": "}"}
_LISTED = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,]+)""")


class Selection(dict[str, Column]):
    """Columns of equal length, by role. `skipped` counts the repeated headers and totals."""

    skipped = 0

    def where(self, kept: Bools) -> "Selection":
        """The rows that `kept` marks."""
        if kept.all():
            return self
        rows = np.flatnonzero(kept)
        selection = Selection({role: column.take(rows) for role, column in self.items()})
        selection.skipped = self.skipped
        return selection


def select(table: Table, places: Mapping[str, int], roles: Roles) -> Selection:
    """The columns at `places`, without empty rows, repeated headers and totals.

    A row that holds lists becomes a row for each entry, if `roles.lists` has the column's role.
    """
    where = f"{table.name}, {_ROW_WORDS.get(table.form['format'], 'row')}"
    columns = Selection(
        (role, Column(role, _cells(table.column(place), role in roles.lists), where, table.lines))
        for role, place in sorted(places.items(), key=lambda entry: entry[1])
    )
    columns = _without_empty_rows(_unnested(columns, roles))
    names = {role: table.header[at] for role, at in places.items()} if table.header else {}
    if not len(next(iter(columns.values()))) or (labels := label_rows(columns, names, roles)).all():
        raise MiraError(f"{table.name} has no rows of data.")
    columns.skipped = int(labels.sum())
    return columns.where(~labels)


def _without_empty_rows(columns: Selection) -> Selection:
    used = None
    for column in columns.values():
        used = filled(column.cells) if used is None else pc.or_kleene(used, filled(column.cells))
        if pc.all(used, skip_nulls=False, min_count=0).as_py():
            return columns
    kept = np.zeros(len(column), bool)
    kept[to_numpy([pc.indices_nonzero(used)])] = True
    return columns.where(kept)


def single_values(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the cells with each list as one text, its entries divided by bars."""
    return _cells(cells, keep_lists=False)


def _cells(cells: pa.ChunkedArray, keep_lists: bool) -> pa.ChunkedArray:
    """Plain values, or else lists of them."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if is_list(cells.type) and not keep_lists:
        joined = ["|".join(map(as_text, row or ())) for row in cells.to_pylist()]
        return pa.chunked_array([joined], "str")
    if isinstance(cells.type, pa.BaseExtensionType):
        return pa.chunked_array([list(map(as_text, cells.to_pylist()))], "str")
    if keep_lists and (lists := _printed_lists(cells)):
        return pa.chunked_array([lists], pa.list_(pa.string()))
    return cells


def _printed_lists(cells: pa.ChunkedArray) -> list[list[str]] | None:
    """A frame that is saved as text has its lists as [1, 2] or ['a' 'b'], or sets or tuples."""
    if not len(cells) or cells.type not in (pa.string(), pa.large_string()):
        return None
    bracket = as_text(cells[0].as_py())[:1]
    if bracket not in _BRACKETS:
        return None
    listed = rf"(?s)^\s*(\{bracket}.*\{_BRACKETS[bracket]})?\s*$"
    if not pc.all(pc.match_substring_regex(cells, listed)).as_py():
        return None
    insides = (as_text(cell)[1:-1] for cell in cells.to_pylist())
    lists = [["".join(entry) for entry in _LISTED.findall(inside)] for inside in insides]
    lengths = set(map(len, lists)) - {0}
    # Otherwise the brackets belong to ids, such as {GUID} or (shop, number).
    return lists if len(lengths) > 1 or (bracket == "[" and lengths != {1}) else None


def _unnested(columns: Selection, roles: Roles) -> Selection:
    """Lists in several columns go together, entry by entry. Other cells are repeated."""
    lists = {role: column for role, column in columns.items() if is_list(column.cells.type)}
    if lists:
        first, *others = lists.values()
        lengths = first.lengths()
        for column in others:
            complaint = f"is not as long as the {first.role}'s list"
            column.require(column.lengths() == lengths, complaint, "Correct the row.")
        if not set(roles.ids) & set(lists):
            first.require(lengths == 1, "is a list, beside a single user and item")
        rows = np.repeat(np.arange(len(first)), lengths)
        columns = Selection(
            (role, column.flattened(rows) if role in lists else column.take(rows))
            for role, column in columns.items()
        )
    for column in columns.values():
        if pa.types.is_nested(column.cells.type) and len(column):
            column.refuse(0, "has parts of its own", "Save each part as a column.")
    return columns
