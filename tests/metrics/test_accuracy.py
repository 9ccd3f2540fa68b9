import numpy as np
import pytest
from sklearn.metrics import ndcg_score

from mira.core.arrays import NOTHING
from mira.core.ratings import Ratings
from mira.core.scale import FIVE_STARS
from mira.core.streams import Streams
from mira.metrics import accuracy


def ratings_of(table):
    users, items = np.nonzero(table)
    return Ratings.collect(users, items, table[users, items], table.shape, FIVE_STARS)


def test_ranking_accuracy_follows_its_formulas():
    relevant = ratings_of(np.array([[5, 0, 5, 0, 5, 5], [0, 0, 0, 0, 0, 5], [0, 0, 0, 0, 0, 0]]))
    lists = np.array([[0, 1, 2], [NOTHING] * 3, [0, 1, 2]], np.int32)
    found = accuracy.ranking_accuracy(lists, relevant, 3)
    first = {"ndcg": 1.5 / (1.5 + 1 / np.log2(3)), "map": 5 / 9, "precision": 2 / 3, "recall": 0.5}
    for name, value in first.items():
        np.testing.assert_allclose(found[name], [value, 0, np.nan])


def test_ndcg_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    stars, scores = rng.integers(1, 6, (20, 30)), rng.random((20, 30))
    lists = np.argsort(-scores)[:, :5].astype(np.int32)
    binary = accuracy.ranking_accuracy(lists, ratings_of(stars >= 4), 5)["ndcg"]
    assert binary.mean() == pytest.approx(ndcg_score(stars >= 4, scores, k=5))
    graded = accuracy.graded_ndcg(ratings_of(stars), scores.ravel(), 5, Streams()("ties"))
    assert graded.mean() == pytest.approx(ndcg_score(stars, scores, k=5))


def test_equal_scores_favour_neither_low_nor_high_items():
    stars = np.tile(np.arange(1, 6), (2000, 1))
    graded = accuracy.graded_ndcg(ratings_of(stars), np.zeros(stars.size), 2, Streams()("ties"))
    assert graded.mean() == pytest.approx(ndcg_score(stars, 0 * stars, k=2), abs=0.02)


def test_calibration_error_is_the_weighted_gap_of_each_bin():
    chances, happened = np.array([0.25] * 4 + [1.0] * 2), np.array([1, 0, 0, 0, 1, 0], bool)
    assert accuracy.calibration_error(chances, happened) == pytest.approx(2 / 6 * 0.5)


def test_nothing_to_measure_gives_nan():
    nothing = np.zeros(0)
    assert np.isnan([accuracy.rmse(nothing), accuracy.mae(nothing)]).all()
    assert np.isnan(accuracy.calibration_error(nothing, nothing > 0))
