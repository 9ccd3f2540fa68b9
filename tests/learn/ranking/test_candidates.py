import numpy as np
import pytest

from mira.learn.ranking.candidates import count_items, first_greatest, put_rows


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_the_first_greatest_is_numpys_among_real_items(kind):
    rng = np.random.default_rng(0)
    values = rng.choice([-np.inf, -1, 0, 2], (500, 4)).astype(kind)
    items = rng.choice([-1, 3], values.shape).astype(np.int32)
    expected = np.where(items < 0, -1e9, values.clip(-9)).argmax(axis=1)
    assert np.array_equal(first_greatest(values, items), np.where(items.max(1) < 0, -1, expected))


def test_rows_are_put_as_numpy_puts_them_and_wrong_shapes_are_refused():
    table, values = np.zeros((5, 2), np.float32), np.arange(6.0).reshape(2, 3)
    expected, rows = table.copy(), np.array([4, 1])
    expected[rows] = values[:, :2]
    put_rows(table, rows, values)
    assert np.array_equal(table, expected)
    for wrong in values[:1], values[:, :1]:
        with pytest.raises(ValueError, match="Cannot put"):
            put_rows(table, rows, wrong)


def test_padding_is_not_counted():
    assert count_items(np.array([[2, -1], [2, 0]]), 4).tolist() == [1, 0, 2, 0]
