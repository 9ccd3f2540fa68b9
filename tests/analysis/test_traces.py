import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mira
from mira.cli import main
from mira.experiment.storage.records import entry_of, load_record, save_record

SCENARIO = {
    "steps": 7,
    "replicates": 2,
    "world": {"users": 30, "items": 60, "history": 10},
    "cohorts": {"everyone": {"activity": 0.7}},
    "arms": {name: {"recommender.cycle": name} for name in ("lida", "paper")},
    "trace": {"users": 30},
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return mira.run(SCENARIO, tmp_path_factory.mktemp("recorded"), report=False)


@pytest.fixture(scope="module")
def unrecorded(tmp_path_factory):
    return mira.run(
        SCENARIO, tmp_path_factory.mktemp("unrecorded"), overrides={"trace.users": 0}, report=False
    )


def visit(run, arm, step):
    rows = run.interactions.query("arm == @arm and replicate == 1 and step == @step")
    return rows[rows["source"] == "slate"].iloc[-1]


@pytest.mark.parametrize("arm", ["lida", "paper"])
def test_a_replay_gives_what_would_have_been_recorded(recorded, unrecorded, arm):
    taken, where = visit(recorded, arm, 7), {"arm": arm, "replicate": 1}
    messages = unrecorded.trace(taken["user"], 7, **where)
    assert messages == recorded.trace(taken["user"], 7, **where)
    content = messages.to_frame().set_index("message")["content"]
    assert content["Slate"]["slate"][taken["position"] - 1]["item"] == taken["item"]
    assert content["Feedback"]["rated"][0]["rating"] == taken["rating"]


def test_explain_speaks_of_the_slate_that_the_user_took_from(unrecorded, capsys):
    taken = visit(unrecorded, "lida", 6)
    where = ["--user", taken["user"], "--step", "6", "--replicate", "1", "--item", taken["item"]]
    with pytest.raises(SystemExit, match="0"):
        main(["explain", str(unrecorded.folder), *where, "--json"])
    explanation = json.loads(capsys.readouterr().out)
    assert explanation["asked"]["reason"] == f"It was shown, at rank {taken['position']}."
    assert explanation["scheme"]["action"] in ("exploit", "diversify", "explore", "bridge")


@pytest.mark.parametrize("change", ["rating", "missing row", "extra row"])
def test_a_replay_that_does_not_match_the_stored_interactions_says_so(tmp_path, change):
    run = mira.run(SCENARIO, tmp_path, overrides={"replicates": 1, "trace.users": 0}, report=False)
    path = min((tmp_path / "interactions").iterdir())
    stored = pd.read_parquet(path)
    last = stored.index[stored["step"] == 2][-1]
    stored = {
        "rating": stored.assign(rating=stored["rating"].mask(stored.index == last, 9)),
        "missing row": stored.drop(last),
        "extra row": stored.loc[sorted([*stored.index, last])],
    }[change]
    pq.write_table(pa.Table.from_pandas(stored, pq.read_schema(path)), path)
    record = tmp_path / "records" / f"{path.stem}.json"
    save_record(record, load_record(record) | {"interactions": entry_of(path, len(stored))})
    with pytest.raises(mira.MiraError, match="does not match the stored interactions at step 2"):
        run.explain("1", 3)


def test_timings_include_retraining_only_where_it_happens(recorded):
    assert "retraining" in set(recorded.timings(6)["module"])
    assert "retraining" not in set(recorded.timings(2)["module"])


def test_users_who_are_unknown_or_absent_and_steps_out_of_range_are_named(recorded):
    traced = pd.read_parquet(recorded.folder / "trace").query("replicate == 0 and step == 1")
    absent = min({str(user) for user in range(1, 31)} - set(traced["user"]))
    for user, step, message in (
        ("x", 1, "Unknown user"),
        (absent, 1, "did not visit"),
        (1, 8, "1 to 7"),
    ):
        for ask in recorded.trace, recorded.explain:
            with pytest.raises(mira.MiraError, match=message):
                ask(user, step)


def test_a_shown_item_is_explained(recorded):
    shown = recorded.interactions.query("arm == 'lida' and source == 'slate'").iloc[0]
    explanation = recorded.explain(shown["user"], int(shown["step"]), item=shown["item"])
    assert f'"{shown["item"]}"' in json.dumps(explanation)
