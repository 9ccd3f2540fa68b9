import numpy as np
import pytest

from mira.agents.behaviour.drift import Assimilation, Attraction
from tests.agents.small import alike, finished, measured


@pytest.mark.parametrize(("start", "rate"), [(0.3, 0.1), (-0.3, 0.1), (0.05, 0.2)])
def test_assimilation_follows_deans_closed_form_and_keeps_length(start, rate):
    taste, item = 2 * np.float32([[start, np.sqrt(1 - start**2)]]), np.float32([[3, 0]])
    for _ in range(20):
        taste = Assimilation(rate=rate).move(taste, item)
    expected = np.sign(start) * (1 + (start**-2 - 1) * (1 + rate) ** -40) ** -0.5
    assert taste[0, 0] / 2 == pytest.approx(expected, abs=1e-5)
    assert np.linalg.norm(taste) == pytest.approx(2, abs=1e-5)


@pytest.mark.parametrize(
    "drift", ["none", {"name": "assimilation", "rate": 0}, {"name": "attraction", "rate": 0}]
)
def test_with_drift_off_tastes_do_not_move(drift):
    simulation = finished(alike(drift=drift))
    assert np.array_equal(simulation.people.tastes, simulation.people.start.tastes)
    assert measured(simulation)["taste_drift"] == 0


def test_attraction_turns_a_taste_even_towards_a_disliked_item():
    taste, item = np.float32([[-1.2, 1.6]]), np.float32([[3, 0]])
    assert Attraction(rate=0.5).move(taste, item)[0] == pytest.approx(np.array([2, 4]) / 5**0.5)
    assert Attraction(rate=0.5).move(-item, item).tolist() == [[-3, 0]]
