import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mira.agents.behaviour.settings import CohortSettings
from mira.agents.membership import assign_cohorts
from mira.core.errors import MiraError
from mira.core.streams import Streams


def assigned(cohorts, phi, **listed):
    settings = {name: CohortSettings.parse(table) for name, table in cohorts.items()}
    listed = {name: np.int32(users) for name, users in listed.items()}
    numbers = assign_cohorts(settings, listed, np.float32(phi), Streams()("test"))
    return {name: np.flatnonzero(numbers == number) for number, name in enumerate(settings)}


@given(st.lists(st.floats(0.01, 100), min_size=1, max_size=6), st.integers(1, 200))
def test_every_user_joins_one_cohort_and_sizes_follow_shares(shares, users):
    cohorts = assigned(
        {str(n): {"share": share} for n, share in enumerate(shares)}, np.zeros(users)
    )
    assert sorted(np.concatenate(list(cohorts.values()))) == list(range(users))
    sizes = [len(members) for members in cohorts.values()]
    assert sizes == pytest.approx(users * np.array(shares) / sum(shares), abs=1)


def test_the_polarized_style_gets_the_highest_scores_wherever_it_is_written():
    cohorts = {"calm": {"share": 3}, "loud": {"share": 1, "style": "polarized"}}
    assert assigned(cohorts, [0, 0.9, 0.1, 0.2, 0.3, 0.1, 0.8, 0])["loud"].tolist() == [1, 6]


def test_random_members_ignore_the_scores():
    members = assigned({"a": {"members": "random"}, "b": {}}, np.linspace(0, 1, 1000))["a"]
    assert members.mean() == pytest.approx(500, abs=40)


def test_listed_users_are_placed_first():
    cohorts = assigned({"a": {}, "b": {}}, np.zeros(5), a=[3, 1])
    assert [members.tolist() for members in cohorts.values()] == [[1, 3], [0, 2, 4]]


def test_users_in_two_cohorts_or_in_none_are_refused():
    with pytest.raises(MiraError, match="'a' and 'b' list the same user"):
        assigned({"a": {}, "b": {}}, np.zeros(2), a=[0, 1], b=[1])
    with pytest.raises(MiraError, match="2 users belong to no cohort"):
        assigned({"a": {"share": 0}}, np.zeros(2))
