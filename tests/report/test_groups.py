"""Runs with groups of users and of items, and worlds that have no taste vectors."""

import json

import numpy as np
import pytest

import mira
from mira.agents.preferences import PREFERENCES, PreferenceModel
from mira.dashboard import charts
from mira.dashboard.controls import Controls
from mira.dashboard.live import Live
from mira.scenario import load_scenario
from mira.scenario.hooks import HOOKS, Hook
from tests.experiment.runs import command, scenario_file
from tests.report.studies import SMALL, carried, words

pytestmark = pytest.mark.long
BASE = {key: value for key, value in SMALL.items() if key != "metrics"}
BASE |= {"steps": 2, "replicates": 2, "arms": {"mf": {}, "random": SMALL["arms"]["random"]}}


@pytest.fixture(scope="module")
def grouped(tmp_path_factory):
    groups = {"users": ["activity"], "items": ["popularity"]}
    return mira.run(BASE | {"groups": groups}, tmp_path_factory.mktemp("grouped"), workers=1)


def test_a_share_of_items_is_summarised_as_a_rate_and_is_no_headline(grouped):
    where = "group == 'popularity=high' and metric == 'exposure' and arm == 'mf'"
    (mean,) = grouped.summary.query(where)["mean"]
    assert mean == pytest.approx(grouped.metrics.query(where)["value"].mean())
    assert set(grouped.headlines["group"]) == {"all"}


def test_the_bar_offers_groups_of_users_and_none_of_items(grouped):
    assert carried(grouped)["groups"] == ["all", "loud", "calm", "activity=medium"]


@pytest.mark.parametrize(
    ("group", "name", "expected"),
    [
        ("activity=medium", "over-time", ["Users: activity=medium", "Satisfaction"]),
        ("popularity=high", "over-time-more", ["Items: popularity=high", "Share of items shown"]),
    ],
)
def test_figures_say_whether_a_group_is_of_users_or_items(grouped, group, name, expected):
    chart = grouped.charts(group=group)[name]
    titles = " ".join([*chart.title.subtitle, *(panel.title.text for panel in chart.concat)])
    assert all(part in titles for part in expected)


@pytest.fixture
def tasteless(registries):
    @PREFERENCES.register("stripes")
    class Stripes(PreferenceModel):
        def affinity(self, people, users, items):
            return np.float32((items.T + users).T % 3 - 1)

    return BASE | {"world": BASE["world"] | {"preferences": "stripes"}}


def test_a_world_without_tastes_is_reported_without_them(tasteless, tmp_path, capsys):
    file = scenario_file(tmp_path, tasteless)
    status, table, _ = command(capsys, "run", file, "--out", tmp_path / "run")
    run = mira.open_run(tmp_path / "run")
    assert (status, "Satisfaction" in table, "aste polarization" in table) == (0, True, False)
    assert "trait-space" not in carried(run)["figures"]
    assert "The truth is the preference model stripes" in words(run)
    assert "factor model" not in words(run)
    assert "assimilation (rate" not in words(run)


def test_the_dashboard_draws_no_tastes_where_there_are_none(tasteless):
    tables = {"society": {"network": "small-world"}, "groups": {"items": ["popularity"]}}
    live = Live(Controls(load_scenario(tasteless | tables)), {})
    live.step()
    frame = live.frame()
    assert list(charts.metrics(frame, ["satisfaction", "taste_polarization"])) == ["Satisfaction"]
    assert charts.traits(frame) == charts.opinions(frame) == {}
    assert "opinion" not in charts.network(frame)["Social network"]
    rows = json.loads(charts.metrics(frame, ["satisfaction"])["Satisfaction"])["datasets"]["rows"]
    assert {row["series"] for row in rows} == {"all", "loud", "calm"}


@pytest.mark.parametrize("group", ["activity=medium", "popularity=high", "loud"])
def test_the_trait_space_follows_a_cohort_and_says_that_it_follows_no_other_group(grouped, group):
    said = " ".join(grouped.charts(group=group)["trait-space"].title.subtitle)
    assert (group in said) == (group == "loud")
    assert ("All users and items." in said) == (group != "loud")


def test_the_assumptions_name_repeats_hooks_and_rerankers(registries, tmp_path):
    @HOOKS.register("idle")
    class Idle(Hook):
        """Does nothing at all."""

    varied = {"recommender.rerank": [{"name": "mmr", "weight": 0.7}]}
    tables = {"world": BASE["world"] | {"repeats": True}, "hooks": ["idle"], "replicates": 1}
    tables |= {"recommender.rerank": ["mmr"], "arms": {"control": {}, "varied": varied}}
    page = words(mira.run(BASE | tables, tmp_path / "run", workers=1))
    assert "control direct cycle, biased-mf back end, re-ranked by mmr" in page
    assert "recommender.rerank = [mmr (pool = 100, weight = 0.7," in page
    assert "Repeats true" in page
    assert "Hook idle Does nothing at all." in page
