"""A program that follows the manual of release 0.1.0 keeps working."""

import runpy
from importlib import import_module
from pathlib import Path

import pytest

import mira
from tests.manual import run_blocks

HERE = Path(__file__).parent
_, *_SECTIONS = (HERE / "manual.md").read_text("utf-8").split("\n## ")
PAGES = dict(section.split("\n", 1) for section in _SECTIONS)
NAMES = {
    "mira": "Evaluation MiraError Recommender Run Simulation User check_backend evaluate "
    "load_plugin open_run read_ratings run run_reproduction",
    "mira.plugins": "BACKENDS BOREDOMS CHOICES CHURNS CODELETS CYCLES DRIFTS INFLUENCES METRICS "
    "MODULES NETWORKS REPRODUCTIONS SCHEMES STYLES TASTES USERS NOTHING Blueprint Broadcast Claim "
    "CodeletSettings Context Draft Event EventRanker FactorModel Factors Field Findings Material "
    "Mean Metric MiraError Proposal Ranking Ratings Rows ScoringModel Settings Slate User tie",
    "mira.metrics.metric": "METRICS Mean Metric SampledMean",
    "mira.learn.raters": "beta_raters rule_labels",
}


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_the_released_manuals_examples_run(page, tmp_path):
    run_blocks(PAGES[page], tmp_path)


@pytest.mark.parametrize("module", NAMES)
def test_the_released_names_are_where_they_were(module):
    assert [
        name for name in NAMES[module].split() if not hasattr(import_module(module), name)
    ] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "library", "key", "name"),
    [
        ("implicit_als", "implicit", "backend", "implicit-als"),
        ("cornac_bpr", "cornac", "backend", "cornac-bpr"),
        ("audit_ranker", "mira", "backend", "watched-next"),
        ("numpy_module", "mira", "modules.global_workspace", "lottery"),
    ],
)
def test_the_released_plug_ins_serve(file, library, key, name, registries):
    pytest.importorskip(library)
    mira.load_plugin(HERE / "examples" / f"{file}.py")
    simulation = mira.Simulation({"steps": 2, "world.users": 50, f"recommender.{key}": name})
    simulation.run_model()
    assert all(len(user.slate) == 10 for user in simulation.agents)


@pytest.mark.slow
@pytest.mark.parametrize(("file", "shown"), [("custom_user", "loyal"), ("gym_policy", "0.")])
def test_the_released_scripts_run(file, shown, capsys):
    runpy.run_path(str(HERE / "examples" / f"{file}.py"), run_name="__main__")
    assert shown in capsys.readouterr().out
