"""The figures of opinions, groups, creators, dates and drivers, against the run's tables."""

import re
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import mira
from mira.metrics.statistics import estimate
from mira.report import creators, groups, labels, placement
from tests.dashboard.small import click_log
from tests.report.studies import BARE, TRADE, carried, words
from tests.report.test_charts import rows
from tests.report.test_export import caption

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def charts(lively):
    return lively.charts()


def test_opinions_are_the_shares_of_all_replicates_users_in_starting_units(lively):
    users = lively.read("users", arm="random")
    start = users.query("step == 0").groupby("replicate")["opinion"]
    unit = start.agg(lambda own: np.sqrt((own**2).mean()))
    users = users.assign(place=(users["opinion"] / users["replicate"].map(unit)).clip(-2.9, 2.9))
    users = users.query("cohort == 'calm' and present")
    assert users.groupby("step").size().nunique() > 1
    drawn = rows(lively.charts(group="calm")["opinions"], 1)
    assert set(drawn["x"]) == set(users["step"])
    for cell in drawn.itertuples():
        inside = users.loc[users["step"] == cell.x, "place"].between(cell.low, cell.high, "left")
        assert cell.share == pytest.approx(inside.mean(), abs=1e-4)
        assert cell.left < cell.x < cell.right


def test_a_long_run_keeps_opinions_at_a_few_steps(tmp_path):
    world = {"users": 5, "items": 80, "history": 1}
    tables = {"steps": 45, "world": world, "recommender": {"enabled": False}}
    drawn = rows(mira.run(BARE | tables, tmp_path, report=False).charts()["opinions"])
    columns = drawn.drop_duplicates("x")
    assert (len(columns), columns["x"].iloc[-1]) == (21, 45)
    assert list(columns["left"][1:]) == list(columns["right"][:-1])


def test_opinions_say_that_they_know_no_group_but_cohorts(lively, charts):
    chart = lively.charts(group="side=+1")["opinions"]
    assert "All users" in caption(chart)
    pd.testing.assert_frame_equal(rows(chart), rows(charts["opinions"]))


def test_groups_of_users_have_the_summarys_values_and_differences(lively, charts):
    own = lively.summary.query("metric == 'welfare' and group != 'all'").set_index(["group", "arm"])
    for name, columns in ("-values", ["mean", "low"]), ("", ["diff", "diff_low"]):
        drawn = rows(charts[f"user-groups{name}"]).set_index(["x", "arm"])
        expected = own[columns].dropna().sort_index()
        np.testing.assert_allclose(drawn[["mean", "low"]].sort_index(), expected)
        assert "size decides it: coverage" in caption(charts[f"user-groups{name}"])


def test_gaps_between_groups_are_those_that_the_verdict_tested(lively, charts):
    own, drawn = (
        lively.group_differences.query("metric == 'welfare'"),
        rows(charts["user-groups-gaps"]),
    )
    assert list(drawn["x"]) == list(own["group"] + " minus " + own["other"])
    np.testing.assert_allclose(drawn[["mean", "high"]], own[["diff", "diff_high"]])
    assert list(drawn["verdict"]) == ["clear" if clear else "not clear" for clear in own["clear"]]


def test_of_many_groups_of_items_the_largest_are_drawn(lively, monkeypatch):
    monkeypatch.setattr(groups, "_MOST_ROWS", 3)
    own = lively.summary[lively.summary["group"].str.startswith("genre=")]
    largest = own.groupby("group")["mean"].sum().nlargest(3).index
    own = own.query("metric == 'uptake'").set_index(["group", "arm"])
    charts = lively.charts()
    for name, column in ("item-groups", "mean"), ("item-groups-differences", "diff"):
        drawn = rows(charts[name], 1)
        assert list("genre=" + drawn["x"].unique()) == list(largest)
        places = list(zip("genre=" + drawn["x"], drawn["arm"], strict=True))
        np.testing.assert_allclose(drawn["mean"], own.loc[places, column])
        assert f"the 3 largest of {len(own.index.unique('group'))}" in caption(charts[name])


def test_creators_curves_are_those_of_their_table(lively, charts):
    table, found = lively.read("creators", arm="mf"), []
    for _, own in table.groupby("replicate"):
        first, last = (
            own.query(f"step == {step} and active").set_index("creator") for step in (0, 4)
        )
        stayed = first.index.intersection(last.index)
        moves = (last.filter(like="place_") - first.filter(like="place_")).loc[stayed]
        found.append([len(last), len(stayed) / len(first), np.linalg.norm(moves, axis=1).mean()])
    for panel, values in enumerate(np.transpose(found)):
        drawn = rows(charts["creators"], panel).query("arm == 'mf' and x == 4")
        assert drawn["mean"].item() == pytest.approx(estimate(values).mean, rel=1e-5)
    assert 0 < np.mean(found, axis=0)[1] < 1
    ends = table.query("step == 4").groupby("replicate")["exposure"]
    ginis = ends.agg(
        lambda own: np.abs(np.subtract.outer(*[own.to_numpy(float)] * 2)).mean() / 2 / own.mean()
    )
    curve = rows(charts["creator-exposure"]).query("arm == 'mf'")
    area = np.trapezoid([*curve["mean"], 1], [*curve["x"], 1])
    assert 2 * area - 1 == pytest.approx(ginis.mean(), abs=0.01)


def test_creators_lie_at_their_places_without_their_ids_and_only_a_few(lively, charts, monkeypatch):
    drawn = rows(charts["creator-space"]).query("kind == 'creator'")
    own = lively.read("creators", arm="mf", replicate=0, step=4).query("active")
    # With two traits the plane is only turned, and lengths stay.
    lengths = np.linalg.norm(own.filter(like="place_"), axis=1)
    np.testing.assert_allclose(np.hypot(drawn["x"], drawn["y"]), lengths, atol=0.01)
    assert "makers-" not in str(carried(lively)["figures"]["creator-space"])
    monkeypatch.setattr(creators, "_MOST_DRAWN", 3)
    assert 0 < len(rows(lively.charts()["creator-space"]).query("kind == 'creator'")) <= 3


def test_an_arm_without_creators_is_left_out_of_their_figures(tmp_path):
    arms = {"none": {}, "some": {"creators.makers.count": 4}}
    charts = mira.run(BARE | {"arms": arms}, tmp_path, report=False).charts()
    for name in "creators", "creator-exposure", "creator-space":
        assert set(rows(charts[name])["arm"]) == {"some"}


@pytest.mark.slow
def test_a_driver_is_drawn_with_each_worlds_effect_and_the_flip(flipping):
    chart, (flip,) = flipping.charts()["drivers"], flipping.flips.itertuples()
    own = flipping.outcomes.query("arm == 'long' and group == 'all' and metric == 'coverage'")
    np.testing.assert_allclose(rows(chart)[["x", "mean"]], own[[flip.setting, "diff"]])
    assert [{"x": flip.at}] in chart.to_dict()["datasets"].values()
    assert len(chart.concat) == flipping.drivers["clear"].sum()
    assert flip.setting in words(flipping, "drivers")
    assert "the sign of 1." in words(flipping, "answer")


@pytest.mark.slow
def test_with_a_calendar_time_axes_give_the_dates_of_the_steps(tmp_path):
    tables = click_log(tmp_path) | {"step_length": "1d", "replicates": 1, "metrics": ["coverage"]}
    tables["creators"] = {"makers": {"count": 3}}
    run = mira.run(tables, tmp_path / "run", report=False)
    days = set(run.read("steps")["time"].dt.strftime("%Y-%m-%d"))
    charts = run.charts()
    for name in set(charts) - {"over-time", "opinions", "creators"}:
        del charts[name]
    for path in charts.save(tmp_path / "figures", "svg", "3.5in"):
        shown = set(re.findall(r">(\d{4}-\d\d-\d\d)<", svg := path.read_text("utf-8")))
        assert max(days) in shown <= days
        assert ">Step<" not in svg


@pytest.mark.parametrize("width", [220, 333, 620])
def test_labels_of_crowded_points_are_apart_and_within_the_panel(width):
    points = pd.DataFrame(np.random.default_rng(0).random((12, 2)) ** 4, columns=["x", "y"])
    points["text"] = ["short", "weight = 0.25, pool = 100, by = genre"] * 6
    found, boxes = (
        points.join(placement.placed(points, 340, -1, 1, len(points))).query("label != ''"),
        [],
    )
    for point in found.itertuples():
        lines = point.label.split("\n")
        assert " ".join(lines) == point.text
        x = 24 + point.x * (width - 48) + point.side * placement.GAP
        left, right = sorted([x, x + point.side * 6 * max(map(len, lines))])
        top = 24 + point.y * (340 - 48) + point.lift + labels.LINE / 2
        boxes.append(np.array([[left, top - labels.LINE * len(lines)], [right, top]]))
    assert len(found) > 6
    assert all((low >= 0).all() and (high <= [width, 340]).all() for low, high in boxes)
    assert not any(((a[0] < b[1]) & (b[0] < a[1])).all() for a, b in combinations(boxes, 2))


@pytest.mark.slow
def test_a_narrow_frontier_names_every_option_in_full(tmp_path):
    long = "slates drawn at random for every single user"
    arms = TRADE["arms"] | {long: TRADE["arms"]["random"] | {"recommender.slate": 9}}
    run = mira.run(TRADE | {"arms": arms}, tmp_path / "run", report=False)
    charts = run.charts(frontier=run.frontier("coverage", "welfare"), metrics="welfare")
    path = charts.save(tmp_path, "svg", "3.5in")[0]
    marks = ElementTree.parse(path).findall(".//*[@aria-roledescription='text mark']")
    assert {" ".join(mark.itertext()) for mark in marks} == set(arms)


def test_the_first_arm_is_drawn_last_and_steep_exposure_gets_a_shorter_axis(tmp_path):
    arms = {"first": {}, "second": {"recommender.slate": 3}}
    tables = {"world.items": 400, "recommender.backend": "popular", "arms": arms}
    charts = mira.run(BARE | tables | {"steps": 2}, tmp_path, report=False).charts()
    for name in "over-time", "exposure":
        assert list((curves := rows(charts[name]))["series"].unique()) == ["second", "first"]
    assert curves["x"].max() < 0.2
    assert curves.groupby("series")["mean"].last().tolist() == pytest.approx([1, 1])
