"""Finding a table's header, and the column that plays each role."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from mira.core.errors import MiraError, suggest

NO_COLUMN = "none"
SAMPLE_ROWS = 100
"""A header is looked for among this many rows."""

_MOST_TITLES = 5

Row = Sequence[str]


def plain(name: str) -> str:
    """A column's name without case, punctuation, a unit in brackets or RecBole's `:type`."""
    return re.sub(r"[(\[].*|:(token|float).*|[\W_]", "", name.casefold())


def is_number(cell: str) -> bool:
    """Return whether a cell is a number, with a decimal point or comma."""
    return bool(re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", cell.strip(), re.I))


def is_numbering(row: Row) -> bool:
    """Whether a row is 0, 1, 2 and so on, which pandas calls columns that have no names."""
    return list(row) == [str(place) for place in range(len(row))]


@dataclass(frozen=True)
class Roles:
    """The columns wanted of a table: each role's usual names, best first, and those chosen.

    A table without a header has its roles in the order of `names`, and at least `least` of them.
    """

    names: Mapping[str, list[str]]
    least: int
    chosen: Mapping[str, int | str] = field(default_factory=dict)
    ids: tuple[str, ...] = ("user", "item")
    """The roles that hold ids."""
    lists: tuple[str, ...] = ()
    """The roles in which a list stands for a row per entry."""
    choosable: bool = False
    """Whether the setting `columns` applies to this table."""
    only_ids: bool = False
    """Rows may hold nothing but ids, so words above numbers are no sign of a header, and a row
    may leave out the roles beyond `least`."""

    @cached_property
    def _known(self) -> set[str]:
        chosen = {plain(str(name)) for name in self.chosen.values() if not is_number(str(name))}
        return chosen.union(*self.names.values()) - {""}

    def named_in(self, row: Row) -> int:
        """How many cells of a row are names of wanted columns."""
        return sum(plain(cell) in self._known for cell in row)

    def find_header(self, rows: Sequence[Row]) -> int | None:
        """The first row that names the most columns, if it names two, or the only one wanted."""
        counts = [self.named_in(row) for row in rows]
        return counts.index(max(counts)) if max(counts, default=0) >= min(2, self.least) else None

    def find_start(self, name: str, rows: Sequence[Row]) -> tuple[int, bool]:
        """The row where the table starts, below any title, and whether that row is a header."""
        filled = [[cell for cell in row if cell.strip()] for row in rows]
        if (header := self.find_header(rows)) is not None:
            _check_titles(name, filled, header)
            return header, True
        wide = (at for at, row in enumerate(filled) if len(row) >= min(2, self.least))
        start = next((at for at in wide if filled[at][0].split()[0] != "#"), 0)
        first, *rest = filled[start:] or [[]]
        if any(map(is_number, first)):
            return start, False
        rest = [row for row in rest if row]
        numbered = sum(any(map(is_number, row)) for row in rest) > 0.9 * len(rest)
        return start, (numbered and not self.only_ids) or self.named_in(first) > 0

    def place(self, name: str, header: Row | None, width: int) -> dict[str, int]:
        """The position of every role that has a column."""
        places = {
            role: _place_chosen(name, header, width, role, column)
            for role, column in self.chosen.items()
            if column != NO_COLUMN
        }
        if len(set(places.values())) < len(places):
            raise MiraError(f"{name}: `columns` gives two roles the same column.")
        unplaced = [role for role in self.names if role not in self.chosen]
        if header is None:
            if len(places) >= self.least:
                return places
            free = [at for at in range(width) if at not in places.values()]
            return places | dict(zip(unplaced, free, strict=False))
        for role in unplaced:
            names = ["" if at in places.values() else plain(cell) for at, cell in enumerate(header)]
            if best := next((usual for usual in self.names[role] if usual in names), None):
                if names.count(best) > 1:
                    other = f", or set `columns` to give the {role}'s position"
                    raise MiraError(
                        f"{name} has several columns named {header[names.index(best)]!r}. "
                        f"Rename one{other if self.choosable else ''}."
                    )
                places[role] = names.index(best)
        return places


def _check_titles(name: str, rows: Sequence[Row], header: int) -> None:
    """Sorting a file moves its header down, and the rows above it are then no titles."""
    below = next((row for row in rows[header + 1 :] if row), rows[header - 1])
    above = list(takewhile(lambda row: len(row) == len(below), reversed(rows[:header])))
    numbers = list(map(is_number, below))
    alike = above and any(numbers) and list(map(is_number, above[0])) == numbers
    if alike or len(above) > _MOST_TITLES:
        raise MiraError(
            f"{name}, line {header + 1}: the header {', '.join(rows[header]):.60} has rows of data "
            "above it. Move it to the top, or remove those rows if they are titles."
        )


def _place_chosen(name: str, header: Row | None, width: int, role: str, column: int | str) -> int:
    if isinstance(column, str):
        for spelling in (str.strip, plain):
            names = [spelling(cell) for cell in header or ()]
            if names.count(spelling(column)) == 1:
                return names.index(spelling(column))
        if not column.isdecimal():
            advice = suggest(column, header) if header else "Give positions, counting from 1."
            raise MiraError(
                f"{name} has no single column named {column!r}, which `columns` gives for the "
                f"{role}. {advice}"
            )
    if not 1 <= int(column) <= width:
        raise MiraError(
            f"{name} has columns 1 to {width}, but `columns` gives {column} for the {role}."
        )
    return int(column) - 1
