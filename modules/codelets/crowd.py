"""Codelets that follow other people."""

import numpy as np

from mira.core.arrays import NOTHING, Floats, Ints, Rows
from mira.core.settings import Settings
from mira.learn.ranking.candidates import look_up, without
from mira.modules.codelets.protocol import CODELETS, nominating, signed_root
from mira.modules.messages import Scene
from mira.modules.mind import Mind
from mira.modules.proposal import Proposal


@CODELETS.register("neighbours", nominating(20))
class NeighbourCodelet:
    """The neighbours' support: the sum of similarity x how far a rating is above the middle."""

    prior = 0.0

    def __init__(self, settings: Settings, mind: Mind) -> None:
        self.n_items = mind.ratings.n_items

    def propose(self, scene: Scene, count: int) -> Proposal:
        pool = scene.neighbours.pool
        open_items = without(pool.items, scene.percept.barred, self.n_items)

        def support(items: Ints) -> Floats:
            return signed_root(look_up(items, Rows.of_table(pool.items, pool.support)))

        return Proposal(np.where(pool.support > 0, open_items, NOTHING), pool.support, support)


@CODELETS.register("popularity", nominating(15))
class Popularity:
    """The items with the most ratings; its evidence is the logarithm of their number."""

    prior = 1.0

    def __init__(self, settings: Settings, mind: Mind) -> None:
        self.memory = mind.memory

    def propose(self, scene: Scene, count: int) -> Proposal:
        counts = self.memory.ratings.item_counts
        fame = self.memory.until_retraining("fame", lambda: np.log1p(counts).astype(np.float32))
        items = self.memory.popular(scene.users, scene.percept.barred, count)
        return Proposal(items, fame[items], fame.__getitem__)
