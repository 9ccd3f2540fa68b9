import numpy as np

from mira.core.ratings import Ratings
from mira.core.scale import CLICKS
from mira.core.streams import Streams
from mira.learn.factorization.clicks import with_non_clicks


def clicks_of(table):
    users, items = np.nonzero(table)
    return Ratings.collect(users, items, np.ones(len(users)), table.shape, CLICKS)


def test_non_clicks_are_distinct_unclicked_items_as_far_as_the_catalogue_reaches():
    table = np.arange(20) < np.array([0, 2, 9, 20])[:, None]
    both = with_non_clicks(clicks_of(table), 3, Streams()("a"))
    assert both.by_user.lengths.tolist() == [0, 8, 20, 20]
    assert np.array_equal(both.values, table[both.users, both.items])
    assert len(set(zip(both.users, both.items, strict=True))) == len(both)


def test_non_clicks_are_even_and_follow_their_key():
    clicks = clicks_of(np.tile(np.arange(10) == 0, (3000, 1)))
    first, same, other = (with_non_clicks(clicks, 3, Streams()("a", fit)) for fit in (0, 0, 1))
    assert np.allclose(first.item_counts[1:], 1000, rtol=0.1)
    assert np.array_equal(first.items, same.items)
    assert not np.array_equal(first.items, other.items)
