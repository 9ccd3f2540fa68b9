"""Advice for files with a row per user, which no choice of columns can read."""

from collections.abc import Mapping
from typing import Any

_NEEDED = "One row per event is needed"


def unstack_matrix(form: Mapping[str, Any], headed: bool) -> str:
    """How to get a row per rating from a matrix. A `headed` one has ids along both edges."""
    options = "index_col=0" if headed else "header=None"
    if (separator := form.get("separator", ",")) != ",":
        options += r", sep=r'\s+'" if separator == " " else f", sep={separator!r}"
    frame = {
        "text": f"pandas.read_csv(FILE, {options})",
        "sheet": f"pandas.read_excel(FILE, {options}, engine='calamine')",
    }.get(form["format"], "FRAME")
    ids = "with ids along both edges" if headed else "without ids (or else add index_col=0)"
    return (
        f"{_NEEDED}. For a matrix of users by items {ids}, run {frame}.stack().dropna()"
        ".rename_axis(['user', 'item']).rename('rating').to_csv('long.csv') in Python, and read "
        "long.csv, with `missing` = [0] if 0 means not rated."
    )


def unstack_lists(separator: str, first: str, second: str) -> str:
    """How to get a row per pair from lines that hold an id and then a list of ids."""
    mark = "" if separator == " " else repr(separator)
    return (
        f"{_NEEDED}. If each line is an id and then a list of ids, run pandas.DataFrame([(a, b) "
        f"for line in open(FILE) for a, *rest in [line.strip().split({mark}) or ['']] for b in "
        f"rest], columns=['{first}', '{second}']).to_csv('long.csv', index=False) in Python, and "
        "read long.csv."
    )


UNSTACK_BLOCKS = (
    f"{_NEEDED}. For the Netflix Prize's blocks, run t = pandas.read_csv(FILE, names=['user', "
    "'rating', 'date'], dtype=str); t.assign(item=t.user.where(t.rating.isna()).str[:-1].ffill())"
    ".dropna().to_csv('long.csv', index=False) in Python, and read long.csv."
)
SPLIT_CELLS = f"{_NEEDED}: give each id a row, or write the cells as lists, such as [1, 2]."
