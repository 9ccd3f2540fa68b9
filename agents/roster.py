"""Keeping a Mesa agent for each user who is present."""

from collections.abc import Iterator, Mapping

import mesa
import numpy as np

from mira.agents.cohort import Cohort
from mira.agents.user import User
from mira.core.arrays import Array, Bools, Ints
from mira.core.errors import MiraError, suggest
from mira.core.guard import blaming


class Roster:
    """The cohorts, and their members' agents in the order of their rows.

    Plain users act through their cohort, so their agents are made only once somebody asks for them.
    """

    def __init__(
        self, model: mesa.Model, members: Mapping[str, Ints], kinds: Mapping[str, type[User]]
    ) -> None:
        for name, kind in kinds.items():
            if name not in members:
                raise MiraError(f"user_classes: unknown cohort '{name}'. {suggest(name, members)}")
            if not (isinstance(kind, type) and issubclass(kind, User)):
                raise MiraError(f"user_classes: '{name}' needs a subclass of User, not {kind!r}.")
        self.cohorts = {
            name: Cohort(model, name, rows, kinds.get(name, User)) for name, rows in members.items()
        }
        self.cohort_names: Array = np.empty(len(model.people), object)
        for name, rows in members.items():
            self.cohort_names[rows] = name
        self._enrolled = np.zeros(len(model.people), bool)
        self.is_wanted = any(cohort.kind is not User for cohort in self.cohorts.values())

    def update(self, present: Bools) -> None:
        """Make the agents of those who have come, and remove those of users who have left."""
        if not self.is_wanted:
            return
        if (present & ~self._enrolled)[: self._last_enrolled()].any():
            self.update(np.zeros_like(present))  # An earlier state is back: start again, in order.
        for row in np.flatnonzero(present != self._enrolled).tolist():
            cohort = self.cohorts[self.cohort_names[row]]
            if present[row]:
                with blaming(cohort.kind.__name__):
                    cohort.users[row] = cohort.kind(cohort.model, row, cohort.name)
            else:
                cohort.users.pop(row).remove()
        self._enrolled = present.copy()

    def stateful(self) -> Iterator[tuple[User, str]]:
        """Users of a class that lists attributes in `STATE`, each with a prefix for them."""
        for cohort in self.cohorts.values():
            if cohort.kind.STATE:
                yield from ((user, f"users.{row}.") for row, user in cohort.users.items())

    def _last_enrolled(self) -> int:
        return int(np.flatnonzero(self._enrolled).max(initial=0))
