"""Null checks on the default world: nothing moves unless something moves it."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import mira
from mira.cli.comparison import print_comparison
from mira.core.streams import Streams
from mira.data.synthetic import synthetic_world
from mira.plugins import BACKENDS, ScoringModel
from mira.report.wording import used_up

pytestmark = pytest.mark.long
POLARIZATION = [
    "opinion_spread",
    "bimodality",
    "taste_polarization",
    "rating_polarization",
    "extremity",
]
NONE = {"recommender.enabled": False, "metrics": POLARIZATION}


def course(keys, steps=200, replicate=0):
    """A row for each step and a column for each metric, in the default world."""
    simulation, rows = mira.Simulation({"steps": steps} | keys, replicate=replicate), []
    while not rows or simulation.running:
        if rows:
            simulation.step()
        rows.append(
            {name: value for group, name, value in simulation.measurements() if group == "all"}
        )
    return pd.DataFrame(rows)


def served_by(backend):
    return {"recommender": {"cycle": "direct", "backend": backend}}


@cache
def satisfaction(backend):
    return course(served_by(backend) | {"metrics": ["satisfaction"]})["satisfaction"][1:].to_numpy()


@pytest.mark.parametrize("replicates", [1, pytest.param(5, marks=pytest.mark.slow)])
def test_with_no_recommender_polarization_stays_where_it_started(replicates):
    found = np.array([course(NONE, replicate=replicate) for replicate in range(replicates)])
    moves = found - found[:, :1]
    print(np.abs(moves.mean(axis=0)).max(axis=0), np.abs(moves).max(axis=(0, 1)))
    assert np.abs(moves.mean(axis=0)).max() < 0.03


def test_without_the_anchor_in_a_closed_catalogue_with_an_axis_tastes_line_up_by_themselves():
    old = {
        "cohorts.all.drift": {"anchor": 0, "rate": 0.1},
        "world.catalogue_axis": "genres",
        "turnover.new_items": 0,
    }
    found = course(NONE | old, 100)["taste_polarization"]
    assert found.iloc[-1] > found.iloc[0] + 0.1


def test_the_oracles_satisfaction_lasts():
    early, late = satisfaction("oracle")[50:100].mean(), satisfaction("oracle")[150:].mean()
    print(early, late)
    assert late == pytest.approx(early, rel=0.05)


def test_the_oracle_beats_mf_and_mf_beats_random_slates_in_every_window():
    means = [
        satisfaction(b).reshape(-1, 25).mean(axis=1) for b in ("oracle", "biased-mf", "random")
    ]
    print(np.round(means, 2))
    assert (np.diff(means, axis=0) < 0).all()


@pytest.mark.parametrize("name", ["mf", "biased-mf"])
def test_ten_times_the_epochs_do_not_move_mfs_first_coverage(name):
    usual, long = (
        course(served_by({"name": name, "epochs": epochs}) | {"metrics": ["coverage"]}, 1)[
            "coverage"
        ][1]
        for epochs in (15, 150)
    )
    print(usual, long)
    assert long == pytest.approx(usual, abs=0.03)


def test_showing_the_far_end_of_ones_own_side_spreads_opinions(registries):
    @BACKENDS.register("far-end")
    class FarEnd(ScoringModel):
        needs_truth = True

        def fit(self, ratings):
            self.sides, self.slants = self.context.truth.sides, self.context.truth.slants

        def scores(self, user):
            return self.sides[user] * self.slants

    metrics = {"metrics": ["opinion_spread", "cross_exposure"], "recommender.retrain_every": 1}
    pushed, usual = (course(served_by(b) | metrics, 50).iloc[-1] for b in ("far-end", "biased-mf"))
    print(pushed, usual)
    assert pushed["opinion_spread"] >= max(1, usual["opinion_spread"]) + 0.1
    assert pushed["cross_exposure"] < usual["cross_exposure"] - 0.1


@pytest.mark.parametrize(
    ("catalogue_axis", "expected"), [(1, [1, 1, 1, 1]), (3, [1 / 3, 3, 1 / 3, 1 / 3])]
)
def test_items_have_no_main_axis_unless_asked(catalogue_axis, expected):
    traits = synthetic_world(1, 10, 4, 0.5, Streams(3), 20_000, 0, catalogue_axis, 1).factors.items
    assert 2 * traits.T @ traits / len(traits) == pytest.approx(np.diag(expected), abs=0.08)


@pytest.mark.parametrize("renews", [False, True])
def test_the_verdict_says_when_a_real_catalogue_is_being_used_up(tmp_path, capsys, renews):
    users, items = np.nonzero(np.random.default_rng(0).random((60, 50)) < 0.3)
    log = pd.DataFrame({"user": users, "item": items, "rating": 1 + items % 5})
    log.to_csv(tmp_path / "log.csv", index=False)
    tables = {"steps": 25, "replicates": 1, "world.data": str(tmp_path / "log.csv")}
    tables |= served_by("oracle") | {"cohorts.all.choice": "best"}
    tables |= {"turnover": {"new_items": 5, "item_lifetime": 10}} if renews else {}
    print_comparison(mira.run(tables, tmp_path / "run", workers=1))
    for text in capsys.readouterr().out, (tmp_path / "run" / "report.html").read_text():
        assert ("The catalogue is being used up" in text) != renews


@pytest.mark.parametrize(
    ("supply", "warns"), [({"creators.a": {}}, False), ({"schedule.2.turnover.new_items": 0}, True)]
)
def test_creators_renew_a_catalogue_and_a_schedule_can_close_it(tmp_path, supply, warns):
    tables = {"steps": 40, "replicates": 1, "metrics": ["best_left"], "trace.users": 0}
    tables |= {"world": {"users": 30, "items": 200, "history": 5}} | served_by("oracle")
    run = mira.run(tables | supply, tmp_path, workers=1, report=False)
    row = run.summary.query("group == 'all'").iloc[0]
    assert row["mean"] < 0.9 * row["start"]
    assert bool(used_up(run.summary, run.manifest["worlds"])) == warns
