import numpy as np

from mira.core.catalogue import Catalogue
from mira.core.streams import Streams
from mira.learn.traits.priors import Prior, item_features


def test_only_a_year_that_ends_a_title_is_a_feature():
    titles = ["Old (1950)", "New (1999) ", "2001 (a story)", "Plain", "(1950) again", "B (1950)"]
    features = item_features(Catalogue.bare(titles))
    assert len(np.unique(features, axis=0)) == 3
    assert (features[0] == features[5]).all()
    assert (features[2:5] == features[3]).all()


def test_a_bare_catalogue_has_no_features():
    assert item_features(Catalogue.bare(["a", "b"])).shape == (2, 0)


def test_a_learned_prior_finds_the_weights_and_covariance_of_the_rated_vectors():
    random = np.random.default_rng(0)
    features, weights = random.normal(size=(8000, 3)), random.normal(size=(3, 2))
    covariance, means = np.array([[0.5, 0.2], [0.2, 0.3]]), 1 + features @ weights
    vectors = np.float32(means + random.multivariate_normal([0, 0], covariance, 8000))
    rated = np.arange(8000) < 6000
    vectors[~rated] = 99
    centres, precision = Prior(features, 1, learned=True).draw(vectors, rated, Streams()("test"))
    np.testing.assert_allclose(centres, means, atol=0.15)
    np.testing.assert_allclose(np.linalg.inv(precision), covariance, atol=0.03)


def test_the_books_prior_ignores_the_vectors():
    prior = Prior(np.zeros((9, 0)), 4, learned=False)
    centres, precision = prior.draw(
        np.ones((9, 5), np.float32), np.ones(9, bool), Streams()("test")
    )
    assert not centres.any()
    np.testing.assert_allclose(precision, np.diag([1, 2, 2, 2, 2]))
