import numpy as np
import pandas as pd
import pytest

from mira.core.ratings import Ratings
from mira.core.scale import FIVE_STARS
from mira.learn.factorization.factors import Factors
from mira.real_world.fidelity import fitted_rows, held_out_rows

USERS, ITEMS = np.divmod(np.arange(600), 20)
PREDICTOR = Factors.unbiased(np.ones((30, 1), np.float32), np.arange(20, dtype=np.float32)[:, None])


def ratings(values):
    return Ratings.collect(USERS, ITEMS, values, (30, 20), FIVE_STARS)


def table(rows):
    return {row["measure"]: (row["real"], row["simulated"]) for row in rows}


def test_figures_agree_with_pandas():
    values = np.random.default_rng(0).integers(1, 6, (600, 3)).astype(np.float32)
    frame = pd.DataFrame(values, columns=["held", "control", "simulated"])
    held, control, simulated = values.T
    rows = held_out_rows(ratings(held), [simulated], ratings(control), PREDICTOR)
    found = table(rows + fitted_rows(ratings(held), [simulated], PREDICTOR))
    users, shares = frame.groupby(USERS), frame.apply(pd.Series.value_counts, normalize=True)
    totals = {
        "mean_rating": frame.mean(),
        "rating_deviation": frame.std(ddof=0),
        "bottom_share": shares.loc[1],
        "top_share": shares.loc[5],
        "predictability": frame.corrwith(pd.Series(ITEMS)),
        "affinity_correlation": frame.corrwith(pd.Series(ITEMS)),
        "predictability_within_users": (frame - users.transform("mean")).corrwith(pd.Series(ITEMS)),
    }
    agreements = {
        "histogram_distance": shares.sub(shares.held, axis=0).abs().sum() / 2,
        "user_mean_correlation": users.mean().corr().held,
        "user_deviation_correlation": users.std().corr().held,
    }
    for expected, real in (totals, "held"), (agreements, "control"):
        for name, figures in expected.items():
            assert found[name] == pytest.approx((figures[real], figures.simulated), abs=1e-5), name


def test_polarized_users_are_counted_and_repeats_averaged():
    calm = np.resize(np.float32([3, 4]), 600)
    first = [np.where(count > USERS, 4 * calm - 11, calm) for count in (3, 4, 5)]
    rows = held_out_rows(ratings(first[0]), first[1:], ratings(calm), PREDICTOR)
    assert table(rows)["polarized_users"] == (3, 4.5)


def test_figures_that_equal_ratings_cannot_give_are_left_out():
    equal = ratings(np.full(600, 4))
    found = table(held_out_rows(equal, [equal.values], equal, PREDICTOR))
    assert found["mean_rating"] == (4, 4)
    assert not [name for name in found if "correlation" in name or "predictability" in name]
