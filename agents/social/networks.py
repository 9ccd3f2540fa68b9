"""Who knows whom."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

import numpy as np
from pydantic import Field

from mira.agents.checks import BehaviourChecks
from mira.agents.social.ties import tie
from mira.core.arrays import Array, Floats, Ints
from mira.core.errors import MiraError
from mira.core.registry import Registry
from mira.core.settings import Settings
from mira.core.streams import Stream
from mira.learn.factorization.factors import directions

if TYPE_CHECKING:
    from networkx import Graph
    from scipy.sparse import csr_array

MOST_TIES = 10_000_000
"""Of a generated network."""


class Crowd(NamedTuple):
    """All users who will ever take part, with their starting tastes and their cohort's number."""

    tastes: Floats
    cohorts: Ints
    find: Callable[[list[str]], Ints]
    """The rows of ids: NOTHING for a user outside the sample, and an error for an unknown one."""
    read_ties: Callable[[Path], tuple[Ints, Array]]
    """The ties of a file between users of this crowd: (ties, 2) rows, and their weights."""


class Network(Protocol):
    def connect(self, crowd: Crowd, luck: Stream) -> "csr_array | None":
        """A symmetric (users, users) matrix of weights, as `tie` makes it."""


NETWORKS: Registry[Network] = Registry("network", BehaviourChecks)


@NETWORKS.register("none")
class NoNetwork(Settings):
    """Nobody knows anybody."""

    def connect(self, crowd: Crowd, luck: Stream) -> None:
        return None


@NETWORKS.register("complete")
class Complete(Settings):
    """Everybody knows everybody."""

    def connect(self, crowd: Crowd, luck: Stream) -> "csr_array":
        n_users = len(crowd.tastes)
        _check_size(n_users, n_users - 1)
        return tie(np.transpose(np.triu_indices(n_users, 1)), None, n_users)


class Generated(Settings):
    degree: int = Field(10, ge=2, le=1000, multiple_of=2)
    """The mean number of friends, an even number."""

    def connect(self, crowd: Crowd, luck: Stream) -> "csr_array":
        n_users = len(crowd.tastes)
        if n_users <= self.degree + 1:
            return Complete().connect(crowd, luck)
        _check_size(n_users, self.degree)
        return tie(self.pairs(crowd, luck), None, n_users)

    def pairs(self, crowd: Crowd, luck: Stream) -> Ints:
        raise NotImplementedError


@NETWORKS.register("small-world")
class SmallWorld(Generated):
    """A ring of friends who know each other, with a few far ties (Watts and Strogatz 1998)."""

    rewiring: float = Field(0.1, ge=0, le=1)
    """The share of ties that lead anywhere."""

    def pairs(self, crowd: Crowd, luck: Stream) -> Ints:
        from networkx import watts_strogatz_graph

        graph = watts_strogatz_graph(len(crowd.tastes), self.degree, self.rewiring, int(luck.key))
        return _seated(graph, luck)


@NETWORKS.register("scale-free")
class ScaleFree(Generated):
    """A few users have very many friends (Barabasi and Albert 1999)."""

    def pairs(self, crowd: Crowd, luck: Stream) -> Ints:
        from networkx import barabasi_albert_graph

        graph = barabasi_albert_graph(len(crowd.tastes), self.degree // 2, int(luck.key))
        return _seated(graph, luck)


@NETWORKS.register("blocks")
class Blocks(Generated):
    """Homophilous blocks: most friends share a user's starting taste, or their cohort."""

    by: Literal["taste", "cohort"] = "taste"
    """What a block has in common."""
    count: int = Field(2, ge=1, le=1000)
    """The number of blocks of taste, which K-Means finds."""
    homophily: float = Field(0.9, ge=0, le=1)
    """The share of ties that stay within a block."""

    def pairs(self, crowd: Crowd, luck: Stream) -> Ints:
        # NetworkX's block model visits every pair of users; this costs only what it returns.
        blocks = crowd.cohorts if self.by == "cohort" else _camps(crowd.tastes, self.count)
        rng, n_users, sizes = luck.generator(), len(blocks), np.bincount(blocks)
        askers = np.repeat(np.arange(n_users), self.degree // 2)
        size, first = sizes[blocks[askers]], (np.cumsum(sizes) - sizes)[blocks[askers]]
        inside = (rng.random(len(askers)) < self.homophily) | (size == n_users)
        offsets = rng.integers(np.where(inside, 0, size), np.where(inside, size, n_users))
        friends = np.argsort(blocks, kind="stable")[(first + offsets) % n_users]
        return np.column_stack([askers, friends]).astype(np.int32)


@NETWORKS.register("file")
class EdgeList(Settings):
    """Your own ties: a table with two user ids in each row, and perhaps a weight."""

    path: Path | None = None
    """The file. Ties to unknown users, and to those outside the sample, are left out."""

    def connect(self, crowd: Crowd, luck: Stream) -> "csr_array":
        assert self.path is not None
        return tie(*crowd.read_ties(self.path), len(crowd.tastes))


def _check_size(n_users: int, degree: int) -> None:
    if n_users * degree // 2 > MOST_TIES:
        raise MiraError(
            f"society.network: {n_users:,} users with {degree:,} friends each are more than the "
            f"limit of {MOST_TIES:,} ties."
        )


def _seated(graph: "Graph[Any]", luck: Stream) -> Ints:
    """Edges, with users at random nodes so that early rows are no hubs, nor late ones a clique."""
    seats = luck.generator().permutation(len(graph)).astype(np.int32)
    edges = np.fromiter(graph.edges, (np.int32, 2), graph.number_of_edges())
    graph.clear()  # It refers to itself, and would hold its memory until the next collection.
    return np.asarray(seats[edges])


def _camps(tastes: Floats, count: int) -> Ints:
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    units = directions(tastes)
    count = min(count, len(np.unique(units[: 100 * count].round(3), axis=0)))
    with threadpool_limits(1):
        return np.asarray(KMeans(count, random_state=0).fit_predict(units))
