import numpy as np
import pandas as pd
import pytest

import mira
from mira.core.arrays import Rows
from mira.reproduce import chaney, dandekar, dean, deffuant, mansoury
from mira.reproduce.findings import pivot_means
from tests.evaluation.samples import invented_ratings, save_with_genres


def verdicts(findings):
    return [claim.holds for claim in findings.claims]


def test_the_closed_forms_give_the_known_values():
    assert dean.closed_form(np.array(0.3), 0.1, np.array(20)) == pytest.approx(0.904096948)
    limits = [dandekar.closed_form(bias, 3) for bias in (0.45, 0.5, 0.55, 0.9999, 1)]
    assert limits == pytest.approx([0.5, 0.5, 0.7917, 1, 1], abs=5e-5)


@pytest.mark.parametrize("settings", [{}, {"starts": [-1, 0, 0.9], "rate": 10, "steps": 40}])
def test_simulated_tastes_follow_deans_closed_form(settings):
    findings = mira.run_reproduction("dean", **settings)
    assert verdicts(findings) == [True] * 3
    assert len(findings.charts()) == 1


def test_mirrored_islands_reach_dandekars_closed_form_and_nudged_ones_do_not():
    findings = mira.run_reproduction("dandekar")
    assert verdicts(findings) == [True, True, True, False]
    ends = findings.tables["Final opinions"]["nudged"].to_numpy()
    assert ends == pytest.approx(np.array([[1, 1], [1, 1], [1, 0]]), abs=1e-4)
    assert len(findings.charts()) == 2


def test_dandekars_closed_form_holds_at_another_homophily_but_not_in_a_run_cut_short():
    settings = {"biases": [0, 0.4], "homophily": 7, "start": 0.6}
    assert verdicts(mira.run_reproduction("dandekar", **settings))[:2] == [True, True]
    assert verdicts(mira.run_reproduction("dandekar", **settings, steps=3))[:2] == [False, False]


def test_clusters_are_split_where_nobody_can_hear_across_the_gap():
    groups = deffuant.clusters(np.array([0.875, 0.125, 0.25, 0.5]), 0.25)
    assert [group.tolist() for group in groups] == [[0.125, 0.25], [0.5], [0.875]]


def test_less_confidence_leaves_more_clusters():
    findings = mira.run_reproduction("deffuant", confidences=[0.35, 0.2], users=300, repeats=3)
    assert verdicts(findings) == [True, None, True, None]
    shares = findings.frames["clusters"].groupby(["confidence", "repeat"])["share"].sum()
    assert shares.to_numpy() == pytest.approx(1)
    assert len(findings.charts()) == 1


def test_runs_that_have_not_settled_decide_nothing():
    findings = mira.run_reproduction("deffuant", confidences=[0.2], users=50, repeats=1, steps=1)
    assert verdicts(findings) == [None, None]


@pytest.mark.parametrize(("hits", "holds"), [(100, True), (96, None), (86, False)])
def test_19_runs_of_20_is_judged_by_the_interval_of_the_share(hits, holds):
    runs = pd.DataFrame({"confidence": 0.15, "clusters": [3] * hits + [2] * (100 - hits)})
    assert [claim.holds for claim in deffuant._claims(runs.assign(settled=True))] == [True, holds]


def test_chaneys_users_see_every_unseen_item_and_take_one_in_each_step():
    scenario = chaney.protocol(chaney.ChaneySettings(users=5, steps=22), "repeated")
    simulation = mira.Simulation(scenario, arm="mf")
    for step in range(1, 23):
        simulation.step()
        shown = (simulation.people.visits.slates >= 0).sum(axis=1)
        assert set(shown) == {simulation.items.available.sum() - (step - 1)}
        assert set(simulation.people.histories.rows.lengths) == {step}


def test_chaneys_recommenders_part_only_after_the_start_up():
    findings = mira.run_reproduction("chaney", users=30, steps=20, repeats=1)
    values = pivot_means(findings.frames["homogenization"], ["training", "step"], "recommender")
    assert not values.loc["single"].loc[:10].to_numpy().any()
    assert values.loc["repeated", 20]["popular"] > values.loc["repeated", 20]["random"] + 0.1
    assert len(findings.charts()) == 1


def test_the_published_values_would_bear_out_chaneys_claims():
    sizes = {("repeated", name): size for name, size in chaney.PUBLISHED.items()}
    sizes |= {("single", name): 0.02 for name in chaney.PUBLISHED}
    values = pd.DataFrame([sizes] * 3, columns=pd.MultiIndex.from_tuples(sizes))
    assert all(claim.holds for claim in chaney._claims(values))
    assert [claim.holds for claim in chaney._claims(values + 0.1)].count(False) == 7


@pytest.mark.slow
def test_chaneys_order_holds():
    assert verdicts(mira.run_reproduction("chaney", repeats=3))[2:5] == [True] * 3


def test_mansourys_first_round_matches_a_count_by_hand(tmp_path):
    films = save_with_genres(tmp_path, invented_ratings(60, 120, 15), 120)
    findings = mira.run_reproduction("mansoury", films, steps=3, repeats=2)
    data = mira.read_ratings(films)
    unseen = np.ones((data.ratings.n_users, data.ratings.n_items))
    unseen[data.ratings.users, data.ratings.items] = 0
    best = np.sort(unseen * data.ratings.item_counts)[:, -10:]
    values = pivot_means(findings.frames["rounds"], ["metric", "step"], "recommender")
    assert values.loc["popularity", 1]["popular"] == pytest.approx(best.mean() / len(unseen))
    assert (values.loc["genre shift", 3] > values.loc["genre shift", 1]).all()
    assert len(findings.claims) == 12
    assert len(findings.charts()) == 1


def test_a_genre_mix_gives_each_item_one_vote():
    genres = np.array([[1, 0], [0.5**0.5, 0.5**0.5]], np.float32)
    rated = Rows.packed(np.array([2, 0]), np.int32([0, 1]), np.float32([5, 1]))
    assert mansoury.genre_mixes(rated, genres) == pytest.approx(np.array([[0.75, 0.25], [0, 0]]))
