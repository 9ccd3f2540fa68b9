"""Codelets that speak for the back end."""

from dataclasses import replace
from functools import partial

import numpy as np

from mira.core.arrays import NOTHING, Floats, Ints, Rows
from mira.core.settings import Settings
from mira.learn.factorization.factors import Factors, directions, dots
from mira.learn.items.genres import genre_sums
from mira.learn.ranking.top_k import Ranker
from mira.modules.backends import HasItemVectors, KnowsUncertainty, Predicts
from mira.modules.codelets.protocol import CODELETS, VoiceSettings, by_vectors, nominating
from mira.modules.messages import Scene
from mira.modules.mind import Mind
from mira.modules.proposal import Proposal


@CODELETS.register("backend", nominating(30))
class BackendCodelet:
    """The back end's best unseen items."""

    prior = 0.15

    def __init__(self, settings: Settings, mind: Mind) -> None:
        self.memory = mind.memory

    def propose(self, scene: Scene, count: int) -> Proposal:
        best = self.memory.best(scene.users, scene.percept.barred, max(count, 1))
        appraise = partial(self.memory.scorer.score, scene.users) if self.memory.scorer else None
        # Among equal scores the back end's own order stands.
        rows, width = best.items.shape
        places = np.tile(np.arange(width, 0, -1, dtype=np.int32), (rows, 1))
        return Proposal(*best, appraise, partial(self._sources, scene), raters=places)

    def _sources(self, scene: Scene, row: int, item: int) -> tuple[Ints, Floats]:
        """Factors do not come apart by rating. To first order, a rating pulls by how far it is from
        the user's mean times the likeness of the two items.
        """
        learned = self.memory.ratings.by_user
        span = learned.span(scene.users[row])
        items, ratings = learned.columns[span], learned.values[span]
        if not len(items) or not isinstance(self.memory.backend, HasItemVectors):
            return items[:0], ratings[:0]
        vectors = self.memory.backend.item_vectors()
        pulls = ratings if self.memory.histories.scale.is_clicks else ratings - ratings.mean()
        return items, pulls * (vectors[items] @ vectors[item])


@CODELETS.register("curiosity", VoiceSettings)
class Curiosity:
    """Items of which the back end is unsure, if it knows its uncertainty. It nominates none."""

    def __init__(self, settings: Settings, mind: Mind) -> None:
        backend = mind.memory.backend
        self.backend = backend if isinstance(backend, KnowsUncertainty) else None

    def propose(self, scene: Scene, count: int) -> Proposal:
        appraise = partial(self.backend.uncertainty, scene.users) if self.backend else None
        return Proposal.silent(len(scene.users), appraise)


@CODELETS.register("episodes", nominating(5))
class EpisodeCodelet:
    """Items like those of recent pleasant surprises, and unlike those of recent letdowns.

    A surprise is a rating less what declarative memory expects, so it shrinks as the episode is
    consolidated. Likeness is by the back end's item vectors, or else by genre.
    """

    prior, faint = 0.1, 0.05

    def __init__(self, settings: Settings, mind: Mind) -> None:
        self.memory, backend = mind.memory, mind.memory.backend
        self.predictor = backend if isinstance(backend, Predicts) else None
        self.vectored = backend if isinstance(backend, HasItemVectors) else None
        self.genres = directions(mind.context.catalogue.genres.astype(np.float32))
        self.tie_break = mind.context.tie_break

    def propose(self, scene: Scene, count: int) -> Proposal:
        episodes = scene.percept.episodes
        if episodes is None or (episodes.items == NOTHING).all():
            return Proposal.silent(len(scene.users))
        if self.memory.histories.scale.is_clicks:
            expected = np.zeros_like(episodes.ratings)  # Any one click is unlikely.
        elif self.predictor:
            expected = self.predictor.predict(scene.users, episodes.items)
        else:
            expected = self.memory.item_means[episodes.items]
        width = np.float32(self.memory.histories.scale.width)
        pulls = (episodes.ratings - expected) / width * episodes.strengths
        ranker = self.memory.until_retraining(self, self._likeness)
        vectors = ranker.factors.items
        leanings = genre_sums(Rows.of_table(episodes.items, pulls), vectors)

        def sources(row: int, item: int) -> tuple[Ints, Floats]:
            return episodes.items[row], pulls[row] * (vectors[episodes.items[row]] @ vectors[item])

        return replace(by_vectors(ranker, leanings, scene, count), sources=sources)

    def _likeness(self) -> Ranker:
        vectors = self.vectored.item_vectors() if self.vectored else self.genres
        usual = np.float32(np.sqrt(dots(vectors, vectors).mean()) or 1)
        return Ranker(Factors.unbiased(vectors[:0], vectors / usual), self.tie_break)
