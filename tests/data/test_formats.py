"""However a table was saved, it reads like the clean file or is refused with the cause."""

import gzip
import io
import json

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mira.core.errors import MiraError
from mira.data import read_ratings
from mira.data.tables import limits

HEADER = "user,item,rating,timestamp\n"
BODY = "Zoë,10,4.5,1700000300\nZoë,2,3,1700000400\n7,2,0.5,1700000200\n7,3,5,1700000100\n"
CLEAN = HEADER + BODY
ROWS = [
    ["7", "3", 5.0, 1700000100],
    ["7", "2", 0.5, 1700000200],
    ["Zoë", "10", 4.5, 1700000300],
    ["Zoë", "2", 3.0, 1700000400],
]
NAMES = ["user", "item", "rating", "timestamp"]


def rows(source, **reading):
    return read_ratings(source, **reading).to_frame().to_numpy().tolist()


SAVED = {
    "clean": CLEAN,
    "no header": BODY,
    "no last newline": CLEAN.strip(),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas without a header": BODY.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("4.5", '"4,5"').replace("0.5", '"0,5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": BODY.replace(",", " "),
    "aligned": CLEAN.replace(",", "   ").replace("\n7", "\n  7"),
    "double colons": BODY.replace(",", "::"),
    "space after commas": CLEAN.replace(",", ", ").replace("4.5", '"4.5"'),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "utf-8 mark": BODY.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "title": "Ratings, by user, March 2024\n\n" + CLEAN,
    "title without a header": "My ratings\n# exported, at last\n" + BODY,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n7,2", "\n\n,,,\n  \n7,2") + "\n\n",
    "trailing separators": HEADER + BODY.replace("\n", ",\n"),
    "trailing separators without a header": BODY.replace("\n", ",,\n"),
    "a note over two lines": HEADER.replace("\n", ",note\n") + BODY.replace("\n", ',"a,\nb"\n', 1),
    "other names": "User ID,movieId,Rating (1-5),rated_at\n" + BODY,
    "typed names": "user_id:token,item_id:token,rating:float,timestamp:float\n" + BODY,
    "other order and an index": pd.DataFrame(ROWS, columns=NAMES).iloc[:, ::-1].to_csv(),
    "a code fence": f"```csv\n{CLEAN}```\n",
    "markdown": "".join(f"| {line.replace(',', ' | ')} |\n" for line in CLEAN.splitlines()).replace(
        "|\n", "|\n|---|---|---|---|\n", 1
    ),
    "joined files": CLEAN.replace("\n7,2", f"\n\ufeff{HEADER}7,2"),
    "json lines": pd.DataFrame(ROWS, columns=NAMES).to_json(orient="records", lines=True),
    "a json list": pd.DataFrame(ROWS, columns=NAMES).to_json(orient="records", indent=2),
    "json lines with nested and mixed values": "".join(
        json.dumps({"user": {"id": 7 if u == "7" else u}, "item": i, "rating": r, "ts": t}) + "\n\n"
        for u, i, r, t in ROWS
    ),
    "gzip": gzip.compress(CLEAN.encode()),
    "parquet": pd.DataFrame(ROWS, columns=NAMES).to_parquet(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_like_the_clean_one(save, form):
    assert rows(save(SAVED[form])) == ROWS


REFUSED = {
    "": "is empty",
    HEADER: "no rows of data",
    HEADER + ",,,\n": "no rows of data",
    "1\n3\n": "no item column",
    "who,what,stars\n1,2,3\n": "no user or item column.*`columns`",
    "user,item,rating,Rating\n1,2,3,4\n": "several columns named 'rating'.*`columns`",
    "Title\n\nuser,item,rating\n1,2,3\n\n1,3,good\n": "line 6: the rating 'good'",
    'user,item,rating,note\n1,2,3,"a\nb"\n1,3,nan,\n': "line 4: the rating 'nan'",
    "user,item,rating\n1,2,3\n1,3\n": "line 3: the rating is missing",
    "user,item,rating\n1,2,3\n,3,4\n": "line 3: the user is missing",
    "user,item,rating\n1,2,3\n1,3,4,5\n": "line 3: 4 cells where the table has 3",
    'user,item,rating,note\n1,2,3,"oh\n1,3,4,fine\n': "line 2: a quote is not closed",
    "user;item;rating\n1;2;1,250\n": "line 2: the rating '1,250'.*`scale`",
    "user,item,rating\n1.23457E+18,2,3\n": "line 2: the user .* rounded",
    "1,2,4703\n1,3,4704\n": "line 1: .*an id or a time.*`columns`",
    "0,1,2\n5,6,3\n": "line 1: 0,1,2 may be data or the numbers",
    "1,2,3,5\n1,3,4,0\n": "line 1: .*its decimals.*`columns`",
    "1,4,5,1,4,2017-07-17\n1,6,7,2,3,2017-07-16\n": "6 columns and no header.*`columns`",
    "1,2,3\nuser,item,rating\n1,3,4\n": "line 2: the header .* has rows of data above it",
    "user,item\na,b\nitem,user\nb,a\n": "line 3: .* a second header, which differs",
    "user,item\n1,10 11 12\n2,11 13\n": "line 2: .* several ids. One row per event",
    '{"user": 1, "item": 2}\n{"user": 1, "item": \n': "line 2: not a whole JSON object",
    '// log\n{"user":1,"item":2}\n{"user":1,"item":3}\n': "line 1: not a whole JSON object",
    "user,items\n1,a|b\n2,b|c\n": "line 2: the item 'a.b' looks like several ids",
    "user_id:token\titem_id_list:token_seq\n1\ta b\n": "looks like several ids",
    '{"user": 1, "item": 2}\n{"user": 1}\n': "record 2: the item is missing",
    '{"user": 1, "item": [{"id": 2}]}\n': "record 1: the item .* has parts",
    '{"user": 1, "item": [2, 3], "rating": [4]}\n': "not as long as the item's list",
    CLEAN.encode("cp1252"): "line 2: the byte 0xeb.*`encoding`",
    HEADER.encode("utf-16-le"): "`encoding`",
    gzip.compress(CLEAN.encode(), mtime=0)[:-9]: "damaged",
    b"PAR1 and no more": "as Parquet",
    b"\xd0\xcf\x11\xe0 and no more": "as a spreadsheet",
    b"PK\x03\x04 and no more": "damaged",
}


@pytest.mark.parametrize(("content", "message"), REFUSED.items(), ids=REFUSED.values())
def test_a_doubtful_file_is_refused_with_the_cause(save, content, message):
    with pytest.raises(MiraError, match=message):
        read_ratings(save(content))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_the_encoding_setting_settles_text_without_a_mark(save, encoding):
    assert rows(save(CLEAN.encode(encoding)), encoding=encoding) == ROWS


@pytest.mark.parametrize(
    "columns",
    ["user=a,item=B,rating=c,timestamp=d", {"user": 1, "item": "2", "rating": 3, "timestamp": 4}],
)
def test_the_columns_setting_takes_names_or_positions(save, columns):
    assert rows(save("a,b,c,d\n" + BODY), columns=columns) == ROWS


def test_positions_reorder_a_file_without_a_header(save):
    assert rows(save("4,a,900,x\n2,b,900,x\n"), columns="rating=1,user=2,item=3")[0] == [
        "a",
        "900",
        4,
    ]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("user=usr", "Did you mean 'user'"),
        ("user=0", "1 to 4"),
        ("user=1,item=user", "same column"),
    ],
)
def test_columns_that_do_not_fit_the_file_are_refused(save, columns, message):
    with pytest.raises(MiraError, match=message):
        read_ratings(save(CLEAN), columns=columns)


def test_a_spreadsheet_reads_like_the_clean_file(save, workbook):
    cells = [[None, user, int(item), *rest] for user, item, *rest in ROWS]
    book = workbook(notes=[["About"]], data=[["Export"], [], [None, *NAMES], *cells, []])
    assert rows(save(book, "mine.xlsx")) == ROWS
    assert rows(save(workbook(data=cells), "mine.xlsx")) == ROWS


def test_a_spreadsheet_error_gives_the_row(save, workbook):
    book = workbook(data=[["Export"], NAMES[:3], [1, 2, 3], [1, 3, "x"]])
    with pytest.raises(MiraError, match="row 4: the rating 'x'"):
        read_ratings(save(book, "mine.xlsx"))


def test_two_sheets_of_ratings_are_not_read_as_one_of_them(save, workbook):
    with pytest.raises(MiraError, match="which sheet"):
        read_ratings(save(workbook(a=[NAMES, *ROWS], b=[NAMES, *ROWS]), "mine.xlsx"))


FRAMES = {
    "plain": lambda frame: frame,
    "unnamed": lambda frame: frame.set_axis(range(4), axis=1),
    "indexed": lambda frame: frame.set_index(["user", "item"]),
    "categories": lambda frame: frame.astype("category"),
    "float ids": lambda frame: frame.astype({"item": float}),
    "mixed ids": lambda frame: frame.assign(user=[7, "7", "Zoë", "Zoë"]),
    "nullable": lambda frame: frame.convert_dtypes(),
    "dates": lambda frame: frame.assign(timestamp=pd.to_datetime(frame.timestamp, unit="s")),
    "an odd extra column": lambda frame: frame.assign(extra=[{}, 1, "a", object()]),
    "an empty row": lambda frame: frame.reindex([0, 1, 9, 2, 3]),
    "joined": lambda frame: pd.concat([frame[:0], frame[:2], frame[2:], frame[:0]]),
}


@pytest.mark.parametrize("form", FRAMES)
def test_a_frame_reads_like_the_clean_file(form):
    assert rows(FRAMES[form](pd.DataFrame(ROWS, columns=NAMES))) == ROWS


def test_a_frame_with_gaps_or_no_rows_is_refused():
    frame = pd.DataFrame({"user": [1, None], "item": [1, 2], "rating": [3, 4]})
    with pytest.raises(MiraError, match="row 2: the user is missing"):
        read_ratings(frame)
    with pytest.raises(MiraError, match="no rows"):
        read_ratings(frame[:0])
    with pytest.raises(MiraError, match="not StringIO"):
        read_ratings(io.StringIO(CLEAN))


@pytest.mark.parametrize("name", ["mine.zip", "mine.xlsx", "mine.csv.gz"])
def test_a_bomb_is_refused(save, zipped, monkeypatch, name):
    monkeypatch.setattr(limits, "_HARMLESS_BYTES", 1000)
    filler = bytes(1_000_000)
    packed = gzip.compress(filler) if name.endswith("gz") else zipped({"ratings.csv": filler})
    with pytest.raises(MiraError, match="200 times its packed size"):
        read_ratings(save(packed, name))


@pytest.mark.parametrize("unit", ["bytes", "rows", "columns", "cells"])
def test_a_file_over_a_limit_is_refused(save, monkeypatch, unit):
    monkeypatch.setitem(limits.LIMITS, unit, 3)
    with pytest.raises(MiraError, match=f"limit of 3 {unit}"):
        read_ratings(save(CLEAN))


PIECES = [*NAMES, *',;\t "\n\r|#\0é', "::", "1", "2.5", "-", "1e400", "1/2/2024", "1,2,3\n"]
PIECES += ["```", "Total", "event", "[1, 2]", '{"user": 1, "item": ', "}\n"]


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["", HEADER, CLEAN]), st.lists(st.sampled_from(PIECES), max_size=20))
def test_any_text_gives_ratings_or_a_mira_error(save, start, pieces):
    try:
        assert len(read_ratings(save(start + "".join(pieces))).ratings)
    except MiraError:
        return
