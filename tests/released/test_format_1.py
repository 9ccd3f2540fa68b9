"""What release 0.1.0 wrote opens, whole. Nothing in the folder `format1` is ever regenerated.

`study.toml` gave `run`, and `step3.npz` is its first unit after three steps. `states` has a state
of each arm of its own scenario after three steps, with the metrics that the release then gave.
"""

import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mira
from mira import MiraError, Simulation
from mira.core.formats import FORMAT
from mira.scenario import load_scenario, scenario_text
from tests.experiment.runs import command

KEPT = Path(__file__).with_name("format1")
RUN, STATES = KEPT / "run", KEPT / "states"
METRICS = json.loads((STATES / "metrics.json").read_text())


@pytest.mark.parametrize(
    "table", ["metrics", "interactions", "trace", "slates", "users", "portraits"]
)
def test_every_row_of_a_table_is_read(table):
    stored = pd.concat(map(pd.read_parquet, sorted((RUN / table).iterdir())), ignore_index=True)
    pd.testing.assert_frame_equal(mira.open_run(RUN).read(table), stored)


def test_the_summary_is_the_stored_one():
    stored = pd.read_csv(RUN / "summary.csv")
    pd.testing.assert_frame_equal(mira.open_run(RUN).summary[stored.columns], stored)


def test_the_report_and_recorded_traces_open(tmp_path, capsys):
    copy = shutil.copytree(RUN, tmp_path / "run")
    assert command(capsys, "report", copy)[0] == 0
    assert "A run kept from format 1" in (copy / "report.html").read_text("utf-8")
    run = mira.open_run(copy)
    for arm in "lida", "paper":
        (slate,) = (r["content"]["slate"] for r in run.trace("1", 2, arm=arm) if r["stage"] == 12)
        assert len(slate) == 10
        assert command(capsys, "trace", copy, "--user", 1, "--step", 2, "--arm", arm)[0] == 0


@pytest.mark.parametrize(
    "file", [KEPT / "study.toml", RUN / "scenario.toml"], ids=["own", "filled"]
)
def test_both_scenario_files_run_and_keep_every_column(file, tmp_path):
    old, new = mira.open_run(RUN), mira.run(file, tmp_path, workers=1, report=False)
    assert new.manifest["design"]["arms"] == old.manifest["design"]["arms"]
    assert set(old.manifest) <= set(new.manifest)
    for table in "metrics", "interactions", "trace", "slates", "users", "portraits":
        assert set(old.read(table).dtypes.items()) <= set(new.read(table).dtypes.items())
    assert "format" in tomllib.loads((tmp_path / "scenario.toml").read_text("utf-8"))


def test_the_filled_scenario_gives_the_same_world():
    stored = mira.open_run(RUN).read("users", cell=0, arm="lida", replicate=1, step=0)
    table = Simulation(RUN / "scenario.toml", replicate=1).user_table()
    founders = {name: table[name] for name in ("taste_1", "taste_4", "extremity", "polarization")}
    pd.testing.assert_frame_equal(pd.DataFrame(founders), stored[list(founders)], atol=1e-5)


def test_the_saved_state_restores_into_the_runs_scenario():
    simulation = Simulation(RUN / "scenario.toml")
    simulation.restore(KEPT / "step3.npz")
    stored = mira.open_run(RUN).read("metrics", cell=0, arm="lida", replicate=0, step=3)
    measured = {(group, metric): value for group, metric, value in simulation.measurements()}
    expected = dict(stored.set_index(["group", "metric"])["value"])
    assert {key: measured[key] for key in expected} == pytest.approx(expected, abs=1e-5)
    simulation.run_model()
    assert simulation.now == 6
    with pytest.raises(MiraError, match="was not saved by this scenario"):
        Simulation(RUN / "scenario.toml", cell=1).restore(KEPT / "step3.npz")


@pytest.mark.parametrize("arm", METRICS)
def test_states_of_other_kinds_restore_and_go_on(arm):
    simulation = Simulation(STATES / "scenario.toml", arm=arm)
    simulation.restore(STATES / f"{arm}.npz")
    measured = simulation.metrics().loc["all"]
    assert dict(measured[list(METRICS[arm])]) == pytest.approx(METRICS[arm], abs=1e-5)
    simulation.run_model()
    assert simulation.now == 5


def test_an_unmarked_file_is_of_format_1_only_beside_such_a_manifest(tmp_path):
    assert load_scenario(RUN / "scenario.toml").format == 1
    assert load_scenario(shutil.copy(RUN / "scenario.toml", tmp_path)).format == FORMAT
    assert tomllib.loads(scenario_text(load_scenario(KEPT / "study.toml")))["format"] == FORMAT


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(MiraError, match="needs a newer MIRA"):
        load_scenario({"format": FORMAT + 1, "unheard_of": 1})
    simulation = Simulation(KEPT / "study.toml")
    simulation.save(tmp_path / "state.npz")
    arrays = dict(np.load(tmp_path / "state.npz"))
    assert arrays["format"] == FORMAT
    np.savez(tmp_path / "state.npz", **arrays | {"format": FORMAT + 1})
    with pytest.raises(MiraError, match="needs a newer MIRA"):
        simulation.restore(tmp_path / "state.npz")


def test_a_format_1_scenario_reads_its_data_as_it_did(tmp_path):
    rows = [f"{n % 20},{n // 20},{55 if n == 7 else 1 + n % 5}" for n in range(200)]
    (tmp_path / "stray.csv").write_text("\n".join(["user,item,rating", *rows]))
    tables = {"world": {"data": str(tmp_path / "stray.csv"), "history": "all"}}
    assert Simulation(tables | {"format": 1}).data.ratings.scale.high == 55
    with pytest.raises(MiraError, match="line 9"):
        Simulation(tables)
