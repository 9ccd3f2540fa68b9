import numpy as np
import pytest

from mira.core.ratings import Ratings
from mira.core.scale import FIVE_STARS, Scale
from mira.learn.detector.histograms import histograms_of
from mira.learn.raters import beta_raters, rule_labels, styled_raters


@pytest.mark.parametrize(
    "simulate",
    [
        lambda rng: styled_raters(FIVE_STARS, 500, rng),
        lambda rng: beta_raters(FIVE_STARS, 500, 20, rng),
    ],
)
def test_polarized_raters_give_valid_ratings_that_pool_to_a_u(simulate):
    ratings, polarized = simulate(np.random.default_rng(0))
    histograms = histograms_of(ratings)
    u, others = histograms[polarized].sum(axis=0), histograms[~polarized].sum(axis=0)
    assert set(ratings.values) == {1, 2, 3, 4, 5}
    assert min(u[0], u[4]) > u[1:4].max()
    assert others[2] > others[0]


@pytest.mark.parametrize("scale", [Scale(-10, 10), Scale(1, 5), Scale(0, 1)])
@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([-6, -6, 6, 6, 0, 2, -2, 3, 3, 3], True),
        ([-6, -5.99, 6, 6, 3, 2, -2, 3, 3, 3], False),
        ([-6, -6, 6, 6, 0, 1.99, -2, 3, 3, 3], False),
        ([-6, -6, 6, 6, 0, 2, -2, 3, 3, 3, 3], False),
        ([10, 10, 10], False),
        ([], False),
    ],
)
def test_the_rule_has_the_same_limits_on_every_scale(scale, points, expected):
    values = scale.from_unit((np.array(points) + 10) / 20)
    items = np.arange(len(values))
    ratings = Ratings.collect(0 * items, items, values, (1, 11), scale)
    assert rule_labels(ratings).tolist() == [expected]
