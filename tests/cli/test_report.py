import pytest

import mira
from tests.experiment.runs import command, ratings_file, scenario_file
from tests.report.studies import BARE, check_legible

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return mira.run(BARE, tmp_path_factory.mktemp("run"), report=False).folder


@pytest.mark.parametrize("flags", [[], ["--no-report"]])
def test_a_run_writes_its_report_unless_told_not_to(capsys, tmp_path, flags):
    out = tmp_path / "run"
    status, _, notes = command(capsys, "run", scenario_file(tmp_path, BARE), "--out", out, *flags)
    assert status == 0
    assert (out / "report.html").exists() == ("report.html" in notes) == (not flags)


def test_report_writes_the_page_and_the_figures(capsys, folder, tmp_path):
    flags = ["--figures", tmp_path / "figures", "--format", "svg", "--group", "loud"]
    assert command(capsys, "report", folder, "--out", tmp_path / "page.html", *flags)[0] == 0
    assert "Does personalisation help?" in (tmp_path / "page.html").read_text("utf-8")
    assert {path.suffix for path in (tmp_path / "figures").iterdir()} == {".svg"}
    assert "Users: loud" in (tmp_path / "figures/over-time.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", "mine.txt"], "already exists"),
        (["--figures", "."], "not an empty folder"),
        (["--figures", "new", "--format", "jpg"], "Unknown format"),
        (["--figures", "new", "--arm", "other"], "Unknown arm"),
        (["--format", "svg"], "needs --figures"),
        (["--group", "loud"], "need --figures"),
    ],
)
def test_a_mistake_is_named_and_nothing_written(
    capsys, folder, tmp_path, monkeypatch, flags, message
):
    monkeypatch.chdir(tmp_path)
    (mine := tmp_path / "mine.txt").write_text("mine")
    status, _, notes = command(capsys, "report", folder, *flags)
    assert (status, message in notes) == (2, True)
    assert (list(tmp_path.iterdir()), mine.read_text()) == ([mine], "mine")


def test_evaluate_draws_its_back_ends(capsys, tmp_path):
    flags = ["--backend", "biased-mf", "--backend", "popular", "--figures", tmp_path / "figures"]
    flags += ["--width", "3.5in"]
    assert command(capsys, "evaluate", "--data", ratings_file(tmp_path), *flags)[0] == 0
    for path in tmp_path.glob("figures/*.svg"):
        check_legible(path, 252)
    assert ">popular<" in (tmp_path / "figures/accuracy.svg").read_text("utf-8")
    assert (tmp_path / "figures/variety.pdf").exists()


def test_reproduce_draws_its_plots(capsys, tmp_path):
    sets = [
        f"--set={text}" for text in ("traits=[0,1]", "repeats=1", "sweeps=2", 'models=["like"]')
    ]
    flags = ["--data", ratings_file(tmp_path), "--figures", tmp_path / "figures", "--format", "svg"]
    assert command(capsys, "reproduce", "traits", *sets, *flags, "--width", "3.5in")[0] == 0
    for path in tmp_path.glob("figures/*.svg"):
        check_legible(path, 252)
    assert "NDCG@5" in (tmp_path / "figures/accuracy-by-number-of-traits.svg").read_text("utf-8")


@pytest.mark.parametrize("words", ["report run", "evaluate --data x.csv", "reproduce traits"])
@pytest.mark.parametrize(
    ("flags", "message"),
    [("--width 3.5in", "--width needs --figures"), ("--figures new --width 3", "no width")],
)
def test_a_bad_width_is_refused_before_any_work(capsys, words, flags, message):
    status, _, notes = command(capsys, *words.split(), *flags.split())
    assert (status, message in notes) == (2, True)
