import sys

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

from mira.core.errors import MiraError
from mira.core.native.kernels import using_threads
from mira.core.scale import Scale
from mira.core.streams import Streams
from mira.learn.ranking.tie_break import TieBreak
from mira.modules.retrieval import neighbour_index
from mira.modules.retrieval.neighbour_index import IndexedRatings, IndexedVectors
from mira.modules.retrieval.neighbours import RatingSpace, VectorSpace, pool_ratings
from mira.testing import check_backend
from tests.modules.worlds import cycle_for, dataset, dense

RATINGS = dataset(users=600, scale=Scale(-10, 10)).ratings
TABLE = np.nan_to_num(dense(RATINGS)).astype(np.float32)
USERS, KNOWN = np.arange(600, dtype=np.int32), np.ones(600, bool)
DRAW = TieBreak.among(600, Streams()("ties"))
SIMILARITY = cosine_similarity(TABLE) - 2 * np.eye(600)


@pytest.mark.parametrize("space", [RatingSpace(RATINGS, DRAW), VectorSpace(TABLE, KNOWN, DRAW)])
def test_exact_neighbours_are_the_others_with_the_highest_positive_cosines(space):
    expected = -np.sort(-SIMILARITY)[:, :400]
    found = space.nearest(USERS, 400)
    assert np.maximum(found.scores, 0) == pytest.approx(np.maximum(expected, 0), abs=1e-5)
    assert np.array_equal(found.items[:, :3], np.argsort(-SIMILARITY)[:, :3])
    assert np.array_equal(found.items < 0, np.isinf(found.scores))


@pytest.mark.parametrize(
    "build", [lambda: IndexedRatings(RATINGS, DRAW), lambda: IndexedVectors(TABLE, KNOWN, DRAW)]
)
def test_an_index_finds_nearly_all_of_them_and_the_same_alone_or_on_threads(build):
    pytest.importorskip("faiss")
    with using_threads(2):
        found = build().nearest(USERS, 10)
    exact = np.argsort(-SIMILARITY)[:, :10]
    assert np.mean((found.items[:, :, None] == exact[:, None]).any(axis=1)) > 0.95
    assert found.scores == pytest.approx(np.take_along_axis(SIMILARITY, found.items, 1), abs=1e-5)
    assert np.array_equal(build().nearest(USERS[7:8], 10).items, found.items[7:8])


@pytest.mark.parametrize("backend", ["cosine", "mf"])
def test_the_contract_holds_above_the_exact_limit(backend, monkeypatch):
    pytest.importorskip("faiss")
    monkeypatch.setattr(neighbour_index, "MOST_EXACT", {"vectors": 10, "ratings": 10})
    check_backend(backend, "paper")


@pytest.mark.parametrize("backend", ["cosine", "mf"])
def test_without_faiss_only_a_large_population_names_the_extra(backend, monkeypatch):
    monkeypatch.setitem(sys.modules, "faiss", None)
    cycle = cycle_for(dataset(), cycle="paper", backend=backend)
    assert cycle.serve(USERS[:3], 2).items.min() >= 0
    monkeypatch.setattr(neighbour_index, "MOST_EXACT", {"vectors": 10, "ratings": 10})
    with pytest.raises(MiraError, match=r"over 10 users needs the extra 'index'"):
        cycle_for(dataset(), cycle="paper", backend=backend).serve(USERS[:3], 2)


def test_support_is_similarity_times_distance_from_the_middle():
    nearest = RatingSpace(RATINGS, DRAW).nearest(USERS[:1], 5)
    pool = pool_ratings(RATINGS, nearest)
    items = pool.items[0][pool.items[0] >= 0]
    expected = nearest.scores[0] @ TABLE[nearest.items[0]] / 10
    assert pool.support[0, : len(items)] == pytest.approx(expected[items], abs=1e-6)


def test_an_index_built_region_by_region_still_finds_nearly_all_neighbours(monkeypatch):
    pytest.importorskip("faiss")
    monkeypatch.setattr(neighbour_index, "_PER_CENTRE", 100)
    monkeypatch.setattr(neighbour_index, "_BATCH", 100)
    vectors = np.random.default_rng(0).normal(size=(8000, 4)).astype(np.float32)
    users, known = np.arange(8000, dtype=np.int32), np.arange(8000) > 0
    draw = TieBreak.among(8000, Streams()("ties"))
    exact = VectorSpace(vectors, known, draw).nearest(users, 10).items
    space = IndexedVectors(vectors, known, draw)
    found = neighbour_index.known_neighbours(space, 8000, 10, 8000).of(users).items
    assert np.array_equal(found, space.nearest(users, 10).items)
    assert (found[:, :, None] == exact[:, None]).any(axis=1).mean() > 0.99


def test_where_few_visit_the_exact_search_goes_on_for_longer(monkeypatch):
    pytest.importorskip("faiss")
    for most, few_visit, kind in (
        (599, False, IndexedVectors),
        (60, True, VectorSpace),
        (59, True, IndexedVectors),
    ):
        monkeypatch.setattr(neighbour_index, "MOST_EXACT", {"vectors": most})
        assert type(neighbour_index.space_of_vectors(TABLE, KNOWN, DRAW, few_visit)) is kind
