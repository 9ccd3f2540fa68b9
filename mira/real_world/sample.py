"""One replicate's users and items from a fitted data set, with clones where it has too few."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mira.agents.items import ItemBatch
from mira.agents.population import UserBatch
from mira.core.arrays import Array, Ints
from mira.core.catalogue import take_columns
from mira.core.dataset import Dataset
from mira.core.errors import MiraError
from mira.core.ratings import Ratings
from mira.core.streams import Streams
from mira.learn.people.clones import clone_ids, trade_items
from mira.learn.people.subsets import choose_places, choose_ratings
from mira.real_world.fit import RealWorld, default_ratings
from mira.scenario import WorldSettings

MOST_STARTING_RATINGS = 500_000_000
"""The limit for a population with clones."""
_SMALL_CATALOGUE = 500


class Sample(NamedTuple):
    """One replicate's users and items. `data` has the ratings known before the first step."""

    data: Dataset
    users: UserBatch
    items: ItemBatch


def draw_sample(real: RealWorld, settings: WorldSettings, streams: Streams) -> Sample:
    """Return some or all of the real users, and then clones if `settings.users` asks for more."""
    ratings = real.data.ratings
    wanted = ratings.n_users if settings.users == "all" else settings.users
    cap, order = _history_cap(settings, ratings.n_items), _order(real, streams)
    rows, originals = np.sort(order[:wanted]), np.resize(order, max(0, wanted - len(order)))
    data = real.data.take(rows, np.arange(ratings.n_items))
    history = data.ratings.where(choose_ratings(data.ratings, cap, streams("history")))
    users = _real_users(real, rows, streams)
    if len(originals):
        _require_room(history, np.minimum(ratings.by_user.lengths[originals], cap))
        ids = clone_ids(real.data.user_ids, originals)
        users = users.extended(_clones(real, originals, ids, streams, 0))
        history = _with_clones(history, users, real, originals, cap, streams)
    data = replace(data, ratings=history, user_ids=users.ids, user_attributes=users.attributes)
    return Sample(data, users, _real_items(real))


def with_reserved_users(
    sample: Sample, count: int, real: RealWorld, settings: WorldSettings, streams: Streams
) -> Sample:
    """Return the sample, followed in random order by `count` further users without ratings."""
    total = len(sample.users.ids) + count
    wide = draw_sample(real, settings.model_copy(update={"users": total, "history": 0}), streams)
    others = np.setdiff1d(np.arange(total), wide.data.find_users(sample.users.ids))
    later = wide.users.take(streams("new users").generator().permutation(others))
    users, ratings = sample.users.extended(later), replace(sample.data.ratings, n_users=total)
    data = replace(
        sample.data, ratings=ratings, user_ids=users.ids, user_attributes=users.attributes
    )
    return Sample(data, users, sample.items)


def later_users(real: RealWorld, streams: Streams, first: int, last: int) -> UserBatch:
    """Return the users of the rows from `first` up to `last`: real ones, and then clones."""
    order = _order(real, streams)
    users = _real_users(real, order[first:last], streams)
    if last <= len(order):
        return users
    originals, skipped = np.resize(order, last - len(order)), max(0, first - len(order))
    ids = clone_ids(real.data.user_ids, originals)[skipped:]
    return users.extended(_clones(real, originals[skipped:], ids, streams, first))


def later_items(real: RealWorld, streams: Streams, first: int, last: int) -> ItemBatch:
    """Return the items of the indices from `first` up to `last`: unrated copies of real ones."""
    items, count = _real_items(real), real.data.ratings.n_items
    order = streams("copied items").generator().permutation(count).astype(np.int32)
    originals = np.resize(order, last - count)
    ids = clone_ids(items.catalogue.ids, originals)[first - count :]
    copies = items.take(originals[first - count :])
    return copies._replace(catalogue=replace(copies.catalogue, ids=ids))


def _order(real: RealWorld, streams: Streams) -> Ints:
    """The order in which real users enter a sample, and are cloned."""
    return streams("user sample").generator().permutation(len(real.phi)).astype(np.int32)


def _real_users(real: RealWorld, rows: Ints, streams: Streams) -> UserBatch:
    factors, counts = real.truth.factors, real.data.ratings.by_user.lengths
    return UserBatch(
        [real.data.user_ids[row] for row in rows],
        factors.users[rows],
        factors.user_biases[rows],
        real.phi[rows],
        (counts[rows] / counts.mean()).astype(np.float32),
        real.own_styles.take(rows)._replace(stream=streams("quirks")),
        take_columns(real.data.user_attributes, rows),
    )


def _real_items(real: RealWorld) -> ItemBatch:
    factors, popularity = real.truth.factors, real.data.ratings.item_counts.astype(np.float32)
    return ItemBatch(real.data.catalogue, factors.items, factors.item_biases, popularity)


def _clones(
    real: RealWorld, originals: Ints, ids: list[str], streams: Streams, batch: int
) -> UserBatch:
    """They differ from their originals in their ids, and in a fresh draw of their tastes."""
    fresh = real.truth.redraw(real.evidence, originals, streams("clones' tastes", batch))
    copies = _real_users(real, originals, streams)
    return copies._replace(ids=ids, tastes=fresh.users, biases=fresh.user_biases)


def _history_cap(settings: WorldSettings, n_items: int) -> int:
    if settings.history == "auto" and n_items <= _SMALL_CATALOGUE:
        return max(1, n_items // 5)
    return n_items if isinstance(settings.history, str) else min(settings.history, n_items)


def _require_room(start: Ratings, lengths: Array) -> None:
    if (total := len(start) + lengths.sum()) > MOST_STARTING_RATINGS:
        raise MiraError(
            f"{start.n_users + len(lengths):,} users would start with {total:,} ratings, and the "
            f"limit is {MOST_STARTING_RATINGS:,}. Lower world.users or world.history."
        )


def _with_clones(
    start: Ratings,
    everyone: UserBatch,
    real: RealWorld,
    originals: Ints,
    cap: int,
    streams: Streams,
) -> Ratings:
    """The real users' starting ratings, followed by those of the clones."""
    ratings = real.data.ratings
    rows = ratings.by_user.take(originals)
    lengths = np.append(start.by_user.lengths, np.minimum(rows.lengths, cap))
    places = choose_places(rows, cap, streams("clones' history"))
    users = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    items = np.append(start.items, ratings.items[places])
    values = np.append(start.values, np.empty(len(places), np.float32))
    times = None
    if start.times is not None and ratings.times is not None:
        times = np.append(start.times, ratings.times[places])
    history = Ratings(users, items, values, len(lengths), start.n_items, start.scale, times)
    clones = np.arange(start.n_users, len(lengths))
    trade_items(history.by_user.take(clones), start.n_items, streams("trades"))
    truth = real.truth.factors._replace(users=everyone.tastes, user_biases=everyone.biases)
    cloned, styles = slice(len(start), None), everyone.own_styles
    assert styles is not None
    values[cloned] = default_ratings(users[cloned], items[cloned], truth, styles, streams)
    return history
