import numpy as np
import pytest

from mira.core.arrays import NOTHING
from mira.core.streams import Streams
from mira.modules.rerankers.interleave import interleave


def test_interleaving_keeps_the_order_of_the_rest_and_favours_no_place_or_item():
    users, new = np.arange(6000, dtype=np.int32), np.int32([2, 7, 8, 9])
    mixed = interleave(users, np.tile(np.int32([0, 1, 3, 4, 5]), (6000, 1)), new, 2, Streams()("a"))
    is_new = np.isin(mixed, new)
    assert (mixed[~is_new].reshape(-1, 3) == [0, 1, 3]).all()
    assert is_new.mean(axis=0) == pytest.approx([0.4] * 5, abs=0.025)
    assert np.bincount(mixed[is_new])[new] / 6000 == pytest.approx([0.5] * 4, abs=0.025)


def test_interleaving_repeats_no_item_and_leaves_no_gap():
    slates = np.int32([[7, 1, NOTHING, NOTHING], [NOTHING] * 4])
    mixed = interleave(np.int32([0, 1]), slates, np.int32([7, 8]), 5, Streams()("a"))
    assert (sorted(mixed[0, :3]), sorted(mixed[1, :2])) == ([1, 7, 8], [7, 8])
    assert (mixed == NOTHING).sum() == 3
