"""Codelets that follow other people."""

import numpy as np
from typing_extensions import override

from mira.core.arrays import NOTHING, Floats, Ints, Rows
from mira.learn.ranking.candidates import look_up, without
from mira.modules.codelets.protocol import CODELETS, BaseCodelet, nominating, signed_root
from mira.modules.messages import ItemRequest, Scene
from mira.modules.mind.proposal import Proposal


@CODELETS.register("neighbours", nominating(20))
class NeighbourCodelet(BaseCodelet):
    """The neighbours' support: the sum of similarity x how far a rating is above the middle."""

    costly = steady = True

    @override
    def propose(self, scene: Scene, count: int) -> Proposal:
        pool, available = scene.neighbours.pool, scene.percept.stimulus.offer.available
        open_items = without(pool.items, scene.percept.excluded, len(available))
        wanted = (pool.support > 0) & available.take(pool.items)

        def support(items: Ints) -> Floats:
            return signed_root(look_up(items, Rows.of_table(pool.items, pool.support)))

        return Proposal(np.where(wanted, open_items, NOTHING), pool.support, support)


@CODELETS.register("popularity", nominating(15))
class Popularity(BaseCodelet):
    """The items with the most ratings; its evidence is the logarithm of their number."""

    prior = 1.0

    @override
    def propose(self, scene: Scene, count: int) -> Proposal:
        def log_counts() -> Floats:
            return np.log1p(self.ratings().item_counts).astype(np.float32)

        evidence = self.mind.cached("log counts", log_counts, "training", "items")
        request = ItemRequest(scene.users, scene.percept.excluded, count, "popularity")
        items = self.mind.ask(request).ranking.items
        return Proposal(items, evidence.take(items), evidence.take)
