"""Modules talk only through messages, which hold no code."""

import time

import numpy as np
import pytest

import mira
from mira.core.message import Labels, Message
from mira.modules.backends import BACKENDS
from mira.modules.messages import Reply, Request
from mira.modules.presets import CYCLES
from mira.tracing.explanation import Explainer
from tests.modules.worlds import cycle_for, dataset, dense, everyone, rate

DATA = dataset(timed=True)


def leaves(value, met):
    if id(value) in met:
        return
    met[id(value)] = value
    if isinstance(value, dict):
        value = list(value.values())
    elif hasattr(value, "__dataclass_fields__"):
        value = list(vars(value).values())
    if isinstance(value, list | tuple):
        for inner in value:
            yield from leaves(inner, met)
    else:
        yield value


@pytest.mark.parametrize("preset", CYCLES.entries)
def test_every_message_holds_only_data_and_each_request_has_its_reply(preset):
    cycle, heard = cycle_for(DATA, cycle=preset, backend="upamf", rerank=["mmr"]), []
    cycle.listeners += [heard.append, Explainer(3, "9", Labels(DATA.user_ids, DATA.catalogue))]
    rate(cycle, everyone(cycle), cycle.serve(everyone(cycle), 10).items[:, 0], np.full(120, 4))
    cycle.retrain()
    kinds = {type(leaf) for leaf in leaves(heard, {})}
    assert all(issubclass(k, np.ndarray | np.generic | int | float | str | None) for k in kinds), (
        kinds
    )
    assert all(isinstance(message, Message) for message in heard)
    requests = [at for at, message in enumerate(heard) if isinstance(message, Request)]
    assert requests
    assert len(requests) == sum(isinstance(message, Reply) for message in heard)
    assert all(heard[at + 1].request is heard[at] for at in requests)


@pytest.mark.parametrize("preset", CYCLES.entries)
@pytest.mark.usefixtures("registries")
def test_the_back_ends_time_goes_to_declarative_memory(preset):
    entry = BACKENDS.entries["biased-mf"]

    @BACKENDS.register("slow", entry.settings)
    class Slow(entry.factory):
        def best(self, *arguments):
            time.sleep(0.1)
            return super().best(*arguments)

        def score(self, *arguments):
            time.sleep(0.1)
            return super().score(*arguments)

    seconds = mira.Recommender(DATA, preset, "slow").timings("4").set_index("module")["seconds"]
    assert seconds["declarative_memory"] >= 0.1 > seconds["attention"]
    assert (seconds >= 0).all()


@pytest.mark.parametrize("preset", CYCLES.entries)
def test_a_trace_of_upamf_shows_the_polarization_score_and_the_moved_ratings(preset):
    recommender = mira.Recommender(DATA, preset, "upamf")
    (reply,) = (r for r in recommender.trace("4", full=True) if "polarization" in r["content"])
    assert (reply["sender"], reply["receiver"]) == ("declarative_memory", "attention")
    phi, before, after = recommender.cycle.declarative_memory.backend.adjustments(np.int32([3]))
    assert reply["content"]["polarization"] == pytest.approx(phi[0], abs=1e-6)
    items = [DATA.catalogue.ids[item] for item in before.columns[before.span(0)]]
    targets = dict(zip(items, after.values[after.span(0)], strict=True))
    moved = reply["content"]["moved_ratings"]["items"]
    assert moved
    for entry in moved:
        assert entry["rating"] == dense(DATA.ratings)[3, int(entry["item"]) - 1]
        assert (
            entry["rating"] != entry["moved_to"] == pytest.approx(targets[entry["item"]], abs=1e-6)
        )
