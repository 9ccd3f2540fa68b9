"""Codelets that look only at the user's own state of mind."""

import numpy as np

from mira.core.arrays import Floats, Ints, Rows
from mira.core.settings import Settings
from mira.learn.factorization.factors import Factors
from mira.learn.items.genres import genre_shares, genre_sums
from mira.learn.ranking.candidates import look_up
from mira.learn.ranking.top_k import Ranker
from mira.modules.codelets.protocol import CODELETS, VoiceSettings, by_vectors, nominating
from mira.modules.messages import Scene
from mira.modules.mind import Mind
from mira.modules.proposal import Proposal


class _ByGenre:
    def __init__(self, settings: Settings, mind: Mind) -> None:
        self.genres = genre_shares(mind.context.catalogue)
        self.ranker = Ranker(Factors.unbiased(self.genres[:0], self.genres), mind.context.tie_break)


@CODELETS.register("percept", nominating(5))
class PerceptCodelet(_ByGenre):
    """The mean activation of an item's genres in the percept."""

    prior = 0.02

    def propose(self, scene: Scene, count: int) -> Proposal:
        if scene.percept.active is None:
            return Proposal.silent(len(scene.users))
        return by_vectors(self.ranker, scene.percept.active, scene, count)


@CODELETS.register("priming", VoiceSettings)
class Priming(_ByGenre):
    """The current activation alone of an item's genres: what the user has lately enjoyed.

    Its weight turns negative where people tire of a genre.
    """

    faint = 0.05

    def propose(self, scene: Scene, count: int) -> Proposal:
        if scene.percept.current is None:
            return Proposal.silent(len(scene.users))
        return by_vectors(self.ranker, scene.percept.current, scene, 0)


@CODELETS.register("novelty", nominating(3))
class Novelty(_ByGenre):
    """Items of the genres that make up least of what the user has rated."""

    prior = -0.12

    def propose(self, scene: Scene, count: int) -> Proposal:
        rated = scene.percept.rated
        ones = np.broadcast_to(np.float32(1), rated.values.shape)
        familiar = genre_sums(rated._replace(values=ones), self.genres)
        familiar /= np.maximum(rated.lengths, 1)[:, None].astype(np.float32)
        return by_vectors(self.ranker, (1 - familiar) * (rated.lengths > 0)[:, None], scene, count)


@CODELETS.register("habituation", VoiceSettings)
class Habituation:
    """Against items in the conscious-contents queue: they won before, and were not taken.

    Each earlier win counts as 1 / sqrt(rank). It nominates none.
    """

    prior = 0.1

    def __init__(self, settings: Settings, mind: Mind) -> None:
        pass

    def propose(self, scene: Scene, count: int) -> Proposal:
        users, depth, width = scene.recent.shape
        winners = scene.recent.reshape(users, depth * width)
        tedium = np.tile(-(np.arange(1, width + 1) ** -0.5).astype(np.float32), (users, depth))

        def appraise(items: Ints) -> Floats:
            return look_up(items, Rows.of_table(winners, tedium))

        return Proposal.silent(users, appraise)
