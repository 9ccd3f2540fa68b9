import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mira.core.arrays import Rows
from mira.core.streams import Streams
from mira.learn.factorization.factors import Factors, covariance
from mira.learn.ranking.candidates import first_distinct, look_up, positions_in, strongest, without
from mira.learn.ranking.global_ranker import GlobalRanker
from mira.learn.ranking.tie_break import TieBreak
from mira.learn.ranking.top_k import Ranker

SEEDS = st.integers(0, 10**6)


def rows_of(mask):
    columns = np.nonzero(mask)[1].astype(np.int32)
    return Rows.packed(mask.sum(axis=1), columns, np.ones(len(columns), np.float32))


def expected_best(scores, seen, count, draws):
    scores = np.pad(np.where(seen, -np.inf, scores), [(0, 0), (0, count)], constant_values=-np.inf)
    order = np.lexsort((np.pad(draws, [(0, 0), (0, count)]), -scores))[:, :count]
    best = np.take_along_axis(scores, order, axis=1)
    return np.where(np.isinf(best), -1, order), best


@given(SEEDS, st.integers(1, 700), st.integers(0, 35), st.integers(1, 150), st.floats(0, 1))
def test_the_best_unseen_items_are_those_of_a_sort_by_score_and_draw(
    seed, items, rank, count, density
):
    """Small whole numbers make the sums exact, and the ties many."""
    rng = np.random.default_rng(seed)
    shapes = (11, rank), (items, rank), 11, items
    factors = Factors(*(rng.integers(-2, 3, shape).astype(np.float32) for shape in shapes), 3.0)
    scores = (
        factors.users @ factors.items.T + factors.item_biases + factors.user_biases[:, None] + 3
    )
    seen, users = rng.random((11, items)) < density, np.arange(11, dtype=np.int32)
    tie_break = TieBreak.among(items, Streams(seed)("ties"))
    draws = tie_break.places(users, np.arange(items)[None])
    assert np.array_equal(
        Ranker(factors, tie_break).best(users, rows_of(seen), count),
        expected_best(scores, seen, count, draws),
    )
    assert np.array_equal(
        factors.score(users, np.tile(np.arange(items, dtype=np.int32), (11, 1))), scores
    )
    assert np.array_equal(
        GlobalRanker(scores[0], tie_break).best(users, rows_of(seen), count),
        expected_best(scores[0], seen, count, draws),
    )


@pytest.mark.parametrize("count", [1, 5, 40, 300])
@pytest.mark.parametrize("kind", ["long tail", "biases", "periodic", "equal lengths"])
def test_items_that_are_passed_over_in_a_large_catalogue_could_not_have_won(kind, count):
    """Sums are exact. Users' lengths run from 0 to far above the usual, and some items are off."""
    rng, items, users = np.random.default_rng(count), 6000, np.arange(24, dtype=np.int32)
    vectors, biases = rng.integers(-2, 3, (items, 3)), np.zeros(items)
    if kind == "long tail":
        vectors *= rng.geometric(0.3, (items, 1))
    elif kind == "biases":
        biases = rng.integers(-500, 500, items)
    elif kind == "periodic":
        vectors, biases = np.sign(vectors + 0.5), np.arange(items) % 8 / 2**10
    else:
        vectors = np.sign(vectors + 0.5)
    tastes = rng.integers(-2, 3, (24, 3)) * np.array([0, 1, 2**-4, 64] * 6)[:, None]
    factors = Factors(*(np.float32(a) for a in (tastes, vectors, np.zeros(24), biases)), 0.0)
    scores, offered = tastes @ vectors.T + biases, rng.random(items) < 0.9
    seen = rng.random(scores.shape) < 0.01
    seen[::5] |= scores[::5] > np.quantile(scores[::5], 0.7, axis=1, keepdims=True)
    tie_break = TieBreak.among(items, Streams()("ties"))
    draws, ranker = tie_break.places(users, np.arange(items)[None]), Ranker(factors, tie_break)
    assert np.array_equal(
        ranker.among(np.flatnonzero(offered)).best(users, rows_of(seen), count),
        expected_best(scores, seen | ~offered, count, draws),
    )


@pytest.mark.parametrize("period", [4, 16, 64])
def test_the_strongest_are_found_where_every_nth_candidate_is_strong(period):
    rng, items = np.random.default_rng(period), np.arange(20_000, dtype=np.int32)[None]
    scores = np.float32(rng.integers(0, 3000, items.shape) + 3000 * (items % period == 0))
    tie_break, user, level = TieBreak.among(20_000, Streams()("ties")), items[0, :1], 0 * items
    found = strongest(items, level, scores, level, 20, tie_break, user)
    order = np.lexsort((tie_break.places(user, items), -scores))
    assert np.array_equal(found, order[:, :20])


@pytest.mark.parametrize(("items", "tied"), [(2, 2), (100, 3), (100, 100), (5000, 2), (5000, 200)])
@pytest.mark.parametrize("stride", [1, 16])
def test_tied_items_come_first_equally_often(items, tied, stride):
    users, scores = np.arange(40_000, dtype=np.int32), np.zeros(items)
    scores[::stride][:tied] = 1
    nothing = rows_of(np.zeros((len(users), 0), bool))
    firsts = (
        GlobalRanker(scores, TieBreak.among(items, Streams()("ties"))).best(users, nothing, 1).items
    )
    wins, even = np.bincount(firsts[:, 0], minlength=items)[scores > 0], len(users) / scores.sum()
    assert np.abs(wins - even).max() < 4.5 * even**0.5


def test_a_global_ranking_of_nothing_but_ties_costs_a_user_no_more_than_their_list():
    users, items = np.arange(50_000, dtype=np.int32), 300_000
    ranker = GlobalRanker(np.zeros(items), TieBreak.among(items, Streams()("ties")))
    nothing = rows_of(np.zeros((len(users), 0), bool))
    ranker.best(users[:1], nothing, 10)
    start = time.process_time()
    shown = ranker.best(users, nothing, 10).items
    assert time.process_time() - start < 1
    assert np.bincount(shown.ravel()).max() < 15


@given(SEEDS, st.integers(0, 60) | st.integers(60, 3000), st.integers(1, 30))
def test_the_strongest_candidates_are_those_of_a_lexical_sort(seed, width, count):
    rng = np.random.default_rng(seed)
    items = np.where(rng.random(width) < 0.2, -1, rng.permutation(width)).astype(np.int32)
    tiers, raters = rng.integers(0, 3, (2, width), np.int32)
    scores = rng.choice(np.array([-1e30, -2.5, -0.0, 0.0, 1e-30, 7], np.float32), width)
    tie_break, user = TieBreak.among(width, Streams(seed)("ties")), np.array([7], np.int32)
    draws = tie_break.places(user, items[None])[0]
    order = [p for p in np.lexsort((draws, -raters, -scores, tiers)) if items[p] >= 0]
    found = strongest(items[None], tiers[None], scores[None], raters[None], count, tie_break, user)
    assert found[0].tolist() == (order + [-1] * count)[:count]


def test_lists_are_merged_searched_and_thinned_row_by_row():
    lists = np.array([[3, -1, 3, 0], [0, 1, 2, 1]], np.int32)
    asked = np.array([[0, 1, -1], [2, 3, 1]], np.int32)
    assert first_distinct(lists, 3, 4).tolist() == [[0, 3, -1], [0, 1, 2]]
    ones = Rows.of_table(lists, np.ones((2, 4), np.float32))
    assert look_up(asked, ones).tolist() == [[1, 0, 0], [1, 0, 2]]
    assert positions_in(np.array([[2, 0], [9, -1]], np.int32), asked).tolist() == [
        [-1, 0],
        [-1, -1],
    ]
    assert without(asked, rows_of(np.eye(4, dtype=bool)[[1, 3]]), 4).tolist() == [
        [0, -1, -1],
        [2, -1, 1],
    ]


def test_the_covariance_of_some_rows_is_numpys():
    vectors = np.random.default_rng(0).random((50, 3), np.float32)
    rows = np.arange(0, 50, 3, dtype=np.int32)
    assert np.allclose(covariance(vectors, rows), np.cov(vectors[rows].T, bias=True))
