"""Stages 1 to 8: from the users who arrive to the workspace's scene."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from typing_extensions import override

from mira.core.arrays import Array, Bools, Floats, Ints, Rows
from mira.core.lazy import lazy
from mira.core.message import Content, Labels, Message, plain
from mira.core.native.kernels import kernel
from mira.core.ratings import Ratings
from mira.learn.ranking.top_k import Ranking
from mira.modules.retrieval.genre_clusters import Clusters, GenreSets, cluster_pools
from mira.modules.retrieval.neighbours import Pool, pool_ratings


class Offer(NamedTuple):
    """The ascending `items` that are on offer, the `withheld` others, and a mask of all items."""

    items: Ints
    withheld: Ints
    available: Bools

    @classmethod
    def without(cls, withheld: Ints, n_items: int) -> Self:
        """Return the offer of all items but some."""
        available = np.ones(n_items, bool)
        available[withheld] = False
        return cls(np.flatnonzero(available).astype(np.int32), withheld, available)

    def added_to(self, excluded: Rows) -> Rows:
        """Return rows of the withheld items and then of those in `excluded`, for a plug-in."""
        if not len(self.withheld):
            return excluded
        return _with_withheld(self.withheld, self.available, excluded)


@kernel
def _with_withheld(withheld: Ints, available: Bools, rows: Rows) -> Rows:
    starts, ends = np.empty_like(rows.starts), np.empty_like(rows.ends)
    size = len(starts) * len(withheld) + (rows.ends - rows.starts).sum()
    items, at = np.empty(size, np.int32), 0
    for row in range(len(starts)):
        starts[row] = at
        items[at : at + len(withheld)] = withheld
        at += len(withheld)
        for item in rows.columns[rows.starts[row] : rows.ends[row]]:
            if available[item]:
                items[at] = item
                at += 1
        ends[row] = at
    return Rows(starts, ends, items, np.empty(0, np.float32))


@dataclass(frozen=True, eq=False)
class Stimulus(Message):
    """Users arrive, and each wants a slate."""

    route = 1, "environment", "sensory_memory"
    count: int
    """How many items to list for each: the slate's length, or the re-rankers' larger pool."""
    step: int
    crowd: int
    """How many arrive in this step, over all blocks."""
    slate: int
    """How many items will be shown."""
    offer: Offer
    """The `items` on offer, the `withheld` others, and the mask `available`."""
    new: Ints
    """The items that were released in this step."""
    inquiries: Sequence[tuple[int, int]] = ()
    """Users whose slates are to be explained, each with an item to account for or NOTHING."""

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        pool = {"pool": self.count} if self.count > self.slate else {}
        return super().describe(row, labels) | {"items_wanted": self.slate} | pool


@dataclass(frozen=True, eq=False)
class Cue(Message):
    """The ids that sensory memory picked out."""

    route = 2, "sensory_memory", "pam"
    stimulus: Stimulus


@dataclass(frozen=True, eq=False)
class HistoryRequest(Message):
    """What have these users rated?"""

    route = 3, "pam", "declarative_memory"
    stimulus: Stimulus


@dataclass(frozen=True, eq=False)
class _WithHistory(Message):
    stimulus: Stimulus
    rated: Rows
    """What each user has rated, oldest first and with any repeats."""
    excluded: Rows
    """What their history rules out: the same items, or none where repeats are allowed."""

    @cached_property
    def barred(self) -> Rows:
        """All that a user may not be shown: `excluded`, and the items that are not on offer.

        It costs users x withheld items, which `excluded` and `stimulus.offer` avoid.
        """
        return self.stimulus.offer.added_to(self.excluded)


@dataclass(frozen=True, eq=False)
class History(_WithHistory):
    """What each user has rated."""

    route = 4, "declarative_memory", "pam"

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        span = self.rated.span(row)
        items, ratings = self.rated.columns[span][::-1], self.rated.values[span][::-1]
        return {"rated": labels.items(items, rating=ratings)}


@dataclass(frozen=True, eq=False)
class Episodes(Message):
    """The latest ratings, newest first, and how vivid each still is."""

    route = 4, "episodic_memory", "pam"
    items: Ints
    ratings: Floats
    strengths: Floats

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        columns = {"rating": self.ratings[row], "strength": self.strengths[row]}
        return {"episodes": labels.items(self.items[row], by=None, **columns)}


@dataclass(frozen=True, eq=False)
class Percept(_WithHistory):
    """The user as recognised. `active` is (users, genres), and 0 for a genre under threshold."""

    route = 5, "pam", "workspace"
    episodes: Episodes | None = None
    active: Floats | None = None
    current: Floats | None = None
    """The part of each genre's activation that comes from recent ratings."""

    def take(self, rows: Array) -> "Percept":
        """Return the percept of some of its rows."""
        users, old = self.users[rows], self.episodes
        episodes = old and Episodes(users, old.items[rows], old.ratings[rows], old.strengths[rows])
        genres = (None if part is None else part[rows] for part in (self.active, self.current))
        history = self.rated.take(rows), self.excluded.take(rows)
        return Percept(users, self.stimulus, *history, episodes, *genres)

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        items = self.rated.columns[self.rated.span(row)]
        genres = labels.genres(labels.catalogue.genres[items].sum(axis=0))
        content = {"ratings": len(items), "genres_rated": genres}
        if self.active is not None:
            content["active_genres"] = labels.genres(self.active[row])
        if self.current is not None:
            content["of_which_current"] = labels.genres(self.current[row].round(2))
        return content


@dataclass(frozen=True, eq=False)
class NeighbourRequest(Message):
    """Who are the `count` users most like each of these?"""

    route = 6, "workspace", "declarative_memory"
    count: int
    crowd: int = 0
    """How many users are served in this step, if that is known."""

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        return {"neighbours_wanted": self.count}


@dataclass(frozen=True, eq=False)
class Neighbours(Message):
    """The most similar users, and the pool of what they had rated at the last retraining."""

    route = 7, "declarative_memory", "workspace"
    nearest: Ranking
    ratings: Ratings
    """Everyone's by then, though `direct` may leave it empty."""

    @property
    def rated(self) -> Rows:
        """`ratings`, with a row for each user of the platform."""
        return self.ratings.by_user

    @lazy
    def pool(self) -> Pool:
        """The items that each user's neighbours had rated."""
        return pool_ratings(self.ratings, self.nearest)

    def take(self, rows: Array) -> "Neighbours":
        """Return the message for some of its rows."""
        nearest = Ranking(self.nearest.items[rows], self.nearest.scores[rows])
        return Neighbours(self.users[rows], nearest, self.ratings)

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        if not self.nearest.items.size:
            return {}
        pairs = zip(self.nearest.items[row], plain(self.nearest.scores[row]), strict=True)
        nearest = [{"user": labels.user_ids[u], "similarity": s} for u, s in pairs if u >= 0]
        items, means, raters, _ = (part[0] for part in self.take(np.array([row])).pool)
        rated = labels.items(items, by=raters, mean_rating=means, raters=raters)
        return {"neighbours": nearest, "their_items": rated}


@dataclass(frozen=True, eq=False)
class Scene(Message):
    """The workspace's model of the situation."""

    route = 8, "workspace", "attention"
    percept: Percept
    """The users, with their histories and what they may not be shown."""
    neighbours: Neighbours
    """Their `nearest` users, and the `pool` of items that those rated."""
    clustering: tuple[GenreSets, int] | None
    """The items' sets of genres and the number of clusters, in a cycle that has clusters."""
    recent: Ints
    """The conscious-contents queue: (users, broadcasts, winners), newest first."""

    @property
    def count(self) -> int:
        """How many items to list for each user."""
        return self.percept.stimulus.count

    @lazy
    def clusters(self) -> Clusters | None:
        """The clusters of each user's pool."""
        return self.clustering and cluster_pools(self.neighbours.pool.items, *self.clustering)

    def take(self, rows: Array) -> "Scene":
        """Return the scene for some of its rows."""
        parts = self.percept.take(rows), self.neighbours.take(rows)
        return Scene(self.users[rows], *parts, self.clustering, self.recent[rows])

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        if not self.clustering:
            return {}
        own = cluster_pools(self.neighbours.take(np.array([row])).pool.items, *self.clustering)
        centres, sizes = own.centres[0], own.sizes[0]
        clusters = [
            {"cluster": number, "size": size, "genre_shares": labels.genres(centres[:, number])}
            for number, size in enumerate(sizes.tolist())
            if size
        ]
        histogram = labels.genres(own.histogram[0])
        return {"genre_histogram": histogram, "clusters": clusters}
