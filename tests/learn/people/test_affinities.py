import numpy as np
import pytest

from mira.core.ratings import Ratings
from mira.core.scale import Scale
from mira.core.streams import Streams
from mira.learn.factorization.factors import Factors
from mira.learn.people.affinities import FittedAffinities

STREAM = Streams()("stream")


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    shapes = (200, 3), (40, 3), 200, 40
    draw = Factors(*(rng.standard_normal(shape, np.float32) + 1 for shape in shapes), 3.0)
    users, items = np.array(np.nonzero(rng.random((200, 40)) < 0.3), np.int32)
    values = draw.score(users, items) + 2 * rng.standard_normal(len(users))
    ratings = Ratings.collect(users, items, values, (200, 40), Scale(-50, 50))
    return draw, ratings, FittedAffinities.from_draw(draw, ratings, STREAM)


def test_truth_is_the_draw_with_mean_0_and_the_synthetic_deviation(fitted):
    draw, ratings, truth = fitted
    before, after = (f.score(ratings.users, ratings.items) for f in (draw, truth.factors))
    assert np.allclose(after, 1.2 * (before - before.mean()) / before.std(), rtol=0.01, atol=1e-4)
    assert truth.noise == pytest.approx(2 * 1.2 / before.std(), rel=0.05)
    assert np.std(truth.targets - after) == pytest.approx(truth.noise, rel=0.01)


def test_tastes_and_traits_are_centred_uncorrelated_and_equally_spread(fitted):
    tastes, traits, *_ = fitted[2].factors
    assert np.allclose([tastes.mean(axis=0), traits.mean(axis=0)], 0, atol=1e-5)
    assert np.allclose(np.cov(tastes.T, bias=True), np.diag(traits.var(axis=0)), atol=1e-4)


def test_fresh_tastes_follow_the_posterior_of_a_linear_regression(fitted):
    _, ratings, truth = fitted
    old, span = truth.factors, ratings.by_user.span(7)
    population, items = np.column_stack([old.user_biases, old.users]), ratings.items[span]
    prior = np.linalg.inv(np.cov(population.T))
    design = np.column_stack([np.ones(len(items)), old.items[items]])
    covariance = np.linalg.inv(prior + design.T @ design / truth.noise**2)
    mean = covariance @ design.T @ (truth.targets[span] - old.item_biases[items]) / truth.noise**2

    fresh = truth.redraw(ratings, np.full(20_000, 7, np.int32), STREAM)
    drawn = np.column_stack([fresh.user_biases, fresh.users])
    assert np.allclose(drawn.mean(axis=0), mean, atol=0.015)
    assert np.allclose(np.cov(drawn.T), covariance, atol=0.05 * covariance.max())
