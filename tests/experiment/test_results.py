"""Reading runs. The folder `stored` is format 1 as it was written, and must stay readable."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import mira

STORED = Path(__file__).with_name("stored")


def test_the_stored_run_opens_as_frames():
    run = mira.open_run(STORED)
    assert run.manifest["format"] == 1
    pd.testing.assert_frame_equal(run.summary, pd.read_csv(STORED / "summary.csv"))
    assert (len(run.slates), len(run.users)) == (4 * 2 * 4 * 2, 4 * 3 * 4)
    assert len(run.interactions) == run.slates["taken"].sum() > 0
    assert len(run.metrics) == 4 * 2 * (2 + 3)
    assert set(run.traces["user"]) == {"1"}
    assert all(isinstance(json.loads(content), dict) for content in run.traces["content"])
    assert run.fidelity.empty


@pytest.mark.parametrize("table", ["metrics", "interactions", "trace", "slates", "users"])
def test_new_runs_keep_every_stored_column_and_its_type(undisturbed, table):
    old, new = (pq.read_schema(min((at / table).iterdir())) for at in (STORED, undisturbed.folder))
    assert set(old) <= set(new)


def test_new_runs_keep_every_stored_key_of_the_manifest_and_the_summary(undisturbed):
    stored = mira.open_run(STORED)
    assert stored.manifest.keys() <= undisturbed.manifest.keys()
    assert set(stored.summary) - {"cohorts.everyone.organic"} <= set(undisturbed.summary)


def test_read_selects_rows():
    run = mira.open_run(STORED)
    wanted = run.slates.query("arm == 'random' and user in ['1', '3']").reset_index(drop=True)
    pd.testing.assert_frame_equal(run.read("slates", arm="random", user=[1, 3]), wanted)
    with pytest.raises(mira.MiraError, match="Did you mean 'step'"):
        run.read("slates", steps=1)


@pytest.mark.parametrize(
    ("manifest", "words"),
    [('{"format": 99}', "newer MIRA"), ('{"format": 1}', "damaged"), ("{", "damaged")],
)
def test_a_manifest_that_cannot_be_used_is_named(tmp_path, manifest, words):
    (tmp_path / "manifest.json").write_text(manifest)
    with pytest.raises(mira.MiraError, match=words):
        mira.open_run(tmp_path)


def test_the_summary_needs_only_the_manifest_and_the_metrics(tmp_path):
    for name in "manifest.json", "metrics.parquet":
        shutil.copy(STORED / name, tmp_path)
    pd.testing.assert_frame_equal(mira.open_run(tmp_path).summary, mira.open_run(STORED).summary)


def test_a_shown_item_is_explained(undisturbed):
    shown = undisturbed.slates.iloc[0]
    explanation = undisturbed.explain(shown["user"], int(shown["step"]), item=shown["item"])
    assert f'"{shown["item"]}"' in json.dumps(explanation)
