import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import mira
from mira.backtesting.order import recommenders
from mira.backtesting.verdict import NOT_TRUSTED, TRUSTED, UNKNOWN
from mira.core.settings import Settings
from mira.modules.backends import BACKENDS
from tests.backtesting.logs import CUT, CUT_TIME, DAY, invented_log, oracle, parts
from tests.report.studies import carried
from tests.report.test_charts import rows

pytestmark = pytest.mark.long
LOG = invented_log()
FEW = ["random", "popular", "item-mean", "content"]


def forecast(log, cut=CUT, **options):
    return mira.backtest(log, cut, **{"replicates": 2, "standard": False} | options)


def column(result, name):
    return result.figures.set_index("figure")[name]


def verdicts(result):
    return result.verdict.set_index("aspect")["verdict"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    LOG.to_csv(path := tmp_path_factory.mktemp("log") / "log.csv", index=False)
    return path


@pytest.fixture(scope="module")
def result(path):
    return forecast(path, replicates=10, backends=FEW)


def test_real_and_naive_figures_are_those_of_pandas():
    found = forecast(LOG, 0.7)
    past, future, recent = parts(LOG, LOG.timestamp.quantile(0.7))
    naive, real = oracle(recent, past, future), oracle(future, past, future)
    assert column(found, "naive")[list(naive)].to_dict() == pytest.approx(naive)
    del real["auc"], real["total_variation"]
    real["returning_users"] = future.user[future.user.isin(past.user)].nunique()
    real["new_user_share"] = 1 - future.user.isin(past.user).mean()
    real["new_item_share"] = 1 - future.item.isin(past.item).mean()
    assert column(found, "real").dropna().to_dict() == pytest.approx(real)
    new_then = 1 - recent.user.isin(past.drop(recent.index).user).mean()
    assert column(found, "naive")["new_user_share"] == pytest.approx(new_then)


def test_simulated_figures_are_those_of_a_scenario_without_a_recommender(tmp_path):
    log = LOG.copy()
    log.loc[log.timestamp.idxmax(), "timestamp"] = CUT_TIME + 6 * DAY  # Whole steps.
    log.to_csv(path := tmp_path / "log.csv", index=False)
    scenario = {"step_length": "1d", "steps": 6, "recommender": {"enabled": False}}
    scenario["world"] = {"data": str(path), "until": CUT}
    rows = []
    for replicate in range(2):
        model = mira.Simulation(scenario, replicate=replicate)
        while model.running:
            model.step()
            taken, _ = model.people.visits.taken()
            users, items = np.array(model.people.ids), np.array(model.items.catalogue.ids)
            rows += zip(users[taken.users], items[taken.items], taken.ratings, strict=True)
    rows = pd.DataFrame(rows, columns=["user", "item", "rating"])
    expected = oracle(rows, *parts(log, CUT_TIME)[:2], replicates=2)
    found = column(forecast(path), "simulated")[list(expected)]
    assert found.to_dict() == pytest.approx(expected, rel=1e-5)


def test_acceptance_and_welfare_are_those_of_a_run(path, result, tmp_path):
    scenario = {"step_length": "1d", "steps": 6, "window": 6, "replicates": 2}
    scenario |= {"world": {"data": str(path), "until": CUT}, "metrics": ["acceptance", "welfare"]}
    run = mira.run(scenario | {"recommender": {"backend": "popular"}}, out=tmp_path / "run")
    expected = run.summary.query("group == 'all'").set_index("metric")["mean"].to_dict()
    found = result.recommenders.set_index("recommender").loc["popular", list(expected)]
    assert found.to_dict() == pytest.approx(expected, rel=1e-5)


def test_real_hits_are_those_of_the_list_at_the_cut(result):
    past, future, _ = parts(LOG, CUT_TIME)
    users = future.user[future.user.isin(past.user)].unique()
    charts, hits = past.item.value_counts().index, []
    for user in users:
        top = charts[~charts.isin(past.item[past.user == user])][:10]
        hits.append(top.isin(future.item[future.user == user]).sum())
    found = result.recommenders.set_index("recommender")["hits"]
    assert found["popular"] == pytest.approx(np.mean(hits), rel=0.03)  # Ties break at random.
    assert set(result.agreement) == {"default", "low", "high"}


def test_a_last_partial_step_counts_in_part():
    def events(days):
        log = LOG[LOG.timestamp <= CUT_TIME + days * DAY]
        return column(forecast(log, step_length="2d", replicates=4), "simulated")["events"]

    assert events(1) / events(2) == pytest.approx(0.5, abs=0.12)


@pytest.fixture(scope="module")
def shuffled():
    """The same past and times, but other users, items and ratings after the cut."""
    past, future, _ = parts(LOG, CUT_TIME)
    rng, future = np.random.default_rng(1), future.copy()
    for name in "user", "item":
        ids = LOG[name].unique()
        future[name] = future[name].map(dict(zip(ids, rng.permutation(ids), strict=True)))
    future.loc[future.index[::3], "item"] = "new-" + future.item[::3]
    future["rating"] += rng.choice([-0.5, 0.5], len(future))
    return forecast(pd.concat([future, past]), replicates=10, backends=FEW)


def test_nothing_after_the_cut_reaches_the_simulation(result, shuffled):
    for name in "figures", "over_time":
        mine, theirs = (
            getattr(it, name).query("figure not in ['auc', 'total_variation']")
            for it in (result, shuffled)
        )
        pd.testing.assert_frame_equal(*(f[["simulated", "low", "high"]] for f in (mine, theirs)))
        assert not mine["real"].equals(theirs["real"])
    mine, theirs = (it.recommenders.drop(columns="hits") for it in (result, shuffled))
    pd.testing.assert_frame_equal(mine, theirs)


def test_the_real_future_earns_trust_and_a_shuffled_one_none(result, shuffled):
    assert verdicts(result)["who returns"] == TRUSTED
    assert NOT_TRUSTED not in set(verdicts(result))
    assert TRUSTED not in set(verdicts(shuffled))
    assert set(verdicts(shuffled)[["who returns", "what is taken"]]) == {NOT_TRUSTED}


@pytest.mark.parametrize("returning", [0, 12])
def test_with_few_returning_users_the_log_cannot_tell(returning):
    past, future, _ = parts(LOG, CUT_TIME)
    stay = future.user.isin(past.user.value_counts().index[:returning])
    future = future.assign(user=future.user.where(stay, "new-" + future.user))
    found = forecast(pd.concat([past, future]), backends=["popular"])
    assert set(verdicts(found)) == {UNKNOWN}
    json.dumps(found.to_dict(), allow_nan=False)
    assert found.charts()["over-time"].to_dict()


def test_clicks_have_no_ratings_and_every_repeat_is_an_event():
    again = LOG.sample(1500, random_state=1).assign(timestamp=LOG.timestamp.to_numpy()[:1500])
    log = pd.concat([LOG, again], ignore_index=True)
    found = forecast(log.drop(columns="rating"), 0.7)
    past, future, recent = parts(log, log.timestamp.quantile(0.7))
    naive = oracle(recent, past, future)
    del naive["mean_rating"]
    assert column(found, "naive")[list(naive)].to_dict() == pytest.approx(naive)
    assert (found.facts["past_events"], found.facts["repeats"]) == (len(past), True)
    assert column(found, "simulated")["events"] == pytest.approx(len(future), rel=0.25)
    assert "mean_rating" not in set(found.figures["figure"])
    assert verdicts(found)["ratings"] == UNKNOWN


@pytest.mark.parametrize(
    "times",
    [
        lambda seconds: seconds * 1000,
        lambda seconds: seconds * 10**9,
        lambda seconds: pd.to_datetime(seconds, unit="s"),
        lambda seconds: seconds + 0.25 * (seconds > CUT_TIME),
    ],
)
def test_the_unit_of_time_changes_nothing(times, result):
    found = forecast(LOG.assign(timestamp=times(LOG.timestamp)))
    assert found.facts["days"] == pytest.approx(result.facts["days"], abs=1e-4)
    for name in "real", "naive":
        pd.testing.assert_series_equal(column(found, name), column(result, name))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cut": 1.5}, "between 0 and 1"),
        ({"cut": "soon"}, "between 0 and 1"),
        ({"cut": "2020-01-01"}, "leaves no past.*2024-01-01 to 2024-01-30"),
        ({"cut": "2030-01-01"}, "leaves no future"),
        ({"cut": 0.005}, "past is too short"),
        ({"replicates": 1}, "at least 2"),
        ({"step_length": "often"}, "length of time"),
        ({"step_length": "2w"}, "spans 2 steps"),
        ({"overrides": {"steps": 3}}, "steps cannot be set"),
        ({"overrides": {"world.users": 30}}, "world.users cannot be set"),
        ({"backends": ["poplar"]}, "Did you mean 'popular'"),
        ({"reading": {"columns": {"timestamp": "none"}}}, "has no timestamps"),
    ],
)
def test_bad_input_is_refused(path, options, words):
    with pytest.raises(mira.MiraError, match=words):
        forecast(path, **options)


def test_saving_shows_no_ids_or_paths_and_replaces_nothing(path, result, tmp_path):
    written = result.save(tmp_path)
    assert {"figures.csv", "verdict.csv", "report.html"} <= {file.name for file in written}
    texts = "".join(file.read_text("utf-8") for file in written)
    texts += str(carried(SimpleNamespace(folder=tmp_path)))
    assert "Known users who return" in texts
    assert "person-" not in texts
    assert path.name not in texts
    with pytest.raises(mira.MiraError, match="already exists"):
        result.save(tmp_path)


def test_a_recommenders_label_keeps_no_setting_that_may_be_a_path_or_a_user(registries):
    class Own(Settings):
        weights: str = ""
        user: int = 0
        rank: int = 1

    BACKENDS.register("own", Own)(BACKENDS.entries["popular"].factory)
    tables = [{"name": "own"} | t for t in ({"weights": "/a/b.npz"}, {"user": 7}, {"rank": 2})]
    assert list(recommenders(tables, (), False, False)) == ["own #1", "own #2", "own(rank=2)"]


@pytest.mark.parametrize(("cut", "unit"), [(CUT, 1), (0.785, 1), (0.785, 10**9)])
def test_a_log_of_dates_is_forecast_for_whole_days(cut, unit):
    dated = LOG.assign(timestamp=LOG.timestamp // DAY * DAY * unit)
    found = forecast(dated, cut)
    assert (found.facts["days"], found.facts["steps"]) == (6, 6)
    daily = dated.groupby("timestamp").size().tolist()
    events = found.over_time.query("figure == 'events'")
    assert (events["real"].tolist(), events["naive"].tolist()) == (daily[24:], daily[18:24])
    assert list(events["date"].dt.strftime("%m-%d")) == [f"01-{day}" for day in range(25, 31)]
    assert events["simulated"].min() > 0.6 * min(daily[18:24])


def test_a_steady_log_of_dates_is_drawn_level_though_its_periods_differ_in_length():
    rng, days = np.random.default_rng(0), np.repeat(np.arange(40), 20)
    log = pd.DataFrame({"user": rng.integers(60, size=len(days)), "item": np.arange(len(days))})
    found = forecast(log.assign(date=np.datetime64("2024-01-01") + days), "2024-01-20")
    events = found.over_time.query("figure == 'events'")
    lengths = np.diff(events["day"], prepend=0)
    assert set(lengths) == {1, 2}
    assert list(events["real"]) == list(20 * lengths)
    drawn = rows(found.charts(["events"])["over-time"])
    assert set(drawn.query("series != 'Simulated'")["mean"]) == {20}


@pytest.mark.parametrize(("day", "cut"), [(20, "2026-07-12"), (27, CUT), (24, "2025-01-01")])
def test_an_outage_counts_as_no_time_wherever_it_lies(day, cut, result):
    is_later = LOG.timestamp > CUT_TIME + (day - 24) * DAY
    found = forecast(LOG.assign(timestamp=LOG.timestamp + is_later * 900 * DAY), cut)
    assert found.facts["days"] == pytest.approx(6, abs=0.5)
    assert found.over_time["date"].max().timestamp() == LOG.timestamp.max() + 900 * DAY
    for name in "simulated", "naive":
        expected = column(result, name)["events"]
        assert column(found, name)["events"] == pytest.approx(expected, rel=0.15)


def test_few_replicates_do_not_condemn_what_more_would_not(path, result):
    few, more = (r.checks.set_index("check") for r in (forecast(path), result))
    gain, distance = "AUC less the better naive one", "total variation less the naive one"
    assert few.loc[gain, "value"] < more.loc[gain, "value"] < few.loc[gain, "high"]
    assert few.loc[distance, "low"] < more.loc[distance, "value"] < few.loc[distance, "value"]


def test_a_back_end_that_needs_ratings_is_refused_without_talk_of_arms():
    with pytest.raises(mira.MiraError, match="needs ratings") as refusal:
        forecast(LOG.drop(columns="rating"), backends=["item-mean"])
    assert "arm" not in str(refusal.value)
