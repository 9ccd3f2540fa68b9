from collections import deque

import numpy as np
import pytest

from mira.core.errors import MiraError, PluginError
from mira.core.state import export_state, restore_state
from mira.learn.factorization.factors import Factors


class Part:
    STATE = ("value",)

    def __init__(self, value):
        self.value = value


def through_a_file(part, path):
    np.savez(path / "state.npz", **export_state(part))
    with np.load(path / "state.npz") as saved:
        return dict(saved)


@pytest.mark.parametrize("start", [0, None, [], ""])
@pytest.mark.parametrize(
    "value",
    [
        *(np.float32(0.1), np.float64(2), np.int8(3), np.True_, np.arange(3, dtype="i2")),
        *(1, 0.5, True, 10**30, None, "Zoë\0", b"\0", (1, "a"), {3}, {1: [2.5]}, ["7", "007"]),
    ],
    ids=repr,
)
def test_a_value_comes_back_with_its_type_whatever_it_started_as(value, start, tmp_path):
    restored = Part(start)
    restore_state(restored, through_a_file(Part(value), tmp_path))
    assert repr(restored.value) == repr(value)


def test_parts_inside_parts_come_back(tmp_path):
    restored = Part({"inner": Part(0)})
    restore_state(restored, through_a_file(Part({"inner": Part([1])}), tmp_path))
    assert restored.value["inner"].value == [1]


@pytest.mark.parametrize(
    "value",
    [
        object(),
        np.random.default_rng(0),
        deque([1]),
        [np.arange(2)],
        [np.float32(1)],
        {"a": np.arange(2)},
        np.array([{}]),
        np.ma.masked_invalid([np.nan]),
        Factors.unbiased(np.ones((1, 1), "f4"), np.ones((1, 1), "f4")),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_cannot_come_back_is_refused_when_saved(value):
    with pytest.raises(PluginError, match=r"Cannot save Part\.value"):
        export_state(Part(value))


def test_a_value_that_the_file_lacks_is_named():
    with pytest.raises(MiraError, match=r"no value for Part\.value"):
        restore_state(Part(np.float32(0)), {})
