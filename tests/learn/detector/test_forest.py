import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from mira.learn.detector.forest import Forest


@pytest.mark.parametrize(("depth", "leaf"), [(1, 1), (6, 1), (8, 40), (3, 500)])
def test_votes_match_scikit_learn_even_beside_a_threshold(depth, leaf):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(500, 4)).astype(np.float32)
    labels = rows[:, 0] * rows[:, 1] + rng.normal(0, 0.3, 500) > 0
    classifier = RandomForestClassifier(5, max_depth=depth, min_samples_leaf=leaf, random_state=0)
    classifier.fit(rows, labels)
    cuts = np.concatenate([tree.tree_.threshold for tree in classifier.estimators_])
    rows = np.vstack([rows, rng.choice(cuts, (3001, 4)).astype(np.float32)])

    votes = Forest.flatten(classifier).vote(rows)

    np.testing.assert_allclose(votes, classifier.predict_proba(rows)[:, 1], atol=1e-6)
