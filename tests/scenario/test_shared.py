import tomllib

import pytest

from mira import MiraError
from mira.scenario import load_scenario, scenario_text

TWO = {"cohorts": {"b": {"noise": 2}, "a": {}}}
ALL = "cohorts.all."


def noises(scenario):
    return [
        {name: cohort.noise for name, cohort in phase.cohorts.items()}
        for setup in scenario.setups.values()
        for phase in setup.phases.values()
    ]


@pytest.mark.parametrize(
    ("tables", "overrides", "expected"),
    [
        ({ALL + "noise": 1}, [], [{"everyone": 1}]),
        ({ALL + "noise": 1} | TWO, [], [{"b": 2, "a": 1}]),
        (TWO, [ALL + "noise=1"], [{"b": 1, "a": 1}]),
        (
            TWO | {"arms": {"x": {}, "y": {ALL + "noise": 1}}},
            [],
            [{"b": 2, "a": 0.5}, {"b": 1, "a": 1}],
        ),
        (TWO | {"sweep": {ALL + "noise": [0, 1]}}, [], [{"b": 0, "a": 0}, {"b": 1, "a": 1}]),
        (TWO | {"schedule.3." + ALL + "noise": 1}, [], [{"b": 2, "a": 0.5}, {"b": 1, "a": 1}]),
        (
            {ALL + "noise": 1, "arms": {"x": {}, "y": {"cohorts.c": {}}}},
            [],
            [{"everyone": 1}, {"c": 1}],
        ),
        (
            TWO
            | {ALL + "drift.rate": 0.3, "sweep": {ALL + "drift": ["assimilation", "attraction"]}},
            [],
            [{"b": 2, "a": 0.5}] * 2,
        ),
    ],
)
def test_shared_settings_reach_every_cohort_and_survive_being_written_out(
    tables, overrides, expected
):
    scenario = load_scenario(tables, overrides)
    assert str(noises(scenario)) == str([{k: float(v) for k, v in row.items()} for row in expected])
    assert load_scenario(tomllib.loads(scenario_text(scenario))).setups == scenario.setups


def test_a_shared_setting_must_reach_some_cohort():
    bored = {"cohorts": {"a": {"boredom": "genre"}, "b": {}}, ALL + "boredom.strength": 1}
    assert load_scenario(bored).first.cohorts["a"].boredom.settings.strength == 1
    with pytest.raises(MiraError, match="no such setting"):
        load_scenario(TWO | {ALL + "boredom.strength": 1})
    with pytest.raises(MiraError, match="has no effect"):
        load_scenario({"sweep": {"cohorts.a.noise": [3]}}, [ALL + "noise=1"])
