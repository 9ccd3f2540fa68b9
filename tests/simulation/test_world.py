import numpy as np
import pytest

from mira.core.errors import MiraError
from mira.real_world.fit import RealWorlds
from mira.simulation.model import Simulation
from tests.agents.small import EVENTFUL, advance, measured, seen, small

IDS = ["007", "7", "NA", *(f"u{number}" for number in range(27))]


@pytest.fixture
def real(tmp_path):
    rng = np.random.default_rng(0)
    lines = [
        f"{user},film{item},{rng.integers(-2, 3)}"
        for user in IDS
        for item in rng.choice(40, 15, replace=False)
    ]
    (tmp_path / "ratings.csv").write_text("\n".join(["user,item,rating", *lines]))
    world = {"data": str(tmp_path / "ratings.csv"), "traits": 2}
    return {"steps": 4, "world": world, "recommender": {"cycle": "direct"}}


def test_every_user_starts_with_the_stated_number_of_distinct_ratings():
    assert (seen(small()).sum(axis=1) == 8).all()


def test_changing_the_recommender_leaves_the_world_as_it_was():
    first, second = small(), small({"recommender": {"cycle": "paper", "backend": "cosine"}})
    assert first.data.digest() == second.data.digest()
    assert np.array_equal(first.people.tastes, second.people.tastes)


def test_users_without_ratings_get_full_slates():
    assert (advance(small({"world.history": 0}))[:, 2:] >= 0).all()


def test_people_from_real_ratings_keep_their_ids_and_scale(real):
    simulation = Simulation(real)
    assert set(simulation.agents.get("id")) == set(IDS)
    assert set(advance(simulation)[:, 1].ravel()) == {-2, -1, 0, 1, 2}


def test_a_file_names_a_cohorts_members(real, tmp_path):
    (members := tmp_path / "members.txt").write_text("007\n\nNA\n")
    cohorts = {"cohorts": {"listed": {"members": str(members)}, "rest": {}}}
    listed = Simulation(real | cohorts).agents.select(lambda user: user.cohort == "listed")
    assert set(listed.get("id")) == {"007", "NA"}
    members.write_text("nobody")
    with pytest.raises(MiraError, match=r"members\.txt lists none of the users.*'nobody'"):
        Simulation(real | cohorts)


def test_own_activity_follows_each_users_number_of_ratings(real, tmp_path):
    with (tmp_path / "ratings.csv").open("a") as stream:
        stream.write("\nrare,film1,2")
    cohort = {"activity": 0.6, "own_activity": True, "organic": 0}
    cohort["choice"] = {"name": "logit", "reluctance": 50}
    simulation = Simulation(real | {"steps": 100, "cohorts.everyone": cohort})
    visited = (advance(simulation)[:, 2] >= 0).mean(axis=0)
    rate = 1 / np.mean([15] * len(IDS) + [1])
    assert visited[simulation.data.user_index["rare"]] == pytest.approx(1 - 0.4**rate, abs=0.05)
    assert visited.mean() == pytest.approx(1 - 0.4 ** (15 * rate), abs=0.04)


def test_a_file_of_members_may_name_clones_inside_or_outside_the_sample(real, tmp_path):
    (members := tmp_path / "members.txt").write_text("007~1\nNA\nNA~9\n")
    scenario = real | {"world.users": 60, "cohorts": {"a": {"members": str(members)}, "b": {}}}
    listed = Simulation(scenario).agents.select(lambda user: user.cohort == "a")
    assert set(listed.get("id")) == {"007~1", "NA"}
    members.write_text("nobody~1")
    with pytest.raises(MiraError, match=r"lists none of the users.*'nobody~1'"):
        Simulation(scenario)


def test_unknown_people_are_left_out_and_counted_once_for_all_replicates(real, tmp_path, caplog):
    with (tmp_path / "ratings.csv").open("a") as stream:
        stream.write("\ndropped,rare film,2")
    (members := tmp_path / "members.txt").write_text("007\nnobody\ndropped\n")
    (ties := tmp_path / "ties.txt").write_text("007 7\n7 nobody\ndropped 7\n")
    scenario = real | {
        "world.items": 40,
        "replicates": 2,
        "cohorts": {"a": {"members": str(members)}, "b": {}},
        "society.network": {"name": "file", "path": str(ties)},
    }
    worlds = RealWorlds()
    for replicate in range(2):
        simulation = Simulation(scenario, replicate=replicate, real_worlds=worlds)
        assert list(map(sorted, simulation.graph().edges)) == [["007", "7"]]
        assert simulation.agents.select(lambda user: user.cohort == "a").get("id") == ["007"]
    first, second = (record.message for record in caplog.records if record.levelname == "WARNING")
    assert "left out 2 of 3 members" in first
    assert "left out 2 of 3 ties" in second


@pytest.mark.parametrize("users", [20, "all"])
def test_newcomers_to_real_data_follow_the_same_founders(real, users):
    plain = Simulation(real | {"world.users": users})
    busy = Simulation(real | {"world.users": users, "turnover.new_users": 2})
    assert busy.data.to_frame().equals(plain.data.to_frame())
    assert np.array_equal(busy.agents.get("taste"), plain.agents.get("taste"))
    advance(busy)
    assert len(set(busy.agents.get("id"))) == len(plain.agents) + 8


def test_new_items_of_real_data_are_unrated_copies_that_take_nothing_from_the_start(real):
    plain, busy = Simulation(real), Simulation(real | {"turnover.new_items": 15})
    assert busy.data.digest() == plain.data.digest()
    busy.run_model()
    ids, traits = busy.data.catalogue.ids, busy.items.traits
    assert len(set(ids)) == 40 + 60
    originals = [ids.index(item.partition("~")[0]) for item in ids[40:]]
    assert np.array_equal(traits[40:], traits[originals])
    assert np.bincount(originals).max() == 2


def test_reserved_items_of_real_data_are_held_back_with_their_ratings(real):
    simulation = Simulation(real | {"turnover": {"new_items": 2, "reserved_items": 8}})
    assert np.array_equal(seen(simulation).any(axis=0), simulation.items.available)
    assert simulation.items.available.sum() == 32
    with pytest.raises(MiraError, match="would hold back 40 items, but the data has only 40"):
        Simulation(real | {"turnover.reserved_items": 40})


def test_every_behaviour_and_a_switch_run_on_data_without_genres(real):
    behaviours = {key: value for key, value in EVENTFUL.items() if key != "world.tastes"}
    simulation = Simulation(real | behaviours | {"schedule.3.recommender.cycle": "paper"})
    genres = simulation.cycle.catalogue.genre_names
    advance(simulation)
    assert simulation.cycle.catalogue.genre_names == genres
    assert simulation.people.fatigue.any()
    assert measured(simulation)["genre_entropy"] > 0
