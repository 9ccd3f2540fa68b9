"""Neighbours in large populations, from Faiss's HNSW graph (Malkov and Yashunin 2018).

An exact search costs each user time in proportion to the population. The index is built on one
thread and answers each user separately, so results still ignore threads and blocks.
"""

from importlib.util import find_spec
from typing import Literal

import numpy as np

from mira.core.arrays import NOTHING, Array, Bools, Floats, Ints, Rows
from mira.core.errors import missing_extra
from mira.core.native.kernels import kernel, parallel_rows
from mira.core.ratings import Ratings
from mira.learn.factorization.factors import directions
from mira.learn.ranking.candidates import gather, strongest
from mira.learn.ranking.tie_break import TieBreak
from mira.learn.ranking.top_k import Ranking
from mira.modules.retrieval.neighbours import KnownNeighbours, RatingSpace, Space, VectorSpace

MOST_EXACT = {"vectors": 150_000, "ratings": 500_000}
"""Up to this many users, an index saves too little time to be worth the neighbours it misses."""
_FOR_FEW_VISITORS = 10
"""Multiplies those limits, since an index costs as much to build however few it then serves."""
_LINKS, _BUILD_EFFORT, _SEARCH_EFFORT = 12, 40, 64
_PER_CENTRE, _CENTRE_EFFORT, _PER_FIRST, _BATCH = 1000, 4, 8, 4000
_SKETCH_RANK, _CANDIDATES_PER_NEIGHBOUR = 48, 20


def needs_index(kind: Literal["vectors", "ratings"], n_users: int, few_visit: bool) -> bool:
    """Return whether a search among this many users takes an index.

    Raises:
        MiraError: If it does, and Faiss is not installed. Ask early, to spare a run its work.
    """
    most = MOST_EXACT[kind] * (_FOR_FEW_VISITORS if few_visit else 1)
    if (is_large := n_users > most) and not find_spec("faiss"):
        raise missing_extra(f"Finding neighbours among over {most:,} users", "index")
    return is_large


def space_of_vectors(
    vectors: Floats, known: Bools, tie_break: TieBreak, few_visit: bool = False
) -> Space:
    """Return a search among (users, width) `vectors`, of whom only the `known` take part."""
    is_large = needs_index("vectors", _extent(np.flatnonzero(known)), few_visit)
    return (IndexedVectors if is_large else VectorSpace)(vectors, known, tie_break)


def space_of_ratings(ratings: Ratings, tie_break: TieBreak, few_visit: bool = False) -> Space:
    """Return a search among users by the cosine of their ratings."""
    is_large = needs_index("ratings", _extent(ratings.users), few_visit)
    return (IndexedRatings if is_large else RatingSpace)(ratings, tie_break)


def _extent(indices: Array) -> int:
    """A size that later users or items without ratings do not change, nor therefore any result."""
    return int(indices.max(initial=0)) + 1


def known_neighbours(space: Space, n_users: int, count: int, crowd: int) -> KnownNeighbours:
    """Return the neighbours in `space`, which are found when first wanted.

    If `crowd` visitors are most of the users, an index of vectors finds everyone's at once, since
    searching for similar users one after another costs less than half as much.
    """
    known = KnownNeighbours(space, n_users, count)
    if isinstance(space, IndexedVectors) and 2 * crowd > n_users:
        for users in _batches(space.order):
            known.of(users)
    return known


def _batches(users: Ints) -> list[Ints]:
    return np.array_split(users, 1 + len(users) // _BATCH)


class IndexedVectors:
    """Like `VectorSpace`, but approximate, from an index.

    Attributes:
        order: The users in the index, with similar ones together. Work in this order stays in the
            CPU's cache, however many users there are.
    """

    def __init__(self, vectors: Floats, known: Bools, tie_break: TieBreak) -> None:
        import faiss

        faiss.omp_set_num_threads(1)
        self._tie_break, units = tie_break, directions(vectors) * known[:, None]
        # Faiss needs at least one column.
        self._units = units if units.shape[1] else np.zeros((len(units), 1), np.float32)
        self._index, centres = (
            faiss.IndexHNSWFlat(self._units.shape[1], _LINKS, faiss.METRIC_INNER_PRODUCT)
            for _ in range(2)
        )
        self._index.hnsw.efConstruction, centres.hnsw.efSearch = _BUILD_EFFORT, _CENTRE_EFFORT
        members = np.flatnonzero(self._units.any(axis=1)).astype(np.int32)
        centres.add(self._units[members[::_PER_CENTRE]])
        cells = centres.search(self._units[members], 1)[1][:, 0]
        self.order = members[np.argsort(cells, kind="stable")]
        # Without a first batch from everywhere, the graph's regions would hardly be linked.
        is_first = np.arange(len(members)) % _PER_FIRST == 0
        batches = [self.order[is_first], *_batches(self.order[~is_first])]
        for users in batches:
            self._index.add(self._units[users])
        self._members = np.concatenate([*batches, [NOTHING]]).astype(np.int32)

    def nearest(self, users: Ints, count: int) -> Ranking:
        """See `Space`."""
        found = Ranking.empty(len(users), count + 1)
        self._index.hnsw.efSearch = max(_SEARCH_EFFORT, count + 1)
        parallel_rows(self._search, len(users), 1e5 * len(users), users, found)
        found.clear((found.items == users[:, None]) | (found.scores <= 0))
        return _best(found, count, self._tie_break, users)

    def _search(self, first: int, last: int, users: Ints, found: Ranking) -> None:
        import faiss

        faiss.omp_set_num_threads(1)
        cosines, places = self._index.search(self._units[users[first:last]], found.items.shape[1])
        found.items[first:last], found.scores[first:last] = self._members[places], cosines


class IndexedRatings:
    """Candidates come from an index of a truncated SVD, and are then compared exactly."""

    def __init__(self, ratings: Ratings, tie_break: TieBreak) -> None:
        from scipy.sparse import csr_array
        from sklearn.utils.extmath import randomized_svd
        from threadpoolctl import threadpool_limits

        self._tie_break = tie_break
        self._units, self._n_items = ratings.by_user.directions(), ratings.n_items
        shape = ratings.n_users, _extent(ratings.items)
        table = csr_array((self._units.values, (ratings.users, ratings.items)), shape=shape)
        with threadpool_limits(1):
            raters = table[: _extent(ratings.users)]
            rank = min(_SKETCH_RANK, *raters.shape)
            axes = randomized_svd(raters, rank, n_iter=2, random_state=0)[2]
        sketches = np.ascontiguousarray(table @ axes.T, np.float32)
        self._sketches = IndexedVectors(sketches, ratings.by_user.lengths > 0, tie_break)

    def nearest(self, users: Ints, count: int) -> Ranking:
        """See `Space`."""
        found = self._sketches.nearest(users, _CANDIDATES_PER_NEIGHBOUR * count)
        _compare_exactly(self._units, self._n_items, users, found)
        found.clear(found.scores <= 0)
        return _best(found, count, self._tie_break, users)


def _best(found: Ranking, count: int, tie_break: TieBreak, users: Ints) -> Ranking:
    level = np.zeros_like(found.items)
    places = strongest(found.items, level, found.scores, level, count, tie_break, users)
    return Ranking(gather(found.items, places), gather(found.scores, places, -np.inf))


@kernel
def _compare_exactly(units: Rows, n_items: int, users: Ints, found: Ranking) -> None:
    """Replace the scores in `found` by cosines of whole rating vectors."""
    starts, ends, items, values = units
    own = np.zeros(n_items, np.float32)
    for row, user in enumerate(users):
        for entry in range(starts[user], ends[user]):
            own[items[entry]] = values[entry]
        for place, other in enumerate(found.items[row]):
            cosine = np.float32(0)
            for entry in range(starts[other], ends[other] if other != NOTHING else 0):
                cosine += own[items[entry]] * values[entry]
            found.scores[row, place] = cosine
        for entry in range(starts[user], ends[user]):
            own[items[entry]] = 0
