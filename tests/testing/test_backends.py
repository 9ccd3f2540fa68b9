from itertools import islice

import numpy as np
import pytest

from mira.modules.backends import BACKENDS
from mira.modules.backends.baselines import ItemMean, Popular
from mira.modules.backends.factorization import BiasedMF
from mira.modules.presets import CYCLES
from mira.testing import ContractError, Verdict, check_backend, verdicts
from mira.testing.backends import CHECKS

pytestmark = pytest.mark.long
QUICKER = {"traits": {"sweeps": 6, "warm_sweeps": 3, "rank": 2}}


@pytest.mark.parametrize("cycle", CYCLES.entries)
@pytest.mark.parametrize("backend", BACKENDS.entries)
def test_every_back_end_keeps_the_contract_in_every_cycle(backend, cycle):
    table = {"name": backend, **QUICKER.get(backend, {})}
    found = islice(verdicts("backends", table, {"recommender.cycle": cycle}), len(CHECKS))
    assert list(found) == [Verdict(cycle, check.__name__) for check in CHECKS]


class Forgetful(Popular):
    def best(self, users, seen, count):
        return super().best(users, seen._replace(ends=seen.starts), count)


class Exaggerating(ItemMean):
    def predict(self, users, items):
        return 2 * self.score(users, items)


class Moody(Popular):
    def learn(self, ratings):
        super().learn(ratings.where(np.random.default_rng().random(len(ratings)) < 0.5))


class Secretive(BiasedMF):
    STATE = ()


@pytest.mark.parametrize(
    ("faulty", "fault"),
    [
        (Forgetful, "an item that the user has rated"),
        (Exaggerating, "`predict`, gave ratings outside 1 to 5"),
        (Moody, "gets another slate"),
        (Secretive, "STATE must name"),
    ],
)
def test_the_checker_names_what_is_wrong(faulty, fault, monkeypatch):
    monkeypatch.setattr(BACKENDS, "entries", dict(BACKENDS.entries))
    BACKENDS.register("faulty", BACKENDS.entries["mf"].settings)(faulty)
    with pytest.raises(ContractError, match=fault):
        check_backend("faulty", "direct")
