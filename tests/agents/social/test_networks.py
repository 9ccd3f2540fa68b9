import networkx as nx
import numpy as np
import pytest

from mira.core.errors import MiraError
from mira.simulation.model import Simulation
from tests.agents.small import SMALL, measured, small


def graph(network, **overrides):
    return small({"society.network": network, "world.users": 400} | overrides).graph()


@pytest.mark.parametrize("name", ["small-world", "scale-free", "blocks"])
def test_generated_networks_have_the_stated_mean_degree_and_no_loops(name):
    friends = graph({"name": name, "degree": 6})
    assert 2 * friends.number_of_edges() / 400 == pytest.approx(6, rel=0.03)
    assert not nx.number_of_selfloops(friends)
    assert graph(name, **{"world.users": 4}).number_of_edges() == 6


def test_small_worlds_are_clustered_and_scale_free_networks_have_hubs():
    ring, hubs = graph("small-world"), graph("scale-free")
    assert nx.average_clustering(ring) > 4 * nx.average_clustering(hubs)
    assert max(dict(hubs.degree).values()) > 4 * max(dict(ring.degree).values())


def test_homophily_is_the_share_of_ties_within_a_block():
    network = {"name": "blocks", "by": "cohort", "homophily": 0.7}
    friends = graph(network, cohorts={"a": {"share": 2}, "b": {}})
    cohort = nx.get_node_attributes(friends, "cohort")
    assert np.mean([cohort[a] == cohort[b] for a, b in friends.edges]) == pytest.approx(
        0.7, abs=0.03
    )


def test_blocks_of_taste_follow_the_camps():
    camps = {"world.tastes": "camps", "world.users": 400}
    assert measured(small(camps | {"society.network": "blocks"}))["friend_agreement"] > 0.5
    assert (
        abs(measured(small(camps | {"society.network": "small-world"}))["friend_agreement"]) < 0.1
    )


def test_too_many_ties_are_refused():
    with pytest.raises(MiraError, match="limit of 10,000,000 ties"):
        graph("complete", **{"world.users": 5000})


@pytest.mark.parametrize(
    "text",
    [
        "source,target,weight\n1,2,9\n3, 1\n2,1,0.5\n4,4\n",
        "# friends\n1  2 0.5\n\n1 3\n",
        '\ufeff"1"\t2\t0.5\r\n3\t1\r\n',
    ],
)
def test_an_edge_list_is_read_from_beside_the_scenario(text, tmp_path):
    (tmp_path / "ties.txt").write_text(text, "utf-8")
    (tmp_path / "a.toml").write_text('society.network = { name = "file", path = "ties.txt" }')
    edges = Simulation(tmp_path / "a.toml", overrides=SMALL).graph().edges(data="weight")
    assert sorted(edges) == [("1", "2", 0.5), ("1", "3", 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n3\n", "line 2: the target is missing"),
        ("1,2,-1", "line 1"),
        ("1,2,nan", "line 1"),
        ("1,007", "no tie between two users.*'007'"),
        ("", "is empty"),
    ],
)
def test_a_bad_edge_list_is_named(text, message, tmp_path):
    (tmp_path / "ties.csv").write_text(text)
    with pytest.raises(MiraError, match=rf"ties\.csv.*{message}"):
        graph({"name": "file", "path": str(tmp_path / "ties.csv")})
