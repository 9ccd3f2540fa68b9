import json
import shutil

import pandas as pd
import pytest

import mira
from tests.experiment.runs import FORMAT_1


def test_a_run_opens_as_frames():
    run = mira.open_run(FORMAT_1)
    assert len(run.users) == 8 * 7 * 40
    assert len(run.interactions.query("source == 'slate'")) == run.slates["taken"].sum() > 0
    assert "1" in set(run.traces["user"])
    assert all(isinstance(json.loads(content), dict) for content in run.traces["content"])
    assert run.fidelity.empty


def test_read_selects_rows():
    run = mira.open_run(FORMAT_1)
    wanted = run.slates.query("arm == 'paper' and user in ['1', '3']").reset_index(drop=True)
    pd.testing.assert_frame_equal(run.read("slates", arm="paper", user=[1, 3]), wanted)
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
        shutil.copy(FORMAT_1 / name, tmp_path)
    pd.testing.assert_frame_equal(mira.open_run(tmp_path).summary, mira.open_run(FORMAT_1).summary)
