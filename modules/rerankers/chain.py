"""The list of re-rankers through which procedural memory's draft passes, in every preset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from inspect import isclass
from typing import Any

import numpy as np

from mira.core.arrays import NOTHING, Ints
from mira.core.registry import Component
from mira.core.state import carry_over
from mira.learn.ranking.top_k import Ranking
from mira.modules.backends import Context
from mira.modules.messages import Broadcast, Draft, Reranked
from mira.modules.mind import Mind
from mira.modules.mind.growth import grown_part, retrainer
from mira.modules.mind.hooks import Retrains
from mira.modules.rerankers.protocol import Candidates, Reranker, rearranged


@dataclass(frozen=True)
class _Function:
    component: Component[Reranker]

    def rerank(self, candidates: Candidates) -> Ints:
        return np.asarray(self.component.call(self.component.settings, candidates))


class Chain:
    """Applies re-rankers in order. `parts` has what each of `components` built, by position."""

    STATE = ("parts",)

    def __init__(self, mind: Mind) -> None:
        self._mind = mind
        self.components: list[Component[Reranker]] = []
        self.parts: dict[int, Any] = {}

    def use(self, components: Sequence[Component[Reranker]]) -> None:
        """Change the list. A re-ranker that stays in it with the same settings keeps its state."""
        spare = dict(enumerate(self.components))
        parts = {}
        for position, component in enumerate(components):
            kept = next((old for old, same in spare.items() if same == component), None)
            if kept is not None:
                parts[position] = self.parts[kept]
                del spare[kept]
            elif isclass(component.factory):
                parts[position] = part = component.build(self._mind)
                if self._mind.is_trained and isinstance(part, Retrains):
                    part.retrain()
            else:
                parts[position] = _Function(component)
        self.components, self.parts = list(components), parts

    def pool(self, slate: int, first: int = 0) -> int:
        """Return how many candidates the re-rankers from position `first` on need."""
        return max([slate, *(getattr(c.settings, "pool", 0) for c in self.components[first:])])

    def apply(self, draft: Draft, broadcast: Broadcast) -> Reranked | None:
        """Return what the re-rankers make of a draft, or None if there are none."""
        if not self.components:
            return None
        slate = broadcast.nominations.scene.percept.stimulus.slate
        ranking, tiers, lists = draft.ranking, draft.tiers, []
        for position, part in self.parts.items():
            pool = self.pool(slate, position)
            items = part.rerank(Candidates.of(ranking, pool, self._mind, broadcast))
            room = [(0, 0), (0, max(pool - items.shape[1], 0))]
            ranking, tiers = rearranged(
                ranking, tiers, np.pad(items, room, constant_values=NOTHING)
            )
            lists.append(ranking.items)
        shown = Ranking(ranking.items[:, :slate].copy(), ranking.scores[:, :slate].copy())
        result = replace(draft, ranking=shown, tiers=tiers[:, :slate])
        return Reranked(draft.users, draft, [c.name for c in self.components], lists, result)

    def grow(self, context: Context) -> None:
        """Make room for arrivals in the re-rankers that keep state."""
        for position, component in enumerate(self.components):
            if isclass(component.factory):
                part, train = self.parts[position], retrainer(component, self._mind.is_trained)
                self.parts[position] = grown_part(part, component, self._mind, context, train)

    def inherit(self, old: "Chain") -> None:
        """Take over the state of the re-rankers that another cycle had too."""
        for component, part in zip(self.components, self.parts.values(), strict=True):
            if component in old.components:
                carry_over(old.parts[old.components.index(component)], part)
