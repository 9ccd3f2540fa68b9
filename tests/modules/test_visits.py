"""Several items a visit, and items that are taken again."""

import numpy as np
import pytest

from mira.core.message import Labels
from mira.modules.presets import CYCLES
from mira.tracing import Tracer
from mira.tracing.explanation import Explainer
from tests.modules.worlds import cycle_for, dataset, everyone, overhear, rate

DATA = dataset()
LABELS = Labels(DATA.user_ids, DATA.catalogue)


def test_each_item_of_a_visit_excites_pam_becomes_an_episode_and_tries_the_scheme():
    cycle, tracer = cycle_for(DATA), Tracer([0], LABELS)
    counts, shown = cycle.pam.nodes.counts.copy(), cycle.serve(np.int32([0, 1, 2]), 10).items
    cycle.listeners.append(tracer)
    taken = [*shown[0, [4, 1, 7]], shown[1, 0]]
    rate(cycle, [0, 0, 0, 1], taken, [5, 1, 4, 5])
    gained = cycle.pam.nodes.counts - counts
    assert np.array_equal(gained[0], DATA.catalogue.genres[taken[:3]].sum(axis=0))
    assert cycle.episodic_memory.items[0, :4].tolist() == [*taken[2::-1], -1]
    assert cycle.episodic_memory.strengths[0, :4].tolist() == [1, 1, 1, 0]
    selection = cycle.procedural_memory.selection
    assert (selection.trials.sum(), selection.successes.sum()) == (3 + 1 + 1, 2 + 1)
    (feedback,) = (r["content"] for r in tracer.collect() if r["message"] == "Feedback")
    assert [entry["rating"] for entry in feedback["rated"]] == [5, 1, 4]


def test_two_items_a_visit_teach_the_weights_twice_as_much():
    information = []
    for count in 1, 2:
        cycle = cycle_for(DATA)
        shown = cycle.serve(everyone(cycle), 10).items
        places = np.argsort(np.random.default_rng(0).random(shown.shape))[:, :count]
        taken = np.take_along_axis(shown, places, axis=1).ravel()
        rate(cycle, np.repeat(everyone(cycle), count), taken, np.full(len(taken), 5))
        information.append(np.trace(cycle.attention.learning.information))
    assert information[1] == pytest.approx(2 * information[0], rel=0.15)


@pytest.mark.parametrize("repeats", [False, True])
def test_shortlists_give_what_the_back_end_would(repeats):
    kept, fresh = (cycle_for(DATA, repeats, cycle="direct", retrain_every=n) for n in (4, 1))
    for step in range(1, 5):
        shown = kept.serve(everyone(kept), 5, step).items
        assert np.array_equal(shown, fresh.serve(everyone(fresh), 5, step).items)
        for cycle in kept, fresh:
            rate(cycle, np.repeat(everyone(cycle), 2), shown[:, :2].ravel(), np.full(240, 4))


@pytest.mark.parametrize("preset", CYCLES.entries)
def test_with_repeats_an_item_comes_again_and_its_latest_rating_counts(preset):
    cycle, explainer = cycle_for(DATA, True, cycle=preset), Explainer(0, None, LABELS)
    item = cycle.serve(everyone(cycle), 10).items[0, 0]
    for rating in 2, 5:
        rate(cycle, [0], [item], [rating])
    cycle.retrain()
    learned = cycle.declarative_memory.ratings
    assert learned.values[(learned.users == 0) & (learned.items == item)].tolist() == [5]
    explainer.item = DATA.catalogue.ids[item]
    cycle.listeners.append(explainer)
    heard = overhear(cycle, [0], count=150)
    assert item in heard["Slate"].ranking.items
    assert not heard["Percept"].barred.lengths.any()
    assert explainer.explanation["asked"]["dropped_at"] is None
    for entry in explainer.explanation["slate"]:
        past = [(one["item"], one["codelet"]) for one in entry["past_ratings"]]
        assert len(past) == len(set(past))
        assert all(
            one["rating"] == 5 for one in entry["past_ratings"] if one["item"] == explainer.item
        )
