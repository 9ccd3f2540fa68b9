import numpy as np
import pytest

from mira.core.arrays import NOTHING
from mira.modules.presets import CYCLES
from tests.agents.small import advance, alike, measured, seen, small


def test_users_join_at_the_stated_rate_without_ratings_and_get_full_slates():
    simulation = small({"turnover.new_users": 1.5, "schedule.5.turnover.new_users": 0})
    assert not seen(simulation)[80:].any()
    for expected in 81, 83, 84, 86, 86, 86:
        simulation.step()
        assert simulation.agents.get("unique_id") == list(range(1, expected + 1))
        assert (simulation.people.visits.slates != NOTHING).sum() == 5 * expected
        assert measured(simulation)["retention"] == 1


@pytest.mark.parametrize("tastes", ["spread", "camps", "dirichlet"])
def test_arrivals_leave_the_starting_world_as_it_was(tastes):
    common = {"world.tastes": tastes, "cohorts": {"a": {"style": "polarized"}, "b": {}}}
    plain, busy = small(common), small(common | {"turnover": {"new_users": 3, "new_items": 2}})
    assert busy.data.to_frame().equals(plain.data.to_frame())
    assert busy.agents.get("cohort") == plain.agents.get("cohort")
    assert busy.data.catalogue.titles[:60] == plain.data.catalogue.titles


@pytest.mark.parametrize("cycle", CYCLES.entries)
def test_nothing_is_shown_or_taken_before_it_arrives_or_after_it_expires(cycle):
    turnover = {"new_items": 4, "item_lifetime": 3}
    simulation = small(alike(organic=0.5) | {"turnover": turnover, "recommender.cycle": cycle})
    for step in range(1, 7):
        outcome = advance(simulation, 1)[0]
        met = set(np.delete(outcome, 1, axis=0).ravel()) - {NOTHING}
        offered = set(np.flatnonzero(simulation.items.available))
        assert len(met) > 5
        assert met <= offered
        assert max(offered) == 59 + 4 * step
        assert step <= 3 or offered == set(range(60 + 4 * (step - 3), 60 + 4 * step))


def test_the_steps_new_items_reach_every_slate():
    simulation = small({"turnover": {"new_items": 2, "interleave": 2}})
    for step, outcome in enumerate(advance(simulation)):
        assert (np.isin(outcome[2:], [60 + 2 * step, 61 + 2 * step]).sum(axis=0) == 2).all()
