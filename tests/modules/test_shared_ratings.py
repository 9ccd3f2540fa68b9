"""MIRA's own parts share the log's arrays, or do without them. Plug-ins notice neither."""

import numpy as np
import pytest

import mira
from mira.modules.workspace import Workspace
from mira.plugins import MODULES


@pytest.mark.parametrize("cycle", ["direct", "lida"])
def test_a_replaced_module_sees_all_ratings_and_cannot_change_the_log(cycle, registries):
    sizes = []

    @MODULES["workspace"].register("scribbling")
    class Scribbling(Workspace):
        def build(self, percept, neighbours):
            sizes.append(len(neighbours.ratings))
            neighbours.ratings.values[:] = 1
            return super().build(percept, neighbours)

    recommender = {"cycle": cycle, "retrain_every": 1, "modules": {"workspace": "scribbling"}}
    world = {"users": 30, "items": 60, "history": 5}
    simulation = mira.Simulation({"world": world, "recommender": recommender})
    start = simulation.data.ratings.values.copy()
    simulation.step()
    simulation.step()
    assert min(sizes) > 0
    assert np.array_equal(simulation.data.ratings.values, start)
    logged, true = simulation.platform.log.histories, simulation.people.histories
    assert np.array_equal(logged.ratings().values, true.ratings().values)
