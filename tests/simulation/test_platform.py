import numpy as np
import pytest

from mira.core.arrays import NOTHING
from mira.modules.cycle import Cycle
from mira.modules.presets import CYCLES
from tests.agents.small import EVENTFUL, advance, measured, seen, small


def test_a_switch_changes_nothing_before_its_step_and_serves_from_all_ratings_at_once():
    simulation, heard = small({"schedule.3.recommender.backend": "popular"}), []
    listeners = simulation.cycle.listeners
    assert np.array_equal(advance(simulation, 2), advance(small(), 2))
    listeners.append(heard.append)
    rated = seen(simulation)
    slates = advance(simulation, 1)[0, 2:].T
    counts = np.where(rated, -1, rated.sum(axis=0))
    shown = np.take_along_axis(counts, slates.astype(int), axis=1)
    assert np.array_equal(shown, -np.sort(-counts)[:, :5])
    assert heard
    assert simulation.cycle.listeners is listeners


def test_retraining_counts_from_the_switch(monkeypatch):
    simulation = small({"steps": 9, "schedule.5.recommender.backend": "mf"})
    steps, retrain = [], Cycle.retrain
    monkeypatch.setattr(Cycle, "retrain", lambda c: (steps.append(simulation.now), retrain(c)))
    advance(simulation)
    assert steps == [1, 4, 5, 8]


def test_a_change_to_what_is_already_in_force_changes_nothing():
    same = {"schedule.3": {"recommender.backend": "biased-mf", "cohorts.everyone.hardening": 0.1}}
    assert np.array_equal(advance(small(EVENTFUL | same)), advance(small(EVENTFUL)))


def test_without_the_recommender_every_visit_is_organic_until_it_returns():
    away = {"schedule.3.recommender.enabled": False, "schedule.5.recommender.enabled": True}
    simulation = small(away)
    advance(simulation, 2)
    outcomes = advance(simulation, 2)
    assert (outcomes[:, 2:] == NOTHING).all()
    assert (outcomes[:, 0] != NOTHING).all()
    assert not {"regret", "diversity", "acceptance", "blind_spots"} & set(measured(simulation))
    rated = seen(simulation)
    slates = advance(simulation, 1)[0, 2:].T.astype(int)
    assert slates.min() >= 0
    assert not np.take_along_axis(rated, slates, 1).any()


def test_a_scheduled_style_brings_its_extremity():
    simulation = small({"schedule.2.cohorts.everyone.style": "polarized"})
    for expected in 0, 1:
        simulation.step()
        assert measured(simulation)["extremity"] == expected


@pytest.mark.parametrize("cycle", CYCLES.entries)
def test_a_schedule_survives_saving_and_restoring_forwards_and_backwards(cycle, tmp_path):
    schedule = {
        "2": {"recommender": {"cycle": cycle, "backend": "upamf"}, "society.network": "blocks"},
        "3": {"cohorts.everyone": {"boredom": "genre", "style": "polarized"}},
        "4": {"recommender.slate": 3},
        "6": {"recommender.enabled": False},
        "7": {"recommender.enabled": True},
    }
    rested = {"cohorts.everyone": EVENTFUL["cohorts.everyone"] | {"boredom": "none"}}
    settings = EVENTFUL | rested | {"steps": 7, "schedule": schedule}
    alone, resumed, expected = small(settings), small(settings), []

    def state(simulation):
        return measured(simulation), simulation.agents.get("unique_id")

    while alone.running:
        alone.save(tmp_path / f"{alone.now}.npz")
        expected.append((state(alone), advance(alone, 1).tolist()))
    for stop in 4, 1, 6, 2, 0, 5, 3:
        resumed.restore(tmp_path / f"{stop}.npz")
        for step in range(stop, 7):
            assert (state(resumed), advance(resumed, 1).tolist()) == expected[step]
