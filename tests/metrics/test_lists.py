import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_distances

from mira.core.arrays import NOTHING, Rows
from mira.learn.ranking.candidates import count_items
from mira.metrics import lists

LISTS = np.array([[0, 1, 2], [2, NOTHING, NOTHING], [NOTHING] * 3], np.int32)


def unit_rows(vectors):
    return Rows.of_table(np.indices(vectors.shape, np.int32)[1], vectors).directions()


def test_novelty_is_the_mean_self_information_and_finite_for_unrated_items():
    values = lists.novelty(LISTS, np.array([8, 2, 0]), 8)
    np.testing.assert_allclose(values, [(0 + 2 + 3) / 3, 3, np.nan])


def test_blind_spots_are_measured_from_the_bottom_of_the_scale():
    predictions = np.array([[10, 9.1, 8.9, -10], [-8, -8.05, -9, -10], [-11, -12, -10, -10]])
    expected = [[0, 0, 1, 1], [0, 0, 1, 1], [0, 0, 0, 0]]
    np.testing.assert_array_equal(lists.blind_spots(predictions, -10), expected)


def test_coverage_and_gini_count_unshown_items():
    shown = count_items(LISTS, 4)
    assert shown.tolist() == [1, 1, 2, 0]
    assert lists.coverage(shown) == 0.75
    assert lists.gini(shown) == pytest.approx(np.abs(shown[:, None] - shown).mean() / 2)


def test_diversity_is_the_mean_least_cosine_distance():
    vectors = np.random.default_rng(0).normal(size=(3, 5)).astype(np.float32)
    distances = cosine_distances(vectors) + np.diag([np.inf] * 3)
    values = lists.diversity(LISTS, unit_rows(vectors), 5)
    np.testing.assert_allclose(values, [distances.min(axis=1).mean(), np.nan, np.nan], rtol=1e-5)


def test_remembered_pairs_do_not_change_diversity():
    rng = np.random.default_rng(0)
    units = unit_rows(rng.normal(size=(400, 6)).astype(np.float32))
    many = np.array([rng.permutation(400)[:12] for _ in range(600)], np.int32)
    alone = [lists.diversity(row[None], units, 6)[0] for row in many]
    np.testing.assert_array_equal(lists.diversity(many, units, 6), alone)
