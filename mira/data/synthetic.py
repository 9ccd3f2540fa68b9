"""The synthetic world (ours): the trait model run forwards, with invented titles."""

from typing import Literal, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from mira.core.arrays import Array, Bools, Floats
from mira.core.catalogue import Catalogue
from mira.core.streams import Streams
from mira.learn.factorization.factors import Factors, covariance, directions

_GENRES = """Action Adventure Animation Comedy Crime Documentary Drama Fantasy Horror Mystery
Romance Sci-Fi"""
_ADJECTIVES = """Amber Borrowed Broken Crooked Distant Drowned Electric Endless Forgotten Gentle
Glass Hollow Iron Last Lucky Midnight Northern Paper Patient Quiet Restless Salt Second Silver
Sleeping Stolen Tin Unwritten Velvet Winter"""
_NOUNS = """Almanac Anchor Archive Balloon Bridge Carnival Compass Crossing Engine Ferry Garden
Harbour Kite Ladder Lantern Letter Lighthouse Meadow Mirror Observatory Orchard Parade Quarry River
Signal Staircase Station Telegram Tide Workshop"""
_GENRE_SHARE_OF_TRAITS = 0.6
_POPULARITY_EXPONENT = 0.8
_REFERENCE_ITEMS = 5000
_LIFT_WIDTH, _LIFT_DEVIATION = 2, 0.7


class SyntheticWorld(NamedTuple):
    """What is true of a synthetic population and its items.

    Attributes:
        catalogue: The items' ids, titles and genres.
        factors: Tastes (`users`), traits (`items`) and biases, which give true affinity.
        popularity: (items,) odds that a user who browses comes across each.
    """

    catalogue: Catalogue
    factors: Factors
    popularity: Floats


def synthetic_world(
    users: int,
    items: int,
    traits: int,
    bias_deviation: float,
    streams: Streams,
    later: int = 0,
    batch: int = 0,
    catalogue_axis: float | Literal["genres"] = 1.0,
    trait: int = 0,
) -> SyntheticWorld:
    """Return a world whose tastes and traits have variance 1 / sqrt(traits), and their product 1.

    Args:
        users: The number of users. More users do not change the earlier ones.
        items: The number of starting items.
        traits: The length of a taste.
        bias_deviation: The standard deviation of users' and items' biases.
        streams: The replicate's random streams.
        later: The number of further items, which do not change the starting ones.
        batch: Each value gives another draw of the further items.
        catalogue_axis: Items' deviation on `trait` over that on each other, or "genres" to leave
            whatever axes the genres happen to give.
        trait: Counted from 0.
    """
    deviation, rng = traits**-0.25, streams("items").generator()
    names = _GENRES.split()
    genre_traits = directions(rng.standard_normal((len(names), traits), np.float32))
    first = _draw_items(genre_traits, items, rng)
    more = _draw_items(genre_traits, later, later_rng := streams("later items", batch).generator())
    genres, quirks, biases = map(np.concatenate, zip(first, more, strict=True))
    typical = _typical(genres, genre_traits)
    reference = typical[:items]
    if catalogue_axis != "genres":
        many = _related_genres(genre_traits, _REFERENCE_ITEMS, streams("many items").generator())
        reference = _typical(many, genre_traits)
    centre = reference.mean(axis=0)
    spread = (reference - centre).std() or np.float32(1)
    item_traits = np.sqrt(_GENRE_SHARE_OF_TRAITS) * ((typical - centre) / spread)
    item_traits += np.sqrt(1 - _GENRE_SHARE_OF_TRAITS) * quirks
    if catalogue_axis != "genres":
        item_traits = _with_axis(item_traits, (reference - centre) / spread, catalogue_axis, trait)
    everyone = np.arange(users)
    factors = Factors(
        deviation * streams("tastes").normal(everyone, np.arange(traits)[None]),
        (deviation * item_traits).astype(np.float32),
        bias_deviation * streams("user biases").normal(everyone),
        bias_deviation * biases,
        0.0,
    )
    ranks = np.concatenate([rng.permutation(items), later_rng.integers(items, size=later)])
    catalogue = Catalogue(numbered(len(ranks)), _titles(len(ranks), rng), names, genres)
    return SyntheticWorld(
        catalogue, factors, ((ranks + 10.0) ** -_POPULARITY_EXPONENT).astype(np.float32)
    )


def synthetic_lift(users: int, items: int, streams: Streams, wanted: bool) -> Factors:
    """Return what draws users to items and has nothing to do with enjoying them, in log-odds.

    More users or items do not change the earlier ones. Unless `wanted`, it has no columns.
    """
    columns = np.arange(_LIFT_WIDTH * wanted)[None]
    deviation = np.float32((_LIFT_DEVIATION**2 / _LIFT_WIDTH) ** 0.25)
    return Factors.unbiased(
        deviation * streams("users' lift").normal(np.arange(users), columns),
        deviation * streams("items' lift").normal(np.arange(items), columns),
    )


def _typical(genres: Bools, genre_traits: Floats) -> Floats:
    return directions(np.einsum("ig,gt->it", genres.astype(np.float32), genre_traits))


def _with_axis(traits: Array, typical: Floats, catalogue_axis: float, trait: int) -> Array:
    """Whiten traits by the covariance of all items to come, and then stretch one."""
    size, rows = traits.shape[1], np.arange(len(typical), dtype=np.int32)
    spread = _GENRE_SHARE_OF_TRAITS * covariance(typical, rows)
    with threadpool_limits(1, "blas"):
        variances, axes = np.linalg.eigh(spread + (1 - _GENRE_SHARE_OF_TRAITS) * np.eye(size))
        whitening = axes / np.sqrt(variances) @ axes.T
    deviations = np.where(np.arange(size) == trait, catalogue_axis, 1.0)
    deviations /= np.sqrt(np.mean(deviations**2))
    return np.asarray(np.einsum("ia,ab->ib", traits, whitening * deviations))


def _draw_items(genre_traits: Floats, count: int, rng: np.random.Generator) -> list[Array]:
    """Genres, the part of the traits that does not follow from them, and biases."""
    return [
        _related_genres(genre_traits, count, rng),
        rng.standard_normal((count, genre_traits.shape[1])),
        rng.standard_normal(count, np.float32),
    ]


def numbered(count: int) -> list[str]:
    """Return the ids "1", "2" and so on."""
    return [str(number) for number in range(1, count + 1)]


def _related_genres(genre_traits: Floats, items: int, rng: np.random.Generator) -> Bools:
    """A main genre each, and others more often the closer they are to it in trait space."""
    main = rng.integers(len(genre_traits), size=items)
    closeness = (genre_traits[:, None] * genre_traits).sum(axis=2)
    genres = rng.random((items, len(genre_traits))) < 0.05 * np.exp(2.2 * closeness[main])
    genres[np.arange(items), main] = True
    return np.asarray(genres)


def _titles(items: int, rng: np.random.Generator) -> list[str]:
    """Distinct titles; once the words run out, sequels."""
    names = [f"The {first} {last}" for first in _ADJECTIVES.split() for last in _NOUNS.split()]
    order, count = rng.permutation(len(names)), len(names)
    sequels = ["", *(f" {number + 2}" for number in range(items // count))]
    return [names[order[item % count]] + sequels[item // count] for item in range(items)]
