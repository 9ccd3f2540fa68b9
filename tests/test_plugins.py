import hashlib
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import mira
from mira import MiraError
from mira.core import loader
from mira.plugins import BACKENDS, EventRanker, FactorModel, Ranking, ScoringModel
from mira.testing import ContractError
from tests.experiment.execution.test_cluster import dask as dask
from tests.experiment.runs import (
    ROOT,
    SMALL,
    command,
    differing,
    ratings_file,
    scenario_file,
    wait_for,
)

pytestmark = pytest.mark.usefixtures("registries")
GLUM = {"style": "glum", "choice": "first", "drift": "fading", "boredom": "borrowed", "organic": 0}
EVERY_KIND = SMALL | {
    "steps": 3,
    "world": SMALL["world"] | {"tastes": "borrowed"},
    "cohorts": {
        "glum": GLUM,
        "fixed": {"user": {"name": "fixed", "stars": 4}, "churn": "borrowed"},
    },
    "society": {"network": "chain", "influence": "contrary"},
    "recommender": {"backend": "last", "slate": 4},
    "arms": {
        "bare": {"recommender": {"cycle": "bare"}},
        "lida": {
            "recommender": {
                "cycle": {"codelets": {"even": True}, "schemes": {"use": ["backwards"]}},
                "modules": {"pam": "borrowed"},
            }
        },
    },
}


@pytest.fixture
def plugin(tmp_path):
    """Named after a library that it imports, which it must not shadow."""
    (tmp_path / "code").mkdir()
    return shutil.copy(ROOT / "tests/every_kind.py", tmp_path / "code/numpy.py")


@pytest.fixture
def finished(plugin, tmp_path, capsys):
    scenario, out = scenario_file(tmp_path, EVERY_KIND), tmp_path / "run"
    status, _, said = command(
        capsys, "run", scenario, "--out", out, "--workers", 1, "--plugin", plugin
    )
    assert status == 0, said
    assert f"--plugin={plugin}" in said
    return mira.open_run(out)


def forget():
    loader.unload(loader.LOADED.values())


def test_every_kind_of_component_takes_part_in_a_run(finished, plugin):
    ratings = finished.users.dropna(subset="rating").groupby("cohort").rating.unique()
    assert ratings.map(list).to_dict() == {"glum": [1], "fixed": [4]}
    slates = finished.read("slates", arm="bare", replicate=0, step=1)
    assert all(
        items.astype(int).is_monotonic_decreasing for _, items in slates.groupby("user").item
    )
    assert "taste_size" in set(finished.summary.metric)
    assert finished.traces.content.str.contains("backwards").any()
    digest = hashlib.sha256(plugin.read_bytes()).hexdigest()
    expected = {"name": "numpy.py", "sha256": digest, "version": None, "path": str(plugin)}
    assert finished.manifest["plugins"] == [expected]


def test_a_run_folder_imports_nothing_but_names_its_plug_in(finished, plugin, capsys):
    folder, user = finished.folder, finished.interactions.query("step == 1").user.iloc[0]
    where = folder, "--user", user, "--step", 1
    for words in (
        ["trace", *where, "--full"],
        ["explain", *where],
        ["run", "--out", folder, "--resume"],
    ):
        forget()
        assert len(mira.open_run(folder).summary)
        status, _, said = command(capsys, *words)
        assert (status, loader.LOADED) == (2, {})
        assert f"numpy.py. Load it with --plugin or mira.load_plugin; it was at {plugin}" in said
        assert command(capsys, "--plugin", plugin, *words)[0] == 0


def test_an_edited_plug_in_replaces_itself_and_cannot_resume_a_run(finished, plugin):
    plugin.write_text(plugin.read_text().replace("The end of", "The tail of"))
    mira.load_plugin(plugin)
    assert BACKENDS.entries["last"].summary == "The tail of the catalogue."
    with pytest.raises(MiraError, match=r"the hash of the plug-in numpy\.py was"):
        mira.run(None, finished.folder, resume=True)


def test_other_commands_take_plug_ins(plugin, tmp_path, capsys):
    data = "--data", ratings_file(tmp_path), "--backend", "last", "--cycle", "bare"
    for words, shown in [
        (["list", "backends"], "sign = 1  Negative puts the first item first."),
        (["list", "users"], "stars = required"),
        (["list", "modules"], "pam = borrowed"),
        (["check", scenario_file(tmp_path, EVERY_KIND)], "is valid"),
        (["recommend", *data, "--user", "u1"], "i"),
        (["evaluate", *data], "last"),
        (["reproduce", "truism"], "One and one"),
        (["check-backend", "last", "--cycle", "bare", "--set", "sign=-1"], "yes"),
    ]:
        forget()
        status, printed, said = command(capsys, *words, "--plugin", plugin, "--plugin", plugin)
        assert (status, shown in printed) == (0, True), said


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("import no_such_library", "at line 3 of bad.py: ModuleNotFoundError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("def (", "SyntaxError: invalid syntax (bad.py, line 3)"),
        ("BACKENDS.register('mf')(dict)", "'mf' is registered twice: it is already MF in MIRA"),
        ("BACKENDS.register('half')(list)", "'half' is registered twice"),
        ("BACKENDS.register(dict)", "needs a name"),
        ("BACKENDS.register('other', dict)", "must subclass Settings"),
    ],
)
def test_a_faulty_plug_in_gets_one_message_and_leaves_nothing(line, message, tmp_path, capsys):
    path, before = tmp_path / "bad.py", dict(BACKENDS.entries)
    path.write_text(f"from mira.plugins import BACKENDS\nBACKENDS.register('half')(dict)\n{line}")
    status, _, said = command(capsys, "list", "--plugin", path)
    assert (status, message in said) == (2, True), said
    assert BACKENDS.entries == before


def test_a_path_that_is_no_python_file_is_refused(tmp_path):
    for path, problem in (tmp_path, "is not a .py file"), (tmp_path / "x.py", "does not exist"):
        with pytest.raises(MiraError, match=problem):
            mira.load_plugin(path)


def install(folder, name, source):
    (facts := folder / f"{name}-1.2.dist-info").mkdir(parents=True)
    (facts / "METADATA").write_text(f"Name: {name}\nVersion: 1.2\n")
    (facts / "entry_points.txt").write_text(f"[mira.plugins]\n{name} = {name}\n")
    (folder / f"{name}.py").write_text(source)


def test_installed_packages_are_loaded_and_a_broken_one_only_warns(tmp_path, monkeypatch, capsys):
    install(tmp_path, "acme_ranker", (ROOT / "tests/every_kind.py").read_text())
    install(tmp_path, "acme_broken", "1 / 0")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(loader, "_entry_points", loader._entry_points.__wrapped__)
    assert command(capsys, "--help")[0] == command(capsys, "run", "--help")[0] == 0
    assert "acme_ranker" not in sys.modules
    status, printed, said = command(capsys, "list", "backends")
    assert (status, "The end of the catalogue." in printed) == (0, True)
    assert "Warning: The plug-in acme_broken failed to load at line 1" in said

    run = mira.run(SMALL | {"steps": 1}, tmp_path / "run", workers=1)
    sent = list(loader.LOADED.values())
    forget()
    with pytest.raises(MiraError, match=r"plug-in acme_ranker 1\.2\. Install that package"):
        mira.open_run(run.folder).trace("1", 1)
    with pytest.raises(MiraError, match="a worker has not loaded it"):
        loader.load_in_worker(sent)


def test_a_worker_gives_up_an_earlier_runs_file_and_needs_no_disk(plugin):
    mira.load_plugin(plugin)
    (sent,) = loader.LOADED.values()
    forget()
    rival = plugin.with_name("rival.py")
    rival.write_text("from mira.plugins import BACKENDS\nBACKENDS.register('last')(dict)")
    mira.load_plugin(rival)
    plugin.unlink()
    loader.load_in_worker([sent])
    assert BACKENDS.entries["last"].settings.model_json_schema()["properties"]["sign"][
        "description"
    ]


@pytest.mark.slow
def test_local_workers_give_the_same_files(finished, tmp_path):
    mira.run(finished.scenario, tmp_path / "shared", workers=2)
    assert differing(finished.folder, tmp_path / "shared") == []


@pytest.mark.slow
def test_dask_workers_that_cannot_see_the_file_give_the_same_files(
    finished, plugin, tmp_path, dask
):
    plugin.unlink()
    dask("scheduler", "--port", "0", "--scheduler-file", (card := tmp_path / "scheduler.json"))
    wait_for(lambda: card.exists() and card.read_text().endswith("}"))
    address = json.loads(card.read_text())["address"]
    dask("worker", address, "--nthreads", "2", "--no-nanny")
    mira.run(finished.scenario, tmp_path / "far", scheduler=address)
    assert differing(finished.folder, tmp_path / "far") == []


@pytest.mark.slow
def test_python_finds_an_installed_plug_in_in_its_workers_too(tmp_path):
    install(
        tmp_path / "site",
        "acme",
        "from mira import User\n" + (ROOT / "tests/every_kind.py").read_text(),
    )
    code = f"import mira; print(mira.run({EVERY_KIND}, 'run', workers=2).manifest['plugins'])"
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(tmp_path / "site")])}
    printed = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=env, text=True
    )
    assert "'version': '1.2'" in printed


def test_a_scorer_and_a_factor_model_of_the_same_scores_give_the_same_lists(tmp_path, monkeypatch):
    monkeypatch.setattr("mira.modules.backends.brute_force._BLOCK", 170)
    users, items = (np.random.default_rng(n).integers(-2, 3, (n, 3)) for n in (30, 40))

    @BACKENDS.register("vectors")
    class Vectors(FactorModel):
        def fit(self, ratings):
            return users, items

    @BACKENDS.register("rows")
    class Scorer(ScoringModel):
        def fit(self, ratings):
            pass

        def scores(self, user):
            return items @ users[user]

    data = mira.read_ratings(ratings_file(tmp_path))
    one, other = (mira.Recommender(data, "direct", b).recommend(n=30) for b in ("vectors", "rows"))
    assert one.equals(other)
    assert len(one) == 30 * 25
    for name in "vectors", "rows":
        with pytest.raises(ContractError, match=r"gave (user vectors|scores) of shape"):
            mira.check_backend(name)


def test_a_ranker_hears_each_rating_once_in_its_owners_ids(tmp_path):
    heard = []

    @BACKENDS.register("careless")
    class Careless(EventRanker):
        def observe(self, events):
            heard.extend(events)

        def recommend(self, user, count, barred):
            assert barred == {event.item for event in heard if event.user == user}
            return [f"i{item // 2}" for item in range(80)]

    recommender = {"cycle": "direct", "backend": "careless", "retrain_every": 1}
    simulation = mira.Simulation(
        {"world.data": str(ratings_file(tmp_path)), "recommender": recommender}
    )
    expected = list(simulation.data.to_frame().itertuples(index=False, name=None))
    for _ in range(3):
        simulation.step()
        assert sorted(heard) == sorted(expected)
        assert all(len(set(user.slate)) == 10 for user in simulation.agents)
        expected += [(user.id, user.item, user.rating) for user in simulation.agents if user.item]

    Careless.recommend = lambda *_: ["sold out"]
    with pytest.raises(MiraError, match="gave the item 'sold out', which is not in the catalogue"):
        simulation.step()


@pytest.mark.parametrize(
    ("best", "fault"),
    [
        (lambda shape: np.zeros(shape), "which is no Ranking"),
        (lambda shape: Ranking(np.zeros(shape), np.zeros(shape)), "and not whole numbers"),
        (
            lambda shape: Ranking(np.full(shape, 70, "i4"), np.zeros(shape, "f4")),
            "items outside -1 to 69",
        ),
        (lambda shape: shape[2], "of test_plugins.py raised IndexError"),
    ],
)
def test_the_command_reports_a_broken_back_end(best, fault, capsys):
    @BACKENDS.register("broken")
    class Broken(BACKENDS.entries["popular"].factory):
        def best(self, users, seen, count):
            return best((len(users), count))

    status, printed, _ = command(capsys, "check-backend", "broken", "--json")
    assert status == 1
    assert fault in json.loads(printed)[-1]["fault"]


@pytest.mark.parametrize("missing", ["learn", "best"])
def test_a_back_end_without_a_required_method_is_told_which(missing):
    methods = {name: lambda *_: None for name in {"__init__", "learn", "best"} - {missing}}
    BACKENDS.register("half")(type("Half", (), methods))
    with pytest.raises(MiraError, match=f"back end 'half' of .* has no method `{missing}`. Write"):
        mira.Simulation({"world.users": 20, "recommender.backend": "half"}).step()
