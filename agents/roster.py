"""Keeping a Mesa agent for each user who is present."""

from collections.abc import Iterator, Mapping

import mesa
import numpy as np

from mira.agents.cohort import Cohort
from mira.agents.user import User
from mira.core.arrays import Array, Bools, Ints, grown
from mira.core.errors import MiraError, suggest
from mira.core.guard import blaming


class Roster:
    """The cohorts, and their members' agents in the order of their rows.

    Plain users act through their cohort, so their agents are made only on first access.

    Args:
        model: The simulation, which already has its `people`.
        names: The cohorts' names.
        numbers: Each user's cohort, as an index into `names`.
        kinds: A subclass of `User` for some of the cohorts.
    """

    def __init__(
        self, model: mesa.Model, names: list[str], numbers: Ints, kinds: Mapping[str, type[User]]
    ) -> None:
        for name, kind in kinds.items():
            if name not in names:
                raise MiraError(f"user_classes: unknown cohort '{name}'. {suggest(name, names)}")
            if not (isinstance(kind, type) and issubclass(kind, User)):
                raise MiraError(f"user_classes: '{name}' needs a subclass of User, not {kind!r}.")
        self._model, self._names, self._enrolled = model, np.array(names, object), np.zeros(0, bool)
        self.cohorts = {name: Cohort(model, name, numbers, kinds.get(name, User)) for name in names}
        self.departed: dict[int, User] = {}
        """The agents that were removed since the last `update`."""
        self.has_agents = any(cohort.kind is not User for cohort in self.cohorts.values())
        self.assign(numbers)

    @property
    def cohort_names(self) -> Array:
        """The name of each user's cohort."""
        return np.asarray(self._names[self._numbers])

    def assign(self, numbers: Ints) -> None:
        """Take each user's cohort from `numbers`, after users have been added."""
        self._numbers = numbers
        for number, cohort in enumerate(self.cohorts.values()):
            cohort.members = np.flatnonzero(numbers == number).astype(np.int32)

    def update(self, present: Bools) -> None:
        """Make the agents of those who have come, and drop those of users who have left."""
        self.departed.clear()
        if not self.has_agents:
            return
        self._enrolled = grown(self._enrolled, len(present))
        for row in np.flatnonzero(present != self._enrolled).tolist():
            cohort = self.cohorts[self._names[self._numbers[row]]]
            if present[row]:
                self._enrolled[row] = True
                with blaming(cohort.kind.__name__):
                    cohort.users[row] = cohort.kind(self._model, row, cohort.name)
            else:
                self._drop(cohort.users[row])

    def clear(self) -> None:
        """Drop every user's agent, without their leaving."""
        for cohort in self.cohorts.values():
            for user in list(cohort.users.values()):
                self._drop(user)
        self._enrolled = np.zeros(0, bool)

    def dismiss(self, user: User) -> None:
        """Let a user leave, and drop their agent."""
        if self.cohorts[user.cohort].users.get(user.row) is user:
            self._model.people.leave(np.array([user.row]))
            self._model.forget_snapshot()
            self._drop(user)
            self.departed[user.row] = user

    def stateful(self) -> Iterator[tuple[User, str]]:
        """Yield the users of a class that lists attributes in `STATE`, with a prefix for them."""
        for cohort in self.cohorts.values():
            if cohort.kind.STATE:
                yield from ((user, f"users.{row}.") for row, user in cohort.users.items())

    def _drop(self, user: User) -> None:
        del self.cohorts[user.cohort].users[user.row]
        self._enrolled[user.row] = False
        mesa.Agent.remove(user)
