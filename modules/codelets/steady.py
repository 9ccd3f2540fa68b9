"""Keeping the evidence of steady codelets from one retraining to the next.

A steady codelet is shown the scene as it was at the last retraining, so what it says of a user is
the same at whichever visit it is first asked, and after a resume.
"""

from dataclasses import replace

import numpy as np

from mira.core.arrays import NOTHING, Bools, Floats, Ints, Rows, grown
from mira.learn.ranking.candidates import gather, look_up
from mira.learn.ranking.top_k import Ranking
from mira.modules.codelets.protocol import Codelet
from mira.modules.messages import Offer, Percept, Scene
from mira.modules.mind import Mind, anonymous_exchanges
from mira.modules.mind.proposal import Proposal
from mira.modules.retrieval.shortlists import first_allowed

_BLOCK = 256
"""Users at a time, since each may have a pool of thousands of items."""
_BEYOND = np.float32(0.75)
"""The evidence on an item beyond a full list, as a share of that on the list's last."""


class SteadyEvidence:
    """Each user's strongest items by some codelets, found at their first visit after a retraining.

    Args:
        mind: That of the codelets.
        codelets: Attention's own table by name, in which an arrival may replace a codelet.
        widths: The number of items to keep, by the name of each codelet whose evidence is kept.
        offered: (items,) whether each was on offer at the retraining.
    """

    def __init__(
        self, mind: Mind, codelets: dict[str, Codelet], widths: dict[str, int], offered: Bools
    ) -> None:
        self.widths, self._codelets, self._mind, self._offered = widths, codelets, mind, offered
        self._tie_break = mind.context.item_ties(len(offered))
        # The last row stays empty, for all who have come since.
        size = mind.memory.learned_users + 1
        self._kept = {name: Ranking.empty(size, width) for name, width in widths.items()}
        self._found = np.arange(size) == size - 1

    def propose(self, name: str, scene: Scene, count: int) -> Proposal:
        """Return the proposal of one of the codelets, from its lists."""
        rows, percept = np.minimum(scene.users, len(self._found) - 1), scene.percept
        new = np.flatnonzero(~self._found[rows])
        for start in range(0, len(new), _BLOCK):
            self._find(scene.take(new[start : start + _BLOCK]))
        kept, available = self._kept[name], percept.stimulus.offer.available
        best = first_allowed(kept, rows, percept.excluded, available, count)

        def appraise(items: Ints) -> Floats:
            starts = rows.astype(np.int64) * (width := kept.items.shape[1])
            lists = Rows(starts, starts + width, kept.items.ravel(), kept.scores.ravel())
            evidence, least = look_up(items, lists), np.maximum(kept.scores[rows, -1:], 0)
            return np.maximum(evidence, _BEYOND * least, out=evidence)

        if not any(user in scene.users for user, _ in percept.stimulus.inquiries):
            return Proposal(*best, appraise)
        full = self._ask(name, self._then(scene))

        def sources(row: int, item: int) -> tuple[Ints, Floats]:
            """No rating is behind the level evidence beyond a list."""
            if full.sources and item in kept.items[rows[row]]:
                return full.sources(row, item)
            return np.zeros(0, np.int32), np.zeros(0, np.float32)

        return Proposal(*best, appraise, sources, exact=full.appraise)

    def _find(self, scene: Scene) -> None:
        then = self._then(scene)
        for name, kept in self._kept.items():
            proposal, width = self._ask(name, then), kept.items.shape[1]
            places = proposal.places(width, self._tie_break, scene.users)
            kept.items[scene.users] = items = gather(proposal.items, places)
            if proposal.items.shape[1] > width:
                evidence = np.where(items == NOTHING, -np.inf, proposal.evidence_on(items))
            else:
                evidence = gather(proposal.evidence_on(proposal.items), places, -np.inf)
            kept.scores[scene.users] = evidence
        self._found[scene.users] = True

    def _ask(self, name: str, then: Scene) -> Proposal:
        """A trace must not depend on the visit at which its requests are made."""
        with anonymous_exchanges():
            return self._codelets[name].propose(then, self.widths[name])

    def _then(self, scene: Scene) -> Scene:
        mind, now = self._mind, scene.percept
        learned = mind.memory.learned[scene.users]
        rated, excluded = (
            rows._replace(ends=np.minimum(rows.ends, rows.starts + learned))
            for rows in (now.rated, now.excluded)
        )
        offer = mind.cached("offer at retraining", self._offer, "training", "items")
        percept = Percept(scene.users, replace(now.stimulus, offer=offer), rated, excluded)
        return replace(scene, percept=percept, recent=scene.recent[:, :0])

    def _offer(self) -> Offer:
        offered = grown(self._offered, len(self._mind.context.catalogue), False)
        return Offer.without(np.flatnonzero(~offered).astype(np.int32), len(offered))
