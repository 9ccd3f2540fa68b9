import numpy as np
import pytest

from mira.core.ratings import Ratings
from mira.core.scale import FIVE_STARS
from mira.core.streams import Streams
from mira.learn.factorization.factors import Factors
from mira.learn.people.affinities import FittedAffinities
from mira.learn.people.own_styles import OwnStyles

N = 4000
ITEMS = np.arange(N, dtype=np.int32)
EVEN, POLARIZED, NEWCOMER = range(3)
RNG = np.random.default_rng(0)
AFFINITIES = 1.2 * RNG.standard_normal(N, np.float32)
JUDGED = AFFINITIES + 1.2 * RNG.standard_normal(N, np.float32)
FELT = AFFINITIES + 0.5 * RNG.standard_normal(N, np.float32)
REAL = [np.digitize(JUDGED, [-2.5, -1.5, 0, 1.5]) + 1, np.where(JUDGED > 0.5, 5, 1), [5]]


@pytest.fixture(scope="module")
def styles():
    users, items = np.repeat([0, 1, 2], [N, N, 1]), np.resize(ITEMS, 2 * N + 1)
    ratings = Ratings.collect(users, items, np.concatenate(REAL), (3, N), FIVE_STARS)
    truth = FittedAffinities(
        Factors.unbiased(np.ones((3, 1), np.float32), AFFINITIES[:, None]), JUDGED[items], 1.2
    )
    return OwnStyles.fit(ratings, truth, 0.5, Streams())


def shares(values):
    return np.bincount(np.asarray(values, int), minlength=6) / len(values)


@pytest.mark.parametrize("user", [EVEN, POLARIZED])
def test_a_user_keeps_their_histogram_and_how_closely_they_follow_affinity(styles, user):
    rated = styles.rate(np.full(N, user), FELT, ITEMS)
    assert np.allclose(shares(rated), shares(REAL[user]), atol=0.025)
    simulated, real = np.corrcoef([AFFINITIES, rated, REAL[user]])[0, 1:]
    assert simulated == pytest.approx(real, abs=0.03)


def test_the_better_an_item_feels_the_higher_it_is_rated(styles):
    rated = styles.rate(np.full(200, EVEN), np.linspace(-30, 30, 200), np.full(200, 3))
    assert (np.diff(rated) >= 0).all()
    assert set(rated) == {1, 2, 3, 4, 5}


def test_a_user_with_one_rating_borrows_the_style_of_the_population(styles):
    assert len(set(styles.rate(np.full(N, NEWCOMER), FELT, ITEMS))) >= 3


def test_one_rating_alone_is_the_same_as_in_a_batch(styles):
    users = ITEMS[:50] % 3
    alone = [styles.rate(users[[n]], FELT[[n]], ITEMS[[n]])[0] for n in range(50)]
    assert styles.rate(users, FELT[:50], ITEMS[:50]).tolist() == alone


def test_taking_users_takes_their_styles(styles):
    rated = styles.take(np.array([POLARIZED, EVEN])).rate(np.zeros(N, int), FELT, ITEMS)
    assert np.allclose(shares(rated), shares(REAL[POLARIZED]), atol=0.025)
