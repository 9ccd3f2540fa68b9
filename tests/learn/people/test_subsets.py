import numpy as np

from mira.core.arrays import Rows
from mira.core.streams import Streams
from mira.learn.people.subsets import choose_places

STREAM = Streams()("choice")


def repeated(length, times):
    entries = np.arange(length, dtype=np.int32)
    return Rows.packed(np.array([length]), entries, entries.astype(np.float32)).take([0] * times)


def test_every_entry_is_equally_likely_and_order_is_kept():
    chosen = choose_places(repeated(10, 20_000), 3, STREAM)
    assert (np.diff(chosen.reshape(-1, 3)) > 0).all()
    assert np.allclose(np.bincount(chosen) / 20_000, 0.3, atol=0.015)


def test_a_larger_choice_contains_a_smaller_one():
    few, many = (choose_places(repeated(10, 50), most, STREAM) for most in (3, 6))
    for smaller, larger in zip(few.reshape(-1, 3), many.reshape(-1, 6), strict=True):
        assert set(smaller) < set(larger)


def test_each_row_gives_what_is_asked_or_all_that_it_has():
    rows = Rows.packed(np.full(3, 4), np.zeros(12, np.int32), np.zeros(12, np.float32))
    assert np.bincount(choose_places(rows, np.array([0, 2, 9]), STREAM) // 4).tolist() == [0, 2, 4]
