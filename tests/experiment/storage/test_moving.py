"""Data, ties, members and plug-ins are known by content, wherever they and the run have gone."""

import shutil

import pandas as pd
import pytest

import mira
from tests.experiment.runs import SMALL, Watcher, command, ratings_file, scenario_file, stop_at

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore:.*is not complete")]
PLUGIN = """
from mira.plugins import USERS, User

@USERS.register("hasty")
class Hasty(User):
    STATE = ()

    def choose(self, slate):
        return slate[0]
"""


@pytest.fixture
def project(tmp_path, registries, monkeypatch):
    """With a run that was interrupted in its second unit, and the same run whole."""
    (data := tmp_path / "project/data").mkdir(parents=True)
    ratings_file(data)
    (data / "members.txt").write_text("u1\nu2\n")
    (data / "ties.csv").write_text("".join(f"u{user},u{user + 1}\n" for user in range(29)))
    (data.parent / "hasty.py").write_text(PLUGIN)
    mira.load_plugin(data.parent / "hasty.py")
    tables = SMALL | {
        "steps": 3,
        "replicates": 1,
        "world": {"data": "data/ratings.csv"},
        "cohorts": {"few": {"members": "data/members.txt", "user": "hasty"}, "rest": {}},
        "society": {"network": {"name": "file", "path": "data/ties.csv"}, "word_of_mouth": 0.5},
    }
    scenario = scenario_file(data.parent, tables)
    mira.run(scenario, tmp_path / "whole", workers=1)
    stop_at(6, scenario, data.parent / "runs/first")
    monkeypatch.chdir(tmp_path / "whole")
    return data.parent


def assert_works(folder, whole):
    run = mira.open_run(folder)
    assert run.explain("u9", 2)["slate"]
    assert run.trace("u9", 2, full=True)
    run = mira.run(out=folder, resume=True, progress=(watcher := Watcher()))
    assert watcher.steps == [((0, "random", 0), 3)]
    pd.testing.assert_frame_equal(run.interactions, mira.open_run(whole).interactions)
    assert (folder / "summary.csv").read_bytes() == (whole / "summary.csv").read_bytes()


def test_a_project_that_has_moved_goes_on(project, tmp_path):
    (tmp_path / "archive").mkdir()
    moved = project.rename(tmp_path / "archive/renamed")
    mira.load_plugin((moved / "hasty.py").rename(moved / "quick.py"))
    assert_works(moved / "runs/first", tmp_path / "whole")
    assert str(moved / "data/ties.csv") in (moved / "runs/first/scenario.toml").read_text()
    assert mira.run(moved / "small.toml", moved / "runs/first", resume=True).status == "complete"


def test_a_run_that_has_moved_alone_goes_on(project, tmp_path):
    assert_works((project / "runs/first").rename(tmp_path / "elsewhere"), tmp_path / "whole")


def test_a_copy_of_a_project_finds_its_own_files_once_the_original_has_changed(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    (project / "data/members.txt").write_text("u3\n")
    assert_works(copy / "runs/first", tmp_path / "whole")


def test_lost_data_is_named_with_ways_forward_that_work(project, tmp_path, capsys, monkeypatch):
    (tmp_path / "disk").mkdir()
    data = (project / "data/ratings.csv").rename(tmp_path / "disk/ratings.csv")
    (project / "ratings.csv").write_text("user,item,rating\nu9,i1,5\n")
    folder = project / "runs/first"
    explain = "explain", folder, "--user", "u9", "--step", 2
    for words in explain, ("run", "--out", folder, "--resume"):
        status, _, said = command(capsys, *words)
        assert (status, f"named ratings.csv, in {folder.parent}, or" in said) == (2, True)
    with monkeypatch.context() as patch:
        patch.chdir(data.parent)
        assert command(capsys, *explain)[0] == 0
    shutil.copy(data, folder.parent)
    assert_works(folder, tmp_path / "whole")
    renamed = data.rename(data.with_name("other.csv"))
    assert mira.run(out=folder, resume=True, overrides={"world.data": str(renamed)}).finished == 2
