import numpy as np
import pytest

from mira.learn.curves import style_curve
from mira.learn.detector import FLAGGED
from tests.agents.small import alike, seen, small


def ratings(style):
    return small(alike(style=style) | {"world.history": 30}).data.ratings.values


@pytest.mark.parametrize("extremity", [0, 0.4, 1])
def test_curves_rise_from_the_bottom_of_the_scale_to_the_top(extremity):
    curve = style_curve(np.linspace(-9, 9, 101), extremity)
    assert (np.diff(curve) >= 0).all()
    assert curve[[0, 50, 100]] == pytest.approx([0, 0.5, 1])


def test_critical_and_enthusiastic_raters_are_about_a_star_from_neutral_ones():
    neutral = ratings("neutral")
    for style, sign in ("critical", -1), ("enthusiastic", 1):
        gaps = sign * (ratings(style) - neutral)
        assert gaps.min() >= 0
        assert gaps.mean() == pytest.approx(1, abs=0.25)


def test_polarized_raters_use_the_ends_of_the_scale():
    assert np.isin(ratings("polarized"), (1, 5)).mean() > 0.8
    assert np.isin(ratings("neutral"), (1, 5)).mean() < 0.25


def test_own_style_is_neutral_in_a_synthetic_world():
    assert np.array_equal(ratings("own"), ratings("neutral"))


def test_the_detector_recovers_the_planted_polarized_cohort():
    cohorts = {"planted": {"share": 0.3, "style": "polarized"}, "others": {"share": 0.7}}
    world = {"users": 600, "items": 500, "history": 40}
    table = small({"cohorts": cohorts, "world": world}).user_table()
    flagged, planted = table["polarization"] >= FLAGGED, table["cohort"] == "planted"
    assert flagged[planted].mean() > 0.85
    assert flagged[~planted].mean() < 0.02


@pytest.mark.parametrize(("style", "share"), [("conformist", 0.6), ("contrarian", -0.6)])
def test_the_displayed_mean_pulls_conformists_and_pushes_contrarians(style, share):
    simulation = small(alike(style=style) | {"world.users": 6})
    history, items = simulation.data.ratings, np.arange(60, dtype=np.int32)
    rule, felt = simulation.phase.cohorts["everyone"].style.build(), np.zeros(60, np.float32)
    shares = rule.rate(simulation.people, np.zeros_like(items), items, felt)
    rated = seen(simulation).any(axis=0)
    means = np.array([history.values[history.items == item].mean() for item in items[rated]])
    assert shares[rated] == pytest.approx(0.5 + share * ((means - 1) / 4 - 0.5), abs=1e-6)
    assert set(shares[~rated]) == {0.5}
