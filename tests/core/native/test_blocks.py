import numpy as np
import pytest

import mira
from mira.agents.behaviour.choice import CHOICES
from mira.core.native import blocks
from mira.core.native.kernels import using_threads
from mira.core.settings import Settings

WORLD = {"world": {"users": 90, "items": 60}, "recommender.cycle": "direct"}


def test_a_users_entries_stay_in_one_block(monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK", 2)
    users = np.array([0, 1, 1, 1, 2, 3, 4], np.int32)
    sizes = blocks.in_blocks(lambda own, base: base + len(own), users, np.full(7, 10))
    assert sizes.tolist() == [14, 14, 14, 14, 12, 12, 11]


@pytest.mark.parametrize("choice", ["logit", "best", "cascade"])
def test_people_do_the_same_in_blocks_on_threads(choice, monkeypatch):
    def outcome(threads):
        cohort = {"choice": choice, "picks": 3, "organic": 0.4, "drift": "assimilation"}
        with using_threads(threads):
            simulation = mira.Simulation(WORLD | {"cohorts": {"everyone": cohort}})
            for _ in range(3):
                simulation.step()
        return *simulation.people.histories.rows, simulation.people.tastes

    whole = outcome(1)
    monkeypatch.setattr(blocks, "_BLOCK", 7)
    assert all(map(np.array_equal, whole, outcome(3)))


def test_a_third_partys_rule_gets_all_visitors_at_once(monkeypatch, registries):
    monkeypatch.setattr(blocks, "_BLOCK", 7)
    sizes = []

    @CHOICES.register("top")
    class Top(Settings):
        def choose(self, users, slates, appeal, rng):
            sizes.append(len(users))
            return np.zeros(len(users), np.int32)

    mira.Simulation(WORLD | {"cohorts": {"everyone": {"choice": "top", "organic": 0}}}).step()
    assert sizes == [90]
