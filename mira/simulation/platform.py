"""The recommender as a simulation runs it: retrained when due, and replaced when scheduled."""

from dataclasses import replace

from mira.core.arrays import Bools, Floats, Ints, Offsets
from mira.core.histories import Histories
from mira.core.streams import Streams
from mira.learn.items.genres import with_genres
from mira.learn.ranking.top_k import Ranking
from mira.modules.backends import Context
from mira.modules.cycle import Cycle
from mira.scenario import Setup
from mira.simulation.world import World


class Service:
    """`cycle` took over at step `since`, knowing as many of each user's ratings as `known` says.

    It was last trained at step `trained_at`, or 0 if it has not been.
    """

    STATE = ("since", "known", "trained_at", "cycle")

    def __init__(self, setup: Setup, world: World, streams: Streams) -> None:
        data, people = world.data, world.people
        self._setup = setup
        self._histories: Histories = people.histories
        self._context = Context(
            data.catalogue, len(people), people.scale, streams, people.truth, data.user_ids
        )
        if any(self._switches(step) for step in setup.schedule):
            # Made up once, so that a genre means the same before and after a switch.
            catalogue = with_genres(data.catalogue, data.ratings)
            self._context = replace(self._context, catalogue=catalogue)
        self.since, self.known, self.trained_at = 1, data.ratings.by_user.lengths, 0
        self.cycle = Cycle(setup.recommender, self._context, data.ratings, self._histories)

    def begin(self, step: int, available: Bools) -> None:
        if self._switches(step):
            old = self.cycle
            self.take_over(step, self._histories.rows.lengths)
            self.cycle.inherit(old)
        self.cycle.offer(available)

    def take_over(self, step: int, known: Offsets) -> None:
        """Put the cycle that the schedule has for `step` in place of the present one."""
        settings, ratings = self._setup.at(step).recommender, self._histories.ratings(known)
        listeners = self.cycle.listeners
        self.cycle = Cycle(settings, self._context, ratings, self._histories)
        self.cycle.listeners, self.since, self.known = listeners, step, known
        self.trained_at = 0

    def serve(self, users: Ints, step: int) -> Ints:
        settings = self._setup.at(step).recommender
        if not settings.enabled:
            return Ranking.empty(len(users), settings.slate).items
        # A retraining may have fallen due in a step whose slates came from outside.
        if self.trained_at < step - (step - self.since) % settings.retrain_every:
            self.cycle.retrain()
            self.trained_at = step
        return self.cycle.serve(users, settings.slate, step).items

    def receive(self, step: int, users: Ints, items: Ints, ratings: Floats) -> None:
        if self._setup.at(step).recommender.enabled:
            self.cycle.receive(users, items, ratings)

    def _switches(self, step: int) -> bool:
        """A new length of slate alone needs no new cycle."""
        if step not in self._setup.schedule:
            return False
        old, new = (self._setup.at(at).recommender for at in (step - 1, step))
        return old.model_copy(update={"slate": new.slate}) != new
