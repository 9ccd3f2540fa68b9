import numpy as np
import pytest
from scipy import stats

from mira.core.arrays import Rows
from mira.core.streams import Streams
from mira.learn.traits.draws import draw_latents, draw_vectors, log_likelihoods

STREAM = Streams()("test")


@pytest.mark.parametrize(("rank", "count"), [(0, 5), (3, 0), (14, 1), (16, 150), (33, 64)])
def test_vectors_are_drawn_from_the_posterior_of_a_linear_regression(rank, count):
    random, copies, noise = np.random.default_rng(rank), 8000, 0.7
    others = random.normal(0.3, 1, (200, 1 + rank)).astype(np.float32)
    columns = random.permutation(200)[:count].astype(np.int32)
    targets = random.normal(size=count).astype(np.float32)
    centre, mixing = random.normal(size=1 + rank), random.normal(size=(1 + rank, 1 + rank))
    precision = np.eye(1 + rank) + mixing @ mixing.T / (1 + rank)
    rows = Rows(np.zeros(copies, np.int64), np.full(copies, count), columns, targets)

    drawn = draw_vectors(rows, others, np.tile(centre, (copies, 1)), precision, noise, STREAM)

    design = np.column_stack([np.ones(count), others[columns, 1:]])
    posterior = precision + design.T @ design / noise**2
    pull = precision @ centre + design.T @ (targets - others[columns, 0]) / noise**2
    mean = np.linalg.solve(posterior, pull)
    np.testing.assert_allclose(drawn.means[-1], mean, atol=1e-4)
    white = (drawn.draws - mean) @ np.linalg.cholesky(posterior)
    np.testing.assert_allclose(white.T @ white / copies, np.eye(1 + rank), atol=0.06)
    assert stats.kstest(white.ravel(), "norm").pvalue > 0.001


def one_user(affinities):
    columns = np.arange(len(affinities), dtype=np.int32)
    return Rows.packed(np.array([len(affinities)]), columns, np.float32(affinities))


@pytest.mark.parametrize("affinity", [-6, 0.2, 6])
@pytest.mark.parametrize("level", [0, 1, 2])
def test_latents_follow_the_truncated_normal_even_far_in_a_tail(affinity, level):
    cuts, noise = np.array([[-np.inf, -0.5, 1, np.inf]]), 0.8
    levels = np.full(4000, level, np.int32)
    latents = draw_latents(one_user(np.full(4000, affinity)), levels, cuts, noise, STREAM)
    low, high = (cuts[0, level : level + 2] - affinity) / noise
    assert stats.kstest(latents, stats.truncnorm(low, high, affinity, noise).cdf).pvalue > 0.001


def test_an_all_but_impossible_level_still_gives_a_latent_within_its_cuts():
    rows, levels = one_user([-500, 500]), np.int32([1, 1])
    cuts = np.array([[-np.inf, 0, 1, np.inf]])
    np.testing.assert_allclose(draw_latents(rows, levels, cuts, 1.0, STREAM), [0, 1])
    assert np.isfinite(log_likelihoods(rows, levels, cuts, 1.0)).all()


def test_a_users_log_likelihood_sums_over_their_levels():
    affinities, levels = np.array([0.5, -1, 2]), np.int32([0, 2, 1])
    cuts, noisy = np.array([-np.inf, -0.5, 1, np.inf]), stats.norm(affinities, 0.8)
    expected = np.log(noisy.cdf(cuts[levels + 1]) - noisy.cdf(cuts[levels])).sum()
    assert log_likelihoods(one_user(affinities), levels, cuts[None], 0.8) == pytest.approx(expected)
