import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from mira.core.errors import MiraError
from mira.core.ratings import Ratings
from mira.core.scale import FIVE_STARS, Scale
from mira.core.streams import Streams
from mira.learn.curves import style_curve
from mira.learn.detector import BASE_RATE, FLAGGED, Detector, detector_for, rule_labels
from mira.learn.raters import beta_raters, styled_raters

JESTER = Scale(-10, 10)
SCALES = [Scale(-1, 1, 1), FIVE_STARS, Scale(0.5, 5, 0.5), JESTER]


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def five_star_phi(*histograms):
    return detector_for(FIVE_STARS).score(np.array(histograms, np.int32))


@pytest.mark.parametrize("scale", SCALES, ids=str)
def test_simulated_users_are_told_apart_by_extremity(scale, rng):
    users, items = np.divmod(np.arange(1000 * 40), 40)
    values = scale.from_unit(style_curve(rng.normal(0.5, 1.3, len(users)), users < 500))
    phi = detector_for(scale).phi(Ratings.collect(users, items, values, (1000, 40), scale))
    assert phi.dtype == np.float32
    assert phi[:500].mean() > 0.8
    assert phi[500:].mean() < 0.05


def test_raters_from_an_unseen_generator_are_ranked_well(rng):
    ratings, polarized = beta_raters(FIVE_STARS, 10_000, 20, rng)
    assert roc_auc_score(polarized, detector_for(FIVE_STARS).phi(ratings)) >= 0.95


def test_phi_is_calibrated_on_fresh_raters_with_long_histories(rng):
    ratings, polarized = styled_raters(FIVE_STARS, 20_000, rng)
    phi = detector_for(FIVE_STARS).phi(ratings)
    share = polarized.mean()
    weights = np.where(polarized, BASE_RATE / share, (1 - BASE_RATE) / (1 - share))
    long = ratings.by_user.lengths >= 40
    for band in (long & (phi < FLAGGED), long & (phi >= FLAGGED)):
        claimed, actual = (np.average(x[band], weights=weights[band]) for x in (phi, polarized))
        assert claimed == pytest.approx(actual, abs=0.1 if claimed > FLAGGED else 0.01)


def test_few_ratings_keep_phi_near_the_base_rate():
    none, three, many = five_star_phi([0] * 5, [1, 0, 0, 0, 2], [20, 0, 0, 0, 40])
    assert none == np.float32(BASE_RATE)
    assert three < 0.25
    assert many > 0.85


@pytest.mark.parametrize("scale", SCALES, ids=str)
@pytest.mark.parametrize("count", [1, 10, 40, 1000])
def test_users_whose_ratings_are_all_equal_are_not_flagged(scale, count):
    detector = detector_for(scale)
    bins = detector.bins(np.array([scale.high]))[0] + 1
    assert detector.score(count * np.eye(bins, dtype=np.int32)).max() < 0.1


def test_flat_and_one_sided_histograms_are_not_flagged():
    assert five_star_phi([8] * 5, [2, 0, 0, 0, 58], [58, 0, 0, 0, 2]).max() < FLAGGED


@pytest.mark.parametrize("scale", [Scale(0, 1, 1), Scale(1, 1)], ids=str)
def test_phi_is_zero_on_a_scale_of_fewer_than_three_levels(scale, rng):
    assert detector_for(scale).phi(beta_raters(scale, 5, 20, rng)[0]).tolist() == [0] * 5


def test_a_user_scores_the_same_alone_and_in_a_batch(rng):
    histograms = rng.integers(0, 4, (300, 5)) ** 3
    alone = [five_star_phi(histogram)[0] for histogram in histograms]
    assert five_star_phi(*histograms).tolist() == alone


def test_an_empty_batch_has_no_scores():
    assert detector_for(FIVE_STARS).score(np.zeros((0, 5), np.int32)).shape == (0,)


def test_histograms_can_be_kept_up_to_date_rating_by_rating(rng):
    detector, (ratings, _) = detector_for(JESTER), beta_raters(JESTER, 30, 8, rng)
    histograms = detector.histograms(ratings.where(ratings.items < 0))
    for item in range(8):
        new = ratings.where(ratings.items == item)
        histograms[new.users, detector.bins(new.values)] += 1
    np.testing.assert_array_equal(histograms, detector.histograms(ratings), strict=True)


def test_training_again_gives_the_same_detector(rng):
    ratings, _ = beta_raters(FIVE_STARS, 200, 20, rng)
    again = detector_for.__wrapped__(FIVE_STARS)
    np.testing.assert_array_equal(again.phi(ratings), detector_for(FIVE_STARS).phi(ratings))


def test_supplied_labels_decide_what_is_detected(rng):
    (train, polarized), (test, truth) = (beta_raters(FIVE_STARS, 600, 40, rng) for _ in range(2))
    detector = Detector.trained_on(train, ~polarized)
    assert detector.base_rate == (~polarized).mean()
    assert roc_auc_score(~truth, detector.phi(test)) > 0.95


def test_a_lower_base_rate_lowers_every_score(rng):
    ratings, labels = beta_raters(FIVE_STARS, 200, 20, rng)
    rare, common = (Detector.trained_on(ratings, labels, rate).phi(ratings) for rate in (0.1, 0.5))
    assert (rare < common).all()


@pytest.mark.parametrize(
    ("labels", "base_rate", "message"),
    [
        ([0, 1], None, "each of the 40 users"),
        ([0, 2] * 20, None, "0 or 1"),
        ([0] * 37 + [1] * 3, None, "not 3 and 37"),
        ([0, 1] * 20, 1, "base_rate"),
    ],
)
def test_unusable_labels_are_refused(labels, base_rate, message, rng):
    with pytest.raises(MiraError, match=message):
        Detector.trained_on(beta_raters(FIVE_STARS, 40, 5, rng)[0], labels, base_rate)


def test_input_from_another_scale_is_refused(rng):
    with pytest.raises(MiraError, match="scale is 1 to 5"):
        detector_for(FIVE_STARS).phi(beta_raters(JESTER, 2, 5, rng)[0])
    with pytest.raises(ValueError, match=r"\(users, 5\)"):
        five_star_phi([1, 2, 3])


@pytest.mark.real_data
def test_the_detector_agrees_with_the_rule_on_jester(real_data):
    from mira.data import read_ratings

    paths = [real_data / "jester" / f"jester_dataset_1_{part}.zip" for part in (1, 2)]
    parts = [read_ratings(path).ratings for path in paths]
    labels = np.concatenate([rule_labels(part) for part in parts])
    phi = np.concatenate([detector_for(part.scale).phi(part) for part in parts])
    assert (labels.sum(), len(labels)) == (2108, 48_483)
    assert roc_auc_score(labels, phi) >= 0.95
    assert 0.5 <= (phi >= FLAGGED).sum() / labels.sum() <= 2


@pytest.mark.real_data
def test_about_one_movielens_user_in_a_hundred_is_flagged(real_data):
    from mira.data import read_ratings

    ratings = read_ratings(real_data / "ml-1m").ratings
    assert 0.005 <= (detector_for(ratings.scale).phi(ratings) >= FLAGGED).mean() <= 0.02


def test_the_detector_that_is_kept_on_disk_scores_as_a_freshly_trained_one():
    ratings, labels = styled_raters(FIVE_STARS, 8000, Streams()("detector").generator())
    fresh, kept = Detector.trained_on(ratings, labels, BASE_RATE), detector_for(FIVE_STARS)
    np.testing.assert_array_equal(kept.phi(ratings), fresh.phi(ratings), strict=True)
