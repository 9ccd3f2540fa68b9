import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mira.core.arrays import ranks_within
from mira.core.histories import Histories
from mira.core.ratings import Ratings
from mira.core.scale import FIVE_STARS


@given(st.lists(st.sets(st.integers(0, 4)), max_size=40))
def test_histories_keep_every_rating_in_order_and_the_start_stays_as_it_was(steps):
    start = Ratings.collect(
        np.array([3, 1]), np.array([0, 0]), np.array([5, 2]), (5, 99), FIVE_STARS
    )
    histories, expected = Histories(start), [[], [0], [], [0], []]
    for step, raters in enumerate(steps, 1):
        users = np.array(sorted(raters), np.int32)
        histories.append(users, np.full(len(users), step), np.ones(len(users)))
        for user in raters:
            expected[user].append(step)
    rows = histories.rows
    assert [rows.columns[rows.span(user)].tolist() for user in range(5)] == expected
    assert (
        histories.ratings(start.by_user.lengths).values.tolist() == start.values.tolist() == [2, 5]
    )


_STEP = st.tuples(st.lists(st.integers(0, 30), min_size=1, max_size=40), st.booleans())


@given(st.lists(_STEP, max_size=12))
def test_rows_survive_moving_packing_and_growth_and_ratings_stay_as_they_were_given(steps):
    users, items = np.divmod(np.arange(1000), 100)
    start = Ratings.collect(users, items, items, (10, 10**4), FIVE_STARS)
    histories, expected, given_out = Histories(start), [[*range(100)] for _ in range(10)], []
    for step, (counts, is_packed) in enumerate(steps, 1):
        histories.grow(len(counts), 10**4)
        expected += [[] for _ in counts[len(expected) :]]
        users = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        items = 100 * step + ranks_within(users)
        histories.append(users, items, items)
        for user, item in zip(users, items, strict=True):
            expected[user].append(item)
        if is_packed:
            histories.pack()
        given_out.append((histories.ratings(), [item for row in expected for item in row]))
        assert np.shares_memory(given_out[-1][0].items, histories.items) == is_packed
        assert histories.rows.lengths.tolist() == [*map(len, expected)]
    for ratings, items in given_out:
        assert ratings.items.tolist() == ratings.values.tolist() == items


def test_one_long_visit_moves_only_its_own_row():
    users, items = np.divmod(np.arange(10_000, dtype=np.int32), 10)
    histories = Histories(Ratings.collect(users, items, items, (1000, 99), FIVE_STARS))
    histories.append(users[:1], items[:1] + 10, items[:1])
    before = histories.starts.copy()
    histories.append(np.full(50, 7), np.arange(20, 70), np.ones(50))
    assert np.flatnonzero(histories.starts != before).tolist() == [7]


def test_wider_columns_are_converted():
    ratings = Ratings(np.array([0, 0, 1]), np.arange(3), np.array([5.0, 4, 3]), 2, 3, FIVE_STARS)
    copy = Histories(ratings).ratings()
    assert [copy.users.tolist(), copy.items.tolist()] == [[0, 0, 1], [0, 1, 2]]
    assert copy.values.tolist() == [5, 4, 3]
