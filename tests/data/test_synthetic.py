import numpy as np
import pytest

from mira.core.streams import Streams
from mira.data.synthetic import synthetic_world
from mira.learn.factorization.factors import directions


def world(users=2000, items=2000, traits=4):
    return synthetic_world(users, items, traits, 0.5, Streams())


@pytest.mark.parametrize("traits", [1, 4, 16])
def test_taste_times_traits_has_variance_one_whatever_their_number(traits):
    factors = world(traits=traits).factors
    assert (factors.users[:500] @ factors.items.T).var() == pytest.approx(1, abs=0.2)
    assert factors.item_biases.std() == pytest.approx(0.5, abs=0.03)


def test_items_have_distinct_titles_a_genre_and_a_long_tail():
    catalogue, _, popularity = world()
    assert len(set(catalogue.titles)) == 2000
    assert catalogue.genres.any(axis=1).all()
    assert np.sort(popularity)[-200:].sum() > 0.4 * popularity.sum()


def test_items_that_share_a_genre_have_closer_traits():
    catalogue, factors, _ = world(items=300)
    units = directions(factors.items)
    cosines, share = units @ units.T, catalogue.genres @ catalogue.genres.T
    assert cosines[share].mean() > cosines[~share].mean() + 0.2


def test_more_users_leave_the_first_users_and_the_items_as_they_were():
    few, many = world(users=10).factors, world(users=20).factors
    assert np.array_equal(few.users, many.users[:10])
    assert np.array_equal(few.items, many.items)
