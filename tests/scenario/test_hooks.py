import numpy as np
import pytest

import mira
from mira.core.errors import MiraError, PluginError
from mira.scenario.hooks import HOOKS, Hook
from tests.agents.small import SMALL, advance, small

pytestmark = pytest.mark.usefixtures("registries")


class Studio(Hook):
    STATE = ("made",)
    made = 0

    def before_step(self, simulation):
        self.made += 1
        simulation.items.publish(bias=self.made, provider="Studio")

    def after_step(self, simulation):
        simulation.agents[0].remove()

    def step_columns(self, simulation):
        return {"made": self.made, "phase": "early" if self.made < 3 else "late"}

    def user_columns(self, simulation):
        return {"size": np.linalg.norm(simulation.people.tastes, axis=1)}


def test_a_hook_acts_in_its_own_arm_and_its_columns_are_recorded(tmp_path):
    HOOKS.register("studio")(Studio)
    arms = {"none": {}, "studio": {"hooks": ["studio"]}}
    scenario = SMALL | {"replicates": 1, "record": ["users"], "arms": arms}
    run = mira.run(scenario, tmp_path, workers=1, report=False)
    steps = run.read("steps", arm="studio")
    assert steps["made"].tolist() == (steps["items"] - 60).tolist() == list(range(7))
    assert steps["users"].tolist() == list(range(80, 73, -1))
    assert steps["phase"].tolist() == ["early"] * 3 + ["late"] * 4
    assert run.read("steps").query("arm == 'none'")["made"].isna().all()
    users = run.read("users", arm="studio")
    assert np.allclose(users["size"], np.linalg.norm(users.filter(like="taste_"), axis=1))


def test_a_hook_goes_on_from_its_saved_state(tmp_path):
    HOOKS.register("studio")(Studio)
    alone, resumed = small({"hooks": ["studio"]}), small({"hooks": ["studio"]})
    advance(alone, 2)
    alone.save(tmp_path / "state.npz")
    resumed.restore(tmp_path / "state.npz")
    assert np.array_equal(advance(resumed), advance(alone))
    assert np.array_equal(resumed.items.biases, alone.items.biases)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (lambda simulation: {"users": 1}, "the table already has"),
        (lambda simulation: {"gap": None}, "not all text, or all numbers"),
        (lambda simulation: {"many": [1, 2]}, "of shape"),
        (lambda simulation: {f"step {simulation.now}": 1}, "not those of before"),
    ],
)
def test_faulty_columns_are_named(columns, cause, tmp_path):
    HOOKS.register("odd")(type("Odd", (Hook,), {"step_columns": staticmethod(columns)}))
    with pytest.raises(PluginError, match=cause):
        mira.run(SMALL | {"hooks": ["odd"]}, tmp_path, workers=1, report=False)


def test_columns_per_user_need_the_table_of_users(tmp_path):
    HOOKS.register("studio")(Studio)
    with pytest.raises(MiraError, match='record = \\["users"\\]'):
        mira.run(SMALL | {"hooks": ["studio"]}, tmp_path, workers=1, report=False)
