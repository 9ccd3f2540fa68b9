import runpy

import numpy as np
import pandas as pd
import pytest

import mira
from tests.experiment.runs import ROOT

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("registries")]
EXAMPLES = ROOT / "examples"


@pytest.mark.slow
@pytest.mark.parametrize(("library", "model"), [("implicit", "als"), ("cornac", "bpr")])
def test_another_librarys_model_keeps_the_contract_and_beats_chance(library, model):
    pytest.importorskip(library)
    mira.load_plugin(EXAMPLES / f"{library}_{model}.py")
    mira.check_backend(name := f"{library}-{model}")
    pleasure = {}
    for backend in name, "random":
        simulation = mira.Simulation({"recommender": {"cycle": "direct", "backend": backend}})
        simulation.step()
        pleasure[backend] = simulation.metrics().satisfaction["all"]
    assert pleasure[name] > pleasure["random"] + 0.2


@pytest.mark.parametrize("cycle", ["lida", "direct"])
def test_the_lottery_is_the_standard_module_when_cold_and_changes_slates_when_hot(cycle):
    mira.load_plugin(EXAMPLES / "numpy_module.py")

    def slates(module):
        recommender = {"cycle": cycle, "modules.global_workspace": module}
        scenario = {f"recommender.{key}": value for key, value in recommender.items()}
        simulation = mira.Simulation(scenario | {"world": {"users": 60, "items": 200}})
        simulation.step()
        return simulation.people.visits.slates

    cold, hot = (slates({"name": "lottery", "temperature": heat}) for heat in (0, 5))
    assert np.array_equal(cold, slates("standard"))
    assert (hot != cold).mean() > 0.5


def test_the_audit_speaks_in_the_owners_ids(tmp_path):
    example = mira.load_plugin(EXAMPLES / "audit_ranker.py")
    mira.check_backend("watched-next")
    log = mira.Simulation({"world": {"users": 40, "items": 60, "history": 20}}).data.to_frame()
    log = log.assign(user="c-" + log.user, item="sku-" + log.item)
    log.to_csv(tmp_path / "log.csv", index=False)
    run = example.audit(str(tmp_path / "log.csv"), tmp_path / "audit", steps=2)
    taken = run.read("interactions", arm="watched-next")
    assert set(taken.user) <= set(log.user)
    assert set(taken.item) <= set(log.item)
    assert run.summary.query("arm == 'watched-next' and metric == 'coverage'")["diff"].all()


def test_the_example_policy_starts_at_random_and_learns_to_beat_it():
    pytest.importorskip("gymnasium")
    example = runpy.run_path(str(EXAMPLES / "gym_policy.py"))
    env = example["PopulationEnv"]({"steps": 20, "world": {"users": 1000, "items": 150}})
    for seed in range(3):
        chance, learnt = (example["episode"](env, seed, learning) for learning in (False, True))
        assert learnt[0] == chance[0]
        assert np.mean(learnt[10:]) > np.mean(chance[10:]) + 0.02


@pytest.fixture
def providers(tmp_path):
    """A world in which `big` provides two items in three, and five others share the rest."""
    log = mira.Simulation({"world": {"users": 60, "items": 90, "history": 15}}).data.to_frame()
    log.to_csv(tmp_path / "log.csv", index=False)
    items = pd.DataFrame({"item": sorted(set(log.item), key=int)})
    items["provider"] = [f"small{n % 5}" if n % 3 == 0 else "big" for n in items.index]
    items.to_csv(tmp_path / "items.csv", index=False)
    world = {"data": str(tmp_path / "log.csv"), "catalogue": str(tmp_path / "items.csv")}
    return {"steps": 2, "world": world}, items.set_index("item").provider


def test_a_table_decides_what_people_take_and_how_much_they_enjoy_it(tmp_path):
    mira.load_plugin(EXAMPLES / "table_preferences.py")
    ids = [str(number) for number in range(1, 41)]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 40)), ids, ids)
    table.to_csv(tmp_path / "table.csv", index_label="user")
    (scenario := tmp_path / "table.toml").write_text("""
        steps = 3
        replicates = 2
        world = { users = 40, items = 40, history = 5, preferences = { name = "table", path = "table.csv" } }
        cohorts.everyone = { choice = "best", noise = 0, organic = 0 }
        turnover.new_items = 1
        record = ["slates"]
        arms = { random.recommender.backend = "random", oracle.recommender.backend = "oracle" }
    """)  # noqa: E501
    run = mira.run(scenario, tmp_path / "run")
    slates = run.read("slates")
    slates["value"] = table.stack().reindex(zip(slates.user, slates.item, strict=True)).array
    slates = slates.fillna({"value": 0})
    visit = ["arm", "replicate", "step", "user"]
    taken = slates[slates.taken].set_index(visit).value.sort_index()
    assert np.allclose(taken, slates.groupby(visit).value.max())
    measured = run.metrics.query("metric == 'satisfaction' and group == 'all'")
    measured = measured.set_index(visit[:3]).value.sort_index()
    assert np.allclose(measured, taken.groupby(visit[:3]).mean(), atol=1e-5)
    assert taken["oracle"].mean() > taken["random"].mean() + 0.1


@pytest.mark.parametrize("cycle", ["lida", "direct"])
def test_the_cap_limits_each_providers_part_of_a_slate(providers, cycle):
    mira.load_plugin(EXAMPLES / "provider_cap.py")
    scenario, provider = providers

    def most_of_one_provider(rerank):
        recommender = {"cycle": cycle, "slate": 5, "rerank": rerank}
        simulation = mira.Simulation(scenario | {"recommender": recommender})
        simulation.step()
        assert {len(user.slate) for user in simulation.agents} == {5}
        return max(provider[user.slate].value_counts().max() for user in simulation.agents)

    assert most_of_one_provider([]) >= 4
    assert most_of_one_provider([{"name": "provider-cap", "most": 2}]) == 2


def test_provider_concentration_is_herfindahls_index_of_the_recorded_slates(providers, tmp_path):
    mira.load_plugin(EXAMPLES / "provider_exposure.py")
    scenario, provider = providers
    more = {"replicates": 1, "record": ["slates"], "metrics": ["provider_concentration"]}
    run = mira.run(scenario | more, tmp_path / "run")
    slates = run.read("slates", step=2)
    exposure = (1 / slates.position).groupby(provider[slates.item].array).sum()
    (value,) = run.read("metrics", step=2, group="all").value
    assert value == pytest.approx(((exposure / exposure.sum()) ** 2).sum())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "kind", "name"),
    [
        ("table_preferences.py", "preferences", "table"),
        ("provider_cap.py", "rerankers", "provider-cap"),
        ("provider_exposure.py", "metrics", "provider_concentration"),
    ],
)
def test_the_examples_of_the_seams_pass_the_checker(providers, file, kind, name):
    mira.load_plugin(EXAMPLES / file)
    world = {f"world.{key}": value for key, value in providers[0]["world"].items()}
    mira.check_component(kind, name, world)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_studios_find_an_audience_in_a_batch_run():
    rows = runpy.run_path(str(EXAMPLES / "mesa_model.py"))["experiment"]()
    audience = rows.groupby("studios").audience.sum()
    assert audience[0] == 0 < audience[2] < audience[6]
    assert rows.groupby(["studios", "replicate"]).Step.nunique().min() >= 8
