import html
import re
import shutil
import tomllib

import pytest

import mira
from mira.report import inspector, packing
from mira.report.answer import answer
from mira.report.scope import Scope
from mira.report.view import RunView
from mira.runs import FailedRunError, Run
from tests.experiment.runs import FORMAT_1, Watcher, command, interrupt
from tests.report.studies import BARE, HOSTILE, SMALL, carried, hostile, source, words

pytestmark = pytest.mark.long


def test_the_answer_names_just_the_differences_that_the_closing_table_marks(small):
    found, scope = answer(RunView(small)), Scope.of(small)
    assert found.lead.endswith("from the control, mf, in 1 of the 2 other arms.")
    alike, differing = found.sentences[:2]
    assert (differing.arms, alike.arms) == (["random"], ["twin"])
    assert alike.words.startswith("equals the control in")
    for row in small.headlines.query("arm == 'random'").itertuples():
        label = scope.metrics[row.metric].lower()
        assert (f"higher {label}" in differing.words) == (row.clear and row.diff > 0)
        assert (f"lower {label}" in differing.words) == (row.clear and row.diff < 0)
    assert found.lead in words(small, "answer")


def test_equal_arms_give_no_clear_difference(tmp_path):
    run = mira.run(BARE | {"replicates": 2, "arms": {"a": {}, "b": {}}}, tmp_path)
    assert "There is no clear difference from the control, a." in words(run, "answer")


def test_the_same_results_give_the_same_page_wherever_they_lie(small, tmp_path):
    copy = shutil.copytree(small.folder, tmp_path / "elsewhere")
    assert mira.open_run(copy).report().read_text("utf-8") == source(small)


def test_one_arm_replicate_and_step_give_a_description(tmp_path):
    run = mira.run(BARE, tmp_path)
    assert f"Satisfaction was {run.headlines['mean'].item():#.3g}." in words(run, "answer")
    assert "differences" not in carried(run)["figures"]
    assert "nan" not in words(run).split()


@pytest.mark.parametrize(("after", "finished"), [(2, 0), (6, 1), (15, 3)])
def test_an_interrupted_run_says_so_and_claims_nothing(tmp_path, after, finished):
    with pytest.raises(KeyboardInterrupt):
        mira.run(SMALL, tmp_path, workers=1, progress=Watcher(after, interrupt))
    (run := Run(tmp_path)).report()
    assert f"“interrupted”. {finished} of 12 simulations finished" in words(run)
    assert "each planned to run in the same 4" in words(run)
    assert ("No clear difference can be shown" if finished else "no result yet") in words(run)


def test_a_run_in_which_some_units_fail_has_a_page_of_the_rest(tmp_path, monkeypatch):
    step = mira.Simulation.step
    monkeypatch.setattr(mira.Simulation, "step", lambda s: step(s) if s.unit.arm == "a" else 1 / 0)
    with pytest.raises(FailedRunError) as failure:
        mira.run(BARE | {"arms": {"a": {}, "b": {}}}, tmp_path, workers=1)
    assert "1 of 2 simulations finished" in words(failure.value.run)
    assert "ZeroDivisionError" in words(failure.value.run)


def test_a_fault_in_drawing_leaves_the_run_complete(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("mira.report.page.page", lambda run: 1 / 0)
    assert mira.run(BARE, tmp_path).status == "complete"
    assert "mira report" in caplog.text
    assert not list(tmp_path.glob("*report*"))


def test_a_resume_without_a_report_leaves_no_stale_one(small, tmp_path):
    copy = shutil.copytree(small.folder, tmp_path / "copy")
    mira.run(out=copy, resume=True, report=False)
    assert not (copy / "report.html").exists()


def test_a_folder_without_its_bulky_tables_still_has_a_page(small, tmp_path):
    ignored = shutil.ignore_patterns("trace", "portraits", "interactions")
    (run := Run(shutil.copytree(small.folder, tmp_path / "copy", ignore=ignored))).report()
    assert "No cycle was recorded" in words(run)
    assert "over-time" in carried(run)["figures"]


def test_users_text_stays_text_beside_the_fidelity_of_real_data(tmp_path):
    run = mira.run(hostile(tmp_path), tmp_path / "run", workers=1)
    assert "<img" not in source(run).partition('<script type="module">')[0]
    assert source(run).count("</script>") == 4
    assert f"={HOSTILE}" in words(run)
    run.report(ids=True)
    assert source(run).count("</script>") == 4
    assert all(HOSTILE in cycle["user"] for cycle in carried(run, "cycles"))
    real = run.fidelity.set_index("measure")["real"]["mean_rating"]
    assert f"Mean rating {real:.3f}" in words(run, "fidelity")
    assert "The truth is a factor model" in words(run, "assumptions")


def test_the_page_holds_the_scenario_that_repeats_it(small):
    text = html.unescape(source(small).partition("<pre>")[2].partition("</pre>")[0])
    assert tomllib.loads(text) == tomllib.loads((small.folder / "scenario.toml").read_text())


def test_the_inspector_drops_steps_until_it_fits(small, monkeypatch):
    scope = Scope.of(view := RunView(small))
    assert {cycle["step"] for cycle in carried(small, "cycles")} == {1, 2, 3, 4}
    limit = len(inspector.packed_cycles(view, scope)) * 2 // 3
    monkeypatch.setattr(inspector, "_MOST_BYTES", limit)
    assert 0 < len(inspector.packed_cycles(view, scope)) <= limit


def test_a_damaged_cache_of_the_drawing_library_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr("vl_convert.javascript_bundle", lambda **_: "first")
    assert packing.vega() == "first"
    monkeypatch.setattr("vl_convert.javascript_bundle", lambda **_: "second")
    assert packing.vega() == "first"
    (cached,) = tmp_path.iterdir()
    cached.write_text(cached.read_text()[:-1])
    assert packing.vega() == "second"


@pytest.mark.slow
def test_the_page_of_a_hundred_thousand_users_is_small(tmp_path):
    world = {"users": 100_000, "items": 2000, "history": 5}
    run = mira.run(
        {"steps": 4, "replicates": 1, "world": world, "recommender": {"cycle": "direct"}}, tmp_path
    )
    assert len(source(run).encode()) < 5_000_000
    assert len(run.read("portraits")) < 3000


def test_the_scenario_on_a_page_keeps_the_format_of_its_run(tmp_path):
    run = mira.open_run(shutil.copytree(FORMAT_1, tmp_path / "run"))
    run.report()
    assert "<pre>format = 1\n" in source(run)


def test_the_answer_says_what_its_arms_are(small):
    said = words(small, "answer")
    assert "mf . The control: items are ranked by biased-mf (matrix factorization" in said
    assert "Like the control, but items are ranked by random (unseen items drawn" in said


def test_the_inspector_tells_of_a_tie_at_the_top_as_an_explanation_does(tmp_path):
    paper = {"recommender": {"cycle": "paper", "backend": "cosine"}, "trace": {"users": 6}}
    run = mira.run(BARE | paper, tmp_path)
    tied = [cycle for cycle in carried(run, "cycles") if "Tied with" in cycle["why"]]
    for cycle in tied[:3]:
        first, second, *_ = run.explain(cycle["user"], 1)["slate"]
        assert cycle["why"].startswith(first["title"])
        assert first["tie"] in cycle["why"]
        assert f"neighbours rated it ({len(first['neighbours'])})" in cycle["why"]
        assert f"{second['title']}, was rated by {len(second['neighbours'])} " in cycle["why"]
    assert list(tied[0]["codelets"]) == ["cluster"]


def test_the_page_and_the_terminal_speak_of_clicks_in_a_click_log(capsys, tmp_path):
    rows = [f"u{user},i{(user * 3 + n) % 30}" for user in range(20) for n in range(10)]
    (log := tmp_path / "log.csv").write_text("\n".join(["user,item", *rows]))
    scenario = {"steps": 2, "replicates": 1, "world": {"data": str(log)}}
    run = mira.run(scenario | {"recommender": {"cycle": "direct"}}, tmp_path / "run")
    said = str(carried(run, "cycles"))
    assert "takes 1 item" in said
    assert "gives a" not in said
    assert '"rating"' not in said
    assert not {"ratings", "polarization"} & set(carried(run)["figures"])
    for asked in ["trace", run.folder, "--step=1"], ["recommend", "--data", log, "--trace"]:
        tree = command(capsys, *asked, "--user=u1")[1]
        assert "taken: 1" in tree
        assert not re.search(r"\b(rated|rating|raters)\b", tree)
        assert '"rated"' in command(capsys, *asked, "--user=u1", "--json")[1]
