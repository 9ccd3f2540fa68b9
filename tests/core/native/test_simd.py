"""Kernels that take sixteen numbers at a time, against NumPy, at widths around that."""

import numpy as np
import pytest

from mira.core.arrays import Rows
from mira.learn.factorization.factors import Factors
from mira.learn.items.genres import genre_sums
from mira.modules.attention import standardise

pytestmark = pytest.mark.parametrize("width", [1, 7, 15, 16, 17, 32, 37])


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def test_scores_are_products_with_biases(width):
    factors = Factors(normal(4, width), normal(6, width), normal(4), normal(6), 0.5)
    expected = factors.users @ factors.items.T + factors.user_biases[:, None] + factors.item_biases
    users, items = np.indices(expected.shape, np.int32)
    assert factors.score(users[:, 0].copy(), items) == pytest.approx(expected + 0.5, abs=1e-5)


def test_sums_of_rows_leave_out_padding(width):
    items, values, vectors = np.array([[5, 0], [2, -1]], np.int32), normal(2, 2), normal(6, width)
    expected = np.einsum("rk,rkw->rw", values * (items >= 0), vectors[items])
    assert genre_sums(Rows.of_table(items, values), vectors) == pytest.approx(expected, abs=1e-5)


def test_z_scores_are_of_the_real_candidates_and_nothing_else_is_written(width):
    raw, sizes = normal(5, width), np.array([width, 1, (width + 1) // 2, width, width], np.int32)
    room, standards = np.full((7, width), 9, np.float32), np.empty((2, 5), np.float32)
    standardise(raw, sizes, 0.0, room[1:6], *standards)
    for own, scores, size in zip(raw, room[1:6], sizes, strict=True):
        expected = (own[:size] - own[:size].mean()) / (own[:size].std() or 1)
        assert scores[:size] == pytest.approx(expected, abs=1e-4)
    assert (room[[0, 6]] == 9).all()
