import json
import re

import pytest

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
