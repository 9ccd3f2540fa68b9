import numpy as np
from scipy.stats import ortho_group

from mira.learn.traits.draws import Conditional
from mira.learn.traits.posterior import Posterior, compress


def test_compression_is_the_truncated_singular_value_decomposition():
    random = np.random.default_rng(0)
    left, right = random.normal(size=(30, 9)), random.normal(size=(20, 9))
    u, s, vt = np.linalg.svd(left @ right.T)
    users, items = compress(left, right, 4)
    np.testing.assert_allclose(users @ items.T, u[:, :4] * s[:4] @ vt[:4], atol=1e-4)
    np.testing.assert_allclose(users.T @ users, np.diag(s[:4]), atol=1e-4)


def test_the_mean_product_survives_traits_that_rotate_between_sweeps():
    random = np.random.default_rng(0)
    users, items = random.normal(size=(30, 3)), random.normal(size=(20, 3))
    posterior = Posterior(30, 20, 3)
    for sweep in range(11):
        turn = ortho_group.rvs(3, random_state=random)
        sides = [np.float32(np.insert(v @ turn, 0, sweep, axis=1)) for v in (users * sweep, items)]
        posterior.add(*(Conditional(side, side) for side in sides), last=sweep == 10)
    product = posterior.users.vectors @ posterior.items.vectors.T
    np.testing.assert_allclose(product, 5 * users @ items.T, atol=1e-3)
    np.testing.assert_allclose(posterior.items.biases, 5)
