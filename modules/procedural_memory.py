"""Procedural memory: turns the winners into a slate."""

from functools import partial

import numpy as np

from mira.core.arrays import NOTHING, Array, Bools, Floats, Ints
from mira.core.settings import Settings
from mira.learn.items.genres import genre_shares
from mira.learn.ranking.candidates import first_distinct, gather
from mira.learn.ranking.top_k import Ranking
from mira.modules.messages import POPULARITY, Broadcast, Draft, Feedback, Scene, Selection, Slate
from mira.modules.mind import MODULES, STANDARD, Mind
from mira.modules.rerankers.schemes import CONTEXTS, ActionSelection, Material


@MODULES["procedural_memory"].register(STANDARD)
class ProceduralMemory:
    """Applies a scheme to the winners, fills a short list, and titles it."""

    STATE = ("selection",)

    def __init__(self, settings: Settings, mind: Mind) -> None:
        self.memory, context, schemes = mind.memory, mind.context, mind.blueprint.schemes
        self.selection = (
            ActionSelection(schemes, context.n_users, context.streams) if schemes else None
        )
        self._weighs, self._genres = bool(mind.blueprint.learning), genre_shares(context.catalogue)
        self._heard: list[tuple[Ints, Ints]] = []

    def begin(self, step: int) -> None:
        self._heard = []

    def hear(self, broadcast: Broadcast) -> None:
        if self.selection:
            self._heard.append(
                (broadcast.users, self.selection.select(broadcast.users, broadcast.step))
            )

    def prepare(self, broadcast: Broadcast) -> Draft:
        nominations, count = broadcast.nominations, broadcast.nominations.scene.count
        ranking, places, chosen = broadcast.winners, broadcast.places, None
        if self.selection:
            chosen, order = self._act(self.selection, broadcast)
            ranking = Ranking(gather(ranking.items, order), gather(ranking.scores, order))
            places = gather(places, order)
        ranking = Ranking(ranking.items[:, :count], ranking.scores[:, :count])
        tiers = gather(nominations.tiers, places[:, :count], 0)
        ranking, tiers = self._fill(nominations.scene, ranking, tiers)
        return Draft(broadcast.users, ranking, tiers, _title(broadcast), chosen)

    def commit(self, draft: Draft) -> Slate:
        return Slate(draft.users, draft.ranking, draft.tiers)

    def learn(self, feedback: Feedback) -> None:
        if self.selection and self._heard:
            users, actions = (np.concatenate(part) for part in zip(*self._heard, strict=True))
            self.selection.reinforce(users, actions, feedback)
        self._heard = []

    def _act(self, selection: ActionSelection, broadcast: Broadcast) -> tuple[Selection, Ints]:
        users, nominations, use = broadcast.users, broadcast.nominations, selection.settings.use
        actions, contexts = selection.select(users, broadcast.step), selection.contexts[users]
        order = np.empty((len(users), nominations.scene.count), np.int32)
        for action in np.unique(actions):
            rows = np.flatnonzero(actions == action)
            evidence = partial(_evidence_on_winners, broadcast, rows)
            winners = Ranking(broadcast.winners.items[rows], broadcast.winners.scores[rows])
            material = Material(winners, order.shape[1], evidence, self._genres, selection.settings)
            order[rows] = use[action].call(material)
        reliability = selection.reliability[contexts, actions]
        names = [scheme.name for scheme in use]
        return Selection(names, actions, CONTEXTS, contexts, reliability), order

    def _fill(self, scene: Scene, winners: Ranking, tiers: Ints) -> tuple[Ranking, Ints]:
        """Ours: popular items fill a short list. Where scores are activations, theirs is 0."""
        short = np.flatnonzero(winners.items[:, -1] == NOTHING)
        if not len(short):
            return winners, tiers
        barred = scene.percept.barred.take(short)
        popular = self.memory.popular(scene.users[short], barred, scene.count)
        worth = self.memory.worth(scene.users[short], popular) * (not self._weighs)
        items, scores, tiers = winners.items.copy(), winners.scores.copy(), tiers.copy()
        both = np.hstack([items[short], popular])
        places = first_distinct(both, scene.count, self.memory.ratings.n_items)
        items[short] = gather(both, places)
        scores[short] = gather(np.hstack([scores[short], worth]), places, -np.inf)
        tiers[short] = np.where(places >= scene.count, POPULARITY, tiers[short])
        return Ranking(items, scores), tiers


def _evidence_on_winners(broadcast: Broadcast, rows: Array, codelet: str) -> Floats:
    return gather(broadcast.nominations.evidence_of(codelet)[rows], broadcast.places[rows], 0)


def _title(broadcast: Broadcast) -> Bools | None:
    """The genres of at least half of the user's cluster, or else its commonest."""
    clusters, votes = broadcast.nominations.scene.clusters, broadcast.nominations.votes
    if clusters is None or votes is None:
        return None
    shares = clusters.centres[np.arange(len(votes)), :, votes.argmax(axis=1)]
    return np.asarray((shares >= np.minimum(shares.max(axis=1), 0.5)[:, None]) & (shares > 0))
