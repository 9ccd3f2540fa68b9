import numpy as np
import pytest
from scipy.sparse import csr_array

from mira.agents.social.influence import (
    INFLUENCES,
    Averaging,
    BiasedAssimilation,
    BoundedConfidence,
)
from mira.agents.social.ties import disjoint_pairs, tie
from mira.core.streams import Streams

LUCK = Streams()("test")


def random_ties(n_users=30):
    """User 0 has none."""
    rng = np.random.default_rng(0)
    return tie(rng.integers(1, n_users, (90, 2)), rng.random(90), n_users)


def test_averaging_matches_the_dense_formula():
    ties, opinions = random_ties(), np.random.default_rng(1).random((30, 3))
    dense = ties.toarray()[1:]
    expected = 0.7 * opinions[1:] + 0.3 * dense @ opinions / dense.sum(axis=1, keepdims=True)
    assert Averaging(rate=0.3).sway(opinions, ties, LUCK)[1:] == pytest.approx(expected)


@pytest.mark.parametrize(("bias", "end"), [(0.45, 0.5), (0.55, 0.7917), (1, 1)])
def test_two_islands_end_where_dandekar_says(bias, end):
    ties = csr_array(np.kron([[3.0, 1], [1, 3]], [[0, 1], [1, 0]]))
    opinions, rule = (
        np.array([[0.7], [0.7], [0.3], [0.3]]),
        BiasedAssimilation(bias=bias, self_weight=0),
    )
    # Below the threshold the centre repels a common shift, so rounding must not break symmetry.
    for _ in range(400):
        opinions = rule.sway(opinions, ties, LUCK)
        opinions[2:] = 1 - opinions[:2]
    assert opinions[0, 0] == pytest.approx(end, abs=1e-4)


def test_unbiased_assimilation_is_averaging_with_a_weight_on_oneself():
    ties, opinions = random_ties(), np.random.default_rng(1).random((30, 3))
    dense = ties.toarray() + 2 * np.eye(30)
    expected = dense @ opinions / dense.sum(axis=1, keepdims=True)
    rule = BiasedAssimilation(bias=0, self_weight=2)
    assert rule.sway(opinions, ties, LUCK) == pytest.approx(expected)


@pytest.mark.parametrize(("confidence", "clusters"), [(0.35, 1), (0.2, 2), (0.15, 3)])
def test_bounded_confidence_leaves_deffuants_number_of_clusters(confidence, clusters):
    ties, rule = csr_array(1 - np.eye(500)), BoundedConfidence(confidence=confidence)
    opinions = start = np.random.default_rng(0).random((500, 100))
    for step in range(150):
        opinions = rule.sway(opinions, ties, Streams()("test", step))
    assert opinions.mean(axis=0) == pytest.approx(start.mean(axis=0))
    gaps = [np.flatnonzero(np.diff(np.sort(run)) > 0.02) + 1 for run in opinions.T]
    counts = [(np.diff([0, *cuts, 500]) > 25).sum() for cuts in gaps]
    # At 0.15, one run in eight ends otherwise, also with one meeting at a time.
    assert counts.count(clusters) >= (75 if clusters == 3 else 95)


def test_pairs_are_mutual_follow_ties_and_leave_no_two_free_friends():
    ties = random_ties()
    partners, everyone = disjoint_pairs(ties, LUCK), np.arange(30)
    free = partners == everyone
    assert np.array_equal(partners[partners], everyone)
    assert ties.toarray()[everyone, partners][~free].all()
    assert not ties.toarray()[free][:, free].any()


def test_stronger_ties_meet_more_often():
    ties = tie([[0, 1], [0, 2]], [9, 1], 3)
    partners = [disjoint_pairs(ties, Streams()("test", step))[0] for step in range(1000)]
    assert partners.count(1) / 1000 == pytest.approx((1 + 0.9) / 3, abs=0.05)


@pytest.mark.parametrize("name", INFLUENCES.entries)
def test_opinions_stay_in_range_and_the_friendless_keep_theirs(name):
    opinions = np.random.default_rng(1).choice([0, 0.3, 0.4, 1], (30, 8))
    swayed = INFLUENCES.choose(name).build().sway(opinions, random_ties(), LUCK)
    assert ((swayed >= 0) & (swayed <= 1)).all()
    assert np.array_equal(swayed[0], opinions[0])
