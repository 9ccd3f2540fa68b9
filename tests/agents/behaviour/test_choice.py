import numpy as np
import pytest
from scipy.special import softmax

from mira.agents.behaviour.choice import CHOICES, Best, Cascade, Logit
from mira.core.arrays import NOTHING
from mira.core.streams import Streams

USERS = 40_000


def choices(rule, appeal):
    slates = np.where(np.isinf(appeal), NOTHING, np.arange(len(appeal))).astype(np.int32)
    slates, appeal = np.tile(slates, (USERS, 1)), np.tile(np.float32(appeal), (USERS, 1))
    return rule.choose(np.arange(USERS, dtype=np.int32), slates, appeal, Streams()("test"))


def shares(rule, appeal):
    """Of taking nothing, then of each position."""
    return np.bincount(choices(rule, appeal) + 1, minlength=len(appeal) + 1) / USERS


@pytest.mark.parametrize(
    ("appeal", "reluctance"), [([0.2, 1.0, -0.5], 0.0), ([-300.0, -299.5, -301.0], -300.0)]
)
def test_logit_follows_the_softmax_even_when_every_appeal_is_negative(appeal, reluctance):
    rule = Logit(temperature=0.7, position_bias=0.8, reluctance=reluctance)
    log_odds = [reluctance / 0.7, *(np.array(appeal) / 0.7 - 0.8 * np.log([1, 2, 3]))]
    assert shares(rule, appeal) == pytest.approx(softmax(log_odds), abs=0.01)


def test_best_takes_the_most_appealing_item_however_poor():
    assert set(choices(Best(), [-3.0, -1.0, -2.0])) == {1}


@pytest.mark.parametrize("name", CHOICES.entries)
def test_no_rule_takes_an_empty_place(name):
    rule = CHOICES.choose(name).build()
    assert set(choices(rule, [-np.inf, -np.inf])) == {NOTHING}
    assert set(choices(rule, [-1.0, -np.inf])) <= {NOTHING, 0}


def test_cascade_takes_an_item_only_if_it_is_reached():
    appeal = np.array([0.5, 2.0, 1.0])
    chances = 1 / (1 + np.exp(-(appeal - 1) / 0.5))
    expected = chances * np.cumprod([1, *(0.7 * (1 - chances[:-1]))])
    assert shares(Cascade(persistence=0.7), appeal)[1:] == pytest.approx(expected, abs=0.01)


def test_position_bias_makes_best_take_the_greatest_utility_times_a_power_of_rank():
    rule = Best(position_bias=0.8)
    assert set(choices(rule, [0.3, 0.3 * 2**0.8 - 0.01])) == {0}
    assert set(choices(rule, [0.3, 0.3 * 2**0.8 + 0.01])) == {1}
    assert set(choices(rule, [-1.0, -0.9])) == {0}
