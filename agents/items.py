"""The item pool: every item so far, its true qualities, and whether it is on offer."""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from mira.core.arrays import Array, Bools, Floats, Ints, grown
from mira.core.catalogue import Catalogue
from mira.core.errors import MiraError, suggest
from mira.core.guard import blaming, finite
from mira.core.streams import Stream
from mira.learn.calendar.timeline import span_of
from mira.learn.factorization.factors import directions
from mira.learn.ranking.candidates import count_items

NEVER = np.iinfo(np.int32).max
"""As a step: for an item that has not been released, or has no end."""


class ItemBatch(NamedTuple):
    """Items with their true qualities: (items, traits) `traits`, and (items,) other arrays."""

    catalogue: Catalogue
    traits: Floats
    biases: Floats
    popularity: Floats
    """The odds that a user who browses comes across each."""
    lift: Floats
    """(items, width), the counterpart of users' `lift`."""
    curves: Floats
    """(items, spans) popularity at each age, in the spans of `EDGES`. None unless items age."""

    def take(self, rows: Array) -> Self:
        """Return some of the items."""
        return type(self)(self.catalogue.take(rows), *(array[rows] for array in self[1:]))


class ItemPool:
    """Indices are append-only. `publish` and `retire` take effect when the next step opens.

    Attributes:
        catalogue: Ids, titles, genres and attributes. Each addition replaces the object.
        traits: (items, traits) true traits, with no columns if the preference model has none.
        released, retired: The step from which each item is on offer, and the one from which it is
            not. The starting items are released at 0.
        popularity: Each item's odds of being come across now.
        available: Which items are on offer now.
        shown, taken: How often each was shown, and rated. `taken` includes the starting ratings.
    """

    STATE = (
        *("additions", "traits", "biases", "popularity", "lift", "curves", "released"),
        *("retired", "available", "shown", "taken", "rating_sums", "next_step"),
    )

    def __init__(self, start: ItemBatch, reserved: Ints, lifetime: int, ages: Stream) -> None:
        """The `reserved` items of `start` are not on offer until they are released."""
        self.catalogue, self.traits, self.biases, self.popularity, self.lift, self.curves = start
        self.traits = self.traits.copy()
        # A catalogue's own index would be built anew after every arrival.
        self._ids = set(self.catalogue.ids)
        self._start, self._lifetime, count = start.catalogue, lifetime, len(start.catalogue)
        self.released, self.retired = np.zeros(count, np.int32), np.full(count, NEVER, np.int32)
        if lifetime:
            left = ages.uniform(np.arange(count)) * np.float64(lifetime)
            self.retired = 2 + left.astype(np.int32)
        self.released[reserved] = self.retired[reserved] = NEVER
        self.available: Bools = self.released == 0
        self.shown, self.taken = np.zeros(count, np.int64), np.zeros(count, np.int64)
        self.rating_sums, self.next_step = np.zeros(count), 1
        self.genres = self._genre_vectors(0)
        self._age(1)

    def __len__(self) -> int:
        return len(self.released)

    def publish(
        self,
        title: str = "",
        *,
        id: str | None = None,
        genres: Iterable[str] = (),
        traits: ArrayLike | None = None,
        bias: float = 0.0,
        popularity: float | None = None,
        **attributes: object,
    ) -> str:
        """Add an item, and return its id.

        Args:
            title: By default its id.
            id: One that no item has. By default `published-` and its number in the pool.
            genres: Names among the catalogue's genres.
            traits: Its true traits, a number for each. By default zeros.
            bias: What it adds to everyone's affinity.
            popularity: Its odds of being come across; by default the median starting item's.
            **attributes: Anything else, such as `provider="Acme"`. Values are kept as text.
        """
        id, names = f"published-{len(self) + 1}" if id is None else str(id), self._start.genre_names
        flags = np.zeros((1, len(names)), bool)
        for genre in [genres] if isinstance(genres, str) else genres:
            if genre not in names:
                raise MiraError(f"Unknown genre '{genre}'. {suggest(genre, names)}")
            flags[0, names.index(genre)] = True
        if popularity is None:
            popularity = float(np.median(self.popularity[: len(self._start)]))
        width = self.traits.shape[1]
        with blaming("A call of `publish`"):
            truth = (
                finite(np.zeros(width) if traits is None else traits, "traits", (width,))[None],
                finite([bias], "biases", (1,)),
                finite([popularity], "popularities", (1,), (0, np.inf)),
                np.zeros((1, self.lift.shape[1]), np.float32),
                np.full((1, self.curves.shape[1]), popularity, np.float32),
            )
        texts = {name: [str(value)] for name, value in attributes.items()}
        self.add(ItemBatch(Catalogue([id], [title or id], names, flags, attributes=texts), *truth))
        return id

    def retire(self, item: str) -> None:
        """Take the item with this id off offer for good."""
        index = self.find([item])
        self.retired[index] = np.minimum(self.retired[index], self.next_step)

    def find(self, ids: Iterable[str]) -> Ints:
        """Return the indices of items' ids, which must all be known."""
        try:
            return np.array([self.catalogue.index[item] for item in ids], np.int32)
        except KeyError as error:
            raise MiraError(f"Unknown item {error}.") from None

    def add(self, batch: ItemBatch) -> None:
        """Append items, and release them."""
        first, count = len(self), len(self) + len(batch.catalogue)
        if taken := [item for item in batch.catalogue.ids if item in self._ids]:
            raise MiraError(f"There is already an item with the id '{taken[0]}'.")
        self._ids.update(batch.catalogue.ids)
        self.catalogue = self.catalogue.extended(batch.catalogue)
        self.traits = np.concatenate([self.traits, batch.traits[:, : self.traits.shape[1]]])
        self.biases = np.concatenate([self.biases, batch.biases])
        self.popularity = np.concatenate([self.popularity, batch.popularity])
        self.lift = np.concatenate([self.lift, batch.lift])
        self.curves = np.concatenate([self.curves, batch.curves])
        self.genres = np.concatenate([self.genres, self._genre_vectors(first)])
        for name in "released", "available", "shown", "taken", "rating_sums":
            setattr(self, name, grown(getattr(self, name), count))
        self.retired = grown(self.retired, count, NEVER)
        self.release(np.arange(first, count))

    def release(self, items: Array) -> None:
        """Put reserved or added items on offer, for the scenario's `item_lifetime`."""
        self.released[items] = self.next_step
        if self._lifetime:
            self.retired[items] = np.minimum(self.retired[items], self.next_step + self._lifetime)

    def begin(self, step: int) -> Ints:
        """Update `available` for a step, and return the indices of the items released in it."""
        self.available = (self.released <= step) & (step < self.retired)
        self.next_step = step + 1
        self._age(step)
        self._forget_offer()
        return np.flatnonzero(self.available & (self.released == step)).astype(np.int32)

    @cached_property
    def offered(self) -> Ints:
        """The indices of the items on offer, ascending."""
        return np.flatnonzero(self.available).astype(np.int32)

    @cached_property
    def mean_item(self) -> tuple[Floats, Floats, Floats]:
        """The mean traits, bias and genre vector of the items on offer, as one row each."""
        traits, biases, genres = (
            values.take(self.offered, axis=0)
            .mean(axis=0, dtype=np.float64, keepdims=True)
            .astype(np.float32)
            for values in (self.traits, self.biases, self.genres)
        )
        return traits, biases, genres

    def count_showings(self, slates: Ints) -> None:
        """Add (users, k) slates to `shown`."""
        self.shown += count_items(slates, len(self))

    def count_ratings(self, items: Ints, ratings: Floats) -> None:
        """Add ratings to `taken` and `rating_sums`."""
        self.taken += count_items(items, len(self))
        self.rating_sums += np.bincount(items, ratings, len(self))

    @property
    def additions(self) -> Array:
        """The catalogue's entries beyond the starting ones, as the bytes of JSON, for `STATE`."""
        more = self.catalogue.take(np.arange(len(self._start), len(self.catalogue)))
        columns = more.ids, more.titles, more.genres.astype(int).tolist(), more.attributes
        return np.frombuffer(json.dumps(columns).encode(), np.uint8)

    @additions.setter
    def additions(self, saved: Array) -> None:
        ids, titles, genres, attributes = json.loads(saved.tobytes())
        names = self._start.genre_names
        flags = np.array(genres, bool).reshape(len(ids), len(names))
        more = Catalogue(ids, titles, names, flags, attributes=attributes)
        self.catalogue = self._start.extended(more) if ids else self._start

    def restored(self) -> None:
        """Derive the genre vectors and the ids of the saved items."""
        self.genres, self._ids = self._genre_vectors(0), set(self.catalogue.ids)
        self._forget_offer()

    def _age(self, step: int) -> None:
        """Curves compete for attention: the popularity of the items on offer sums to 1."""
        if self.curves.size:
            ages = np.maximum(1 + step - np.maximum(self.released, 1), 1)
            spans = np.minimum(span_of(ages), self.curves.shape[1] - 1)
            odds = self.curves[np.arange(len(self)), spans]
            self.popularity = odds / np.float32(odds[self.available].sum(dtype=np.float64) or 1)

    def _forget_offer(self) -> None:
        for name in "offered", "mean_item":
            vars(self).pop(name, None)

    def _genre_vectors(self, first: int) -> Floats:
        """Rows of length 1. Without genres, an item's is its strongest trait, with its sign."""
        genres, traits = self.catalogue.genres[first:], self.traits[first:]
        if traits.shape[1] and not self._start.genres.any():
            signed = np.hstack([traits, -traits])
            genres = np.arange(signed.shape[1]) == signed.argmax(axis=1)[:, None]
        return directions(genres.astype(np.float32))
