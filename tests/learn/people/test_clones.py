import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mira.core.arrays import Rows
from mira.core.streams import Streams
from mira.learn.people.clones import clone_ids, trade_items


def traded(baskets, n_items):
    items = np.array([item for basket in baskets for item in basket], np.int32)
    rows = Rows.packed(np.array(list(map(len, baskets))), items, items.astype(np.float32))
    trade_items(rows, n_items, Streams()("trades"))
    return [items[rows.span(row)].tolist() for row in range(len(baskets))]


@given(st.lists(st.text("a~12", min_size=1, max_size=4), min_size=1, max_size=30, unique=True))
def test_ids_differ_from_real_ones_and_from_each_other(real):
    ids = real + clone_ids(real, np.resize(np.arange(len(real)), 12 * len(real)))
    assert len(set(ids)) == 13 * len(real)


def test_an_id_names_the_original_even_beside_a_lookalike():
    assert clone_ids(["7", "8"], np.array([1, 0, 1])) == ["8~1", "7~1", "8~2"]
    assert clone_ids(["7", "7~1"], np.array([0])) == ["7~~1"]


@given(st.lists(st.sets(st.integers(0, 11)), min_size=1, max_size=9))
def test_trading_keeps_every_count_and_repeats_no_item(baskets):
    after = traded(baskets, 12)
    assert [len(set(basket)) for basket in after] == [len(basket) for basket in baskets]
    assert sorted(i for b in after for i in b) == sorted(i for b in baskets for i in b)


def test_strangers_trade_about_half_their_items():
    first, _ = traded([range(500), range(500, 1000)], 1000)
    assert 200 < sum(item >= 500 for item in first) < 300
