"""Run folders with a file lost or cut short, with links, and with other people's files in them."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import mira
from mira.scenario import load_scenario
from tests.experiment.runs import FORMAT_1, SMALL, Watcher, command, contents, ratings_file, stop_at

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore:.*is not complete")]
TINY = SMALL | {"steps": 2, "replicates": 1, "record": [], "metrics": ["satisfaction"]}
FIRST, SECOND = "cell0000-arm000-replicate0000", "cell0000-arm001-replicate0000"


def cut_at_a_line_end(path):
    content = path.read_bytes()
    path.write_bytes(content[: content.rfind(b"\n", 0, len(content) - 1) + 1])


DAMAGES = {
    "deleted": Path.unlink,
    "cut at a line end": cut_at_a_line_end,
    "halved": lambda path: os.truncate(path, path.stat().st_size // 2),
    "a byte short": lambda path: os.truncate(path, path.stat().st_size - 1),
    "emptied": lambda path: os.truncate(path, 0),
}


def everything(folder):
    report = folder / "report.html"
    return contents(folder) | ({report.name: report.read_bytes()} if report.exists() else {})


def readings(folder, replays):
    """Each way of reading a run, with its result or the message of its MiraError."""
    ways = {name: name for name in ("summary", "metrics", "interactions", "traces", "fidelity")}
    ways = {name: lambda run, name=name: getattr(run, name).to_csv() for name in ways}
    ways["portraits"] = lambda run: len(run.read("portraits"))
    ways["scenario"] = lambda run: run.scenario.setups
    ways["trace"] = lambda run: run.trace(run.traces["user"][0], 1)
    if replays:
        ways["optional"] = lambda run: (run.slates.to_csv(), run.users.to_csv())
        ways["explain"] = lambda run: run.explain(run.traces["user"][0], 1)
        ways["report"] = lambda run: run.report().read_bytes()
    found, run = {}, None
    for name, way in ways.items():
        try:
            found[name] = way(run := run or mira.open_run(folder))
        except mira.MiraError as error:
            found[name] = error
    return found


def try_every_file(scenario, is_complete, damages, tmp_path, replays):
    mira.run(scenario, whole := tmp_path / "whole", workers=1)
    if not is_complete:
        stop_at(scenario["steps"] + 2, scenario, tmp_path / "interrupted")
    sound, folder = whole if is_complete else tmp_path / "interrupted", tmp_path / "run"
    names, wanted = list(everything(sound)), everything(whole)
    expected = readings(shutil.copytree(sound, folder), replays)
    assert not any(isinstance(result, Exception) for result in expected.values())
    for name in names:
        for damage in damages:
            shutil.rmtree(folder)
            DAMAGES[damage](shutil.copytree(sound, folder) / name)
            for way, result in readings(folder, replays).items():
                is_named = isinstance(result, mira.MiraError) and str(folder / name) in str(result)
                assert is_named or result == expected[way], (name, damage, way)
            mira.run(out=folder, resume=True, workers=1)
            assert everything(folder) == wanted, (name, damage)
    return {Path(name).suffix for name in names}, names


@pytest.mark.parametrize("is_complete", [True, False])
def test_any_file_lost_or_cut_is_named_or_not_needed_and_resuming_mends_it(
    tmp_path, monkeypatch, is_complete
):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    arms = {name: {"recommender.backend": name} for name in ("popular", "random")}
    scenario = TINY | {"arms": dict(list(arms.items())[: 1 if is_complete else 2])}
    damages = ["deleted", "cut at a line end"]
    kinds, _ = try_every_file(scenario, is_complete, damages, tmp_path, replays=False)
    assert kinds >= ({".csv", ".html"} if is_complete else {".npz", ".arrow"})


@pytest.mark.slow
@pytest.mark.parametrize("is_complete", [True, False])
def test_so_it_is_with_real_data_every_table_replays_and_reports(
    tmp_path, monkeypatch, is_complete
):
    monkeypatch.undo()  # Real reports.
    scenario = TINY | {"record": SMALL["record"], "world": {"data": str(ratings_file(tmp_path))}}
    _, names = try_every_file(scenario, is_complete, ["deleted", "halved"], tmp_path, replays=True)
    assert "fidelity.csv" in names


@pytest.mark.slow
@pytest.mark.parametrize("is_complete", [True, False])
def test_so_it_is_wherever_a_file_is_cut(tmp_path, is_complete):
    assert try_every_file(TINY, is_complete, ["a byte short", "emptied"], tmp_path, replays=False)


def test_only_the_damaged_unit_is_computed_again_even_with_the_manifest_lost(finished, capsys):
    (path := finished / f"interactions/{SECOND}.parquet").write_bytes(path.read_bytes()[::-1])
    status, _, said = command(capsys, "explain", finished, "--user=1", "--step=1", "--arm=random")
    assert (status, f"{path} has changed" in said, "--resume" in said) == (2, True, True)
    (finished / "manifest.json").unlink()
    with pytest.raises(mira.MiraError, match="seed was 1 and is now 2"):
        mira.run(SMALL | {"seed": 2}, finished, resume=True)
    mira.run(out=finished, resume=True, progress=(watcher := Watcher()))
    assert watcher.left == {(0, "random", 0): 0}


def test_a_record_has_the_size_and_rows_of_each_table(undisturbed):
    record = json.loads((undisturbed.folder / f"records/{FIRST}.json").read_text())
    assert sorted(record) == sorted(undisturbed.manifest["tables"])
    for table, entry in record.items():
        path = undisturbed.folder / table / f"{FIRST}.parquet"
        assert (entry["bytes"], entry["rows"]) == (path.stat().st_size, len(pd.read_parquet(path)))


@pytest.mark.parametrize("name", ["scenario.toml", "summary.csv", "metrics.parquet"])
def test_opening_a_run_warns_of_a_cut_file_that_it_does_not_need(finished, caplog, name):
    cut_at_a_line_end(finished / name)
    mira.open_run(finished)
    assert f"{finished / name} is cut short" in caplog.text


@pytest.mark.parametrize("use", [load_scenario, mira.Simulation, mira.run])
def test_a_cut_scenario_is_refused_wherever_it_is_loaded(finished, use, monkeypatch):
    monkeypatch.chdir(finished.parent)
    cut_at_a_line_end(finished / "scenario.toml")
    for lost in "report.html", "manifest.json":
        (finished / lost).unlink(missing_ok=True)
        with pytest.raises(mira.MiraError, match=r"scenario\.toml is cut short"):
            use(finished / "scenario.toml")


def test_a_scenario_that_is_edited_on_purpose_loads(finished):
    text = (path := finished / "scenario.toml").read_text()
    (finished / "mine.toml").write_text(text.partition("[arms.random")[0])
    assert list(load_scenario(finished / "mine.toml").arms) == ["mf"]
    path.write_text(text.replace("steps = 6", "steps = 7"))
    assert load_scenario(path).first.steps == 7


@pytest.mark.parametrize("damage", ["deleted", "halved"])
def test_a_damaged_file_of_format_1_is_named(tmp_path, damage):
    folder = shutil.copytree(FORMAT_1, tmp_path / "run")
    DAMAGES[damage](folder / "metrics.parquet")
    DAMAGES[damage](folder / f"slates/{SECOND}.parquet")
    run = mira.open_run(folder)
    pd.testing.assert_frame_equal(run.metrics, mira.open_run(FORMAT_1).metrics)
    with pytest.raises(mira.MiraError, match=f"slates.{SECOND}.parquet is (missing|cut short)"):
        run.read("slates")


def test_format_1_is_replayed_and_resumed_only_by_its_own_version(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "run")
    with pytest.raises(mira.MiraError, match=r"only MIRA 0\.1\.0, which wrote it, can replay"):
        mira.open_run(folder).explain("1", 1)
    with pytest.raises(mira.MiraError, match=r"only MIRA 0\.1\.0, which wrote it, can resume"):
        mira.run(out=folder, resume=True)
    assert everything(folder) == everything(FORMAT_1)


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_no_link_in_a_run_folder_is_followed(tmp_path):
    stop_at(4, TINY, sound := tmp_path / "sound")
    names = [path.relative_to(sound) for path in sound.rglob("*")]
    names += map(Path, [".lock", "report.html", "summary.csv", f"checkpoints/{FIRST}"])
    for number, name in enumerate(names):
        folder = shutil.copytree(sound, tmp_path / f"run{number}")
        outside = shutil.copytree(sound, tmp_path / f"outside{number}")
        (shutil.rmtree if (folder / name).is_dir() else lambda p: p.unlink(True))(folder / name)
        (folder / name).symlink_to(outside / name)
        with pytest.raises(mira.MiraError, match=f"{name} is a link"):
            mira.run(out=folder, resume=True)
        assert everything(outside) == everything(sound)
        if name.parts[0] in ("interactions", "manifest.json"):
            with pytest.raises(mira.MiraError, match="is a link"):
                mira.open_run(folder).read("interactions")


def test_a_manifest_cannot_name_a_table_outside_its_folder(finished):
    manifest = json.loads((finished / "manifest.json").read_text())
    (finished / "manifest.json").write_text(json.dumps(manifest | {"tables": ["../mine"]}))
    with pytest.raises(mira.MiraError, match=r"manifest\.json is damaged"):
        mira.open_run(finished)


def test_other_files_in_a_run_folder_are_neither_read_nor_deleted(undisturbed, tmp_path):
    stop_at(9, SMALL, tmp_path)
    places = "", "checkpoints", f"checkpoints/{SECOND}", "metrics", "records", "notes"
    names = "notes.txt", ".draft.1.partial", "mine.npz", "mine.arrow", "cell9.parquet"
    (tmp_path / "notes").mkdir()
    mine = {str(Path(place, name)): b"mine" for place in places for name in names}
    for name in *mine, f"metrics/.{FIRST}.parquet.1f.partial", ".summary.csv.1f.partial":
        (tmp_path / name).write_bytes(b"mine")
    mira.run(out=tmp_path, resume=True)
    assert contents(tmp_path) == contents(undisturbed.folder) | mine
