import numpy as np
import pytest
from scipy import stats

from mira.core.scale import Scale
from mira.learn.detector.histograms import SUMMARIES, bins_of, describe


@pytest.mark.parametrize("scale", [Scale(1, 5, 1), Scale(0.5, 5, 0.5), Scale(-0.5, 0.5, 0.1)])
def test_each_level_of_a_short_scale_has_its_own_bin(scale):
    levels = np.linspace(scale.low, scale.high, scale.levels, dtype=np.float32)
    assert bins_of(levels, scale).tolist() == list(range(scale.levels))


@pytest.mark.parametrize("scale", [Scale(-10, 10), Scale(-10, 10, 0.01)])
def test_a_fine_scale_is_cut_into_eleven_equal_parts(scale):
    assert bins_of(np.array([-10, -8.2, -8.1, 0, 10]), scale).tolist() == [0, 0, 1, 5, 10]


def test_features_match_scipy_and_their_definitions():
    histogram = np.array([4, 1, 0, 2, 13])
    points = np.repeat(np.linspace(0, 1, 5), histogram)
    skewness, kurtosis = stats.skew(points), stats.kurtosis(points, fisher=False)
    expected = {
        "mean": points.mean(),
        "deviation": points.std(),
        "skewness": skewness,
        "kurtosis": kurtosis,
        "bimodality": (skewness**2 + 1) / kurtosis,
        "tail": 0.2,
        "valley": 0.2 - 0.15 / 3,
        "count": 20,
    }
    row = [*(expected[name] for name in SUMMARIES), *histogram / 20]
    np.testing.assert_allclose(describe(histogram[None])[0], row, rtol=1e-6)


@pytest.mark.parametrize("bins", range(3, 12))
def test_features_are_finite_with_no_ratings_or_equal_ones(bins):
    assert np.isfinite(describe(7 * np.eye(bins + 1, bins, dtype=np.int32))).all()
