"""What modules send each other, and how a message names things for a reader."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from mira.core.arrays import Array, Ints
from mira.core.catalogue import Catalogue

Content = dict[str, Any]


def plain(values: Array) -> Any:
    """Python values for JSON. Floats keep six decimals, about all that float32 holds."""
    return (values.astype(float).round(6) if values.dtype.kind == "f" else values).tolist()


@dataclass(frozen=True)
class Labels:
    """Turns indices into ids, titles and genres. A long list keeps its first `limit` entries."""

    user_ids: Sequence[str]
    catalogue: Catalogue
    limit: int | None = None
    _known: dict[int, Content] = field(default_factory=dict)

    def briefer(self) -> Self:
        """Return labels that keep at most three entries, for a message with many lists."""
        return replace(self, limit=self.limit and min(self.limit, 3))

    def item(self, item: int) -> Content:
        """Return the id, title and genres of an item."""
        if item not in self._known:
            self._known[item] = {
                "item": self.catalogue.ids[item],
                "title": self.catalogue.titles[item],
                "genres": self.catalogue.genres_of(item),
            }
        return self._known[item]

    def all_items(self, items: Array, **columns: Array) -> list[Content]:
        """An entry per item, with its value in each column. Padding is left out."""
        real = items >= 0
        entries = [self.item(item).copy() for item in items[real].tolist()]
        for name, values in columns.items():
            for entry, value in zip(entries, plain(values[real]), strict=True):
                entry[name] = value
        return entries

    def items(self, items: Array, by: Array | None = None, **columns: Array) -> Content:
        """The number of items, and entries for the first ones, or those highest in `by`."""
        real = np.flatnonzero(items >= 0)
        kept = (real if by is None else real[np.argsort(-by[real], kind="stable")])[: self.limit]
        leading = {name: values[kept] for name, values in columns.items()}
        return {"count": len(real), "items": self.all_items(items[kept], **leading)}

    def genres(self, weights: Array) -> Content:
        """The genres whose weight is not zero, heaviest first."""
        order = np.argsort(-weights, kind="stable")
        order = order[weights[order] != 0]
        names = [self.catalogue.genre_names[genre] for genre in order.tolist()]
        return dict(zip(names, plain(weights[order]), strict=True))


@dataclass(frozen=True, eq=False)
class Message:
    """Arrays with a row for each of `users`. `route` is (stage of the cycle, sender, receiver)."""

    route: ClassVar[tuple[int, str, str]]

    users: Ints
    sent_at: float = field(default_factory=perf_counter, kw_only=True, repr=False)

    def first_rows(self, rows: list[int]) -> list[int]:
        """Return those of `rows` that `describe` takes: one for each visit of a user."""
        return rows

    def describe(self, row: int, labels: Labels) -> Content:
        """One user's part of the message, ready for JSON."""
        return {"user": labels.user_ids[self.users[row]]}


Listener = TypeVar("Listener", bound=Callable[[Message], None])
