import numpy as np
import pandas as pd
import pytest

import mira
from mira import MiraError
from mira.reproduce import genre_grid, upamf_claims
from mira.reproduce.findings import exceeds, pivot_means
from tests.evaluation.samples import invented_ratings, save_with_genres

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    return save_with_genres(tmp_path_factory.mktemp("films"), invented_ratings(90, 120, 30), 120)


def verdicts(findings):
    return {claim.claim: claim.holds for claim in findings.claims}


def test_a_difference_counts_only_if_its_interval_leaves_out_zero():
    gaps = [[1, 1.1, 0.9], [-1, -1.1, -0.9], [1, -1, 0.5], [5]]
    assert [exceeds(np.array(own)) for own in gaps] == [True, False, None, None]


@pytest.mark.parametrize(
    ("rivals", "holds"),
    [
        ({"a": [2, 3, 4]}, True),
        ({"a": [2, 3, 4], "b": [9, -9, 0]}, None),
        ({"a": [0, 1, 2]}, False),
    ],
)
def test_a_winner_must_lead_every_rival(rivals, holds):
    values = pd.DataFrame({"winner": [1, 2, 3], **rivals})
    assert upamf_claims._lead("lowest", values, "winner", -1).holds is holds


def test_the_grid_covers_the_papers_and_meets_the_comparison(films):
    findings = mira.run_reproduction("mira", films, users=20)
    grid = pivot_means(findings.frames["grid"], ["clusters", "neighbours"], "reading")
    comparison = pivot_means(findings.frames["comparison"], "recommender", "reading")
    assert grid.shape == (36, 3)
    assert grid.loc[8, 10].to_dict() == pytest.approx(comparison.loc["MIRA"].to_dict())
    assert set(findings.frames["comparison"]["user"]) == set(range(1, 21)), "numbers, and no ids"
    per_user = findings.frames["per_user"]
    assert sorted(set(per_user["user"])) == list(range(1, 11))
    assert per_user["value"].equals(findings.frames["comparison"]["value"][per_user.index])
    assert "precision-per-user" in findings.charts()
    assert list(findings.to_frame()) == ["claim", "published", "ours", "holds"]


def test_the_papers_own_table_would_bear_out_its_claims():
    rows = [(*cell, "any", value) for cell, value in genre_grid.TABLE_1.items()]
    grid = pd.DataFrame(rows, columns=["clusters", "neighbours", "reading", "value"])
    assert [claim.holds for claim in genre_grid._grid_claims(grid)] == [True, True]


@pytest.mark.parametrize("strength", [0, 6])
def test_the_two_scorings_differ_by_the_transformation_alone(films, strength):
    settings = {"users": 15, "least_ratings": 20, "repeats": 2, "epochs": 30, "strength": strength}
    findings = mira.run_reproduction("upamf", films, **settings)
    metrics = findings.frames["metrics"]
    assert set(metrics.query("metric == 'users' and group == 'polarized'")["value"]) <= {13, 14, 15}
    mae = pivot_means(
        metrics.query("metric == 'mae' and group == 'polarized'"), "backend", "against"
    )
    assert list(mae.index[:5]) == list(upamf_claims.ALGORITHMS)
    assert (mae["real"] == mae["transformed"]).all() == (strength == 0)
    assert (mae.loc["mf", "real"] == mae.loc["upamf", "real"]) == (strength == 0)
    assert verdicts(findings)["The transformation lowers polarized users' scores"] == (strength > 0)


def test_supplied_labels_choose_the_groups_and_teach_the_forest_but_stay_unnamed(films, tmp_path):
    labels = pd.DataFrame(
        {"user": [f"u{n}" for n in range(90)], "polarized": np.arange(90) % 3 > 0}
    )
    labels.to_csv(tmp_path / "labels.csv", index=False)
    settings = {"users": 15, "least_ratings": 20, "repeats": 1, "epochs": 60}
    settings["labels"] = tmp_path / "labels.csv"
    taught, simulated = (
        mira.run_reproduction("upamf", films, detector=detector, **settings)
        for detector in ("labels", "simulated")
    )
    # These labels call the moderate users polarized, which only a forest of their own believes.
    phi = [pivot_means(it.frames["phi"], "group", "stage")["before"] for it in (taught, simulated)]
    assert [it.idxmax() for it in phi] == ["polarized", "others"]
    errors = [
        pivot_means(it.frames["metrics"].query("against == 'real'"), "metric", "backend").loc["mae"]
        for it in (taught, simulated)
    ]
    assert (errors[0] == errors[1])[["mf", "upamf"]].tolist() == [True, False]
    for frame in taught.frames.values():
        assert not frame.isin(set(labels["user"])).any(axis=None)
    histograms = {
        "rating-histograms",
        "features-of-the-detector",
        "polarization-scores",
        "bl-scores",
    }
    assert histograms <= set(taught.charts())


def test_the_books_protocol_is_the_same_on_doubled_stars(tmp_path):
    frames = []
    for factor in (1, 2):
        path, ratings = tmp_path / f"{factor}.csv", invented_ratings()
        ratings.assign(rating=ratings["rating"] * factor).to_csv(path, index=False)
        findings = mira.run_reproduction("traits", path, traits=[0, 2], repeats=2, sweeps=10)
        frames.append(findings.frames["metrics"])
    pd.testing.assert_frame_equal(*frames, rtol=1e-3)
    ndcg = pivot_means(frames[0].query("metric == 'ndcg@5'"), "model", "traits")
    assert ndcg.loc["stars", 2] > ndcg.loc["stars", 0]
    assert ndcg.loc["stars", 2] != ndcg.loc["per-user", 2]
    assert {"films-in-trait-space", "people-in-trait-space"} <= set(findings.charts())


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("upmf", {}, "Did you mean 'upamf'"),
        ("upamf", {}, "needs 517 polarized"),
        ("traits", {"traits": []}, "traits: traits"),
        ("mira", {"user": 3}, "Did you mean 'users'"),
    ],
)
def test_a_mistake_is_named(films, name, settings, message):
    with pytest.raises(MiraError, match=message):
        mira.run_reproduction(name, films, **settings)


def test_genre_precision_refuses_data_without_genres(tmp_path):
    invented_ratings().to_csv(tmp_path / "plain.csv", index=False)
    with pytest.raises(MiraError, match="needs genres"):
        mira.run_reproduction("mira", tmp_path / "plain.csv")


@pytest.mark.real_data
def test_the_published_precision_is_far_below_that_of_random_lists(real_data):
    findings = mira.run_reproduction("mira", real_data / "ml-1m", users=100)
    literal = pivot_means(findings.frames["comparison"], "recommender", "reading")["any"]
    assert literal["MIRA"] > literal["random"] > 0.7
    assert verdicts(findings)["Precision of the MIRA recommender"] is False


@pytest.fixture(scope="module")
def jester(real_data):
    return mira.run_reproduction("upamf", real_data / "jester")


@pytest.mark.real_data
def test_style_mf_beats_biased_mf_against_the_real_jester_ratings(jester):
    errors = jester.frames["metrics"].query("metric == 'mae' and against == 'real'")
    mae = pivot_means(errors, "backend", "group")
    best_biased = mae.loc[["biased-mf", "biased-mf, our defaults"]].min()
    gains = 1 - mae.loc["style-mf, our defaults"] / best_biased
    assert gains["all"] >= 0.06
    assert gains["polarized"] >= 0.08


@pytest.mark.real_data
def test_upamf_leads_only_against_its_own_ratings(jester):
    claim = "Lower MAE than mf and biased-mf, against {} ratings".format
    assert (verdicts(jester)[claim("real")], verdicts(jester)[claim("own")]) == (False, True)


@pytest.mark.real_data
def test_the_detector_finds_rule_labelled_users_and_independent_raters(jester):
    checks = pivot_means(jester.frames["detector"], "check", "metric")
    rule = checks.loc["rule-labelled users"]
    assert (checks["auc"] >= 0.95).all()
    assert 0.5 <= rule["flagged"] / rule["labelled"] <= 2
    assert checks[["precision", "auc_of_deviation"]].notna().all(axis=None)


@pytest.mark.real_data
def test_sixteen_traits_with_features_rank_the_books_data(real_data):
    settings = {"traits": [16], "models": ["features", "default"]}
    findings = mira.run_reproduction("traits", real_data / "mbml-ch5", **settings)
    means = pivot_means(findings.frames["metrics"], "model", "metric")
    assert (means["ndcg@5"] >= 0.88).all()
    assert (means["calibration_error"] <= 0.03).all()
