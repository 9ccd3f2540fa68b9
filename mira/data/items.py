"""Titles, genres and other attributes from an item file."""

import logging
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from mira.core.catalogue import Catalogue
from mira.core.errors import MiraError
from mira.core.system.text import decode, without_fences
from mira.data.attributes import first_conflict, read_attributes, with_years
from mira.data.column_names import ITEM_NAMES
from mira.data.tables.cells import natural_order, read_ids
from mira.data.tables.files import File
from mira.data.tables.formats import open_table
from mira.data.tables.headers import Roles, is_number, plain
from mira.data.tables.limits import check_limit
from mira.data.tables.selection import select
from mira.data.tables.table import Column, Table, as_text
from mira.data.tables.times import look_like_times

_SETTING = "catalogue_encoding"
_RECBOLE_GENRES = "class:token_seq"
_FLAGS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False, "": False}
_NUMBER = re.compile(r"(\d+|\d{1,3}([,.' ]\d{3})+)([.,]00?)?")
_PREFIX = re.compile(r"^genres?[_ :.-]+", re.IGNORECASE)
_NO_GENRE = {"", "(no genres listed)", "unknown", "none", "n/a", "na", "nan", "null", "-", "\\n"}
_NO_ATTRIBUTES: Mapping[str, str] = {}
_ML_100K_OTHERS = {"release_date": 2, "video_release_date": 3, "imdb_url": 4}
_ML_100K_FLAGS = (
    "unknown|Action|Adventure|Animation|Children's|Comedy|Crime|Documentary|Drama|Fantasy|"
    "Film-Noir|Horror|Musical|Mystery|Romance|Sci-Fi|Thriller|War|Western"
)


class Item(NamedTuple):
    """A row of an item file. `attributes` has those of its other cells that hold anything."""

    title: str
    genres: frozenset[str]
    attributes: Mapping[str, str]


def read_items(file: File, encoding: str | None, id_name: str | None) -> dict[str, Item]:
    """The items of a file by id. `id_name` is what the ratings call their item column."""
    if file.base == "u.item":
        return _read_ml_100k(file, encoding)
    own_name = [plain(id_name)] if id_name and plain(id_name) else []
    roles = Roles(ITEM_NAMES | {"item": own_name + ITEM_NAMES["item"]}, least=2, ids=("item",))
    table = open_table(file, roles, encoding, _SETTING)
    if _RECBOLE_GENRES in (table.header or ()):
        roles = replace(roles, names={**roles.names, "genres": [*ITEM_NAMES["genres"], "class"]})
    places = roles.place(table.name, table.header, table.width)
    flags = {} if "genres" in places else _flag_columns(table, places)
    _check_places(table, places)
    columns = select(table, places | {f"flag {name}": at for name, at in flags.items()}, roles)
    ids, codes = read_ids(columns["item"])
    titles, genres = (
        columns[role].texts() if role in columns else [""] * len(codes)
        for role in ("title", "genres")
    )
    divider = _divider(
        table.header[places["genres"]] if table.header and "genres" in places else "", genres
    )
    if flags:
        marks = zip(*(_read_flags(columns[f"flag {name}"]) for name in flags), strict=True)
        genres = ["\0".join(compress(flags, row)) for row in marks]
        divider = "\0"
    parsed = {cell: _genres(re.split(divider, _unlisted(cell))) for cell in set(genres)}
    attributes = _item_attributes(table, [*places.values(), *flags.values()], columns["item"])
    items: dict[str, Item] = {}
    remarks = {name for name in ids if " " in name or not re.search(r"\w", name)}
    for row, code in enumerate(codes.tolist()):
        others = _filled_cells(attributes, row) if attributes else _NO_ATTRIBUTES
        item = Item(titles[row], parsed[genres[row]], others)
        if ids[code] in remarks and 2 * len(remarks) < len(ids) and _is_bare(ids[code], item):
            continue  # Such as "(40 rows)" or "-", among ids that look otherwise.
        if (first := items.setdefault(ids[code], item)) is not item and first[:2] != item[:2]:
            columns["item"].refuse(row, "is listed again with another title or other genres")
    return items


def _filled_cells(attributes: dict[str, list[str]], row: int) -> dict[str, str]:
    return {name: cells[row] for name, cells in attributes.items() if cells[row]}


def _is_bare(name: str, item: Item) -> bool:
    """Whether a row says nothing of an item. A row of units has attributes, beside a dash."""
    return not (item.title or item.genres or (item.attributes and re.search(r"\w", name)))


def _item_attributes(table: Table, used: list[int], ids: Column) -> dict[str, list[str]]:
    """The other columns that have one value for each item, unlike the user in a file of ratings."""
    attributes = read_attributes(table, used, ids)
    varying = {
        name: row for name, cells in attributes.items() if (row := first_conflict(ids, cells))
    }
    if varying and len(used) == 1:  # Without titles or genres, this may be no item file at all.
        ids.refuse(min(varying.values()), "is listed again with other values")
    if varying:
        logging.getLogger("mira").info(
            f"{table.name}: these columns differ between the rows of one item, so they are not "
            f"attributes: {', '.join(varying):.200}."
        )
    return {name: cells for name, cells in attributes.items() if name not in varying}


def count_unlisted(name: str, items: dict[str, Item], rated: list[str]) -> int:
    """How many rated items the item file `name` lacks. It is refused if its ids do not fit."""
    unlisted = [item for item in rated if item not in items]
    if 2 * len(unlisted) > len(rated):
        _check_id_column(name, items, set(rated))
    if len(unlisted) == len(rated):
        raise MiraError(
            f"{name} lists none of the rated items: its ids are like {next(iter(items), '')!r} "
            f"and theirs like {rated[0]!r}. Set `catalogue` to the right item file, or write the "
            "ids alike in both."
        )
    unrated = sorted(items.keys() - set(rated)) if unlisted else []
    spellings = {_bare_number(item): item for item in unrated}
    for item in unlisted:
        if other := spellings.get(_bare_number(item)):
            raise MiraError(
                f"{name} lists the item {other!r}, where the ratings have {item!r}. Write the ids "
                "alike in both, or list both if they are different items."
            )
    return len(unlisted)


def _check_id_column(name: str, items: dict[str, Item], rated: set[str]) -> None:
    """A file with two kinds of id would give the items that match by chance wrong titles."""
    matches = Counter(
        key
        for item in items.values()
        for key, value in item.attributes.items()
        if key.endswith("id") and value in rated
    )
    for key, _ in matches.most_common(1):
        fitting = rated.intersection(item.attributes.get(key) for item in items.values())
        if len(fitting) > 2 * len(rated.intersection(items)):
            raise MiraError(
                f"{name} has several columns of ids, and {key!r} fits the ratings better than the "
                "one that was read. Remove the column that the ratings do not use."
            )


def _bare_number(name: str) -> str:
    """An id without what a spreadsheet adds to numbers or drops: 01234, 1,234 and 1234.0."""
    if number := _NUMBER.fullmatch(normalize("NFKC", name)):
        return re.sub(r"\D", "", number[1]).lstrip("0")
    return name


def build_catalogue(rated: list[str], items: dict[str, Item]) -> Catalogue:
    """Every item that is rated or listed. One without a title goes by its id."""
    ids = natural_order([*rated, *items])
    names = sorted({genre for item in items.values() for genre in item.genres})
    check_limit("The item file", len(names), "genres")
    column = {name: at for at, name in enumerate(names)}
    titles, genres = list(ids), np.zeros((len(ids), len(names)), bool)
    keys = sorted({key for item in items.values() for key in item.attributes})
    attributes = {
        key: [items[name].attributes.get(key, "") if name in items else "" for name in ids]
        for key in keys
    }
    for row, name in enumerate(ids):
        if item := items.get(name):
            titles[row] = item.title or name
            for genre in item.genres:
                genres[row, column[genre]] = True
    attributes = with_years(attributes, titles) if items else {}
    return Catalogue(ids, titles, names, genres, attributes=attributes)


def _divider(name: str, cells: list[str]) -> str:
    """A pattern for what divides the genres in the cells of a column of this name."""
    # Where bars divide the genres, a comma is part of a name, as in "Mind, Body & Spirit".
    if any("|" in cell for cell in cells):
        return r"\|"
    if name.endswith(":token_seq"):  # RecBole has words, or else 'Board Games', 'Toys'.
        return r"^'|'$|'?, *'?" if any("," in cell for cell in cells) else " "
    return "[,;]"


def _check_places(table: Table, places: dict[str, int]) -> None:
    if "item" not in places or table.width < 2:
        found = ", ".join(table.header or ()) or "one column"
        raise MiraError(
            f"{table.name} needs a column named item, and another such as title or genres, to "
            f"serve as `catalogue`. It has {found:.200}."
        )
    if table.header is None and "genres" in places:
        cells = table.sample(places["genres"])
        if sum(map(is_number, cells)) > len(cells) / 2 or look_like_times(cells):
            raise MiraError(
                f"{table.name} has {cells[0]!r} in its third column, where genres are expected. "
                "Add a header that names item, title, and genres or each column of genre flags."
            )


def _flag_columns(table: Table, places: dict[str, int]) -> dict[str, int]:
    """Named columns of 0 and 1, by genre. One alone is more likely to mean "in stock"."""

    def holds_flags(place: int) -> bool:
        first = table.sample(place)
        if sum(cell.lower() in _FLAGS for cell in first) <= len(first) / 2:
            return False
        cells = {as_text(cell).lower() for cell in table.column(place).unique().to_pylist()}
        return not any(map(is_number, cells - set(_FLAGS)))

    others = [(at, name) for at, name in enumerate(table.header or ()) if at not in places.values()]
    flags = {_PREFIX.sub("", name): at for at, name in others if name and holds_flags(at)}
    return flags if len(flags) > 1 else {}


def _read_flags(column: Column) -> list[bool | None]:
    flags = [_FLAGS.get(cell.lower()) for cell in column.texts()]
    column.require(np.array([flag is not None for flag in flags]), "should be 0 or 1")
    return flags


def _unlisted(cell: str) -> str:
    """A cell without the brackets and quotes of a Python or JSON list."""
    listed = cell.startswith("[") and cell.endswith("]")
    return re.sub(r"""^\[['"]?|['"]?\]$|['"](,) ?['"]""", r"\1", cell) if listed else cell


def _genres(names: list[str]) -> frozenset[str]:
    return frozenset(name.strip() for name in names if name.strip().lower() not in _NO_GENRE)


def _read_ml_100k(file: File, encoding: str | None) -> dict[str, Item]:
    """Each line is an id, a title, two dates, a link and then a flag for each genre."""
    text, _ = decode(file.name, file.read(), encoding, _SETTING)
    names, items = _ML_100K_FLAGS.split("|"), {}
    for number, line in enumerate(without_fences(text).split("\n"), 1):
        if not line.strip():
            continue
        cells = line.strip().split("|")
        if len(cells) != 5 + len(names):
            raise MiraError(
                f"{file.name}, line {number}: not a MovieLens 100K item: {line[:60]!r}."
            )
        flagged = [name for name, flag in zip(names, cells[5:], strict=True) if flag == "1"]
        others = {name: cells[at] for name, at in _ML_100K_OTHERS.items() if cells[at]}
        items[cells[0]] = Item(cells[1].strip(), _genres(flagged), others)
    return items
