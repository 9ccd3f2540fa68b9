"""A simulation behaves as a Mesa user expects."""

import mesa
import numpy as np
import pandas as pd
import pytest

from mira import MiraError, Simulation, User
from mira.core.arrays import NOTHING
from tests.agents.small import EVENTFUL, SMALL, advance, finished, measured, small


class Critic(mesa.Agent):
    STATE = ("calls",)

    def __init__(self, model):
        super().__init__(model)
        self.calls = []

    def step(self):
        self.calls.append(f"step {self.model.steps}")

    def advance(self):
        self.calls.append(f"advance {self.model.steps}")


def clock(simulation):
    return {simulation.now, simulation.steps, getattr(simulation, "time", simulation.steps)}


def test_there_is_one_clock_under_open_step_and_after_restoring_either_way(tmp_path):
    simulation, other = small(), small()
    simulation.step()
    simulation.open_step()
    assert clock(simulation) == {2}
    simulation.close_step()
    simulation.save(tmp_path / "state.npz")
    expected = advance(simulation)
    assert clock(simulation) == {6}
    for model in simulation, other:
        model.restore(tmp_path / "state.npz")
        assert clock(model) == {2}
        assert np.array_equal(advance(model), expected)
        assert clock(model) == {6}


def test_a_subclass_may_build_its_step_from_the_two_halves():
    class Halves(Simulation):
        def step(self):
            self.visitors = self.open_step()
            self.close_step()

    halves = Halves(SMALL)
    assert np.array_equal(advance(halves), advance(small()))
    assert clock(halves) == {6}


@pytest.mark.skipif(not hasattr(mesa.Model, "run_for"), reason="Mesa 3.5 brought events")
def test_mesas_events_fall_between_the_right_steps():
    simulation, seen = small(), []

    def note():
        seen.append(simulation.steps)

    simulation.schedule_event(note, at=2.5)
    simulation.run_for(4)
    assert (seen, clock(simulation)) == ([2], {4})


def test_overrides_of_step_and_advance_run_and_can_do_what_the_arrays_do():
    calls = []

    class Noting(User):
        def step(self):
            calls.append("step")
            super().step()

        def advance(self):
            calls.append("advance")
            super().advance()

    small(user_classes={"everyone": Noting}).step()
    assert calls == ["step"] * 80 + ["advance"] * 80
    one_by_one = small(EVENTFUL, user_classes={"everyone": Noting})
    assert np.array_equal(advance(one_by_one), advance(small(EVENTFUL)))


def test_an_override_replaces_the_default_for_its_own_cohort_alone():
    class Stubborn(User):
        def step(self):
            self.take(self.slate[-1], rating=2)
            self.take(self.slate[0])

        def advance(self):
            pass

    cohorts = {"cohorts": {"odd": {}, "plain": {}}}
    mixed, plain = small(cohorts, user_classes={"odd": Stubborn}), small(cohorts)
    steps, others = (advance(mixed, 1), advance(plain, 1)), mixed.roster.cohorts["plain"].members
    assert np.array_equal(steps[0][..., others], steps[1][..., others])
    for user in mixed.agents_by_type[Stubborn]:
        assert (user.taken, user.rating) == ([user.slate[-1], user.slate[0]], 2)
        assert user.history[-2] == (user.item, 2)
        assert np.array_equal(user.taste, user.start_taste)
    assert measured(mixed, "odd")["acceptance"] == 1


def test_a_user_cannot_take_an_item_twice_or_act_between_steps():
    class Greedy(User):
        def step(self):
            self.take(self.history[0][0])

    with pytest.raises(MiraError, match="has already taken it"):
        small(user_classes={"everyone": Greedy}).step()
    with pytest.raises(MiraError, match="acts only within"):
        small().agents.do("step")


def test_a_subclass_keeps_attributes_of_its_own_that_have_the_names_of_ours():
    class Diarist(User):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.history, self.taken = [], 0

        def rate(self, item):
            self.history.append(item)
            self.taken += 1
            return super().rate(item)

    simulation = small(user_classes={"everyone": Diarist})
    assert np.array_equal(advance(simulation), advance(small()))
    assert {user.taken == len(user.history) <= 6 for user in simulation.agents} == {True}


def test_a_removed_user_has_left_for_good(tmp_path):
    simulation, resumed = small(), small()
    simulation.step()
    simulation.agents[3].remove()
    assert measured(simulation)["retention"] == 79 / 80
    simulation.save(tmp_path / "state.npz")
    resumed.restore(tmp_path / "state.npz")
    for model in simulation, resumed:
        assert (advance(model)[:, 2:, 3] == NOTHING).all()
        assert "4" not in model.agents.get("id")
    simulation.remove_all_agents()
    assert (len(simulation.agents), simulation.people.present.sum()) == (0, 0)


@pytest.mark.parametrize("method", ["choose", "rate", "step", "advance"])
def test_a_user_may_remove_themselves_in_any_method(method):
    def leave(self, *arguments):
        result = getattr(User, method)(self, *arguments)
        self.remove()
        return result

    settings = {"cohorts.everyone": {"organic": 0, "choice": "best", "churn": "random"}}
    simulation = small(settings, user_classes={"everyone": type("Gone", (User,), {method: leave})})
    simulation.step()
    assert measured(simulation)["retention"] == len(simulation.agents) == 0
    assert 1 <= measured(simulation)["mean_rating"] <= 5


def test_other_agents_are_stepped_and_their_ids_are_never_a_users(tmp_path):
    simulation, resumed = (small({"turnover.new_users": 2}) for _ in range(2))
    first, second = Critic.create_agents(simulation, 2)
    simulation.step()
    second.remove()
    simulation.step()
    assert first.calls == ["step 1", "advance 1", "step 2", "advance 2"]
    assert second.calls == first.calls[:2]
    assert len(set(simulation.agents.get("unique_id"))) == 84 + 1
    simulation.save(tmp_path / "state.npz")
    with pytest.raises(MiraError, match="Create the same agents"):
        small({"turnover.new_users": 2}).restore(tmp_path / "state.npz")
    Critic.create_agents(resumed, 2)
    resumed.restore(tmp_path / "state.npz")
    assert resumed.agents_by_type[Critic].get("calls") == [first.calls]


def test_rng_takes_the_place_of_the_seed():
    assert np.array_equal(advance(small(rng=7)), advance(small({"seed": 7})))
    drawn = [small(rng=np.random.default_rng(seed)).data.digest() for seed in (1, 1, 2)]
    assert drawn[0] == drawn[1] != drawn[2]


def test_the_default_collector_has_every_step():
    simulation = finished()
    frame = simulation.datacollector.get_model_vars_dataframe()
    assert frame["visits"].tolist() == [0] + [80] * 6
    assert frame["satisfaction"].iloc[-1] == pytest.approx(measured(simulation)["satisfaction"])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_batch_run_works_on_a_plain_simulation():
    arms = {"arms": {"mf": {}, "random": {"recommender.backend": "random"}}}
    parameters = {"scenario": [SMALL | arms], "arm": ["mf", "random"], "replicate": [0, 1]}
    rows = mesa.batch_run(Simulation, parameters, data_collection_period=1, display_progress=False)
    table = pd.DataFrame(rows).set_index(["arm", "replicate", "Step"])["satisfaction"]
    alone = Simulation(SMALL | arms, arm="random", replicate=1)
    advance(alone, 3)
    assert table["random", 1, 3] == pytest.approx(measured(alone)["satisfaction"])
    assert table["mf"].mean() > table["random"].mean()


def test_the_default_collector_starts_again_at_a_restored_step(tmp_path):
    simulation = small()
    advance(simulation, 2)
    simulation.save(tmp_path / "state.npz")
    advance(simulation)
    whole = simulation.datacollector.get_model_vars_dataframe().set_index("step")
    for restored in simulation, small():
        restored.restore(tmp_path / "state.npz")
        advance(restored)
        frame = restored.datacollector.get_model_vars_dataframe().set_index("step")
        assert frame.equals(whole.loc[2:])
