import json
import random
from typing import ClassVar

import numpy as np
import pytest

from mira.agents.preferences import PREFERENCES, PreferenceModel
from mira.modules.rerankers import RERANKERS
from mira.plugins import (
    CHURNS,
    CODELETS,
    DRIFTS,
    METRICS,
    USERS,
    CodeletSettings,
    Metric,
    MiraError,
    Proposal,
    Settings,
    User,
)
from mira.scenario.hooks import HOOKS, Hook
from mira.scenario.reference import catalogue_of_parts
from mira.testing import ContractError, check_component, verdicts
from mira.testing.placement import PLACES, place
from mira.testing.simulations import STEPS, Runs
from tests.experiment.runs import command

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("registries")]
QUICK = {
    "mmr",
    "pam = standard",
    "habituation",
    "cascade",
    "blocks",
    "camps",
    "gini",
    "unhappy",
    "mf",
}
OWN = [
    pytest.param(kind, name, marks=() if name in QUICK else pytest.mark.slow)
    for kind, names in catalogue_of_parts().items()
    if kind in PLACES
    for name in names
]


@pytest.mark.parametrize(("kind", "name"), OWN)
def test_each_of_our_components_passes_every_check(kind, name, tmp_path):
    component, scenario = {"name": name}, None
    if name == "file":
        (path := tmp_path / "ties.csv").write_text("".join(f"{n},{n + 1}\n" for n in range(1, 30)))
        component["path"] = str(path)
    if name == "curiosity":
        scenario = {"recommender.backend": {"name": "traits", "sweeps": 6, "warm_sweeps": 3}}
    assert [it for it in verdicts(kind, component, scenario) if it.fault or it.skipped] == []


def test_each_of_our_metrics_has_a_value_to_compare():
    for name in METRICS.entries:
        metric = {"name": name} | ({"latest": 5} if name == "observed_polarization" else {})
        found = Runs(place("metrics", metric, None)).expected[STEPS]
        assert f"the metric '{name}' of 'all'" in found


def test_a_churn_rule_gets_no_setting_of_the_one_that_it_replaces():
    assert not any(verdict.skipped for verdict in verdicts("churns", "none"))


class Overflowing(Settings):
    def risk(self, moods):
        return np.full_like(moods, 2)


class GlobalDrift(Settings):
    def move(self, tastes, traits):
        return tastes + np.random.normal(0, 0.1, tastes.shape)  # noqa: NPY002


class GlobalUser(User):
    def choose(self, slate):
        return random.choice(slate)


class Unseeded(Metric):
    def measure(self, group):
        return np.random.default_rng().random()


def by_place_in_block(settings, candidates):
    return np.array([np.roll(row, place) for place, row in enumerate(candidates.items)])


class Counting(Hook):
    STATE = ("steps",)
    steps = 0

    def after_step(self, simulation):
        self.steps += 1

    def step_columns(self, simulation):
        return {"count": self.steps}


class Countdown(Hook):
    def step_columns(self, simulation):
        return {"left": simulation.setup.steps - simulation.now}


class ForgetfulHook(Counting):
    STATE = ()


class ForgetfulUser(User):
    STATE = ()
    visits = 0

    def rate(self, item):
        self.visits += 1
        return 1 + self.visits % 5


class ForgetfulCodelet:
    STATE = ()

    def __init__(self, settings, mind):
        self.period = 1

    def retrain(self):
        self.period += 1

    def propose(self, scene, count):
        return Proposal.silent(len(scene.users), lambda items: np.float32(items % self.period))


class FirstCatalogue(Hook):
    def __init__(self, settings, simulation):
        self.shown = np.zeros(len(simulation.items))

    def after_step(self, simulation):
        self.shown += simulation.items.shown


class FirstUsers(PreferenceModel):
    TABLE: ClassVar = np.linspace(-1, 1, 40)

    def affinity(self, people, users, items):
        return (self.TABLE[users] * np.cos(items).T).T


class OnePick(Hook):
    def user_columns(self, simulation):
        counts = simulation.people.visits.counts
        return {"pick": np.repeat(counts, np.maximum(counts, 1))}


class NoRepeats(Hook):
    def after_step(self, simulation):
        histories = simulation.people.histories
        assert histories.distinct().lengths.sum() == histories.rows.lengths.sum()


RESUME = "resumes_from_a_saved_state: .* at step 4, in "
FAULTY = [
    (CHURNS, Overflowing, "runs_with_valid_results: in `risk`, gave .* outside 0 to 1"),
    (DRIFTS, GlobalDrift, "repeats_with_the_same_seed: .* global generator"),
    (USERS, GlobalUser, "repeats_with_the_same_seed: .* the items taken; .* global generator"),
    (METRICS, Unseeded, "repeats_with_the_same_seed: .* the metric 'faulty' .* unseeded"),
    (RERANKERS, by_place_in_block, "ignores_threads_and_blocks: .* the same block"),
    (HOOKS, Countdown, "ignores_the_length_of_the_run: .* 'left' .* depend on `steps`"),
    (HOOKS, ForgetfulHook, RESUME + "the column 'count' of `steps`; STATE must name"),
    (USERS, ForgetfulUser, RESUME + "the ratings; STATE must name"),
    (CODELETS, ForgetfulCodelet, RESUME + "the slates; STATE must name"),
    (HOOKS, FirstCatalogue, r"survives_arrivals_and_departures: line \d+ of test_simulations"),
    (PREFERENCES, FirstUsers, "survives_arrivals_and_departures: .* IndexError"),
    (HOOKS, OnePick, "survives_several_picks_a_visit: in `user_columns`, gave values of 'pick'"),
    (HOOKS, NoRepeats, "survives_items_taken_again: .* AssertionError"),
]


@pytest.mark.parametrize(
    ("registry", "faulty", "fault"), FAULTY, ids=[row[1].__name__ for row in FAULTY]
)
def test_a_fault_is_named_with_its_cause(registry, faulty, fault):
    registry.register("faulty", CodeletSettings if registry is CODELETS else Settings)(faulty)
    with pytest.raises(ContractError, match=f"'faulty' in the .* cycle fails {fault}"):
        check_component(None, "faulty")


def unpassed(name, scenario=None):
    found = verdicts("hooks", name, scenario)
    return {it.check: it.fault or it.skipped for it in found if it.fault or it.skipped}


def test_resuming_is_skipped_without_a_state_of_its_own():
    HOOKS.register("declared")(Counting)
    HOOKS.register("heir")(type("Heir", (Counting,), {}))
    assert unpassed("declared") == {}
    reason = (
        "'heir' has no STATE of its own, so an interrupted unit starts again. "
        "If nothing in it changes, declare STATE: ClassVar = ()"
    )
    assert unpassed("heir") == {"resumes_from_a_saved_state": reason}


def test_a_refusal_of_a_variation_is_no_fault():
    @HOOKS.register("picky")
    class Picky(Hook):
        STATE = ()

        def __init__(self, settings, simulation):
            if simulation.setup.world.repeats:
                raise MiraError("It needs a world without repeats.")

    assert unpassed("picky") == {"survives_items_taken_again": "It needs a world without repeats"}


def test_the_command_takes_settings_and_scenario_keys(tmp_path, capsys):
    class AttributeSettings(Settings):
        key: str

    @HOOKS.register("attribute", AttributeSettings)
    class Attribute(Hook):
        def user_columns(self, simulation):
            return {"copy": simulation.people.attributes[self.settings.key]}

    (people := tmp_path / "people.csv").write_text("user,age\n1,young\n2,old\n")
    words = "check-component", "attribute", "--set", "key=age"
    status, printed, _ = command(capsys, *words, "--json")
    assert (status, "KeyError: 'age'" in json.loads(printed)[-1]["fault"]) == (1, True)
    status, printed, _ = command(capsys, *words, "--scenario", f"world.people={people}")
    assert (status, "skipped" in printed) == (0, True)
    assert command(capsys, "check-component", "random")[0] == 2
    assert command(capsys, "check-component", "random", "--kind", "churns")[0] == 0
