"""Attention: codelets nominate items, and each then gives its evidence on every candidate."""

import numpy as np

from mira.core.arrays import NOTHING, Array, Floats, Ints
from mira.core.native.kernels import kernel
from mira.core.settings import Settings
from mira.learn.ranking.candidates import first_distinct, gather
from mira.modules.backends import Context
from mira.modules.codelets.protocol import USUAL_SLATE, tags_of
from mira.modules.learning.weights import AttentionalLearning
from mira.modules.messages import Broadcast, Feedback, Learned, Nominations, Scene
from mira.modules.mind import MODULES, STANDARD, Mind
from mira.modules.mind.growth import grown_part, retrainer
from mira.modules.mind.hooks import Retrains

_FARTHEST = 6.0
"""Deviations beyond which evidence counts no more, so that one outlier cannot swamp learning."""


@MODULES["attention"].register(STANDARD)
class Attention:
    """Runs the codelets, and holds the weight that each has earned."""

    STATE = ("codelets", "learning")

    def __init__(self, settings: Settings, mind: Mind) -> None:
        self._mind, plan = mind, mind.blueprint
        self.codelets = {name: part.build(mind) for name, part in plan.codelets.items()}
        self._tags = [tags_of(self.codelets[n], part.settings) for n, part in plan.codelets.items()]
        self._min_stds = np.array([tags.min_std for tags in self._tags], float)
        priors = [tags.prior for tags in self._tags]
        self.learning = AttentionalLearning(plan.learning, priors) if plan.learning else None

    @property
    def weights(self) -> Floats:
        """(codelets,) Fixed weights override learned ones, without renormalising."""
        if self.learning is None:
            return np.ones(1, np.float32)
        pairs = zip((tags.weight for tags in self._tags), self.learning.weights, strict=False)
        return np.array(
            [learned if fixed is None else fixed for fixed, learned in pairs], np.float32
        )

    def attend(self, scene: Scene) -> Nominations:
        """Return the codelets' nominees, and each codelet's evidence on all of them."""
        users, context = scene.users, self._mind.context
        if self.learning is None:
            ((name, codelet),) = self.codelets.items()
            alone = codelet.propose(scene, scene.count)
            items, evidence = alone.items, alone.evidence[None]
            nominees = {name: alone.nominees(scene, items)}
            return Nominations(users, scene, nominees, items, evidence, self.weights, None)
        proposals = {
            name: codelet.propose(scene, quota).leading(quota, context.tie_break, users)
            for (name, codelet), quota in zip(
                self.codelets.items(), self._quotas(scene), strict=True
            )
        }
        nominated = np.hstack([proposal.items for proposal in proposals.values()])
        distinct = first_distinct(nominated, nominated.shape[1], len(context.catalogue))
        items = gather(nominated, distinct)
        items = np.ascontiguousarray(items[:, : (items != NOTHING).sum(axis=1).max(initial=1)])
        raw = np.stack([p.evidence_on(items) for p in proposals.values()], dtype="f4")
        standards = _standards(raw, items, self._min_stds)
        evidence = standardise(raw, standards)
        nominees = {name: proposal.nominees(scene, items) for name, proposal in proposals.items()}
        return Nominations(users, scene, nominees, items, evidence, self.weights, standards)

    def begin(self, step: int) -> None:
        """Forget any broadcasts that no feedback followed."""
        if self.learning:
            self.learning.begin(step)

    def hear(self, broadcast: Broadcast) -> None:
        """Keep the evidence on the winners until the step ends."""
        if self.learning:
            self.learning.note(broadcast)

    def learn(self, feedback: Feedback) -> Learned | None:
        """Move the weights towards the codelets that foretold what was taken and liked."""
        if self.learning is None:
            return None
        self.learning.learn(feedback)
        return Learned(feedback.served, list(self.codelets), self.weights)

    def retrain(self) -> None:
        """Pass the hook on to the codelets."""
        for codelet in self.codelets.values():
            if isinstance(codelet, Retrains):
                codelet.retrain()

    def grow(self, context: Context) -> None:
        """Pass the hook on to the codelets."""
        mind = self._mind
        for name, component in mind.blueprint.codelets.items():
            train = retrainer(component, mind.is_trained)
            self.codelets[name] = grown_part(self.codelets[name], component, mind, context, train)

    def _quotas(self, scene: Scene) -> list[int]:
        """Quotas follow the slate. A re-ranker's pool raises them only if it exceeds their sum."""
        nominees, stimulus = [tags.nominees for tags in self._tags], scene.percept.stimulus
        times = -(-stimulus.slate // USUAL_SLATE)
        if stimulus.count > stimulus.slate:
            times = max(times, -(-stimulus.count // max(sum(nominees), 1)))
        return [count * times for count in nominees]


def standardise(raw: Floats, standards: Floats) -> Floats:
    """Return raw (codelets, users, candidates) evidence z-scored per user, and clipped."""
    evidence = raw - standards[0][..., None]
    evidence *= standards[1][..., None]
    return np.asarray(np.clip(evidence, -_FARTHEST, _FARTHEST, out=evidence))


@kernel
def _standards(raw: Floats, items: Ints, min_stds: Array) -> Floats:
    """(2, codelets, users): the mean and 1 / deviation of raw (codelets, users, candidates).

    A codelet that sees no difference between a user's candidates gets 0 for the second. A
    deviation counts as at least the codelet's `min_std`, so that faded evidence stays weak.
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
                standards[1, codelet, row] = 1 / max(deviation, min_stds[codelet])
    return standards
