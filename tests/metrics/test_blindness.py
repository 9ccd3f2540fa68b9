import numpy as np

from mira.core.ratings import Ratings
from mira.core.scale import FIVE_STARS
from mira.metrics import blindness


def test_blocks_give_the_figures_of_the_whole_table(monkeypatch):
    monkeypatch.setattr(blindness, "_PAIRS_PER_BLOCK", 25)
    rng = np.random.default_rng(0)
    table, rated = rng.uniform(4.5, 5, (30, 8)), rng.random((30, 8)) < 0.3
    users, items = np.nonzero(rated)
    ratings = Ratings.collect(users, items, np.ones(len(users)), rated.shape, FIVE_STARS)
    samples = {"even": np.arange(0, 30, 2, dtype=np.int32), "first": np.arange(20, dtype=np.int32)}
    asked = []

    def predict(users, items):
        asked.append(items.size)
        return table[users[:, None], items]

    sizes, scores = blindness.measure_blind_spots(predict, ratings, samples)
    blind = table - 1 < 0.95 * (table - 1).max(axis=1, keepdims=True)
    assert max(asked) <= 25
    assert np.isnan(sizes[21::2]).all()
    for name, own in samples.items():
        np.testing.assert_allclose(sizes[own], blind[own].mean(axis=1))
        expected = (blind & ~rated)[own].sum(axis=0) / (~rated)[own].sum(axis=0)
        np.testing.assert_allclose(scores[name], expected)
