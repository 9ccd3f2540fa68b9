import re

import pytest

from mira.core.errors import MiraError
from mira.scenario import load_scenario

RANKED = {"recommender": {"cycle": "direct", "backend": {"name": "mf", "rank": 7}}}


def test_an_empty_scenario_has_one_arm_and_one_cohort():
    scenario = load_scenario({})
    assert (list(scenario.arms), list(scenario.first.cohorts)) == (["default"], ["everyone"])


def test_later_layers_win():
    tables = {"recommender": {"slate": 1}, "arms": {"a": {}, "b": {"recommender.slate": 3}}}
    setups = load_scenario(tables, ["recommender.slate=2"]).setups
    assert [setup.recommender.slate for setup in setups.values()] == [2, 3]


def test_a_new_name_keeps_the_settings_that_it_accepts():
    arms = {name: {"recommender.backend": name} for name in ("upamf", "random")}
    setups = load_scenario(RANKED | {"arms": arms}).setups
    assert setups[0, "upamf"].recommender.backend.settings.rank == 7
    assert setups[0, "random"].recommender.backend.table() == {"name": "random"}


def test_a_scheduled_change_is_the_last_layer_and_holds_until_the_next():
    schedule = {"12": {"recommender.slate": 2}, "3": {"recommender.backend": "upamf"}}
    tables = RANKED | {"schedule": schedule, "sweep": {"recommender.slate": [5]}}
    setup = load_scenario(tables).first
    settings = [setup.at(step).recommender for step in (2, 3, 11, 12, 40)]
    assert [one.backend.name for one in settings] == ["mf", *["upamf"] * 4]
    assert [one.slate for one in settings] == [5, 5, 5, 2, 2]
    assert settings[-1].backend.settings.rank == 7
    assert list(load_scenario(tables, ["steps=5"]).first.schedule) == [3]


def test_a_sweep_makes_cells_times_arms_times_replicates_runs():
    sweep = {"world.users": [10, 20, 30], "recommender.backend": ["mf", {"name": "mf", "rank": 2}]}
    scenario = load_scenario({"replicates": 4, "arms": {"a": {}, "b": {}}, "sweep": sweep})
    assert len(set(scenario.units)) == len(scenario.units) == 6 * 2 * 4
    assert scenario.swept_values(3) == {"world.users": 20, "recommender.backend": "mf rank=2"}


@pytest.mark.parametrize(
    ("tables", "overrides", "message"),
    [
        ({"stepz": 3}, [], "stepz: unknown key. Did you mean 'steps'?"),
        ({}, ["world.user=3"], "world.user: unknown key. Did you mean 'users'? (from --set)"),
        ({"steps": 0}, [], "steps: should be greater than or equal to 1, not 0"),
        ({"steps": True}, [], "steps: should be a number"),
        ({}, ["steps"], "--set needs KEY=VALUE"),
        ({"world": 3}, [], "world: should be a table"),
        ({"world": 3}, ["world.users=3"], "world is not a table"),
        ({}, ["recommender.backend=upamv"], "Did you mean 'upamf'?"),
        (RANKED, ["recommender.backend.rnak=2"], "Did you mean 'rank'?"),
        ({"cohorts": {"calm": {}}}, ["cohorts.calmm.share=2"], "Did you mean 'calm'?"),
        ({"world": {"items": 5}}, [], "40 ratings per user do not fit in 5 items"),
        ({"world": {"users": "all"}}, [], "should be a number in a synthetic world"),
        ({"sweep": {"world.users": []}}, [], "sweep.world.users: should list at least one value"),
        ({"arms": {"a": {"steps": 3}}}, [], "arms.a.steps: all runs share this key"),
        ({"arms": {"a": {"world.userz": 3}}}, [], "(from arm 'a')"),
        ({"arms": {"one": {}}}, ["arms.onee.world.users=3"], "unknown arm 'onee'"),
        ({"arms": {"a": {"world.users": 3}}}, ["world.users=4"], "world.users: has no effect"),
        ({"arms": {"a": {"world.users": 3}}, "sweep": {"world.users": [4]}}, [], "sets this key"),
        ({"sweep": {"world.users": [5] * 101, "world.items": [50] * 100}}, [], "limit of 10,000"),
        ({"metrics": ["gini", "gini"]}, [], "metrics: lists 'gini' twice"),
        ({"schedule.5.world.users": 3}, [], "schedule.5.world.users: world.users cannot change"),
        ({"schedule.5.seed": 3}, [], "seed cannot change"),
        ({"arms.a.schedule.5.cohorts.everyone.share": 3}, [], "share cannot change"),
        ({"schedule.5.turnover.item_lifetime": 3}, [], "item_lifetime cannot change"),
        ({"schedule.5.cohorts.everyon.noise": 1}, [], "Did you mean 'everyone'?"),
        ({"schedule.5.recommender.slat": 3}, [], "schedule.5.recommender.slat: unknown key"),
        ({"schedule.5.recommender.backend.strength": 3}, [], "'biased-mf' has no such setting"),
        ({"schedule.41.recommender.slate": 3}, [], "schedule.41: has no effect in a run of 40"),
        ({"schedule.0.recommender.slate": 3}, [], "under a step from 1 on"),
        ({"schedule.recommender.slate": 3}, [], "under a step from 1 on"),
        ({"schedule": [{"step": 3}]}, [], "such as [schedule.20]"),
        ({"society.influence": "averaging"}, [], "society.network: friends need a network"),
        ({"society.network": "file"}, [], "society.network.path: should name the file"),
        ({"turnover.new_users": 1e6}, [], "turnover.new_users: would make 40,001,000"),
        ({"world": {"data": "a.csv", "tastes": "camps"}}, [], "world.tastes: has no effect"),
    ],
)
def test_a_mistake_names_its_key(tables, overrides, message):
    with pytest.raises(MiraError, match=re.escape(message)):
        load_scenario(tables, overrides)


@pytest.mark.parametrize("unit", [{"arm": "b"}, {"cell": 1}, {"replicate": -1}])
def test_an_unknown_unit_is_refused(unit):
    with pytest.raises(MiraError, match=next(iter(unit))):
        load_scenario({}).unit(**unit)
