"""What a group of users does in a step, in arrays."""

from dataclasses import dataclass

import numpy as np

from mira.agents.population import Population
from mira.agents.settings import CohortSettings
from mira.core.arrays import NOTHING, Floats, Ints
from mira.core.streams import Streams
from mira.learn.factorization.factors import Factors, directions

_MOOD_WEIGHT = 0.25
"""Of the latest visit."""


@dataclass(frozen=True)
class Habits:
    """One cohort's behaviour at one step. `choose` and `rate` answer; the others change people."""

    settings: CohortSettings
    people: Population
    streams: Streams
    step: int

    def arrive(self, users: Ints) -> None:
        """Decide who visits, and who of them will ignore the slate."""
        people, settings = self.people, self.settings
        chances: Floats | float = settings.activity
        if settings.own_activity:
            # As if a user had so many tries at a visit, which keeps the chance below 1.
            chances = 1 - (1 - settings.activity) ** people.own_activity[users]
        wants = self.streams("visit", self.step).uniform(users) < chances
        users = users[wants & people.present[users]]
        people.visits.visiting[users] = True
        organic = self.streams("organic", self.step).uniform(users) < settings.organic
        people.visits.organic[users] = organic

    def choose(self, users: Ints, slates: Ints) -> Ints:
        """A position in each slate, or NOTHING."""
        appeal = self.people.affinity(users, slates) + self._noise("appeal", users, slates)
        appeal[slates == NOTHING] = -np.inf
        luck = self.streams("choice", self.step)
        return self.settings.choice.build().choose(users, slates, appeal, luck)

    def rate(self, users: Ints, items: Ints) -> Floats:
        felt = self.people.affinity(users, items) + self._noise("feeling", users, items)
        shares = self.settings.style.build().rate(self.people, users, items, felt)
        return self.people.scale.from_unit(shares)

    def harden(self, users: Ints) -> None:
        """Extremity moves towards the slate's mean positive cosine with the user's taste."""
        if not self.settings.hardening:
            return
        people = self.people
        users = users[people.visits.slates[users, 0] != NOTHING]
        slates = people.visits.slates[users]
        shown = slates != NOTHING
        units = Factors.unbiased(directions(people.tastes[users]), directions(people.start.items))
        cosines = units.score(np.arange(len(users), dtype=np.int32), slates)
        agreement = (cosines.clip(0, 1) * shown).sum(axis=1) / shown.sum(axis=1)
        people.extremity[users] += self.settings.hardening * (agreement - people.extremity[users])

    def drift(self, users: Ints) -> None:
        people = self.people
        tastes = people.tastes.take(users, axis=0)
        traits = people.start.items.take(people.visits.items[users], axis=0)
        if (moved := self.settings.drift.build().move(tastes, traits)) is not tastes:
            people.tastes[users] = moved

    def tire(self, users: Ints) -> None:
        people = self.people
        if people.fatigue.size:
            items = people.visits.items[users]
            genres = people.genres[items] * (items != NOTHING)[:, None]
            boredom = self.settings.boredom.build()
            people.fatigue[users] = boredom.tire(people.fatigue[users], genres)

    def reflect(self, users: Ints) -> None:
        """Visitors' moods follow their satisfaction, 0 if they took nothing, and some leave."""
        people = self.people
        latest, moods = np.nan_to_num(people.visits.affinities[users]), people.moods[users]
        moods = np.where(np.isnan(moods), latest, moods + _MOOD_WEIGHT * (latest - moods))
        people.moods[users] = moods
        if (risks := self.settings.churn.build().risk(moods)).any():
            people.present[users] = self.streams("churn", self.step).uniform(users) >= risks

    def _noise(self, purpose: str, users: Ints, items: Ints) -> Floats:
        return self.settings.noise * self.streams(purpose, self.step).normal(users, items)
