import tomllib

import numpy as np
import pytest
from scipy.stats import qmc

import mira
from mira import MiraError, Simulation, load_scenario, scenario_text
from mira.core.overrides import dotted
from mira.core.streams import Streams
from mira.scenario.uncertain import places

RATE = "cohorts.all.drift.rate"
TINY = {
    "steps": 3,
    "replicates": 3,
    "world": {"users": 20, "items": 30, "history": 4},
    "recommender": {"backend": "popular"},
    "metrics": ["welfare"],
}
TWO = {"cohorts": {"a": {}, "b": {}}}


def drawn(uncertain, count=16, **tables):
    scenario = load_scenario({"uncertain": uncertain, **tables})
    return [scenario.course(0, scenario.control, replicate) for replicate in range(count)]


def ranges(tables, overrides=None):
    scenario = load_scenario({"uncertain": "usual"} | tables, overrides)
    return {dotted(key): one.cohorts for key, one in scenario.uncertain.items()}


def test_sixteen_replicates_take_one_value_from_each_sixteenth_of_a_range():
    setups = drawn({RATE: [0, 1], "cohorts.all.noise": {"log": [0.01, 1]}}, **TWO)
    rates = [setup.cohorts["a"].drift.settings.rate for setup in setups]
    assert rates == [setup.cohorts["b"].drift.settings.rate for setup in setups]
    assert sorted(int(16 * rate) for rate in rates) == list(range(16))
    assert sum(setup.cohorts["a"].noise < 0.1 for setup in setups) == 8


def test_whole_numbers_and_listed_values_are_equally_likely():
    setups = drawn(
        {
            "recommender.slate": [3, 6],
            "recommender.retrain_every": {"values": [1, 9]},
            "cohorts.everyone.drift": ["none", {"name": "attraction", "rate": 0.3}],
            "recommender.rerank": [[], ["mmr"]],
            "world.repeats": [False, True],
        }
    )
    assert sorted(s.recommender.slate for s in setups) == sorted([3, 4, 5, 6] * 4)
    assert sorted(s.recommender.retrain_every for s in setups) == [1] * 8 + [9] * 8
    assert [s.cohorts["everyone"].drift.table().get("rate") for s in setups].count(0.3) == 8
    assert sum(len(s.recommender.rerank) for s in setups) == 8
    assert sum(s.world.repeats for s in setups) == 8


def test_an_arm_a_schedule_and_an_override_win_over_a_drawn_value():
    tables = TWO | {"uncertain": {"cohorts.all.noise": [1, 2]}, "arms": {"x": {}, "y": {}}}
    tables |= {"schedule": {"5": {"cohorts.all.noise": 4}}}
    scenario = load_scenario(tables, {"arms.y.cohorts.all.noise": 3, "cohorts.b.noise": 0.1})
    for one in scenario, load_scenario(tomllib.loads(scenario_text(scenario))):
        x, y = (one.course(0, arm, 3) for arm in "xy")
        assert x.cohorts["a"].noise == scenario.drawn_values(3)["cohorts.all.noise"]
        assert [p.cohorts["b"].noise for p in (x, y, x.at(5))] == [0.1, 3, 4]
    assert not load_scenario(tables, {"cohorts.all.noise": 1}).uncertain
    assert not load_scenario(tables, ["uncertain=none"]).uncertain


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"uncertain": {RATE: [0.2, 0.1]}}, "the lower first"),
        ({"uncertain": {RATE: [0, float("inf")]}}, "finite"),
        ({"uncertain": {RATE: 0.1}}, "should be a range"),
        ({"uncertain": {RATE: [0.1]}}, "2 to 100 values"),
        ({"uncertain": {RATE: {"log": [0, 1]}}}, "above 0"),
        ({"uncertain": {RATE: {"cohorts": ["a"]}}}, "should be a range"),
        ({"uncertain": {"cohorts.all.organic": [0, 2]}}, "organic: should be less"),
        ({"uncertain": {"recommender.slate": [1, 2.5]}}, r"integer.*\[uncertain\]"),
        ({"uncertain": {"recommender.slat": [1, 2]}}, "Did you mean 'slate'"),
        ({"uncertain": {"cohorts.all.drift.push": [0, 1]}}, "no such setting"),
        ({"uncertain": {"cohorts.evryone.noise": [0, 1]}}, "Did you mean 'everyone'"),
        ({"uncertain": {"cohorts.all.drift": ["none", "nope"]}}, "unknown drift"),
        ({"uncertain": {"steps": [1, 2]}}, "can vary"),
        ({"uncertain": {"schedule.3.world.users": [1, 2]}}, "cannot change"),
        ({"uncertain": "usal"}, 'should be "usual"'),
        ({"uncertain": {RATE: [0, 1]}, "sweep": {RATE: [0, 1]}}, "the sweep sets it"),
        ({"uncertain": {RATE: [0, 1]}, "arms": {"a": {RATE: 0}}}, "every arm"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(tables, message):
    with pytest.raises(MiraError, match=message):
        load_scenario(tables)


@pytest.mark.parametrize(
    "tables",
    [
        {"uncertain": "usual", "arms": {"a": {}, "b": {"cohorts.all.drift": "backfire"}}},
        {"uncertain": "usual", "cohorts": {"a": {"choice": "cascade"}, "b": {"noise": 2}}},
        {"uncertain": "usual", "arms": {"a": {"cohorts.x.share": 1}, "b": {"cohorts.y.noise": 1}}},
        {"uncertain": {"world.items": [100, 900], "recommender.backend": ["mf", "popular"]}},
        {"uncertain": {"include": "usual", "cohorts.all.drift": ["none", "attraction"]}},
        {"uncertain": {"schedule.5.cohorts.all.drift.rate": [0, 1]}},
        {"uncertain": "usual", "schedule": {"5": {"cohorts.all.drift": "attraction"}}},
        {"uncertain": "usual", "burn_in": 5, "arms": {"a": {}, "b": {"recommender.stream": 1}}},
        {"uncertain": "usual", "sweep": {"cohorts.all.choice": ["best", "logit"]}},
    ],
)
def test_the_resolved_text_gives_every_replicate_the_same_settings(tables):
    scenario = load_scenario(tables | {"replicates": 3})
    frozen = load_scenario(tomllib.loads(text := scenario_text(scenario)))
    assert "usual" not in text
    assert tomllib.loads(scenario_text(frozen)) == tomllib.loads(text)
    for unit in scenario.units:
        assert frozen.course(*unit) == scenario.course(*unit)


def test_the_usual_ranges_leave_out_what_is_set_fitted_or_idle():
    assert len(everything := ranges({})) == 8
    assert set(everything) - set(ranges({"cohorts": {"a": {"drift": "none"}}})) == {
        RATE,
        "cohorts.all.drift.anchor",
    }
    assert RATE not in ranges({"arms": {"a": {}, "b": {RATE: 0}}})
    assert RATE not in ranges({"sweep": {RATE: [0, 1]}})
    assert RATE not in ranges({}, {RATE: 0})
    assert ranges(TWO, {"cohorts.a.drift.rate": 0})[RATE] == ("b",)
    assert "cohorts.all.organic" not in ranges({"recommender": {"enabled": False}})
    real = ranges({"world": {"data": "log.csv"}})
    assert set(everything) - set(real) == {"world.preferences.foresight", "cohorts.all.noise"}
    shown = ranges({"world": {"data": "log.csv", "events": {"view": "shown", "click": "taken"}}})
    assert set(shown) == {"cohorts.all.organic", RATE, "cohorts.all.drift.anchor"}


@pytest.mark.parametrize("name", list(mira.scenario.shipped_scenarios()))
def test_the_usual_ranges_suit_every_shipped_scenario(name):
    assert load_scenario(name, ["uncertain=usual"]).uncertain


def test_added_replicates_change_no_earlier_one_and_any_can_be_replayed(tmp_path):
    tables = TINY | {"uncertain": {"include": "usual", "world.users": [10, 30]}}
    first = mira.run(tables, tmp_path, report=False).metrics
    run = mira.run(out=tmp_path, resume=True, overrides=["replicates=5"], report=False)
    assert run.metrics.query("replicate < 3").equals(first)
    last = Simulation(tables, replicate=4)
    assert len(last.people) == run.draws["world.users"][4]
    assert last.setup.cohorts["everyone"].drift.settings.rate == run.draws[RATE][4]
    row = run.read("interactions", replicate=4).iloc[-1]
    assert run.explain(row["user"], int(row["step"]), replicate=4)
    assert len(Simulation(tables, replicate=2**40).people) in range(10, 31)
    with pytest.raises(MiraError, match="Cannot resume"):
        mira.run(out=tmp_path, resume=True, overrides={f"uncertain.{RATE}": [0, 1]})


def test_the_recommenders_own_stream_changes_its_slates_and_not_the_people():
    tables = TINY | {"recommender": {"backend": "random"}}
    one, other = (Simulation(tables, overrides={"recommender.stream": n}) for n in (0, 1))
    assert np.array_equal(one.data.ratings.items, other.data.ratings.items)
    one.step()
    other.step()
    assert np.array_equal(one.people.visits.organic, other.people.visits.organic)
    assert not np.array_equal(one.people.visits.slates, other.people.visits.slates)


def test_a_list_of_logs_is_fitted_hashed_and_kept_out_of_the_report(tmp_path):
    random, logs = np.random.default_rng(0), [tmp_path / "one.csv", tmp_path / "two.csv"]
    for log in logs:
        rows = (
            f"u{u},i{i},{random.integers(1, 6)}" for u in range(20) for i in range(u % 3, 30, 3)
        )
        log.write_text("\n".join(["user,item,rating", *rows]))
    uncertain = {"include": "usual", "world.data": list(map(str, logs))}
    tables = TINY | {"world": {"traits": 2}, "replicates": 2, "uncertain": uncertain}
    run = mira.run(tables, tmp_path / "run", workers=1)
    assert set(run.draws["world.data"]) == set(run.manifest["data"]) == set(map(str, logs))
    assert "cohorts.all.noise" not in run.draws
    assert str(tmp_path) not in (run.folder / "report.html").read_text("utf-8")
    mira.run(out=run.folder, resume=True, overrides=["replicates=3"], report=False)
    logs[1].write_text(logs[0].read_text())
    with pytest.raises(MiraError, match="Cannot resume"):
        mira.run(out=run.folder, resume=True)


@pytest.mark.parametrize("rules", [["none", "attraction"], ["attraction", "none"]])
@pytest.mark.parametrize("rates", [[-0.001, 1], [0, 10.001]])
def test_both_ends_of_a_range_are_tried_with_each_listed_component(rules, rates):
    with pytest.raises(MiraError, match=r"drift\.rate: should be"):
        load_scenario({"uncertain": {"cohorts.all.drift": rules, RATE: rates}})


def test_draws_that_clash_are_refused_before_anything_runs(tmp_path):
    uncertain = {"world.history": [1, 15], "world.items": [10, 40]}
    with pytest.raises(MiraError, match="do not fit"):
        mira.run(TINY | {"replicates": 128, "uncertain": uncertain}, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_replicates_take_scipys_points_in_order():
    points = qmc.Sobol(3, seed=Streams(5)("uncertain").generator()).random(512)
    assert [places(5, replicate, 3) for replicate in range(512)] == points.tolist()
