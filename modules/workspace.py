"""The workspace: sets a user beside their neighbours, and finds structure in what those rated."""

import numpy as np

from mira.core.arrays import NOTHING, Ints, grown
from mira.core.settings import Settings
from mira.modules.backends import Context
from mira.modules.messages import Broadcast, Feedback, NeighbourRequest, Neighbours, Percept, Scene
from mira.modules.mind import MODULES, STANDARD, Mind
from mira.modules.retrieval.genre_clusters import GenreSets


@MODULES["workspace"].register(STANDARD)
class Workspace:
    """Builds the scene, and keeps the conscious-contents queue of each user's last broadcasts."""

    STATE = ("queue",)

    def __init__(self, settings: Settings, mind: Mind) -> None:
        plan, competition = mind.blueprint, mind.blueprint.competition
        self.neighbours, self.clusters = plan.neighbours, plan.clusters
        self.genre_sets = GenreSets.of(mind.context.catalogue.genres) if plan.clusters else None
        self._is_eager = plan.budget is None
        shape = (competition.queue, competition.winners) if competition else (0, 0)
        self.queue = np.full((mind.context.n_users, *shape), NOTHING, np.int32)
        self._heard: list[tuple[Ints, Ints]] = []

    def begin(self, step: int) -> None:
        """Forget any broadcasts that no feedback followed."""
        self._heard = []

    def grow(self, context: Context) -> None:
        """Add empty queues for new users, and the genres of new items."""
        self.queue = grown(self.queue, context.n_users, NOTHING)
        if self.genre_sets is not None and len(self.genre_sets.of_item) < len(context.catalogue):
            self.genre_sets = self.genre_sets.extended(context.catalogue.genres)

    def ask(self, percept: Percept) -> NeighbourRequest:
        """Ask declarative memory who is like these users."""
        return NeighbourRequest(percept.users, self.neighbours, percept.stimulus.crowd)

    def build(self, percept: Percept, neighbours: Neighbours) -> Scene:
        """Return the scene. With a budget, its clusters are made only for a codelet that asks."""
        clustering = self.genre_sets and (self.genre_sets, self.clusters)
        scene = Scene(
            percept.users, percept, neighbours, clustering, self.queue.take(percept.users, axis=0)
        )
        if self._is_eager:
            _ = scene.clusters
        return scene

    def hear(self, broadcast: Broadcast) -> None:
        """Keep the winners until the step ends."""
        if self.queue.size:
            self._heard.append((broadcast.users, broadcast.winners.items[:, : self.queue.shape[2]]))

    def learn(self, feedback: Feedback) -> None:
        """Broadcasts join the queue only now, so that merely asking twice changes nothing."""
        for users, winners in self._heard:
            self.queue[users, 1:] = self.queue[users, :-1]
            self.queue[users, 0] = winners
        self._heard = []
