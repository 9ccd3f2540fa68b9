from dataclasses import replace

import numpy as np
import pytest

import mira
from mira.core.native.kernels import using_threads
from mira.core.ratings import Ratings
from mira.core.scale import CLICKS, Scale
from mira.core.streams import Streams
from mira.learn.factorization.settled import Settled, split
from mira.learn.factorization.trainer import Trainer, TrainerSettings

USERS, STEPS, NEW, LIFE = 300, 250, 5, 10


@pytest.fixture(scope="module")
def log():
    """Ratings of items that come and go, with steps as times, and a second rating of every pair."""
    rng, n_items = np.random.default_rng(0), NEW * (STEPS + LIFE)
    truth = rng.normal(size=(USERS, 4)) @ rng.normal(0, 0.5, (4, n_items))
    truth += rng.normal(0, 0.5, n_items) + rng.normal(0, 0.5, (USERS, 1))
    first, second = truth + rng.normal(0, 0.8, (2, *truth.shape))
    users, items = np.nonzero(rng.random(truth.shape) < 0.2)
    steps = items // NEW - rng.integers(LIFE, size=len(items))
    rows = users, items, first[users, items]
    return Ratings.collect(*rows, truth.shape, Scale(-20, 20), steps), second


def retrained(ratings, sample_above, steps=STEPS):
    settings = TrainerSettings(sample_above=sample_above, least_updates=0)
    trainer = Trainer(settings, (ratings.n_users, ratings.n_items), True, Streams())
    for step in range(5, steps + 1, 5):
        known = ratings.where(ratings.times <= step)
        trainer.fit(known, known.values, np.arange(NEW * step, NEW * (step + LIFE)))
    return trainer.factors


def test_sampling_is_as_accurate_as_a_full_fit_on_new_items_and_on_the_oldest(log):
    ratings, held_out = log
    users, items = (np.arange(count, dtype=np.int32) for count in held_out.shape)
    full, sampled = (
        (retrained(ratings, above).score(users, np.tile(items, (USERS, 1))) - held_out) ** 2
        for above in (0, 10_000)
    )
    assert not np.array_equal(full, sampled)
    for span in np.s_[-NEW * LIFE :], np.s_[500:1000], np.s_[:200]:
        assert np.sqrt(sampled[:, span].mean() / full[:, span].mean()) < 1.01
    assert sampled[:, :200].mean() < 0.5 * held_out.var()


def test_nothing_changes_below_the_threshold_and_threads_change_nothing_above(log, monkeypatch):
    ratings, _ = log
    assert np.array_equal(retrained(ratings, 0, 80).users, retrained(ratings, 30_000, 80).users)
    monkeypatch.setattr("mira.core.native.kernels._WORK_PER_THREAD", 1000)
    for name, value in ("_ROWS_PER_STRATUM", 10), ("_RATINGS_PER_BLOCK", 500):
        monkeypatch.setattr(f"mira.learn.factorization.trainer.{name}", value)
    results = []
    for threads in 1, 3:
        with using_threads(threads):
            results.append(retrained(ratings, 1000, 80).users)
    assert np.array_equal(*results)


@pytest.fixture(scope="module")
def quiet_log():
    """A few users go on rating after step 0, also the last fifth of the items, which are new."""
    rng, shape = np.random.default_rng(1), (2000, 200)
    truth = rng.normal(size=(shape[0], 4)) @ rng.normal(0, 0.5, (4, shape[1]))
    first, second = truth + rng.normal(0, 0.5, shape[1]) + rng.normal(0, 0.8, (2, *shape))
    is_old, is_active = np.arange(shape[1]) < 160, np.arange(shape[0])[:, None] < 200
    steps = np.where(is_old & (rng.random(shape) < 0.2), 0, rng.integers(1, 100, shape))
    users, items = np.nonzero((steps == 0) | is_active & (steps <= 20))
    rows = users, items, first[users, items]
    return Ratings.collect(*rows, shape, Scale(-20, 20), steps[users, items]), second


def test_sampling_idle_users_is_as_accurate_for_them_for_the_others_and_on_new_items(quiet_log):
    ratings, held_out = quiet_log
    users, items = (np.arange(count, dtype=np.int32) for count in held_out.shape)
    errors = []
    for above in 0, 10_000:
        trainer = Trainer(TrainerSettings(sample_above=above), held_out.shape, True, Streams())
        for step in range(0, 21, 2):
            known = ratings.where(ratings.times <= step)
            trainer.fit(known, known.values)
        errors.append((trainer.factors.score(users, np.tile(items, (2000, 1))) - held_out) ** 2)
    full, sampled = errors
    assert not np.array_equal(full, sampled)
    for span in np.s_[:200, :160], np.s_[:200, 160:], np.s_[200:, :160], np.s_[200:, 160:]:
        assert np.sqrt(sampled[span].mean() / full[span].mean()) < 1.01


def test_whoever_rates_anew_and_whatever_is_on_offer_or_rated_anew_is_never_settled():
    def settled(users, items, values, offered):
        trainer = Trainer(TrainerSettings(sample_above=1), (20, 30), True, Streams())
        table = np.full((20, 30), 3.0)
        table[0, 0] = np.nan
        for _ in range(2):
            rows = np.nonzero(~np.isnan(table))
            ratings = Ratings.collect(*rows, table[rows], table.shape, Scale(1, 5))
            found, table[users, items] = trainer._settled(ratings, offered), values
        return found and (found.of_users, np.flatnonzero(~found.flags).tolist())

    assert settled([0, 4], [0, 7], [1, 2], None) == (True, [0, 4])
    assert settled(slice(None), 0, 1, np.array([5])) == (False, [0, 5])
    assert settled(slice(None), 0, 1, np.arange(10)) is None


@pytest.mark.parametrize("of_users", [False, True])
def test_every_settled_rating_is_sampled_as_often_as_its_share_says(log, of_users):
    ratings, _ = log
    sides = ratings.items, ratings.users
    owners, others = sides[::-1] if of_users else sides
    settled = Settled(np.arange(owners.max() + 1) < 0.96 * owners.max(), of_users)
    places, counts = np.arange(len(ratings), dtype=np.float32), np.zeros(len(ratings))
    for fit in range(100):
        rest, sample, slices, shares = split(
            ratings, places, settled, 20_000, 3, Streams()("sample", fit)
        )
        np.add.at(counts, sample.values.astype(int), 1)
    is_settled = settled.flags[owners]
    assert np.array_equal(rest.values, places[~is_settled])
    assert np.array_equal(counts > 0, is_settled)
    assert len(sample) <= 0.51 * is_settled.sum()
    expected = np.bincount(others, is_settled) * shares * slices * 100
    assert np.bincount(others, counts) == pytest.approx(expected, rel=0.03)


def test_clicks_are_never_sampled(log):
    clicks = replace(log[0], values=np.ones_like(log[0].values), scale=CLICKS)
    assert np.array_equal(retrained(clicks, 0, 80).users, retrained(clicks, 1000, 80).users)


def test_a_run_that_samples_resumes_exactly(tmp_path):
    def simulation(above):
        return mira.Simulation(
            {
                "world": {"users": 40, "items": 30, "history": 5},
                "turnover": {"item_lifetime": 2},
                "recommender": {
                    "cycle": "direct",
                    "backend": {"name": "biased-mf", "sample_above": above, "least_updates": 0},
                    "retrain_every": 2,
                },
            }
        )

    whole, resumed, full = simulation(10), simulation(10), simulation(0)
    for step in range(20):
        if step == 16:
            whole.save(tmp_path / "state.npz")
            resumed.restore(tmp_path / "state.npz")
        for run in [whole, full, resumed][: 2 + (step >= 16)]:
            run.step()
    first, second, third = (run.platform.backend.trainer.users for run in (whole, resumed, full))
    assert np.array_equal(first, second)
    assert not np.array_equal(first, third)
