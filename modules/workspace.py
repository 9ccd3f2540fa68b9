"""The workspace: sets a user beside their neighbours, and finds structure in what those rated."""

import numpy as np

from mira.core.arrays import NOTHING, Ints
from mira.core.settings import Settings
from mira.modules.messages import Broadcast, Feedback, NeighbourRequest, Neighbours, Percept, Scene
from mira.modules.mind import MODULES, STANDARD, Mind
from mira.modules.retrieval.genre_clusters import GenreSets, cluster_pools


@MODULES["workspace"].register(STANDARD)
class Workspace:
    """Builds the scene, and keeps the conscious-contents queue of each user's last broadcasts."""

    STATE = ("queue",)

    def __init__(self, settings: Settings, mind: Mind) -> None:
        plan, competition = mind.blueprint, mind.blueprint.competition
        self.neighbours, self.clusters = plan.neighbours, plan.clusters
        self.genre_sets = GenreSets.of(mind.context.catalogue.genres) if plan.clusters else None
        shape = (competition.queue, competition.winners) if competition else (0, 0)
        self.queue = np.full((mind.context.n_users, *shape), NOTHING, np.int32)
        self._heard: list[tuple[Ints, Ints]] = []

    def begin(self, step: int) -> None:
        self._heard = []

    def ask(self, percept: Percept) -> NeighbourRequest:
        return NeighbourRequest(percept.users, self.neighbours)

    def build(self, percept: Percept, neighbours: Neighbours) -> Scene:
        """Count the genres of the neighbours' items, and cluster the items by genre."""
        clusters = None
        if self.genre_sets is not None:
            clusters = cluster_pools(neighbours.pool.items, self.genre_sets, self.clusters)
        return Scene(percept.users, percept, neighbours, clusters, self.queue[percept.users])

    def hear(self, broadcast: Broadcast) -> None:
        if self.queue.size:
            self._heard.append((broadcast.users, broadcast.winners.items[:, : self.queue.shape[2]]))

    def learn(self, feedback: Feedback) -> None:
        """Broadcasts join the queue only now, so that merely asking twice changes nothing."""
        for users, winners in self._heard:
            self.queue[users, 1:] = self.queue[users, :-1]
            self.queue[users, 0] = winners
        self._heard = []
