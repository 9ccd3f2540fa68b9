"""Codelets that draw on what the back end has learned."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from typing_extensions import override

from mira.core.arrays import NOTHING, Floats, Ints, Rows
from mira.learn.factorization.factors import Factors, directions, dots
from mira.learn.items.genres import genre_sums
from mira.learn.ranking.top_k import Ranker
from mira.modules.codelets.protocol import (
    CODELETS,
    BaseCodelet,
    ScoringOnlySettings,
    by_vectors,
    nominating,
)
from mira.modules.messages import NOBODY, ItemRequest, Measure, Scene, ScoreRequest, VectorRequest
from mira.modules.mind.proposal import Proposal


class _OfBackend(BaseCodelet):
    def _asking(self, scene: Scene, measure: Measure) -> Callable[[Ints], Floats] | None:
        """A function that asks for one measure of any items, if the back end has that measure."""
        if not self.mind.can_answer(measure):
            return None
        return lambda items: self.mind.ask(ScoreRequest(scene.users, items, measure)).values

    def _item_vectors(self) -> Floats | None:
        mind, request = self.mind, VectorRequest(NOBODY, "items")
        return mind.cached("item vectors", lambda: mind.ask(request).vectors, "training", "items")


@CODELETS.register("backend", nominating(30))
class BackendCodelet(_OfBackend):
    """The back end's best unseen items."""

    prior = 0.15

    @override
    def propose(self, scene: Scene, count: int) -> Proposal:
        request = ItemRequest(scene.users, scene.percept.excluded, max(count, 1))
        best = self.mind.ask(request).ranking
        # Among equal scores the back end's own order stands.
        rows, width = best.items.shape
        places = np.tile(np.arange(width, 0, -1, dtype=np.int32), (rows, 1))
        appraise, sources = self._asking(scene, "score"), partial(self._sources, scene)
        return Proposal(*best, appraise, sources, raters=places)

    def _sources(self, scene: Scene, row: int, item: int) -> tuple[Ints, Floats]:
        """Factors do not come apart by rating. To first order, a rating pulls by how far it is from
        the user's mean times the likeness of the two items.
        """
        learned = self.mind.memory.learned_from(scene.users[row : row + 1])
        span, vectors = learned.span(0), self._item_vectors()
        items, ratings = learned.columns[span], learned.values[span]
        if not len(items) or vectors is None:
            return items[:0], ratings[:0]
        pulls = ratings if self.mind.context.scale.is_clicks else ratings - ratings.mean()
        return items, pulls * (vectors[items] @ vectors[item])


@CODELETS.register("curiosity", ScoringOnlySettings)
class Curiosity(_OfBackend):
    """Items of which the back end is unsure, if it knows its uncertainty. It nominates none."""

    @override
    def propose(self, scene: Scene, count: int) -> Proposal:
        return Proposal.silent(len(scene.users), self._asking(scene, "uncertainty"))


@CODELETS.register("episodes", nominating(5))
class EpisodeCodelet(_OfBackend):
    """Items like those of recent pleasant surprises, and unlike those of recent letdowns.

    A surprise is a rating less what declarative memory expects, so it shrinks as the episode is
    consolidated. Likeness is by the back end's item vectors, or else by genre.
    """

    prior, min_std = 0.1, 0.05

    @override
    def propose(self, scene: Scene, count: int) -> Proposal:
        episodes, mind = scene.percept.episodes, self.mind
        if episodes is None or (episodes.items == NOTHING).all():
            return Proposal.silent(len(scene.users))
        expected = np.zeros_like(episodes.ratings)  # On a click log, any one click is unlikely.
        if not mind.context.scale.is_clicks:
            rows = np.flatnonzero((episodes.items != NOTHING).any(axis=1))
            measure: Measure = "prediction" if mind.can_answer("prediction") else "mean_rating"
            request = ScoreRequest(scene.users[rows], episodes.items[rows], measure)
            expected[rows] = mind.ask(request).values
        width = np.float32(mind.context.scale.width)
        pulls = (episodes.ratings - expected) / width * episodes.strengths
        offered = scene.percept.stimulus.offer.items
        ranker = mind.cached(self, lambda: self._likeness().among(offered), "training", "offer")
        vectors = ranker.factors.items
        leanings = genre_sums(Rows.of_table(episodes.items, pulls), vectors)

        def sources(row: int, item: int) -> tuple[Ints, Floats]:
            return episodes.items[row], pulls[row] * (vectors[episodes.items[row]] @ vectors[item])

        return replace(by_vectors(ranker, leanings, scene, count), sources=sources)

    def _likeness(self) -> Ranker:
        context = self.mind.context
        if (vectors := self._item_vectors()) is None:
            vectors = directions(context.catalogue.genres.astype(np.float32))
        usual = np.float32(np.sqrt(dots(vectors, vectors).mean()) or 1)
        return Ranker(Factors.unbiased(vectors[:0], vectors / usual), context.tie_break)
