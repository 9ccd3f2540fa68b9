import numpy as np
import pytest

from mira import plugins
from tests.agents.small import finished, measured, small

pytestmark = pytest.mark.usefixtures("registries")


def test_a_drift_rule_can_pull_tastes_back_to_their_start():
    @plugins.DRIFTS.register("anchored")
    class Anchored(plugins.Settings):
        def move(self, tastes, traits, context):
            assert np.array_equal(traits, context.people.items.traits[context.items])
            return context.start_tastes if context.step == 6 else tastes + traits

    cohort = {"drift": "anchored", "choice": "best"}
    assert measured(finished({"cohorts.everyone": cohort}))["taste_drift"] == 0


@pytest.mark.parametrize(
    ("registry", "parent", "key", "method"),
    [
        ("CHOICES", "best", "cohorts.everyone.choice", "choose"),
        ("STYLES", "neutral", "cohorts.everyone.style", "rate"),
        ("BOREDOMS", "genre", "cohorts.everyone.boredom", "tire"),
        ("CHURNS", "none", "cohorts.everyone.churn", "risk"),
        ("INFLUENCES", "averaging", "society.influence", "sway"),
    ],
)
def test_every_rule_can_see_who_it_is_about_and_their_history(registry, parent, key, method):
    base, seen = getattr(plugins, registry).entries[parent].factory, []

    def watching(self, *arguments, context):
        history = context.history
        seen.append((context.ids[0], history.columns[history.span(0)].tolist()))
        result = getattr(base, method)(self, *arguments)
        assert len(result) == len(context.users) == len(context.tastes)
        return result

    getattr(plugins, registry).register("watching")(type("Watching", (base,), {method: watching}))
    simulation = small(
        {key: "watching", "society.network": "blocks", "cohorts.everyone.organic": 0}
    )
    simulation.step()
    user, items = seen[-1]
    start = simulation.data.ratings
    assert items == start.items[start.users == int(user) - 1].tolist()
