"""Attentional learning (ours): which codelets' evidence foretells what users take and like.

One model serves the hold-out and the outcomes: among a user's items, each is the successful one
with a chance that is the softmax of its weighted evidence (McFadden's conditional logit).
"""

from typing import NamedTuple

import numpy as np

from mira.core.arrays import NOTHING, Array, Bools, Floats, Ints
from mira.core.native.kernels import kernel
from mira.learn.ranking.candidates import positions_in
from mira.modules.blueprint import LearningSettings
from mira.modules.messages import Broadcast, Feedback

MOST_USERS = 2000
"""A dozen weights are known well enough from this many users a step."""
_PRIOR_STRENGTH = 30.0
_NEWTON_ROUNDS = 20
_SETTLED = 1e-3


class Examples(NamedTuple):
    """evidence: (users, items, weights); real and successes: (users, items)."""

    evidence: Floats
    real: Bools
    successes: Floats


class AttentionalLearning:
    """A Gaussian belief about the weights. The last is for position, so that no codelet is
    credited with what an item gains from standing first.
    """

    STATE = ("weights", "information")

    def __init__(self, settings: LearningSettings, priors: list[float]) -> None:
        self.settings, self.weights = settings, np.array([*priors, 0.0])
        self.information = np.zeros((len(self.weights), len(self.weights)))
        self.begin(0)

    def begin(self, step: int) -> None:
        """Start noting the broadcasts of a step."""
        self._step, self._noted = step, list[tuple[Ints, Ints, Floats]]()

    def calibrate(self, examples: Examples) -> None:
        """Fit the weights to a hold-out. It adds no information, so outcomes soon overrule it."""
        self.weights, _ = fit(examples, self.weights, self._precision())

    def note(self, broadcast: Broadcast) -> None:
        """Keep the evidence on the winners, for a sample of users that changes with the step."""
        if not self.settings.outcomes:
            return
        stride = -(-broadcast.nominations.scene.percept.stimulus.crowd // MOST_USERS)
        rows = np.flatnonzero((broadcast.users + self._step) % stride == 0)
        places = broadcast.places[rows]
        evidence = broadcast.nominations.evidence[:, rows[:, None], places].transpose(1, 2, 0)
        self._noted.append((broadcast.users[rows], broadcast.winners.items[rows], evidence))

    def learn(self, feedback: Feedback) -> None:
        """Update the weights from the slates that the noted users saw, and all that they took."""
        if not self._noted:
            return
        users, winners, evidence = (np.concatenate(part) for part in zip(*self._noted, strict=True))
        self._noted = []
        shown, _, _, successes = feedback.outcomes(users)
        places = positions_in(shown, winners)
        real = places != NOTHING
        own = evidence[np.arange(len(users))[:, None], places]
        position = np.broadcast_to(-np.log1p(np.arange(shown.shape[1]))[:, None], (*real.shape, 1))
        both = np.concatenate([own, position], axis=2, dtype=np.float32)
        self.information *= 1 - self.settings.forgetting
        self.weights, gained = fit(Examples(both, real, successes), self.weights, self._precision())
        self.information += gained

    def _precision(self) -> Array:
        return self.information + _PRIOR_STRENGTH * np.eye(len(self.weights))


def fit(examples: Examples, mean: Array, precision: Array) -> tuple[Array, Array]:
    """The most probable weights under a Gaussian prior, and the information that the examples add.

    Newton's method, halving any step that makes things worse.
    """
    weights, step, best = mean, np.zeros_like(mean), np.inf
    for _ in range(_NEWTON_ROUNDS):
        trial = weights + step
        loss, gradient, information = _softmax_loss(*examples, trial)
        pull = precision @ (trial - mean)
        loss += pull @ (trial - mean) / 2
        if loss > best:
            step = step / 2
            continue
        weights, best = trial, loss
        step = -np.linalg.solve(information + precision, gradient + pull)
        if np.abs(step).max() < _SETTLED:
            break
    return weights, information


@kernel
def _softmax_loss(
    evidence: Floats, real: Bools, successes: Floats, weights: Array
) -> tuple[float, Array, Array]:
    """-sum(success x log softmax), with its gradient and Hessian in the weights."""
    users, items, size = evidence.shape
    loss, gradient, hessian = 0.0, np.zeros(size), np.zeros((size, size))
    scores, mean, centred = np.empty(items), np.empty(size), np.empty(size)
    for user in range(users):
        won, top = 0.0, -np.inf
        for item in range(items):
            scores[item] = 0.0 if real[user, item] else -np.inf
            for k in range(size if real[user, item] else 0):
                scores[item] += weights[k] * evidence[user, item, k]
            won, top = won + successes[user, item] * real[user, item], max(top, scores[item])
        if not won:
            continue
        chances = np.exp(scores - top)
        mass = chances.sum()
        mean[:] = 0
        for item in range(items):
            for k in range(size if real[user, item] else 0):
                mean[k] += chances[item] / mass * evidence[user, item, k]
        for item in range(items):
            if real[user, item]:
                loss -= successes[user, item] * (scores[item] - top - np.log(mass))
                for k in range(size):
                    centred[k] = evidence[user, item, k] - mean[k]
                    gradient[k] -= successes[user, item] * centred[k]
                for k in range(size):
                    share = won * chances[item] / mass * centred[k]
                    for other in range(size):
                        hessian[k, other] += share * centred[other]
    return loss, gradient, hessian
