"""Third-party code: its state never reaches another unit, and its source is part of a run."""

import os
import runpy
import shutil
import subprocess
import sys

import pytest

import mira
from mira.core import loader
from mira.core.errors import PluginError
from mira.experiment.code import sources
from mira.modules.backends.baselines import Popular
from tests.experiment.runs import ROOT, SMALL, Watcher, differing, stop_at

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("registries")]
BASE = SMALL | {"steps": 4, "record": [], "arms": {}, "metrics": ["acceptance"]}
MINE = BASE | {"cohorts": {"everyone": {"user": "mine", "organic": 0}}}
USER = """
import random
import numpy as np
from mira.plugins import USERS, User
{top}

@USERS.register("mine")
class Mine(User):
    visits, log = 0, []
    {declared}

    def choose(self, slate):
        global total
        {change}
        return slate[{number} % len(slate)]
"""
RING = """
class Node:
    n = 0
ring = [Node() for _ in range(30)]
for node in ring:
    node.others = ring[:]
"""
TABLE = "table = {n: [n] for n in range(200)}"
FRAME = "import pandas as pd; frame = pd.DataFrame([[0]])"
STATEFUL = {
    "object": ("", "", "self.visits += 1", "self.visits"),
    "class": ("", "STATE = ()", "Mine.visits += 1", "Mine.visits // 7"),
    "class's list": ("", "STATE = ()", "self.log.append(0)", "len(self.log) // 7"),
    "new on class": ("", "STATE = ()", "Mine.n = getattr(Mine, 'n', 0) + 1", "Mine.n // 7"),
    "module": ("total = 0", "STATE = ()", "total += 1", "total // 7"),
    "generator": ("rng = np.random.default_rng(0)", "STATE = ()", "", "rng.integers(9)"),
    "global generators": ("", "STATE = ()", "", "(random.randrange(9) + np.random.randint(9))"),
    "own objects": (RING, "STATE = ()", "ring[0].n += 1", "ring[0].n // 7"),
    "large table": (TABLE, "STATE = ()", "table[5][0] += 1", "table[5][0] // 7"),
    "frame": (FRAME, "STATE = ()", "frame.iloc[0, 0] += 1", "int(frame.iloc[0, 0]) // 7"),
    "lazy helper": ("", "STATE = ()", "import helper", "helper.count() // 7"),
}
HELPER = "N = 0\ncalls = []\ndef count():\n    calls.append(0)\n    return len(calls)\n"


@pytest.fixture
def code(tmp_path):
    """A folder for plug-ins, whose modules last one test."""
    (folder := tmp_path / "code").mkdir()
    (folder / "helper.py").write_text(HELPER)
    yield folder
    forget(folder)


def forget(folder):
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(folder)):
            del sys.modules[name]


def user_file(folder, top="", declared="", change="", number="0"):
    text = USER.format(top=top, declared=declared, change=change, number=number)
    (folder / "mine.py").write_text(text)
    return folder / "mine.py"


def resumed_from(scenario, tmp_path):
    """The step from which an interrupted unit goes on, to the files of an undisturbed run."""
    mira.run(scenario, tmp_path / "whole", workers=1)
    stop_at(4 + 3, scenario, tmp_path / "cut")
    mira.run(out=tmp_path / "cut", resume=True, progress=(watcher := Watcher()))
    assert differing(tmp_path / "whole", tmp_path / "cut") == []
    (step,) = watcher.left.values()
    return step


@pytest.mark.parametrize("kind", STATEFUL)
def test_undeclared_state_is_replayed_and_reaches_no_other_unit(code, tmp_path, kind):
    mira.load_plugin(user_file(code, *STATEFUL[kind]))
    assert resumed_from(MINE, tmp_path) == 0
    assert mira.open_run(tmp_path / "cut").explain("1", 4, replicate=1)["slate"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["object", "class", "global generators", "lazy helper"])
def test_workers_give_the_same_files_whatever_state_is_kept(code, tmp_path, kind):
    mira.load_plugin(user_file(code, *STATEFUL[kind]))
    for workers in 1, 2:
        mira.run(MINE | {"replicates": 3}, tmp_path / str(workers), workers=workers)
    assert differing(tmp_path / "1", tmp_path / "2") == []


def test_declared_state_goes_on_from_its_checkpoint(code, tmp_path):
    mira.load_plugin(user_file(code, "", "STATE = ('visits',)", "self.visits += 1", "self.visits"))
    assert resumed_from(MINE, tmp_path) == 2


@pytest.mark.parametrize(
    ("declared", "step"),
    [({}, 0), ({"STATE": ("lessons",)}, 0), ({"STATE": ("lessons", "trainer")}, 2)],
)
def test_a_subclass_of_ours_is_saved_only_by_a_whole_state_of_its_own(
    tmp_path, backends, declared, step
):
    ours = backends.entries["mf"]
    mine = type("Mine", (ours.factory,), {"lessons": 0, **declared})
    backends.register("mine", ours.settings)(mine)
    recommender = {"cycle": "direct", "backend": "mine"}
    assert resumed_from(BASE | {"recommender": recommender}, tmp_path) == step


RULE = """
from mira.plugins import DRIFTS, Settings

@DRIFTS.register("mine")
class Mine(Settings):
    _moves: int = 0

    def move(self, tastes, traits):
        self._moves += 1
        return tastes + 0.1 * self._moves * traits
"""


def test_a_rule_that_remembers_in_its_settings_starts_each_unit_afresh(code, tmp_path, caplog):
    (code / "rule.py").write_text(RULE)
    mira.load_plugin(code / "rule.py")
    scenario = BASE | {"cohorts": {"everyone": {"drift": "mine"}}, "record": ["users"]}
    assert resumed_from(scenario, tmp_path) == 0
    assert "changed `_moves`" in caplog.text


def test_a_rule_that_declares_no_memory_goes_on_from_its_checkpoint(code, tmp_path):
    rule = RULE.replace("_moves: int = 0", "STATE: ClassVar = ()").replace("self._moves += 1", "")
    (code / "rule.py").write_text("from typing import ClassVar" + rule.replace("self._moves", "1"))
    mira.load_plugin(code / "rule.py")
    assert resumed_from(BASE | {"cohorts": {"everyone": {"drift": "mine"}}}, tmp_path) == 2


def assert_refused(folder, words):
    with pytest.raises(mira.MiraError, match=f"(?s)Cannot resume.*{words}"):
        mira.run(out=folder, resume=True)


@pytest.mark.parametrize(
    ("top", "change", "edited"),
    [
        ("import helper", "", "helper"),
        ("", "if not slate: from helper import N", "helper"),
        ("from importlib import import_module", "import_module('hel' + 'per')", "helper"),
        ("", "from kit import outer", "kit.inner"),
    ],
)
def test_an_edit_to_a_file_that_a_plug_in_imports_is_refused(code, tmp_path, top, change, edited):
    (code / "kit").mkdir()
    for name, text in {
        "__init__": "",
        "outer": "def f():\n from . import inner",
        "inner": "",
    }.items():
        (code / f"kit/{name}.py").write_text(text)
    mira.load_plugin(user_file(code, top, change=change))
    stop_at(1, MINE, tmp_path / "run")
    (code / "kit/unused.py").write_text("")
    stop_at(1, None, tmp_path / "run", resume=True)
    (code / f"{edited.replace('.', '/')}.py").write_text("N = 1")
    assert_refused(tmp_path / "run", f"the source of {edited} was")
    forget(code)
    assert_refused(tmp_path / "run", f"the source of {edited} was")


def install(site, name, version="1.0", files=(), requires=""):
    (facts := site / f"{name}-1.0.dist-info").mkdir(exist_ok=True)
    (facts / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n{requires}")
    (facts / "RECORD").write_text("".join(f"{file},,\n" for file in files))
    return facts


def test_faiss_may_be_installed_before_resuming(finished, tmp_path, monkeypatch):
    install(tmp_path, "faiss_gpu")
    monkeypatch.syspath_prepend(tmp_path)
    assert mira.run(out=finished, resume=True).manifest["versions"]["faiss-gpu"] == "1.0"


@pytest.mark.parametrize("name", ["networkx", "faiss-cpu", "acme-models", "acme-base"])
def test_an_upgraded_library_is_refused(code, tmp_path, monkeypatch, name):
    (site := tmp_path / "site").mkdir()
    (site / "models.py").write_text("")
    install(site, "acme_models", files=["models.py"], requires="Requires-Dist: acme-base>=1\n")
    install(site, "acme_base")
    install(site, name.replace("-", "_")) if "acme" not in name else None
    monkeypatch.syspath_prepend(site)
    mira.load_plugin(user_file(code, change="if not slate: import models"))
    stop_at(1, MINE, tmp_path / "run")
    install(site, name.replace("-", "_"), "2.0")
    assert_refused(tmp_path / "run", f'the version of {name} was "1.0" and is now "2.0"')


@pytest.mark.parametrize("edited", ["helper.py", "weights.txt"])
def test_an_edit_anywhere_in_an_installed_plug_in_is_refused(code, tmp_path, monkeypatch, edited):
    (package := code / "acme_users").mkdir()
    for name in "__init__.py", edited:
        (package / name).write_text("")
    user_file(package)
    facts = install(code, "acme_users", files=["acme_users/mine.py"])
    (facts / "entry_points.txt").write_text("[mira.plugins]\nacme = acme_users.mine\n")
    monkeypatch.syspath_prepend(code)
    monkeypatch.setattr(loader, "_entry_points", loader._entry_points.__wrapped__)
    monkeypatch.setattr(loader, "_TRIED", set())
    loader.load_installed()
    stop_at(1, MINE, tmp_path / "run")
    (package / edited).write_text("1")
    assert_refused(tmp_path / "run", "the source of acme_users")


@pytest.mark.parametrize(
    ("file", "before", "after"),
    [
        ("mine.py", "slate[pick", "slate[1 + pick"),
        ("mine.py", "'first': 0", "'first': 1"),
        ("mine.py", "return PLACES", "return -PLACES"),
        ("helper.py", "len(calls)", "0"),
    ],
)
def test_a_script_may_change_but_not_what_its_components_use(
    code, tmp_path, monkeypatch, file, before, after
):
    top = "import helper\nPLACES = {'first': 0}\ndef pick():\n    return PLACES['first'] + helper.N"
    script = user_file(code, top, number="pick()")
    monkeypatch.syspath_prepend(code)
    runpy.run_path(script, run_name="__main__")
    stop_at(1, MINE, tmp_path / "run")
    script.write_text("resume = True\n" + script.read_text())
    runpy.run_path(script, run_name="__main__")
    stop_at(1, None, tmp_path / "run", resume=True)
    (code / file).write_text((code / file).read_text().replace(before, after))
    runpy.run_path(script, run_name="__main__")
    assert_refused(tmp_path / "run", "the source of (Mine|helper)")


def test_other_source_of_mira_under_the_same_version_is_refused(finished, monkeypatch):
    monkeypatch.setattr(sources, "_mira_digest", lambda: "another")
    assert_refused(finished, "the source of MIRA")


@pytest.mark.slow
def test_the_hash_of_mira_follows_the_code_that_computes_and_not_its_place(tmp_path):
    shutil.copytree(ROOT / "mira", tmp_path / "mira", ignore=shutil.ignore_patterns("__pycache__"))

    def digest_after_editing(name):
        with (tmp_path / "mira" / name).open("a") as file:
            file.write("EDITED = True\n")
        line = "from mira.experiment.code.sources import source_digest as d; print(d('mira'))"
        options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}, "text": True}
        return subprocess.check_output([sys.executable, "-c", line], **options).strip()

    files = "report/page.py", "agents/behaviour/choice.py", "simulation/world.py"
    digests = [*map(digest_after_editing, files)]
    assert (digests[0], len(set(digests))) == (sources.source_digest("mira"), 3)


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_plug_in_that_breaks_its_contract_stops_every_unit(tmp_path, backends, workers):
    @backends.register("broken")
    class Broken(Popular):
        def learn(self, ratings):
            raise PluginError("broken gave NaN.")

    arms = {"broken": {"recommender.backend": "broken"}, "mf": {}}
    with pytest.raises(PluginError, match="broken gave NaN"):
        mira.run(BASE | {"arms": arms, "steps": 100_000}, tmp_path, workers=workers)
    assert (mira.Run(tmp_path).status, mira.Run(tmp_path).finished) == ("failed", 0)
