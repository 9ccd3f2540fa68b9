import sys

import pytest

import mira
from mira.core.errors import MiraError
from mira.experiment.preflight import preflight
from mira.modules.backends import BACKENDS
from mira.modules.backends.wrapper import Wrapper, WrapperSettings
from mira.modules.retrieval import neighbour_index
from mira.real_world import RealWorlds
from mira.scenario import load_scenario

GROWING = {"steps": 5, "world": {"users": 20, "items": 50, "history": 3}, "turnover.new_users": 4}


@pytest.fixture(autouse=True)
def _no_faiss(monkeypatch, registries):
    monkeypatch.setitem(sys.modules, "faiss", None)
    monkeypatch.setattr(neighbour_index, "MOST_EXACT", {"vectors": 30, "ratings": 35})
    BACKENDS.register("wrapped", WrapperSettings)(type("Wrapped", (Wrapper,), {}))


@pytest.mark.parametrize(
    ("recommender", "limit"),
    [
        ({"cycle": "lida"}, 30),
        ({"cycle": "paper", "backend": "wrapped"}, 30),
        ({"cycle": "paper", "backend": "popular"}, 35),
        ({"cycle": "direct", "backend": {"name": "wrapped", "inner": "cosine"}}, 35),
    ],
)
def test_a_run_that_will_outgrow_the_exact_search_is_refused_at_once(recommender, limit, tmp_path):
    arms = {"plain": {"recommender.cycle": "direct"}, "near": {"recommender": recommender}}
    with pytest.raises(MiraError, match=f"over {limit} users needs the extra 'index'"):
        mira.run(GROWING | {"arms": arms}, tmp_path / "run")
    assert not list(tmp_path.rglob("*.parquet"))


@pytest.mark.parametrize(
    "changes",
    [
        {"recommender.cycle": "direct"},
        {"recommender.enabled": False},
        {"turnover.new_users": 2},
        {"schedule": {"3": {"recommender.cycle": "direct"}}},
    ],
)
def test_a_run_that_never_searches_among_so_many_needs_no_index(changes):
    (world,) = preflight(load_scenario(GROWING | changes), RealWorlds())
    assert world["users"] == 20
