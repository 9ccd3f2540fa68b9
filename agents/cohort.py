"""A cohort: the Mesa agent that steps a group of users together."""

import mesa
import numpy as np

from mira.agents.behaviour.rules import Rules
from mira.agents.behaviour.settings import CohortSettings
from mira.agents.behaviour.visit import advance, visit
from mira.agents.user import User, checked_position, checked_rating
from mira.core.arrays import Floats, Ints
from mira.core.guard import blaming


class Cohort(mesa.Agent):  # type: ignore[misc]
    """Cohorts are in `model.cohorts`, and not in `model.agents`.

    Attributes:
        members: Ascending rows of the population, including those who have left.
        kind: The members' class. Whatever it does not override is done for all of them at once.
        users: The agents of those who are present, by row, once anybody has asked for them.
    """

    def __init__(self, model: mesa.Model, name: str, members: Ints, kind: type[User]) -> None:
        super().__init__(model)
        self.remove()
        self.name, self.members, self.kind = name, members, kind
        self.users: dict[int, User] = {}

    @property
    def settings(self) -> CohortSettings:
        """The cohort's settings at the present step."""
        settings: CohortSettings = self.model.phase.cohorts[self.name]
        return settings

    @property
    def rules(self) -> Rules:
        """The cohort's behaviour at the present step."""
        return Rules(self.settings, self.model.people, self.model.steps)

    def arrive(self) -> None:
        """Decide which members visit."""
        self.rules.arrive(self.members)

    def step(self) -> None:
        """Let the visitors take items and rate them."""
        if self.kind.step is User.step:
            self.visit(self.members)
        else:
            self._call_each("step")

    def advance(self) -> None:
        """Once every agent has stepped, let the visits change those who made them."""
        if self.kind.advance is User.advance:
            advance(self.rules, self.members)
        else:
            self._call_each("advance")

    def visit(self, users: Ints) -> None:
        """Make the default visit of some members, with their class's `choose` and `rate`."""
        rules, kind = self.rules, self.kind
        choose = rules.choose if kind.choose is User.choose else self._choose_each
        visit(rules, users, choose, rules.rate if kind.rate is User.rate else self._rate_each)

    def _call_each(self, method: str) -> None:
        with blaming(f"{self.kind.__name__}.{method}"):
            for row, user in list(self.users.items()):
                if row in self.users:  # An earlier one may have removed it.
                    getattr(user, method)()

    def _choose_each(self, users: Ints, slates: Ints, pick: int) -> Ints:
        agents = [self._agent(row) for row in users.tolist()]
        return np.array(list(map(checked_position, agents, slates)), np.int32)

    def _rate_each(self, users: Ints, items: Ints) -> Floats:
        agents, ids = map(self._agent, users.tolist()), self.model.items.catalogue.ids
        rated = zip(agents, (ids[item] for item in items), strict=True)
        return np.array([checked_rating(user, user.rate, item) for user, item in rated], np.float32)

    def _agent(self, row: int) -> User:
        """A user who removes themselves in `choose` still rates what they took."""
        agent: User = self.users.get(row) or self.model.roster.departed[row]
        return agent
