import tomllib
from dataclasses import replace

import numpy as np
import pytest

import mira
from mira.core.errors import MiraError
from mira.core.state import export_state, restore_state
from mira.modules.backends import BACKENDS, class_of, protocol, restore_learning, tags_of
from mira.modules.backends.wrapper import Wrapper, WrapperSettings
from mira.scenario import load_scenario
from tests.modules.test_growth import (
    DATA,
    FULL,
    KINDS,
    PAIRS,
    SEEN,
    SMALL,
    USERS,
    Listener,
    answers,
    assert_same,
    context,
    ratings,
    trained,
    with_withheld,
)

PROTOCOLS = [it for it in vars(protocol).values() if getattr(it, "_is_runtime_protocol", False)]
WORLD = {"steps": 5, "replicates": 1, "world": {"users": 30, "items": 40, "history": 6}}


class Plain(Wrapper):
    pass


class PenaltySettings(WrapperSettings):
    penalty: float = 0.1


class Unpopular(Wrapper):
    """Derives an array from the ratings, and declares no STATE."""

    def learn(self, ratings):
        super().learn(ratings)
        self.counts = ratings.item_counts

    def score(self, users, items):
        counts = np.pad(self.counts, (0, len(self.context.catalogue) - len(self.counts)))
        return super().score(users, items) - self.settings.penalty * counts[items]


class Forgetful(Wrapper):
    """Hands on other ratings than it was given, and has a STATE of its own."""

    STATE, fits = ("fits",), 0

    def learn(self, ratings):
        self.fits += 1
        self.inner.learn(ratings.where(ratings.items % 3 > 0))


class Halved(Wrapper):
    def best(self, users, seen, count):
        best = self.inner.best(users, seen, count)
        return best._replace(scores=best.scores / 2)


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setattr(BACKENDS, "entries", dict(BACKENDS.entries))
    for kind in Plain, Unpopular, Forgetful, Halved:
        BACKENDS.register(kind.__name__.lower(), PenaltySettings)(kind)
    BACKENDS.register("listener")(Listener)


def wrapped(name, inner):
    return BACKENDS.choose({"name": name, "inner": inner})


def test_the_list_of_abilities_covers_every_protocol():
    methods = {name for it in PROTOCOLS for name in vars(it) if not name.startswith("_")}
    assert methods == set(protocol.ABILITIES)


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_plain_wrapper_has_the_abilities_tags_and_answers_of_the_inner_back_end(kind):
    twice = wrapped("plain", wrapped("plain", kind))
    inner, outer = trained(kind, SMALL, FULL), trained(twice, SMALL, FULL)
    for ability in set(PROTOCOLS) - {protocol.Resumes}:
        assert isinstance(outer, ability) == isinstance(inner, ability)
        assert issubclass(class_of(twice), ability) == isinstance(inner, ability)
    assert tags_of(twice) == tags_of(kind)
    assert hasattr(outer, "STATE") == hasattr(inner, "STATE")
    assert_same(answers(outer), answers(inner))


def test_overriding_score_alone_changes_the_lists():
    backend, offered = trained(wrapped("unpopular", "mf"), FULL), np.arange(9, 99, dtype=np.int32)
    backend.offer(offered)
    scores, excluded = backend.score(*PAIRS), with_withheld(SEEN, offered)
    scores[excluded.owners(), excluded.columns] = -np.inf
    assert np.array_equal(backend.best(USERS, SEEN, 5).scores, -np.sort(-scores)[:, :5])


def test_overriding_best_alone_drops_the_inner_scores():
    assert not isinstance(trained(wrapped("halved", "mf"), SMALL), protocol.Scores)


@pytest.mark.parametrize("name", ["unpopular", "forgetful"])
@pytest.mark.parametrize("inner", ["upamf", "item-mean", "stars", "Warm"])
def test_a_restored_wrapper_goes_on_as_the_original(name, inner):
    kind = wrapped(name, KINDS[inner])
    original, restored = trained(kind, SMALL), kind.build(context(SMALL))
    restore_state(restored, export_state(original))
    restore_learning(restored, ratings(SMALL), None)
    for change in (lambda it: it.grow(context(FULL))), (lambda it: it.learn(DATA.ratings)):
        change(original), change(restored)
        assert_same(answers(restored), answers(original))
    assert getattr(restored, "fits", 2) == 2


@pytest.mark.parametrize(
    ("name", "inner"), [("unpopular", "mf"), ("forgetful", "popular"), ("halved", "listener")]
)
def test_wrappers_keep_the_contract(name, inner):
    mira.check_backend({"name": name, "inner": inner}, "direct")


def test_a_simulation_with_a_wrapper_is_saved_and_restored(tmp_path):
    backend = {"name": "unpopular", "inner": {"name": "upamf", "rank": 3}}
    first, second = (mira.Simulation(WORLD | {"recommender.backend": backend}) for _ in range(2))
    first.step(), first.step()
    first.save(tmp_path / "state.npz")
    second.restore(tmp_path / "state.npz")
    for _ in range(5):
        first.step(), second.step()
    assert_same(export_state(first).values(), export_state(second).values())


def test_the_inner_back_end_is_set_in_arms_sweeps_and_overrides_and_written_out(tmp_path):
    tables = WORLD | {
        "recommender.backend": {"name": "unpopular", "inner": {"name": "mf", "epochs": 2}},
        "arms": {"a": {}, "b": {"recommender.backend.inner": "upamf"}},
        "sweep": {"recommender.backend.inner.rank": [2, 3]},
    }
    scenario = load_scenario(tables, ["recommender.backend.inner.prior=1", "steps=1"])
    inner = scenario.setups[1, "b"].recommender.backend.settings.inner
    assert inner.name == "upamf"
    assert (inner.settings.rank, inner.settings.epochs, inner.settings.prior) == (3, 2, 1)
    mira.run(scenario, tmp_path, workers=1, report=False)
    written = tmp_path / "scenario.toml"
    assert tomllib.loads(written.read_text())["recommender"]["backend"]["inner"]["epochs"] == 2
    assert load_scenario(written).setups == scenario.setups


def test_a_mistake_in_the_inner_settings_is_named_by_its_key():
    backend = {"name": "plain", "inner": {"name": "mf", "rnak": 3}}
    with pytest.raises(MiraError, match=r"recommender\.backend\.inner\.rnak.*'rank'"):
        load_scenario({"recommender.backend": backend})


def test_a_wrapper_without_wrapper_settings_is_told_so():
    kind = replace(wrapped("plain", "mf"), settings=KINDS["mf"].settings)
    with pytest.raises(MiraError, match="registered with WrapperSettings"):
        kind.build(context(SMALL))
