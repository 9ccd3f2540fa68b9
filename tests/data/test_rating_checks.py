"""Values that are no ratings never shape the scale unnoticed."""

import numpy as np
import pandas as pd
import pytest

from mira.core.errors import MiraError
from mira.core.scale import Scale
from mira.data import read_ratings

STARS = [1, 2, 3, 4, 5] * 1200
TENS = list(range(1, 11)) * 500


def frame(values, name="rating"):
    return pd.DataFrame({"user": "u", "item": range(len(values)), name: values})


@pytest.mark.parametrize(
    ("usual", "strays"),
    [
        *((STARS, [stray]) for stray in (0, 6, 55, -1, 0.5, 3.5, 3.7, 1994)),
        (STARS, [0, 0, 0]),
        (STARS, [44, 55]),
        (STARS, [9] * 900),
        *((STARS[:20], [stray]) for stray in (55, 6, 9, -1)),
        (STARS[:60], [0]),
        (STARS[:60], [9]),
        ([1, 5] * 100, [0]),
        ([1] * 200, [0]),
        (list(range(101)), [150]),
        (np.linspace(0, 1, 300).tolist(), [1.8]),
        (STARS, [0] * 4000),
        (TENS, [0]),
        (TENS, [-1] * 900),
        ([0, 1] * 200, [2]),
        ([1, 2, 3, 4, 5, 6] * 200, [0]),
        (np.linspace(-10, 10, 300).round(2).tolist(), [99] * 900),
    ],
)
def test_a_stray_value_or_a_code_is_refused_with_its_row_until_it_is_settled(usual, strays):
    data = frame(usual + strays)
    with pytest.raises(MiraError, match=f"row {len(usual) + 1}: .*`missing`.*`scale`"):
        read_ratings(data)
    clean = read_ratings(data, missing=list(set(strays)))
    assert clean.digest() == read_ratings(frame(usual)).digest()
    assert clean.reading["not_rated"] == len(strays)
    for settings in {"missing": []}, {"scale": [min(usual + strays), max(usual + strays)]}:
        assert len(read_ratings(data, **settings).ratings) == len(data)


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        (TENS + [0] * 5, Scale(0, 10, 1)),
        (STARS + [0] * 1200, Scale(0, 5, 1)),
        ([1] + [2, 3, 4, 5] * 100, Scale(1, 5, 1)),
        (STARS + [0.5, 1.5, 2.5, 3.5, 4.5] * 20, Scale(0.5, 5, 0.5)),
        (np.repeat(range(1, 10), [1, 9, 60, 200, 300, 200, 60, 9, 1]), Scale(1, 9, 1)),
        ([0] * 900 + [1] * 30, Scale(0, 1, 1)),
        ([-1, 0, 0, 0, 0, 1] * 50, Scale(-1, 1, 1)),
        ([20, *range(60, 101)], Scale(20, 100, 1)),
        ([*STARS[:20], 0], Scale(0, 5, 1)),
        (list(range(101)) * 3, Scale(0, 100, 1)),
    ],
)
def test_real_levels_need_no_setting_however_rare(values, scale):
    assert read_ratings(frame(values)).ratings.scale == scale


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("weight", [350000, 52, 282, 64, 3, 1200]),
        ("value", np.random.default_rng(0).geometric(0.3, 500)),
        ("value", np.minimum(np.random.default_rng(0).geometric(0.55, 500), 7)),
        ("playCount", [1, 2, 3, 1]),
        ("Price (EUR)", [9.99, 4.5, 20]),
        ("watch_time", [1.5, 30, 12]),
    ],
)
def test_amounts_are_ratings_only_if_the_user_says_so(name, values):
    data, columns = frame(values, name), {"rating": name}
    with pytest.raises(MiraError, match=r"a count, a price or a duration.*rating=none.*`scale`"):
        read_ratings(data, columns=columns)
    for settings in {"scale": [0, max(values)]}, {"missing": []}:
        ratings = read_ratings(data, columns=columns, **settings).ratings
        assert ratings.mean == pytest.approx(np.mean(values))


def test_words_and_empty_cells_can_mean_not_rated(save):
    path = save("user,item,rating\na,x,4\na,y,NA\nb,x,\nc,x,0.0\nc,y,2\n")
    with pytest.raises(MiraError, match=r"line 3: .*`missing`"):
        read_ratings(path)
    data = read_ratings(path, missing=["na", "", 0], scale=[1, 5])
    assert data.to_frame().to_numpy().tolist() == [["a", "x", 4], ["c", "y", 2]]


def test_missing_is_refused_where_it_leaves_nothing_or_has_no_effect(save):
    with pytest.raises(MiraError, match="no ratings but those"):
        read_ratings(frame([0, 0]), missing=0)
    with pytest.raises(MiraError, match="`missing` has no effect"):
        read_ratings(save("a,x\n"), missing=0)
    assert len(read_ratings(save("a,x\n"), missing=[], events="taken").ratings) == 1
