"""Attention: codelets nominate items, and each then gives its evidence on every candidate."""

import numpy as np

from mira.core.arrays import NOTHING, Bools, Floats, Ints
from mira.core.native.kernels import kernel
from mira.core.native.simd import (
    WIDTH,
    larger,
    load_first,
    multiply_add,
    smaller,
    splat,
    store,
    store_first,
    wide_total,
    widened,
)
from mira.core.settings import Settings
from mira.learn.ranking.candidates import first_distinct, gather
from mira.modules.backends import Context
from mira.modules.budget import Budget
from mira.modules.codelets.protocol import USUAL_SLATE, tags_of
from mira.modules.learning.weights import AttentionalLearning
from mira.modules.messages import Broadcast, Feedback, Learned, Nominations, Scene
from mira.modules.mind import MODULES, STANDARD, Mind
from mira.modules.mind.growth import grown_part, retrainer
from mira.modules.mind.hooks import Rests, Retrains
from mira.modules.mind.proposal import Proposal

_FARTHEST = np.float32(6)
"""Deviations beyond which evidence counts no more, so that one outlier cannot swamp learning."""


@MODULES["attention"].register(STANDARD)
class Attention:
    """Runs the codelets, and holds the weight that each has earned."""

    STATE = ("codelets", "learning", "budget")

    def __init__(self, settings: Settings, mind: Mind) -> None:
        self._mind, plan = mind, mind.blueprint
        self.codelets = {name: part.build(mind) for name, part in plan.codelets.items()}
        self._tags = [tags_of(self.codelets[n], part.settings) for n, part in plan.codelets.items()]
        self._min_stds = np.array([tags.min_std for tags in self._tags], float)
        priors = [tags.prior for tags in self._tags]
        self.learning = AttentionalLearning(plan.learning, priors) if plan.learning else None
        self.budget = Budget(plan.budget, mind, self._tags) if plan.budget else None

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
        proposals = self._proposals(scene)
        nominated = np.hstack([proposal.items for proposal in proposals.values()])
        distinct = first_distinct(nominated, max(nominated.shape[1], 1), len(context.catalogue))
        sizes = (distinct != NOTHING).sum(axis=1, dtype=np.int32)
        items = gather(nominated, distinct[:, : sizes.max(initial=1)])
        evidence = np.empty((len(proposals), *items.shape), np.float32)
        standards = np.empty((2, *evidence.shape[:2]), np.float32)
        for at, proposal in enumerate(proposals.values()):
            if not (proposal.appraise or proposal.items.size):
                evidence[at] = standards[:, at] = 0
                continue
            raw = np.ascontiguousarray(proposal.evidence_on(items), np.float32)
            standardise(raw, sizes, self._min_stds[at], evidence[at], *standards[:, at])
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
        """Pass the hook on to the codelets that do not rest."""
        if self.budget and self.learning:
            self.budget.retrain(self.weights, self.learning.doubts[:-1])
        for codelet, rests in zip(self.codelets.values(), self._resting, strict=True):
            if rests and isinstance(codelet, Rests):
                codelet.rest()
            elif not rests and isinstance(codelet, Retrains):
                codelet.retrain()

    def grow(self, context: Context) -> None:
        """Pass the hook on to the codelets."""
        mind = self._mind
        for name, component in mind.blueprint.codelets.items():
            train = retrainer(component, mind.is_trained)
            self.codelets[name] = grown_part(self.codelets[name], component, mind, context, train)

    @property
    def _resting(self) -> Bools:
        return self.budget.resting if self.budget else np.zeros(len(self.codelets), bool)

    def _proposals(self, scene: Scene) -> dict[str, Proposal]:
        budget, proposals = self.budget, {}
        quotas = self._quotas(scene)
        steady = budget.steady(self.codelets, quotas) if budget else None
        parts = zip(self.codelets.items(), quotas, self._resting, strict=True)
        for (name, codelet), count, rests in parts:
            if rests:
                proposals[name] = Proposal.silent(len(scene.users))
            elif steady and name in steady.widths:
                proposals[name] = steady.propose(name, scene, count)
            else:
                proposal = codelet.propose(scene, count)
                proposals[name] = proposal.leading(count, self._mind.context.tie_break, scene.users)
        return proposals

    def _quotas(self, scene: Scene) -> list[int]:
        """Quotas follow the slate. A re-ranker's pool raises them only if it exceeds their sum."""
        nominees, stimulus = [tags.nominees for tags in self._tags], scene.percept.stimulus
        times = -(-stimulus.slate // USUAL_SLATE)
        if stimulus.count > stimulus.slate:
            times = max(times, -(-stimulus.count // max(sum(nominees), 1)))
        return [count * times for count in nominees]


@kernel
def standardise(
    raw: Floats, sizes: Ints, min_std: float, scores: Floats, means: Floats, factors: Floats
) -> None:
    """Z-score one codelet's evidence per user, and clip it.

    A codelet that sees no difference between a user's candidates gets 0. A deviation counts as at
    least `min_std`, so that faded evidence stays weak.

    Args:
        raw: (users, candidates) evidence.
        sizes: (users,) how many of each row are real.
        min_std: The codelet's.
        scores: For the result, in the shape of `raw`.
        means: (users,) for what is taken off.
        factors: (users,) for what the rest is multiplied by.
    """
    width, ones = raw.shape[1], np.ones(WIDTH, np.float32)
    for row in range(len(raw)):
        origin, size = raw[row, 0], sizes[row]
        sums = squares = widened(splat(0))
        for at in range(0, size, WIDTH):
            real = load_first(ones, 0, size - at)
            offsets = widened(load_first(raw, row * width + at, size - at) - real * origin)
            sums, squares = sums + offsets, multiply_add(offsets, offsets, squares)
        offset, square = wide_total(sums) / max(size, 1), wide_total(squares) / max(size, 1)
        deviation = np.sqrt(max(square - offset**2, 0))
        varies = deviation > 1e-6 * abs(origin) + 1e-20
        means[row], factors[row] = origin + offset, 1 / max(deviation, min_std) if varies else 0
    for row in range(len(raw)):
        mean, factor = means[row], factors[row]
        for at in range(row * width, (row + 1) * width, WIDTH):
            left = raw.size - at
            score = (load_first(raw, at, min(left, WIDTH)) - mean) * factor
            clipped = smaller(_FARTHEST, larger(-_FARTHEST, score))
            if left >= WIDTH:  # What runs into the next row is written again there.
                store(scores, at, clipped)
            else:
                store_first(scores, at, left, clipped)
