import numpy as np
import pandas as pd
import pytest

import mira
from mira import MiraError
from mira.plugins import HOOKS, Hook
from tests.agents.small import SMALL, finished, measured, small
from tests.experiment.runs import ratings_file

GROUPS = {"groups": {"users": ["gender", "activity"], "items": ["provider"]}}


@pytest.fixture
def scenario(tmp_path):
    ratings = pd.read_csv(data := ratings_file(tmp_path))
    users, items = (ratings[name].unique() for name in ("user", "item"))
    people = pd.DataFrame({"user": users, "gender": np.resize(["F", "M", "M", ""], len(users))})
    listed = pd.DataFrame(
        {"item": items, "provider": np.resize(["Acme", "Zed", "Zed"], len(items))}
    )
    people.to_csv(tmp_path / "people.csv", index=False)
    listed.to_csv(tmp_path / "listed.csv", index=False)
    world = {"data": data, "people": tmp_path / "people.csv", "catalogue": tmp_path / "listed.csv"}
    tables = {"world": {key: str(path) for key, path in world.items()} | {"traits": 2, "users": 45}}
    return tables | {
        "steps": 3,
        "replicates": 2,
        "record": ["slates", "users"],
        "recommender.cycle": "direct",
    }


def test_groups_have_the_figures_of_their_members_rows(scenario, tmp_path):
    arms = {"arms": {"mf": {}, "random": {"recommender.backend": "random"}}}
    run = mira.run(scenario | GROUPS | arms, tmp_path / "run", workers=1)
    where = {"arm": "mf", "replicate": 1, "step": 3}
    values = run.read("metrics", **where).set_index(["group", "metric"])["value"]
    users, providers = (
        run.read("users", **where),
        run.read("items", **where).set_index("item")["provider"],
    )
    for gender in "FM":
        own = users[users["gender"] == gender]
        assert values[f"gender={gender}", "satisfaction"] == pytest.approx(
            own["satisfaction"].mean()
        )
    for metric, table in ("exposure", "slates"), ("uptake", "interactions"):
        share = (providers[run.read(table, **where)["item"]] == "Acme").mean()
        assert values["provider=Acme", metric] == pytest.approx(share)
    summary = run.summary.query("arm == 'random'").set_index(["group", "metric"])
    assert np.isfinite(
        summary.loc[[("gender=F", "regret"), ("provider=Zed", "exposure")], "diff"]
    ).all()
    assert "gender=" not in set(summary.index.get_level_values(0))
    assert (tmp_path / "run/report.html").exists()
    shown = run.read("items", **where).set_index("item")["shown"]
    counted = run.read("slates", arm="mf", replicate=1)["item"].value_counts()
    assert dict(shown[shown > 0]) == dict(counted)


def test_a_clone_and_a_copy_have_their_originals_attributes(scenario):
    simulation = mira.Simulation(scenario | {"turnover": {"new_users": 2, "new_items": 2}})
    simulation.run_model()
    genders = {user.id: user.attributes["gender"] for user in simulation.agents}
    assert all(gender == genders[user.partition("~")[0]] for user, gender in genders.items())
    assert set(simulation.item_table()["provider"][-6:]) <= {"Acme", "Zed"}


def test_groups_change_no_other_figure_and_built_in_ones_need_no_file():
    grouped = finished({"groups": {"users": ["activity"], "items": ["genre", "popularity"]}})
    assert measured(grouped) == measured(finished())
    shares = grouped.metrics()["exposure"]
    assert shares.filter(like="popularity=").sum() == pytest.approx(1)
    assert shares.filter(like="genre=").sum() > 1


def test_a_synthetic_world_takes_attributes_by_number(tmp_path):
    (tmp_path / "people.csv").write_text("user,town\n1,Ely\n2,Rye\n3,Ely\n")
    simulation = finished({"world.people": str(tmp_path / "people.csv"), "groups.users": ["town"]})
    assert measured(simulation, "town=Rye")["mean_rating"] == simulation.agents[1].rating


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        ({"users": ["gender"]}, "come from world.people"),
        ({"items": ["genres"]}, "Did you mean 'genre'"),
    ],
)
def test_an_unknown_attribute_is_refused_before_any_step(groups, cause):
    with pytest.raises(MiraError, match=cause):
        small({"groups": groups})


@pytest.fixture
def studio(registries):
    @HOOKS.register("studio")
    class Studio(Hook):
        def before_step(self, simulation):
            if simulation.steps == 4:
                simulation.items.publish(provider="Acme")

    return SMALL | {"steps": 4, "turnover.interleave": 1, "groups.items": ["provider"]}


def test_a_provider_of_one_arm_has_a_share_of_nothing_until_it_publishes(studio, tmp_path):
    arms = {"without": {}, "with": {"hooks": ["studio"]}}
    run = mira.run(studio | {"replicates": 2, "arms": arms}, tmp_path, workers=1, report=False)
    shares = run.summary.query("metric == 'exposure'").set_index("arm")
    assert shares.loc["without", ["start", "mean", "replicates"]].tolist() == [0, 0, 2]
    one_slot_in_one_step = 1 / 5 / 4
    assert shares.loc["with", "start"] == 0
    assert shares.loc["with", ["mean", "diff"]].tolist() == pytest.approx(
        [one_slot_in_one_step] * 2
    )


def test_a_subclass_may_publish_an_attribute_to_group_by(studio):
    class Market(mira.Simulation):
        def step(self):
            self.items.publish(provider="Acme")
            super().step()

    market = Market(studio)
    market.step()
    assert measured(market, "provider=Acme")["exposure"] == pytest.approx(1 / 5)


def test_an_attribute_that_no_hook_gave_is_named_at_the_end(studio, caplog):
    simulation = mira.Simulation(studio | {"hooks": ["studio"], "groups.items": ["provder"]})
    simulation.run_model()
    simulation.metrics()
    assert "no item came to have 'provder'" in caplog.text


def test_a_step_with_nothing_shown_has_no_shares(tmp_path):
    arms = {"idle": {"schedule.3.cohorts.all.activity": 0}, "off": {"recommender.enabled": False}}
    tables = {"steps": 4, "replicates": 1, "groups.items": ["popularity"], "arms": arms}
    run = mira.run(SMALL | tables, tmp_path, workers=1, report=False)
    sums = run.summary.query("metric == 'exposure'").groupby("arm")["mean"].sum()
    assert dict(sums) == {"idle": pytest.approx(1)}
