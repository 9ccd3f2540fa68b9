"""JSON Lines, or a JSON list: an object for each row."""

import io
import json
import re
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mira.core.errors import MiraError
from mira.data.tables.headers import SAMPLE_ROWS
from mira.data.tables.limits import check_limit
from mira.data.tables.table import Table, is_list, to_arrow

_START = re.compile(rb"""\s*(\[\s*)?\{\s*["']""")
_RECORD = re.compile(rb'\n\{ ?"[^"\n]+" ?:')


def is_json(content: bytes) -> bool:
    """Also below a comment or title, since delimited text would take a record for a header."""
    return bool(_START.match(content) or _RECORD.search(content, 0, 1000))


def json_table(name: str, content: bytes) -> Table:
    """The table in UTF-8 `content`. The key `id` inside `user` is the column `user.id`."""
    from pyarrow.json import ReadOptions, read_json

    if _is_array(content):
        return _from_records(name, _parse(name, content))
    # PyArrow keeps a cell for every key in every row, so keys that are ids must not reach it.
    _from_records(name, _parse(name, b"".join(islice(io.BytesIO(content), SAMPLE_ROWS))))
    try:
        cells = read_json(pa.BufferReader(content), ReadOptions(use_threads=False)).flatten()
    except pa.ArrowException:  # A broken line, or a key whose values differ in type.
        cells = None
    if cells is None or any(map(_may_be_rounded, cells.columns)):
        return _from_records(name, _parse(name, content))
    check_limit(name, len(cells), "rows")
    check_limit(name, cells.shape[1], "columns")
    lines = range(1, len(cells) + 1)
    return Table(name, cells.column_names, cells.shape[1], cells.column, lines, {"format": "json"})


def _may_be_rounded(cells: pa.ChunkedArray) -> bool:
    """PyArrow reads whole numbers beyond 63 bits, such as hashed ids, as floats."""
    cells = pc.list_flatten(cells) if is_list(cells.type) else cells
    return bool(cells.type == pa.float64() and (pc.max(pc.abs(cells)).as_py() or 0) >= 2**53)


def _is_array(content: bytes) -> bool:
    return bool(re.match(rb"\s*\[", content))


def _parse(name: str, content: bytes) -> list[dict[str, Any]]:
    records, whole = [], _is_array(content)
    for line, text in enumerate([content] if whole else content.splitlines()):
        try:
            parsed = json.loads(text) if whole else [json.loads(text)] if text.strip() else []
            records += [_flat(record) for record in parsed]
        except (ValueError, RecursionError, AttributeError) as error:
            reason = getattr(error, "msg", "it is another value, or nested too deeply")
            raise MiraError(
                f"{name}, line {line + getattr(error, 'lineno', 1)}: not a whole JSON object "
                f'({reason}). Write one on each line, such as {{"user": 1, "item": 2}}.'
            ) from None
    return records


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        inner = value.items() if isinstance(value, dict) else ()
        flat |= {f"{key}.{part}": cell for part, cell in inner} or {key: value}
    return flat


def _from_records(name: str, records: list[dict[str, Any]]) -> Table:
    header = list(dict.fromkeys(key for record in records for key in record))
    check_limit(name, len(header), "columns")

    def column(place: int) -> pa.ChunkedArray:
        return to_arrow([record.get(header[place]) for record in records])

    return Table(name, header, len(header), column, range(1, len(records) + 1), {"format": "json"})
