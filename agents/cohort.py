"""A cohort: the Mesa agent that steps a group of users together."""

import mesa
import numpy as np

from mira.agents.behaviour.habits import Habits
from mira.agents.behaviour.organic import browse
from mira.agents.population import Population
from mira.agents.settings import CohortSettings
from mira.agents.user import User
from mira.core.arrays import NOTHING, Floats, Ints
from mira.learn.ranking.candidates import gather


class Cohort(mesa.Agent):  # type: ignore[misc]
    """Found in `model.cohorts`, so that `model.agents` holds users and nothing else.

    `members` are rows of the population, and `users` the agents of those who are present.
    """

    def __init__(self, model: mesa.Model, name: str, members: Ints, kind: type[User]) -> None:
        super().__init__(model)
        self.remove()
        self.name, self.members, self.kind = name, members, kind
        self.people: Population = model.people
        self.users: dict[int, User] = {}

    @property
    def settings(self) -> CohortSettings:
        settings: CohortSettings = self.model.phase.cohorts[self.name]
        return settings

    @property
    def habits(self) -> Habits:
        return Habits(self.settings, self.people, self.model.streams, self.model.now)

    def arrive(self) -> None:
        self.habits.arrive(self.members)

    def step(self) -> None:
        """Visitors take an item or none, and rate it."""
        visits, visitors = self.people.visits, self._visitors()
        browsers = visitors[(visits.organic & ~visits.tipped)[visitors]]
        luck = self.model.streams("browse", self.model.now)
        visits.items[browsers] = browse(self.people, browsers, luck)
        readers = visitors[~visits.organic[visitors]]
        slates = visits.slates.take(readers, axis=0)
        visits.positions[readers] = positions = self._choose(readers, slates)
        visits.items[readers] = gather(slates, positions[:, None])[:, 0]
        takers = visitors[visits.items[visitors] != NOTHING]
        visits.affinities[takers] = self.people.affinity(takers, visits.items[takers])
        visits.ratings[takers] = self._rate(takers, visits.items[takers])

    def advance(self) -> None:
        """Once every cohort has stepped, the visits change those who made them."""
        habits, visits, visitors = self.habits, self.people.visits, self._visitors()
        habits.harden(visitors[~visits.organic[visitors]])
        habits.drift(visitors[visits.items[visitors] != NOTHING])
        habits.tire(self.members)
        habits.reflect(visitors)

    def _visitors(self) -> Ints:
        return np.asarray(self.members[self.people.visits.visiting[self.members]])

    def _choose(self, users: Ints, slates: Ints) -> Ints:
        if self.kind.choose is User.choose:
            return self.habits.choose(users, slates)
        return np.array([self.users[row].checked_position() for row in users.tolist()], np.int32)

    def _rate(self, users: Ints, items: Ints) -> Floats:
        if self.kind.rate is User.rate:
            return self.habits.rate(users, items)
        ratings = np.array([self.users[row].checked_rating() for row in users.tolist()])
        scale = self.people.scale
        return scale.from_unit(scale.to_unit(ratings)) if scale.step else ratings.astype(np.float32)
