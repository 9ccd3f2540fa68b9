"""Who and what arrives later has no effect on earlier steps."""

import numpy as np
import pandas as pd
import pytest

import mira
from mira.agents.social.networks import NETWORKS
from mira.modules.presets import CYCLES
from tests.agents.small import EVENTFUL, SMALL, advance, finished, measured, small
from tests.experiment.runs import ratings_file

TABLES = "interactions", "slates", "metrics", "users", "trace", "steps"
KEPT = {"replicates": 1, "record": ["slates", "users"]}
COHORTS = {"cohorts": {"a": {"style": "polarized", "share": 0.3}, "b": {"share": 0.7}}}


def assert_same_until(step, first, second, **arms):
    for table in TABLES:
        frames = [
            run.read(table, arm=arm, step=range(step + 1)).drop(columns="arm")
            for run, arm in zip((first, second), arms.get("arms", ["default"] * 2), strict=True)
        ]
        pd.testing.assert_frame_equal(*frames)


@pytest.mark.parametrize("cycle", CYCLES.entries)
def test_a_late_crowd_changes_no_earlier_step(cycle, tmp_path):
    late = {"schedule.4.turnover": {"new_users": 200, "new_items": 300}}
    scenario = SMALL | KEPT | {"steps": 4, "arms": {"calm": {}, "late": late}}
    scenario["society"] = {"network": "small-world", "influence": "averaging"}
    run = mira.run(
        scenario, tmp_path, overrides={"recommender.cycle": cycle}, workers=1, report=False
    )
    assert_same_until(3, run, run, arms=["calm", "late"])
    assert run.read("steps", step=4)["users"].tolist() == [80, 280]


@pytest.mark.parametrize("cycle", CYCLES.entries)
@pytest.mark.parametrize("is_real", [False, True])
def test_a_step_is_the_same_however_many_follow(cycle, is_real, tmp_path):
    overrides = EVENTFUL | {
        "recommender.cycle": cycle,
        "turnover": {"new_users": 9, "new_items": 12},
    }
    scenario = SMALL | KEPT | COHORTS
    if is_real:
        scenario["world"] = {"data": str(ratings_file(tmp_path)), "users": 20, "traits": 2}
        del overrides["world.tastes"]
    short, long = (
        mira.run(
            scenario | {"steps": steps},
            tmp_path / str(steps),
            overrides=overrides,
            report=False,
            workers=1,
        )
        for steps in (5, 9)
    )
    assert_same_until(5, short, long)


def test_nothing_is_held_for_those_who_have_yet_to_come():
    simulation = small({"steps": 1000, "turnover": {"new_users": 1000, "new_items": 1000}})
    assert (len(simulation.people), len(simulation.items)) == (80, 60)


def test_a_newcomer_is_the_same_person_at_any_rate_of_arrival():
    slow, fast = (
        finished(COHORTS | {"turnover": {"new_users": n, "new_items": n}}) for n in (12, 40)
    )
    users, items = len(slow.people), len(slow.items)
    assert np.array_equal(slow.people.start.tastes, fast.people.start.tastes[:users])
    assert np.array_equal(slow.world.cohorts, fast.world.cohorts[:users])
    assert np.array_equal(slow.items.traits, fast.items.traits[:items])
    assert len(np.unique(fast.items.traits, axis=0)) == len(set(fast.data.catalogue.titles)) == 300


def test_newcomers_join_cohorts_by_their_shares_and_take_on_their_style():
    table = finished(COHORTS | {"turnover.new_users": 300}).user_table()
    is_a = table["cohort"][80:] == "a"
    assert is_a.mean() == pytest.approx(0.3, abs=0.03)
    assert np.array_equal(table["extremity"][80:], is_a)


@pytest.mark.parametrize("network", sorted(set(NETWORKS.entries) - {"none", "file"}))
def test_newcomers_get_friends_and_change_no_earlier_tie(network):
    simulation = small({"society.network": network, "turnover.new_users": 20})
    before = simulation.society.ties.toarray()
    simulation.run_model()
    after = simulation.society.ties.toarray()
    assert np.array_equal(after[:80, :80], before)
    assert np.array_equal(after, after.T)
    assert after[80:].any(axis=1).all()
    degree = 199 if network == "complete" else before.sum() / 80
    assert after.sum() / 200 == pytest.approx(degree, rel=0.1)


def test_files_may_name_synthetic_users_who_come_later(tmp_path, caplog):
    (tmp_path / "ties.txt").write_text("1 2\n1 82\n")
    (tmp_path / "members.txt").write_text("5\n83\n")
    network = {"name": "file", "path": str(tmp_path / "ties.txt")}
    cohorts = {"listed": {"members": str(tmp_path / "members.txt")}, "rest": {}}
    simulation = finished({"society.network": network, "cohorts": cohorts, "turnover.new_users": 1})
    assert sorted(simulation.graph().edges) == [("1", "2"), ("1", "82")]
    assert simulation.roster.cohorts["listed"].members.tolist() == [4, 82]
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_reserved_users_come_first_and_then_others(tmp_path):
    settings = EVENTFUL | {"turnover": {"new_users": 2, "reserved_users": 3}}
    settings["turnover"] |= {"new_items": 2, "reserved_items": 3}
    alone, resumed = small(settings), small(settings)
    assert (len(alone.people), len(alone.agents), alone.items.available.sum()) == (83, 80, 60)
    advance(alone, 3)
    assert (len(alone.people), alone.people.n_joined, alone.items.available.sum()) == (86, 86, 66)
    alone.save(tmp_path / "state.npz")
    resumed.restore(tmp_path / "state.npz")
    assert np.array_equal(advance(resumed), advance(alone))
    assert measured(resumed) == measured(alone)


def test_a_newcomer_can_be_traced_and_explained_on_their_first_visit(tmp_path):
    scenario = SMALL | {"replicates": 1, "turnover.new_users": 1, "trace.users": ["82"]}
    run = mira.run(scenario, tmp_path, workers=1, report=False)
    assert set(run.traces["step"]) == {2, 3, 4, 5, 6}
    assert len(run.explain("83", 3)["slate"]) == 5
