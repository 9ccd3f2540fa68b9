import numpy as np
import pandas as pd
import pytest

import mira
from mira.core.arrays import NOTHING, Rows
from mira.core.ratings import Ratings
from mira.core.scale import Scale
from mira.core.streams import Streams
from mira.reproduce import chaney, dandekar, dean, deffuant, mansoury
from mira.reproduce.findings import pivot_means
from tests.evaluation.samples import invented_ratings, save_with_genres

pytestmark = pytest.mark.long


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


def chaneys_lists(training, *departures):
    """The set of items in the first user's list at each of 12 steps, and what they took."""
    settings = chaney.ChaneySettings(users=5, steps=12, departures=departures)
    simulation = mira.Simulation(chaney.protocol(settings, training), arm="mf")
    steps = chaney._steps(simulation, settings, training)
    lists = [set(simulation.people.visits.slates[0]) - {NOTHING} for _ in steps]
    taken = simulation.people.histories.rows.take(np.int32([0]))
    return lists[1:], taken.columns[taken.places()]


def arrivals(first, last):
    return set(range(10 * first - 9, 10 * last + 1))


def test_chaneys_lists_keep_what_was_taken_but_nobody_takes_it_again():
    lists, taken = chaneys_lists("repeated")
    assert lists == [arrivals(1, step) for step in range(1, 13)]
    assert len(set(taken)) == len(taken) == 12
    lists, taken = chaneys_lists("repeated", "close-ranks")
    assert lists[-1] == arrivals(1, 12) - set(taken[:-1])


def test_items_outside_chaneys_only_training_are_listed_only_while_new():
    lists, _ = chaneys_lists("single")
    assert lists[:6] == [arrivals(step, step) for step in range(1, 7)]
    assert lists[6:] == [arrivals(1, 6) | arrivals(step, step) for step in range(7, 13)]
    lists, _ = chaneys_lists("single", "full-start", "keep-later")
    assert lists == [arrivals(1, step) for step in range(1, 13)]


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
def test_chaneys_order_and_sizes_hold_with_repeated_training():
    findings = mira.run_reproduction("chaney", repeats=3)
    assert verdicts(findings)[3:5] == [True] * 2
    sizes = findings.tables["Homogenization at step 100"]["repeated"]
    assert sizes.to_dict() == pytest.approx(chaney.PUBLISHED, abs=0.05)


@pytest.fixture
def films(tmp_path):
    return save_with_genres(tmp_path, invented_ratings(60, 120, 15), 120)


def test_mansourys_first_round_matches_a_count_by_hand(films, monkeypatch):
    monkeypatch.setattr(mansoury, "_TRAINING_SHARE", 1)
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


def test_without_feedback_histories_do_not_depend_on_the_recommender(films):
    settings = {"users": 30, "steps": 2, "repeats": 1, "recommenders": ["random", "popular"]}
    for feedback in True, False:
        findings = mira.run_reproduction("mansoury", films, feedback=feedback, **settings)
        shifts = findings.tables["In the first and the last round"].loc["genre shift", 2]
        assert (shifts["random"] != shifts["popular"]) == feedback
    with pytest.raises(mira.MiraError, match="only 60 users"):
        mira.run_reproduction("mansoury", films, users=61)


def test_items_are_accepted_with_odds_that_fall_exponentially_with_rank():
    slates = np.int32([[7, 8, 9, NOTHING]] * 20_000 + [[NOTHING] * 4])
    picks = mansoury.accept(slates, -np.log(2), Streams()("test"))[:, 0]
    assert picks[-1] == NOTHING
    assert np.bincount(picks[:-1])[7:] / 20_000 == pytest.approx([4 / 7, 2 / 7, 1 / 7], abs=0.01)


@pytest.mark.parametrize(("centred", "mean"), [(True, 2 + 1 * (3 - 2)), (False, 2 + 1 * 3)])
def test_a_rating_is_the_users_mean_plus_their_deviation_times_the_items_mean(centred, mean):
    users = np.arange(5000, dtype=np.int32)
    items = np.tile([0, 1], 5000)
    old = Ratings.collect(users.repeat(2), items, 1 + 2 * items, (5000, 2), Scale(-20, 20))
    new = mansoury.rate(old, users, np.ones_like(users), centred, Streams()("test"))
    assert (new.mean(), new.std()) == pytest.approx((mean, 1), abs=0.05)


def test_accepting_an_item_that_was_already_rated_adds_nothing():
    old = Ratings.collect(np.arange(3), np.zeros(3), np.full(3, 2), (3, 2), Scale(1, 5, 1))
    picks, settings = np.int32([[1], [0], [NOTHING]]), mansoury.MansourySettings()
    new = mansoury._with_picks(old, picks, settings, Streams()("test"))
    assert (new.users.tolist(), new.items.tolist()) == ([0, 0, 1, 2], [0, 1, 0, 0])


def test_a_genre_mix_gives_each_item_one_vote():
    genres = np.array([[1, 0], [0.5, 0.5]], np.float32)
    rated = Rows.packed(np.array([2, 0]), np.int32([0, 1]), np.float32([5, 1]))
    assert mansoury.genre_mixes(rated, genres) == pytest.approx(np.array([[0.75, 0.25], [0, 0]]))
