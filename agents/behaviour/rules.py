"""Applying a cohort's rules to some of its members, in arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mira.agents.behaviour.context import RuleContext
from mira.agents.behaviour.organic import browse
from mira.agents.behaviour.settings import CohortSettings
from mira.agents.population import Population
from mira.core.arrays import NOTHING, Array, Floats, Ints, native, ranks_within
from mira.core.native.blocks import in_blocks
from mira.core.native.kernels import kernel
from mira.core.registry import Component
from mira.core.settings import FITTED, is_builtin
from mira.core.streams import Stream
from mira.learn.factorization.factors import Factors, directions
from mira.learn.ranking.candidates import put_rows

_MOOD_WEIGHT = 0.25
"""The weight of the latest visit in a user's mood."""


@dataclass(frozen=True)
class Rules:
    """One cohort's behaviour at one step. Every method takes `users`, which are (rows,) indices."""

    settings: CohortSettings
    people: Population
    step: int

    def stream(self, purpose: str, pick: int = 0) -> Stream:
        """Return this step's draws for a purpose. Each pick of a visit has its own."""
        return self.people.streams(f"{purpose} {pick}" if pick else purpose, self.step)

    def arrive(self, users: Ints) -> None:
        """Decide who visits, for how many items, and who of them will ignore the slate."""
        people, settings, users = self.people, self.settings, native(users)
        if settings.activity == FITTED:
            comes = people.visits.wants[users] > 0
        else:
            chances: Floats | float = settings.activity
            if settings.own_activity:
                # A user's own rate counts as a number of attempts, which keeps the chance below 1.
                chances = 1 - (1 - settings.activity) ** people.start.activity[users]
            comes = self.stream("visit").uniform(users) < chances
        users = users[comes & people.present[users]]
        if settings.picks != FITTED:
            people.visits.wants[users] = settings.picks
        people.visits.visiting[users] = True
        people.visits.organic[users] = self.stream("organic").uniform(users) < settings.organic

    def choose(self, users: Ints, slates: Ints, pick: int = 0) -> Ints:
        """Return (rows,) positions in (rows, k) `slates`, or NOTHING. `pick` counts from 0."""
        choice, rng = self.settings.choice.build(), self.stream("choice", pick)

        def positions(users: Ints, slates: Ints) -> Any:
            appeal = self.people.interest(users, slates) + self._noise("appeal", users, slates)
            appeal[slates == NOTHING] = -np.inf
            return self._context(users).call(choice, "choose", users, slates, appeal, rng)

        return self._apply(positions, [self.settings.choice], users, slates)

    def browse(self, users: Ints, turn: int) -> Ints:
        """Return an item, found without the recommender, for each entry; see `organic.browse`."""
        rng = self.stream("browse")
        return self._apply(lambda block: browse(self.people, block, rng, turn), [], users)

    def rate(self, users: Ints, items: Ints) -> Floats:
        """Return (rows,) ratings of (rows,) `items`, on the data's scale."""
        people, style = self.people, self.settings.style.build()

        def ratings(users: Ints, items: Ints) -> Floats:
            perceived = people.affinity(users, items) + self._noise("feeling", users, items)
            units = self._context(users).call(style, "rate", people, users, items, perceived)
            return people.scale.from_unit(units)

        return self._apply(ratings, [self.settings.style], users, items)

    def update_extremity(self, users: Ints) -> None:
        """Move extremity towards the slate's mean positive cosine with the user's taste."""
        people = self.people
        if not self.settings.hardening or not people.tastes.size:
            return
        users = users[people.visits.slates[users, 0] != NOTHING]
        slates = people.visits.slates[users]
        shown = slates != NOTHING
        units = Factors.unbiased(directions(people.tastes[users]), directions(people.items.traits))
        cosines = units.score(np.arange(len(users), dtype=np.int32), slates)
        agreement = (cosines.clip(0, 1) * shown).sum(axis=1) / shown.sum(axis=1)
        people.extremity[users] += self.settings.hardening * (agreement - people.extremity[users])

    def update_tastes(self, users: Ints) -> None:
        """Apply the drift rule once for each item taken, in order."""
        people, rule = self.people, self.settings.drift.build()
        if not people.tastes.size or self.settings.drift.name == "none":
            return
        rows = people.visits.rows_of(users)
        ranks = ranks_within(people.visits.takers[rows])
        if ranks.any():
            rows = rows[np.argsort(ranks, kind="stable")]

        def moved(takers: Ints, items: Ints) -> Any:
            vectors = people.tastes.take(takers, axis=0), people.items.traits.take(items, axis=0)
            return self._context(takers, items).call(rule, "move", *vectors)

        for picks in np.split(rows, np.cumsum(np.bincount(ranks)))[:-1]:
            takers, items = people.visits.takers[picks], people.visits.items[picks]
            put_rows(
                people.tastes, takers, self._apply(moved, [self.settings.drift], takers, items)
            )

    def react_to_slates(self, users: Ints) -> None:
        """Let the slates that `users` looked at move them, if the drift rule can `react`."""
        people, rule = self.people, self.settings.drift.build()
        if people.tastes.size and hasattr(rule, "react"):
            users = users[(people.visits.slates[users] != NOTHING).any(axis=1)]
            if len(users):
                arguments = people.tastes[users], people.visits.slates[users]
                people.tastes[users] = self._context(users).call(rule, "react", *arguments)

    def anchor_tastes(self, users: Ints) -> None:
        """Pull tastes back towards their start, if the drift rule has an `anchor`."""
        people, share = self.people, getattr(self.settings.drift.settings, "anchor", 0)
        if share and people.tastes.size:
            _pull(
                people.tastes, people.start.tastes, users[people.present[users]], np.float32(share)
            )

    def update_fatigue(self, users: Ints) -> None:
        """Apply the boredom rule to the summed genres of the items taken."""
        people = self.people
        if people.fatigue.size:
            visits, genres = people.visits, np.zeros_like(people.fatigue[users])
            owners = np.repeat(np.arange(len(users)), visits.counts[users])
            np.add.at(genres, owners, people.items.genres[visits.items[visits.rows_of(users)]])
            rule, fatigue = self.settings.boredom.build(), people.fatigue[users]
            people.fatigue[users] = self._context(users).call(rule, "tire", fatigue, genres)

    def update_mood(self, users: Ints) -> None:
        """Move moods towards the visit's welfare per item, 0 for none. Some users leave."""
        people = self.people
        latest = people.visits.mean(people.visits.affinities, users)
        if self.settings.mood == "welfare":
            latest = latest - people.at_opening().mean_affinity(users)
        moods, latest = people.moods.take(users), np.nan_to_num(latest)
        moods = np.where(np.isnan(moods), latest, moods + _MOOD_WEIGHT * (latest - moods))
        people.moods[native(users)] = moods
        risks = self._context(users).call(self.settings.churn.build(), "risk", moods)
        if risks.any():
            people.leave(users[self.stream("churn").uniform(users) < risks])

    def _apply(
        self, task: Callable[..., Array], rules: list[Component[Any]], users: Ints, *columns: Array
    ) -> Array:
        """Other people's rules get all users in one call, and on the calling thread."""
        if all(is_builtin(part.origin) for part in (self.people.model, *rules)):
            return in_blocks(task, users, *columns)
        return task(users, *columns)

    def _context(self, users: Ints, items: Ints | None = None) -> RuleContext:
        return RuleContext(users, self.step, self.people, items)

    def _noise(self, purpose: str, users: Ints, items: Ints) -> Floats:
        return self.settings.noise * self.stream(purpose).normal(users, items)


@kernel
def _pull(tastes: Floats, starts: Floats, users: Ints, share: np.float32) -> None:
    for user in users:
        for trait in range(tastes.shape[1]):
            tastes[user, trait] += share * (starts[user, trait] - tastes[user, trait])
