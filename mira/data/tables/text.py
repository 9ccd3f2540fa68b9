"""Delimited text. PyArrow parses it, after the csv module has tidied it if it is irregular."""

import csv
import io
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mira.core.errors import MiraError
from mira.data.tables.headers import SAMPLE_ROWS, Roles, Row, is_numbering
from mira.data.tables.limits import check_limit
from mira.data.tables.reshaping import UNSTACK_BLOCKS, unstack_lists
from mira.data.tables.table import Lines, Table, filled

_SEPARATORS = ("::", "\t", ";", ",", "|", " ")
_OTHERS = re.compile(r"::|[\t;,]")
_STAND_IN = "\x1f"  # For `::`, since both parsers want one character.
_SAMPLE_BYTES = 1 << 20
_QUOTE_ADVICE = (
    "If quotes in this file are plain text, read it with pandas.read_csv(FILE, sep=..., dtype=str, "
    "quoting=3) and save it with to_csv."
)
_RULE = re.compile(rb"(?<![^\r\n])(?=[^\r\n]*---)[-+|:;, \t]++(?![^\r\n])")
"""The line of dashes that Markdown and database shells put below a header."""
_BLOCK = re.compile(rb"\d+:\s*[\r\n]\d+,")
"""An item's id on a line of its own, above its ratings."""
_MOMENT = re.compile(
    rb"(?<!\S)\d{1,4}[-/.]\d\d?[-/.]\d{1,4} +\d\d?:\d\d[^\s\"]*"
    rb"(?: [AP]M)?(?: UTC| [-+]\d\d:?\d\d)?(?!\S)"
)


def text_table(name: str, content: bytes, roles: Roles, encoding: str) -> Table:
    """The table in UTF-8 `content`; `encoding` is what the file was decoded from."""
    if _BLOCK.match(content):
        raise MiraError(f"{name}, line 1: an item's id stands above its rows. {UNSTACK_BLOCKS}")
    if b"---" in content[:_SAMPLE_BYTES]:
        content = _RULE.sub(b"", content)
    sample = content[:_SAMPLE_BYTES].splitlines(keepends=True)[:SAMPLE_ROWS]
    lines = [line.decode(errors="ignore") for line in sample]
    if not any(line.strip() for line in lines):
        raise MiraError(f"{name} is empty.")
    separator = _separator(lines, roles)
    rows = [_split(line, separator) for line in lines]
    start, headed = roles.find_start(name, rows)
    header, width = rows[start] if headed else None, len(rows[start])
    if separator == " " and any(len(row) > len(header or ()) for row in rows[start + headed :]):
        # The space between a date and its time of day divides no columns.
        content, joined = (
            _MOMENT.subn(rb'"\g<0>"', content) if ":" in "".join(lines) else (content, 0)
        )
        if joined:
            return text_table(name, content, roles, encoding)
    if header is None and len(roles.ids) == 2 and not set(roles.ids) <= set(roles.chosen):
        _check_even(name, rows[start:], separator, roles)
    if header is None and not roles.chosen:
        _check_not_numbering(name, rows[start], start + 1, separator, roles)
    height = content.count(b"\n") or content.count(b"\r")
    for count, unit in ((width, "columns"), (height, "rows"), (width * height, "cells")):
        check_limit(name, count, unit)

    skipped = start + headed
    body = content[sum(map(len, sample[:skipped])) :]
    if separator == "::":
        body = body.replace(b"::", _STAND_IN.encode())
    cells = _parse_regular(body, separator, width)
    numbers: Lines
    if cells is None:
        if header is None and roles.only_ids:
            width = max(width, len(roles.names))
        body, numbers = _tidy(name, body, separator, width, skipped)
        if not len(numbers):
            raise MiraError(f"{name} has no rows of data.")
        cells = _parse(body, ",", width)
    else:
        numbers = range(skipped + 1, skipped + 1 + len(cells))
    while header is None and width > 1 and not pc.any(filled(cells[width - 1])).as_py():
        width -= 1  # Separators that only end the lines.
    form = {"format": "text", "encoding": encoding, "separator": separator}
    return Table(name, header, width, cells.column, numbers, form)


def _reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    if separator == "::":
        return csv.reader(lines, delimiter=_STAND_IN, quoting=csv.QUOTE_NONE)
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _split(line: str, separator: str) -> Row:
    line = line[: csv.field_size_limit()]
    lines = [line.replace("::", _STAND_IN) if separator == "::" else line]
    return [cell.strip() for cell in next(_reader(lines, separator, strict=False), ())]


def _separator(lines: list[str], roles: Roles) -> str:
    splits = {mark: [_split(line, mark) for line in lines] for mark in _SEPARATORS}
    if roles.least > 1:
        return max(splits, key=lambda mark: _fit(splits[mark], mark, roles))
    # A lone id may hold any mark, so one divides only a header, or cells that are all empty.
    for mark in "\t;,":
        rows = [row for row in splits[mark] if any(row)]
        headed = any(len(row) > 1 and roles.named_in(row) for row in rows)
        if headed or all(len(row) > 1 and not any(row[1:]) for row in rows):
            return mark
    return "\t"


def _check_not_numbering(name: str, first: Row, line: int, separator: str, roles: Roles) -> None:
    if len(first) > 2 and is_numbering(first) and (roles.choosable or separator != " "):
        other = ", or set `columns` if it is data" if roles.choosable else ""
        raise MiraError(
            f"{name}, line {line}: {separator.join(first):.40} may be data or the numbers of "
            f"the columns. Put a header of names there{other}."
        )


def _check_even(name: str, rows: list[Row], separator: str, roles: Roles) -> None:
    """An adjacency list would lose all but the first entries of each row."""
    lengths = Counter(len(row) for row in rows if len(row) > 1 and row[0][:1] != "#")
    if len(lengths) > 2 and max(lengths.values()) < 0.9 * lengths.total():
        raise MiraError(
            f"{name} has from {min(lengths)} to {max(lengths)} cells on a line. "
            f"{unstack_lists(separator, *roles.ids)} Otherwise add a header, and put quotes around "
            f"values that hold {separator!r}."
        )


def _fit(rows: list[Row], separator: str, roles: Roles) -> tuple[int, int]:
    """How well a separator splits the rows. Ties go to the one that is rarer inside cells."""
    header = roles.find_header(rows)
    filled = [row for row in rows[header:] if any(row)] or [[""]]
    if separator == " " and sum(bool(_OTHERS.search(row[0])) for row in filled) > len(filled) / 2:
        return 1, 0  # The spaces are inside a later cell.
    width = sorted(map(len, filled))[len(filled) // 2]
    named = 0 if header is None else roles.named_in(rows[header])
    # A click log may have just two columns, and is complete if its header names them both.
    return roles.least if width == named else min(width, roles.least), min(named, roles.least)


def _parse(body: bytes, separator: str, width: int) -> pa.Table:
    names = [str(place) for place in range(width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=_STAND_IN if separator == "::" else separator,
            quote_char=separator != "::" and '"',
            newlines_in_values=b'"' in body,
            ignore_empty_lines=False,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
    )


def _parse_regular(body: bytes, separator: str, width: int) -> pa.Table | None:
    """The cells, if each line is one row of `width` cells and PyArrow would split it rightly."""
    quoted = separator != "::" and b'"' in body
    if quoted and (separator + ' "').encode() in body:
        return None
    if separator == " " and re.search(rb"  |\n | \r?\n", body):
        return None
    try:
        cells = _parse(body, separator, width)
    except pa.ArrowInvalid:
        return None
    # A stray quote would silently swallow the lines that follow it.
    if quoted and len(cells) != body.count(b"\n") + (not body.endswith(b"\n")):
        return None
    return cells


def _tidy(name: str, body: bytes, separator: str, width: int, skipped: int) -> tuple[bytes, Lines]:
    """The same rows as regular CSV, and the line on which each of them starts."""
    tidied, numbers = io.StringIO(), array("q")
    writer = csv.writer(tidied)
    for line, row in _numbered_rows(name, body, separator, skipped):
        if len(row) > width and "".join(row[width:]).strip():
            raise MiraError(
                f"{name}, line {line}: {len(row)} cells where the table has {width}, in "
                f"{separator.join(row)[:80]!r}. Put quotes around a value that holds {separator!r}."
            )
        if separator == "\t" and any("\t" in cell and "\n" in cell for cell in row):
            raise MiraError(
                f"{name}, line {line}: a cell starts with a quote, and runs on into the rows "
                f"below. {_QUOTE_ADVICE}"
            )
        writer.writerow(islice(row + [""] * width, width))
        numbers.append(line)
    return tidied.getvalue().encode(), np.asarray(numbers)


def _numbered_rows(
    name: str, body: bytes, separator: str, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    reader = _reader(io.TextIOWrapper(io.BytesIO(body), "utf-8"), separator, strict=True)
    line = skipped + 1
    try:
        for row in reader:
            if row:
                yield line, row
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise MiraError(
            f"{name}, line {line}: a quote is not closed, or a cell is too long ({error}). "
            f"{_QUOTE_ADVICE}"
        ) from None
