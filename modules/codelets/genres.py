"""Codelets that look only at the user's genres and last broadcasts."""

import numpy as np
from typing_extensions import override

from mira.core.arrays import Floats, Ints, Rows
from mira.learn.factorization.factors import Factors
from mira.learn.items.genres import genre_shares, genre_sums
from mira.learn.ranking.candidates import look_up
from mira.learn.ranking.top_k import Ranker
from mira.modules.codelets.protocol import (
    CODELETS,
    BaseCodelet,
    ScoringOnlySettings,
    by_vectors,
    nominating,
)
from mira.modules.messages import Scene
from mira.modules.mind.proposal import Proposal


class _ByGenre(BaseCodelet):
    @property
    def genres(self) -> Floats:
        return self.mind.cached(
            "genre shares", lambda: genre_shares(self.mind.context.catalogue), "items"
        )

    def _by_genres(self, weights: Floats, scene: Scene, count: int) -> Proposal:
        def ranker() -> Ranker:
            factors = Factors.unbiased(self.genres[:0], self.genres)
            stimulus, budget = scene.percept.stimulus, self.mind.blueprint.budget
            items, context = stimulus.offer.items, self.mind.context
            if budget and len(items) > budget.sample:
                draws = context.streams("sampled items", stimulus.step).uniform(items)
                items = np.sort(items[np.argsort(draws, kind="stable")[: budget.sample]])
            return Ranker(factors, context.tie_break).among(items)

        sampled = self.mind.cached("by genre", ranker, "offer", "step")
        return by_vectors(sampled, weights, scene, count)


@CODELETS.register("percept", nominating(5))
class PerceptCodelet(_ByGenre):
    """The mean activation of an item's genres in the percept."""

    prior = 0.02

    @override
    def propose(self, scene: Scene, count: int) -> Proposal:
        if scene.percept.active is None:
            return Proposal.silent(len(scene.users))
        return self._by_genres(scene.percept.active, scene, count)


@CODELETS.register("priming", ScoringOnlySettings)
class Priming(_ByGenre):
    """The current activation alone of an item's genres: what the user has lately enjoyed.

    Its weight turns negative where users get bored of a genre.
    """

    min_std = 0.05

    @override
    def propose(self, scene: Scene, count: int) -> Proposal:
        if scene.percept.current is None:
            return Proposal.silent(len(scene.users))
        return self._by_genres(scene.percept.current, scene, 0)


@CODELETS.register("novelty", nominating(3))
class Novelty(_ByGenre):
    """Items of the genres that make up least of what the user has rated."""

    prior = -0.12

    @override
    def propose(self, scene: Scene, count: int) -> Proposal:
        rated = scene.percept.rated
        familiar = genre_sums(rated, self.genres, weighted=False)
        familiar /= np.maximum(rated.lengths, 1)[:, None].astype(np.float32)
        return self._by_genres((1 - familiar) * (rated.lengths > 0)[:, None], scene, count)


@CODELETS.register("habituation", ScoringOnlySettings)
class Habituation(BaseCodelet):
    """Against items in the conscious-contents queue: they won before, and were not taken.

    Each earlier win counts as 1 / sqrt(rank). It nominates none.
    """

    prior = 0.1

    @override
    def propose(self, scene: Scene, count: int) -> Proposal:
        users, depth, width = scene.recent.shape
        winners = scene.recent.reshape(users, depth * width)
        penalties = np.tile(-(np.arange(1, width + 1) ** -0.5).astype(np.float32), (users, depth))

        def appraise(items: Ints) -> Floats:
            return look_up(items, Rows.of_table(winners, penalties))

        return Proposal.silent(users, appraise)
