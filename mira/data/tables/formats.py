"""Opening a file or frame as a table. A file's format is told from its content."""

import io
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from mira.core.errors import MiraError
from mira.core.system.text import decode, without_fences
from mira.data.tables.files import File, open_zip
from mira.data.tables.headers import SAMPLE_ROWS, Roles, Row, is_numbering
from mira.data.tables.json_lines import is_json, json_table
from mira.data.tables.limits import check_limit
from mira.data.tables.table import Table, as_text, to_arrow
from mira.data.tables.text import text_table

if TYPE_CHECKING:
    import pandas as pd

_PARQUET, _ZIP, _XLS = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_PREAMBLE = re.compile(
    r"%%MatrixMarket matrix coordinate.*\n(%.*\n)*.*\n|% (bip|sym|asym) .*\n(%.*\n)*"
)


def is_text(content: bytes) -> bool:
    """Return whether `content` is neither Parquet, a zip nor a spreadsheet."""
    return not content.startswith((_PARQUET, _ZIP, _XLS))


def open_table(
    file: File,
    roles: Roles,
    encoding: str | None = None,
    setting: str | None = None,
    rewrite: Callable[[str], str] = str,
) -> Table:
    """The table in a file of any format, whose header is found by the names in `roles`.

    `setting` is the name under which the user declares this file's `encoding`, if they can.
    `rewrite` turns a dialect of delimited text into the plain form, line for line.
    """
    content = file.read()
    if content.startswith(_PARQUET):
        return _parquet_table(file.name, content)
    if content.startswith((_ZIP, _XLS)):
        return _sheet_table(file.name, content, roles)
    text, encoding = decode(file.name, content, encoding, setting)
    content = rewrite(_without_preamble(without_fences(text))).encode(errors="replace")
    del text  # As large as the file.
    if is_json(content):
        return json_table(file.name, content)
    return text_table(file.name, content, roles, encoding)


def _without_preamble(text: str) -> str:
    """Matrix Market and KONECT start with comments and sizes, which would pass for a row."""
    found = _PREAMBLE.match(text)
    return "\n" * found[0].count("\n") + text[found.end() :] if found else text


def frame_table(frame: "pd.DataFrame") -> Table:
    """Return a pandas frame as a table. A named index counts as a column."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)

    def column(place: int) -> pa.ChunkedArray:
        return to_arrow(frame.iloc[:, place])

    header = _names([str(name) for name in frame.columns])
    lines = range(1, len(frame) + 1)
    return Table("The frame", header, frame.shape[1], column, lines, {"format": "frame"})


def read_sheets(name: str, content: bytes) -> dict[str, list[list[Any]]]:
    """The rows of each sheet that has any."""
    from python_calamine import CalamineError, CalamineWorkbook

    if content.startswith(_ZIP):
        open_zip(name, content)  # Checks what it would unpack to.
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [
            book.get_sheet_by_name(sheet, load_merged_cells=False) for sheet in book.sheet_names
        ]
        return {sheet.name: sheet.to_python(False) for sheet in sheets if sheet.height}
    except CalamineError as error:
        advice = (
            " If it is a zip of files, end its name in .zip." if content.startswith(_ZIP) else ""
        )
        raise MiraError(f"Cannot read {name} as a spreadsheet: {error}.{advice}") from None


def _sheet_table(name: str, content: bytes, roles: Roles) -> Table:
    if not (sheets := read_sheets(name, content)):
        raise MiraError(f"{name} is empty.")
    samples: dict[str, list[Row]] = {
        sheet: [list(map(as_text, row)) for row in rows[:SAMPLE_ROWS]]
        for sheet, rows in sheets.items()
    }
    named = {sheet: max(map(roles.named_in, sample)) for sheet, sample in samples.items()}
    sheet, *rivals = [sheet for sheet in sheets if named[sheet] == max(named.values())]
    if rivals:
        raise MiraError(
            f"Cannot tell which sheet of {name} to read: {sheet!r} or {rivals[0]!r}. "
            "Save the right one as a file of its own."
        )
    start, headed = roles.find_start(name, samples[sheet])
    rows = sheets[sheet][start + headed :]
    used = [at for at, cells in enumerate(zip(*samples[sheet][start:], strict=True)) if any(cells)]
    header = samples[sheet][start] if headed else None
    places = range(len(header)) if header else used

    def column(place: int) -> pa.ChunkedArray:
        return pa.chunked_array([[as_text(row[places[place]]) for row in rows]], pa.string())

    lines = range(start + headed + 1, len(sheets[sheet]) + 1)
    return Table(name, header, len(places), column, lines, {"format": "sheet", "sheet": sheet})


def _parquet_table(name: str, content: bytes) -> Table:
    from pyarrow.parquet import ParquetFile

    def attempt(read: Callable[[], Any]) -> Any:
        try:
            return read()
        except (pa.ArrowException, OSError, ValueError) as error:
            raise MiraError(f"Cannot read {name} as Parquet: {error}") from None

    file = attempt(lambda: ParquetFile(pa.BufferReader(content)))
    names, metadata = file.schema_arrow.names, file.metadata
    check_limit(name, metadata.num_rows, "rows")
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    check_limit(name, sum(group.total_byte_size for group in groups), "bytes")

    def column(place: int) -> pa.ChunkedArray:
        return attempt(lambda: file.read([names[place]], use_threads=False))[0]

    lines = range(1, metadata.num_rows + 1)
    return Table(name, _names(names), len(names), column, lines, {"format": "parquet"})


def _names(names: list[str]) -> Row | None:
    return None if is_numbering(names) else names
