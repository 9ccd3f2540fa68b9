import json
import os
import re
import subprocess
import sys
import tomllib

import pytest

from mira import load_scenario
from tests.backtesting.logs import invented_log
from tests.experiment.runs import SMALL, command, scenario_file


def test_init_writes_a_valid_scenario_and_never_overwrites(capsys, tmp_path):
    path = tmp_path / "mine.toml"
    assert command(capsys, "init", path)[0] == 0
    status, out, _ = command(capsys, "check", path, "--set", "world.users=20")
    assert status == 0
    assert re.search(r"upamf +\w+ cycle, upamf back end +recommender.backend = upamf", out)
    path.write_text("steps = 3")
    assert command(capsys, "init", path)[0] == 2
    assert path.read_text() == "steps = 3"
    assert command(capsys, "init", tmp_path / "absent" / "mine.toml")[0] == 2


def test_a_second_check_imports_no_slow_library():
    program = (
        "import atexit, sys; from mira.cli import main; "
        "slow = {'mesa', 'pandas', 'sklearn', 'scipy.stats', 'scipy.linalg', 'altair'}; "
        "atexit.register(lambda: print(slow & set(sys.modules))); main()"
    )
    words = [sys.executable, "-c", program, "check"]
    first, second = (subprocess.check_output(words, text=True).splitlines() for _ in range(2))
    assert second[-1] == "set()"
    assert next(line for line in first if "Cohorts" in line) in second


def test_check_counts_runs_and_estimates_memory(capsys, tmp_path):
    path = scenario_file(tmp_path, SMALL | {"sweep": {"cohorts.loud.share": [1, 2, 3]}})
    out = command(capsys, "check", path)[1]
    assert "Runs: 12 " in out
    assert "Sweep: cohorts.loud.share = 1, 2, 3" in out
    assert "Memory: about 0." in out


def test_check_estimates_a_world_that_it_could_not_build(capsys):
    sizes = ["world.users=20000000", "world.items=99999", "world.history=9999"]
    status, out, _ = command(capsys, "check", "--json", *(f"--set={size}" for size in sizes))
    facts = json.loads(out)
    assert (status, facts["fits"]) == (0, False)
    assert facts["memory_bytes"] > 8 * 20_000_000 * 9999


@pytest.mark.parametrize(
    ("text", "words"), [("stesp = 3", "Did you mean 'steps'"), ("steps =", "not valid TOML")]
)
def test_check_names_the_file_and_the_fault(capsys, tmp_path, text, words):
    (path := tmp_path / "bad.toml").write_text(text)
    status, _, err = command(capsys, "check", path)
    assert status == 2
    assert "bad.toml" in err
    assert words in err


def test_list_shows_components_their_settings_and_scenarios(capsys):
    parts = json.loads(command(capsys, "list", "--json")[1])
    assert "demo" in parts["scenarios"]
    assert "rank" in parts["backends"]["upamf"]["settings"]
    assert "upamf" in command(capsys, "list")[1]
    assert "rank = " in command(capsys, "list", "backends")[1]
    status, _, err = command(capsys, "list", "bakends")
    assert status == 2
    assert "Did you mean 'backends'" in err


def test_init_writes_a_calendar_for_a_log_and_it_runs_from_anywhere(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study").mkdir()
    invented_log(60, 60).to_csv("log.csv", index=False)
    assert command(capsys, "init", "study/s.toml", "--data", "log.csv", "--scale", "0,5,1")[0] == 0
    written = tomllib.loads((tmp_path / "study/s.toml").read_text())
    assert (written["step_length"], written["steps"]) == ("1d", 9)
    assert written["world"] == {"data": "../log.csv", "scale": [0, 5, 1]}
    monkeypatch.chdir("study")
    assert command(capsys, "run", "s.toml", "--set", "steps=2", "--set", "replicates=1")[0] == 0


@pytest.mark.parametrize(
    "name", ["~log.csv", "synthetic", *([] if os.name == "nt" else ["a\"b'\\t\nsteps = {1}.csv"])]
)
def test_init_keeps_odd_paths_and_options_as_text(capsys, tmp_path, name):
    odd = 'who "\\n\nseed = 2'
    log = invented_log(60, 60)[["user", "item"]].rename(columns={"user": odd})
    log.to_parquet(tmp_path / name, index=False)
    path, options = tmp_path / "s.toml", ["--data", tmp_path / name, "--columns", f"user={odd}"]
    assert command(capsys, "init", path, *options)[0] == 0
    setup = load_scenario(path).first
    assert (setup.world.data, setup.world.columns) == (tmp_path / name, {"user": odd})
    assert setup.step_length is None
    assert "no calendar" in path.read_text()
    assert command(capsys, "check", path)[0] == 0


@pytest.mark.parametrize(
    "options", [["--data", "absent"], ["--data", "bad.csv"], ["--scale", "1,5"], ["--set", "a=1"]]
)
def test_init_writes_nothing_for_bad_input(capsys, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.csv").write_text("user,item,rating\n1,2,3\n1,3,good\n")
    assert command(capsys, "init", *options)[0] == 2
    assert not (tmp_path / "scenario.toml").exists()
