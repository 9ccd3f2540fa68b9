"""A table in any format, and its columns as arrays.

PyArrow imports pandas, which takes longer than reading a million ratings, as soon as it meets a
Python value or is asked for a NumPy array. So values here travel only out of Arrow, by DLPack.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mira.core.arrays import Array, Bools, Ints
from mira.core.errors import MiraError
from mira.data.tables.headers import SAMPLE_ROWS, Row

Lines = range | Array


def to_numpy(chunks: Iterable[pa.Array]) -> Array:
    """Numbers without nulls."""
    return np.concatenate([np.from_dlpack(chunk) for chunk in chunks])


def to_arrow(cells: Any) -> pa.ChunkedArray:
    """A list or a pandas series. Where numbers are mixed with text, all become text."""
    try:
        return pa.table([pa.array(cells, from_pandas=True)], ["cells"])[0]
    except (pa.ArrowException, OverflowError, TypeError):
        cells = cells if isinstance(cells, list) else cells.astype(object).fillna("")
    if any(isinstance(cell, list) for cell in cells):
        lists = (cell if isinstance(cell, list) else [cell] * bool(as_text(cell)) for cell in cells)
        return pa.chunked_array([[list(map(as_text, cell)) for cell in lists]])
    return pa.chunked_array([list(map(as_text, cells))])


def is_list(kind: pa.DataType) -> bool:
    """Return whether an Arrow type is any kind of list."""
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def as_text(cell: object) -> str:
    """A typed cell as its owner saw it: spreadsheets and frames hold the id 7 as 7.0."""
    if cell is None:
        return ""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell).strip()


@dataclass(frozen=True)
class Column:
    """The cells that play one role. `where` is such as "ratings.csv, line"."""

    role: str
    cells: pa.ChunkedArray
    where: str
    lines: Lines

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def distinct(self) -> tuple[list[str], Ints]:
        """The different cells as text, and which of them each row holds."""
        coded = pc.dictionary_encode(self.cells, null_encoding="encode")
        codes = to_numpy(chunk.indices for chunk in coded.chunks)
        return [as_text(cell) for cell in coded.chunks[-1].dictionary.to_pylist()], codes

    def text(self, row: int) -> str:
        """Return the cell of one row as text."""
        cell = self.cells[row]
        return as_text(
            (cell.cast(pa.string()) if pa.types.is_temporal(cell.type) else cell).as_py()
        )

    def take(self, rows: Array) -> "Column":
        """The cells of some rows, given by index."""
        buffer = pa.py_buffer(rows.astype(np.int64))
        indices = pa.Array.from_buffers(pa.int64(), len(rows), [None, buffer])
        return replace(self, cells=self.cells.take(indices), lines=np.asarray(self.lines)[rows])

    def subset(self, kept: Bools) -> "Column":
        """Return the cells of the rows that `kept` marks."""
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def is_filled(self) -> Bools:
        """Return whether each cell holds anything."""
        marks = np.zeros(len(self), bool)
        marks[to_numpy([pc.indices_nonzero(filled(self.cells))])] = True
        return marks

    def lengths(self) -> Array:
        """Of a column of lists."""
        return np.array([n or 0 for n in pc.list_value_length(self.cells).to_pylist()], np.int64)

    def flattened(self, rows: Array) -> "Column":
        """The entries of a column of lists. `rows` gives the row of each."""
        return replace(self, cells=pc.list_flatten(self.cells), lines=np.asarray(self.lines)[rows])

    def texts(self) -> list[str]:
        """Return every cell as text."""
        return [as_text(cell) for cell in self.cells.to_pylist()]

    def cast(self, kind: pa.DataType) -> Array | None:
        """Every cell as a number, or None if one of them needs a closer look."""
        try:
            cells = self.cells.cast(kind)
        except pa.ArrowException:
            return None
        return None if cells.null_count else to_numpy(cells.chunks)

    def require(self, valid: Bools, complaint: str, advice: str = "") -> None:
        """Refuse the first row that is not `valid`."""
        if not valid.all():
            self.refuse(int(valid.argmin()), complaint, advice)

    def refuse(self, row: int, complaint: str, advice: str = "") -> NoReturn:
        """Raise a MiraError with the row's line and cell, then `complaint` and `advice`."""
        cell = self.text(row)
        fault = f"{cell[:60]!r} {complaint}" if cell else "is missing"
        raise MiraError(
            f"{self.where} {self.lines[row]}: the {self.role} {fault}. {advice}".strip()
        )


@dataclass(frozen=True)
class Table:
    """`lines` gives each row's number in the file, and `form` says how the file was understood."""

    name: str
    header: Row | None
    width: int
    column: Callable[[int], pa.ChunkedArray]
    lines: Lines
    form: dict[str, Any] = field(default_factory=dict)

    def sample(self, place: int) -> list[str]:
        """The first cells of a column that are not empty."""
        cells = self.column(place)
        if pa.types.is_temporal(cells.type):
            cells = cells[:SAMPLE_ROWS].cast(pa.string())  # Python would need pandas for some.
        first = cells.filter(filled(cells))[:SAMPLE_ROWS]
        return [cell for cell in map(as_text, first.to_pylist()) if cell]


def filled(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Whether each cell holds anything."""
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        return pc.binary_length(pc.ascii_trim_whitespace(cells)).cast(pa.bool_())
    return cells.is_valid()
