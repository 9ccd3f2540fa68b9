"""Finding items by what a person calls them, without ever guessing."""

import re
from difflib import get_close_matches
from functools import cached_property
from typing import Literal, NamedTuple
from unicodedata import normalize

from mira.core.catalogue import Catalogue

Kind = Literal["id", "title"] | None
"""What a name is known to be. None is either."""

_MOST_COMPARISONS = 500_000
"""Of unknown names with titles, to suggest the nearest. It takes about two seconds."""
_YEAR = re.compile(r"(.+) \((\d{4})\)", re.DOTALL)
_MOVED_ARTICLE = re.compile(r"(.+), (The|An?|L[ae]s?|L'|Il|El|Los|Der|Die|Das)", re.DOTALL)


class Mention(NamedTuple):
    """An item as a person gave it. Beside a title, there may be an `id` and a `year`."""

    name: str
    kind: Kind = None
    id: str = ""
    year: str = ""

    def __str__(self) -> str:
        known = self.name and self.year and not _YEAR.fullmatch(self.name)
        return f"{self.name} ({self.year})" if known else self.name or self.id


class Matcher:
    """Finds a catalogue's items by id or title."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue, self._comparisons = catalogue, 0
        self._titles: dict[str, list[int]] = {}
        for item, title in enumerate(catalogue.titles):
            self._titles.setdefault(normalize("NFC", title), []).append(item)

    def __contains__(self, name: str) -> bool:
        return any(self._candidates(Mention(name)))

    def match_all(self, mentions: list[Mention]) -> dict[Mention, int | str]:
        """For each mention, the one item that it can mean, or else the reason why there is none.

        Ids beside titles may be another site's. If one disagrees with its title, none is used.
        """
        index, distinct = self._catalogue.index, dict.fromkeys(mentions)
        trusted = all(
            index[mention.id] in self._by_title(mention)
            for mention in distinct
            if mention.name and mention.id in index and self._has_title(index[mention.id])
        )
        return {
            mention: index[mention.id]
            if trusted and mention.id in index and self._is_settled_by_id(mention)
            else self._match(mention)
            for mention in distinct
        }

    def _has_title(self, item: int) -> bool:
        return self._catalogue.titles[item] != self._catalogue.ids[item]

    def _is_settled_by_id(self, mention: Mention) -> bool:
        found = self._by_title(mention)
        return not found or self._catalogue.index[mention.id] in found

    def _match(self, mention: Mention) -> int | str:
        by_id, by_title = self._candidates(mention)
        if len(found := {*by_id, *by_title}) == 1:
            return found.pop()
        ids = ", ".join(self._catalogue.ids[item] for item in by_title if item not in by_id)
        if by_id:
            return (
                f"It is the id of {self._catalogue.titles[by_id[0]]!r} and the title of item "
                f"{ids:.200}. Put a header above the column: `id` or `title`."
            )
        if by_title:
            return f"It is the title of several items: {ids:.200}. Give the id."
        hint = "" if mention.kind == "id" else self._hint(mention.name)
        return f"No item has this {mention.kind or 'id or title'}.{hint}"

    def _candidates(self, mention: Mention) -> tuple[list[int], list[int]]:
        index, name = self._catalogue.index, mention.name
        if mention.kind != "title" and name in index:
            same = self._titles.get(normalize("NFC", name), [])
            return [index[name]], [] if mention.kind == "id" else same
        if mention.kind == "id" or (mention.kind is None and name.isdecimal()):
            return [], [] if mention.kind else self._titles.get(name, [])
        return [], self._by_title(mention)

    def _by_title(self, mention: Mention) -> list[int]:
        """Titles agree wherever the article stands, and unless their years differ."""
        if exact := self._titles.get(normalize("NFC", str(mention))):
            return exact
        name, year = _split_title(str(mention))
        alike = self._by_name.get(name.casefold(), [])
        same_year = [item for item, _, its_year in alike if year and its_year == year]
        return same_year or [
            item
            for item, its_name, its_year in alike
            if its_name == name and not (year and its_year)
        ]

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[int, str, str]]]:
        """Each item with its name and year, under the name in lower case."""
        found: dict[str, list[tuple[int, str, str]]] = {}
        for item, title in enumerate(self._catalogue.titles):
            name, year = _split_title(title)
            found.setdefault(name.casefold(), []).append((item, name, year))
        return found

    def _hint(self, name: str) -> str:
        self._comparisons += len(self._titles)
        if not name or name.isdecimal() or len(name) > 200 or self._comparisons > _MOST_COMPARISONS:
            return ""
        start = name.casefold()
        longer = [title for title in self._titles if title.casefold().startswith(start)]
        nearest = sorted(longer, key=len) or get_close_matches(name, self._titles, 1, 0.7)
        return f" Did you mean {nearest[0]!r}?" if nearest else ""


def _split_title(title: str) -> tuple[str, str]:
    """The name, with any article in front, and the year, which may be empty."""
    name, year = normalize("NFC", title), ""
    if dated := _YEAR.fullmatch(name):
        name, year = dated.groups()
    if moved := _MOVED_ARTICLE.fullmatch(name):
        name = moved[2] + ("" if moved[2] == "L'" else " ") + moved[1]
    return name, year
