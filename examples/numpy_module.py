"""A module of the cycle replaced in plain NumPy:

mira run --plugin numpy_module.py --set recommender.modules.global_workspace=lottery
"""

import numpy as np

from mira.plugins import MODULES, NOTHING, Broadcast, Field, Ranking, Settings


class LotterySettings(Settings):
    temperature: float = Field(0.5, ge=0)
    """At 0 the strongest items always win."""


@MODULES["global_workspace"].register("lottery", LotterySettings)
class Lottery:
    """Winners are drawn with odds exp(activation / temperature), so weak items have a chance."""

    def __init__(self, settings, mind):
        self.temperature, self.streams = settings.temperature, mind.context.streams
        self.winners = getattr(mind.blueprint.competition, "winners", 0)
        self.grow(mind.context)

    def grow(self, context):
        self.tie_break = context.tie_break

    def compete(self, nominations):
        users, items = nominations.users, nominations.items
        stimulus = nominations.scene.percept.stimulus
        contributions = nominations.evidence * nominations.weights[:, None, None]
        # Keyed draws, unlike np.random, are the same in every arm, batch and worker.
        noise = self.streams("lottery", stimulus.step).gumbel(users, items)
        tickets = np.where(items == NOTHING, -np.inf, sum(contributions) + self.temperature * noise)
        count = max(stimulus.count, self.winners)
        tickets = np.pad(tickets, [(0, 0), (0, count)], constant_values=-np.inf)
        draws = np.pad(self.tie_break.places(users, items), [(0, 0), (0, count)])
        order = np.lexsort((draws, -tickets))[:, :count]
        scores = np.take_along_axis(tickets, order, axis=1)
        places = np.where(scores > -np.inf, order, NOTHING).astype(np.int32)
        drawn = np.where(places == NOTHING, NOTHING, np.take_along_axis(items, places, axis=1))
        return Broadcast(users, nominations, Ranking(drawn, scores), places, contributions)
