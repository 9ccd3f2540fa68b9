"""Exported figures: what they hold, what they say of it, and their size on paper."""

import re

import numpy as np
import pytest

import mira
from mira.core.errors import MiraError
from mira.report import labels, sizing
from mira.report.runs import run_charts
from mira.report.view import RunView
from mira.report.wording import Entry
from tests.report.studies import BARE, LIVELY, LONG, check_legible
from tests.report.test_charts import rows

pytestmark = pytest.mark.long


def caption(chart):
    return " ".join(chart.title.subtitle)


def test_a_cohorts_figures_hold_that_cohort_alone(tmp_path):
    sweep = {"recommender.slate": [2, 5], "cohorts.loud.organic": [0.0, 0.5]}
    run = mira.run(BARE | {"sweep": sweep}, tmp_path, report=False)
    charts = run.charts(group="loud")
    own = run.summary.query("group == 'loud' and metric == 'satisfaction'").sort_values("cell")
    np.testing.assert_allclose(rows(charts["sweep-satisfaction"])["mean"], own["mean"])
    assert set(rows(charts["trait-space"]).query("kind == 'user'")["cohort"]) == {"loud"}
    for name, chart in charts.items():
        assert ("Several groups." if name.startswith("user-groups") else "Users: loud.") in caption(
            chart
        )


def test_every_arm_is_exported_unless_the_caption_says_otherwise(tmp_path):
    arms = {f"same{n}": {} for n in range(9)}
    run = mira.run(BARE | {"arms": arms}, tmp_path, report=False)
    assert set(rows(run.charts()["over-time"])["series"]) == set(arms)
    chosen = run.charts(arms=["same3"])["differences"]
    assert set(rows(chosen)["series"]) == {"same3"}
    assert "Arms: 1 of 9." in caption(chosen)


def test_a_sweep_shows_differences_and_marks_the_clear_ones(wordy):
    drawn = rows(wordy.charts()["sweep-differences"])
    own = wordy.headlines.query("metric == 'satisfaction' and arm != 'mf'")
    own = own.sort_values("cell", kind="stable")
    np.testing.assert_allclose(drawn["mean"], own["diff"])
    assert list(drawn["verdict"] == "clear") == list(own["clear"])


def test_a_metric_can_be_drawn_alone(small):
    charts = run_charts(RunView(small), (), 0, "all", metrics=["novelty"])
    assert {name: len(chart.concat) for name, chart in charts.items()} == {
        "differences": 1,
        "over-time": 1,
        "user-groups": 1,
        "user-groups-values": 1,
    }
    with pytest.raises(MiraError, match="novelty"):
        run_charts(RunView(small), (), 0, "all", metrics=["novlty"])


@pytest.mark.parametrize("text", [LONG, "a.b=0.1 " * 9 + "c", "x" * 70, "one.long.key." * 5])
@pytest.mark.parametrize("letters", [1, 7, 26])
def test_a_label_loses_no_letter_to_its_lines(text, letters):
    lines = labels.lines(text, letters)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert max(map(len, lines)) <= letters


@pytest.mark.parametrize("width", ["3.5", "wide", "1in", "-4in", "900in", ""])
def test_a_bad_width_is_refused(width):
    with pytest.raises(MiraError, match=r"as in 3\.5in"):
        sizing.points(width)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("study", "width", "points"),
    [
        *((study, "3.5in", 252) for study in ("wordy", "lively", "flipping")),
        ("wordy", "177.8mm", 504),
    ],
)
def test_at_a_width_every_label_is_whole_and_legible_and_every_axis_titled(
    request, study, tmp_path, width, points
):
    for path in request.getfixturevalue(study).charts().save(tmp_path, ["svg", "pdf"], width):
        if path.suffix == ".pdf":
            box = re.search(rb"/MediaBox ?\[0 0 ([\d.]+)", path.read_bytes())
            assert float(box[1]) == pytest.approx(points)
            continue
        check_legible(path, points)


def test_small_values_keep_their_digits():
    row = {"mean": 3e-4, "high": 4e-4, "diff": 2e-5, "diff_high": 2.7e-5, "p_value": 0.01}
    assert Entry.of(row | {"clear": True}) == ("0.00030", ["▲ +0.000020", "±0.0000070"], True)


def test_a_caption_that_speaks_of_intervals_says_when_there_are_none(lively, tmp_path):
    single = mira.run(LIVELY | {"replicates": 1, "steps": 1}, tmp_path, report=False).charts()
    assert {"differences", "over-time", "user-groups", "item-groups", "creators"} <= {
        name for name, chart in single.items() if "no intervals" in caption(chart)
    }
    assert all("no intervals" in words for words in map(caption, single.values()) if "95%" in words)
    assert not any("no intervals" in caption(chart) for chart in lively.charts().values())
