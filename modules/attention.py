"""Attention: codelets nominate items, and each then gives its evidence on every candidate."""

import numpy as np

from mira.core.arrays import NOTHING, Array, Floats, Ints
from mira.core.native.kernels import kernel
from mira.core.settings import Settings
from mira.learn.ranking.candidates import first_distinct, gather
from mira.modules.codelets.protocol import USUAL_SLATE
from mira.modules.learning.weights import AttentionalLearning
from mira.modules.messages import Broadcast, Feedback, Learned, Nominations, Scene
from mira.modules.mind import MODULES, STANDARD, Mind

_FARTHEST = 6.0
"""Deviations beyond which evidence counts no more, so that one outlier cannot swamp learning."""


@MODULES["attention"].register(STANDARD)
class Attention:
    """Runs the codelets, and holds the weight that each has earned."""

    STATE = ("codelets", "learning")

    def __init__(self, settings: Settings, mind: Mind) -> None:
        plan, self.n_items = mind.blueprint, mind.ratings.n_items
        self.codelets = {name: part.build(mind) for name, part in plan.codelets.items()}
        self._tie_break = mind.context.tie_break
        own = [part.settings for part in plan.codelets.values()]
        self._fixed = [getattr(settings, "weight", None) for settings in own]
        self._nominees = [getattr(settings, "nominees", USUAL_SLATE) for settings in own]
        self._faint = np.array(
            [getattr(codelet, "faint", 0.0) for codelet in self.codelets.values()]
        )
        priors = [getattr(codelet, "prior", 0.0) for codelet in self.codelets.values()]
        self.learning = AttentionalLearning(plan.learning, priors) if plan.learning else None

    @property
    def weights(self) -> Floats:
        """A fixed weight replaces the learned one, and the others do not make up for it."""
        if self.learning is None:
            return np.ones(1, np.float32)
        pairs = zip(self._fixed, self.learning.weights, strict=False)
        return np.array(
            [learned if fixed is None else fixed for fixed, learned in pairs], np.float32
        )

    def attend(self, scene: Scene) -> Nominations:
        if self.learning is None:
            ((name, codelet),) = self.codelets.items()
            alone = codelet.propose(scene, scene.count)
            items, evidence = alone.items, alone.evidence[None]
            return Nominations(
                scene.users, scene, {name: alone}, items, evidence, self.weights, None
            )
        growth = -(-scene.count // USUAL_SLATE)
        quotas = [nominees * growth for nominees in self._nominees]
        proposals = {
            name: codelet.propose(scene, quota).leading(quota, self._tie_break, scene.users)
            for (name, codelet), quota in zip(self.codelets.items(), quotas, strict=True)
        }
        nominated = np.hstack([proposal.items for proposal in proposals.values()])
        items = gather(nominated, first_distinct(nominated, nominated.shape[1], self.n_items))
        items = np.ascontiguousarray(items[:, : (items != NOTHING).sum(axis=1).max(initial=1)])
        raw = np.stack([p.evidence_on(items) for p in proposals.values()], dtype="f4")
        standards = _standards(raw, items, self._faint)
        evidence = standardise(raw, standards)
        return Nominations(scene.users, scene, proposals, items, evidence, self.weights, standards)

    def begin(self, step: int) -> None:
        if self.learning:
            self.learning.begin(step)

    def hear(self, broadcast: Broadcast) -> None:
        if self.learning:
            self.learning.note(broadcast)

    def learn(self, feedback: Feedback) -> Learned | None:
        if self.learning is None:
            return None
        self.learning.learn(feedback)
        return Learned(feedback.served, list(self.codelets), self.weights)

    def retrain(self) -> None:
        for codelet in self.codelets.values():
            if retrain := getattr(codelet, "retrain", None):
                retrain()


def standardise(raw: Floats, standards: Floats) -> Floats:
    """Evidence in deviations from the mean of a user's candidates, which makes codelets alike."""
    evidence = raw - standards[0][..., None]
    evidence *= standards[1][..., None]
    return np.asarray(np.clip(evidence, -_FARTHEST, _FARTHEST, out=evidence))


@kernel
def _standards(raw: Floats, items: Ints, faint: Array) -> Floats:
    """(2, codelets, users): the mean and 1 / deviation of raw (codelets, users, candidates).

    A codelet that sees no difference between a user's candidates gets 0 for the second. A
    deviation counts as at least the codelet's `faint`, so that what has faded stays faint.
    """
    standards = np.zeros((2, raw.shape[0], raw.shape[1]), np.float32)
    for row in range(len(items)):
        size = 0
        while size < items.shape[1] and items[row, size] != NOTHING:
            size += 1
        for codelet in range(len(raw) if size else 0):
            origin, sums, squares = raw[codelet, row, 0], 0.0, 0.0
            for place in range(size):
                offset = np.float64(raw[codelet, row, place] - origin)
                sums, squares = sums + offset, squares + offset * offset
            deviation = np.sqrt(max(squares / size - (sums / size) ** 2, 0))
            standards[0, codelet, row] = origin + sums / size
            if deviation > 1e-6 * abs(origin) + 1e-20:
                standards[1, codelet, row] = 1 / max(deviation, faint[codelet])
    return standards
