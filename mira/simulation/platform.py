"""A platform: its log, its rule for what may be shown, and its recommender."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mira.agents.turnover import interleave
from mira.core.arrays import NOTHING, Array, Bools, Ints
from mira.core.catalogue import Catalogue
from mira.core.dataset import Dataset
from mira.core.event_log import EventLog
from mira.core.events import Taken
from mira.core.ratings import Ratings
from mira.core.state import restore_state
from mira.core.streams import Streams
from mira.learn.items.genres import with_genres
from mira.learn.ranking.candidates import first_distinct, gather, without
from mira.learn.ranking.top_k import Ranking
from mira.modules.backends import Backend, Context
from mira.modules.cycle import Cycle
from mira.scenario import Setup


class Platform:
    """Serves slates, and learns only from what it has logged.

    Args:
        setup: The recommender's settings, and their schedule.
        data: The users and items at the start, and the rows with which the log starts.
        streams: The replicate's random streams.
        truth: Passed on as `Context.truth`, for the oracle.
        repeats: Whether an item may be shown to a user who has taken it.

    Attributes:
        since: The step at which `cycle` took over.
        known: How many of each user's ratings had been logged by then.
        trained_at: The step of the cycle's last training, or 0.
    """

    STATE = ("since", "known", "trained_at", "log", "cycle")

    def __init__(
        self, setup: Setup, data: Dataset, streams: Streams, truth: Any, repeats: bool = False
    ) -> None:
        ratings, catalogue = data.ratings, data.catalogue
        self._setup, self._step = setup, 0
        self.log = EventLog(ratings, data.shown, repeats)
        if any(self._switches(step) for step in setup.schedule):
            # Made up once, so that a genre means the same before and after a switch.
            catalogue = with_genres(catalogue, ratings)
        self._context = Context(
            catalogue, ratings.n_users, ratings.scale, streams, truth, data.user_ids
        )
        self._logs_passed_over = any(
            hasattr(phase.recommender.backend.factory, "learn_events")
            for phase in setup.phases.values()
        )
        self._available, self._new = np.ones(len(catalogue), bool), np.zeros(0, np.int32)
        self.since, self.known, self.trained_at = 1, ratings.by_user.lengths, 0
        self.cycle = Cycle(setup.recommender, self._context, ratings, self.log.histories)

    @property
    def backend(self) -> Backend | None:
        """The trained back end, or None while the recommender is off or has never served."""
        is_serving = self.trained_at and self._setup.at(self._step).recommender.enabled
        return self.cycle.declarative_memory.backend if is_serving else None

    def grow(self, user_ids: Sequence[str], catalogue: Catalogue) -> None:
        """Take in users and items that have arrived. Both arguments list the earlier ones first."""
        if (len(user_ids), len(catalogue)) != (self._context.n_users, len(self._context.catalogue)):
            raise NotImplementedError

    def begin(self, step: int, available: Bools, new: Ints) -> None:
        """Start a step, with any scheduled switch of recommender.

        Args:
            step: From 1.
            available: (items,) whether each item is on offer.
            new: The items that are released in this step.
        """
        self._step, self._available, self._new = step, available.copy(), new.copy()
        if self._switches(step):
            old, histories = self.cycle, self.log.histories
            self._take_over(step, histories.ratings())
            self.since, self.known, self.trained_at = step, histories.rows.lengths, 0
            self.cycle.inherit(old)
        self.cycle.offer(self._available)

    def serve(self, users: Ints, step: int) -> Ints:
        """Return (users, slate) items, padded with NOTHING, after any retraining that is due."""
        phase = self._setup.at(step)
        settings = phase.recommender
        if not settings.enabled:
            return Ranking.empty(len(users), settings.slate).items
        # A retraining may have fallen due in a step whose slates came from outside.
        if self.trained_at < step - (step - self.since) % settings.retrain_every:
            self.cycle.retrain()
            self.trained_at = step
        slates = self.cycle.serve(users, settings.slate, step).items
        stream = self._context.streams("interleaving", step)
        return interleave(users, slates, self._new, phase.turnover.interleave, stream)

    def admissible(self, users: Ints, slates: Ints) -> Ints:
        """Return an outside policy's (users, k) slates with only the items that may be shown.

        An item is dropped if it is not on offer, stands in its row twice or, without repeats, has
        been taken by the user. The rest move up.
        """
        histories, n_items = self.log.histories, len(self._available)
        items = np.where(self._available[slates], slates, NOTHING)
        if not histories.repeats:
            items = without(items, histories.rows.take(users), n_items)
        return gather(items, first_distinct(items, slates.shape[1], n_items))

    def record(self, step: int, served: Ints, slates: Ints, taken: Taken) -> None:
        """End a step: log what happened, and let the cycle learn from it.

        Args:
            step: The step that ends.
            served: The users who were shown a slate, ascending.
            slates: (served, k) what each was shown, by the cycle or from outside.
            taken: Everything that was taken in the step, from a slate or not.
        """
        if self._logs_passed_over:
            self.log.append_passed_over(step, served, slates, taken)
        self.log.append(step, taken)
        if self._setup.at(step).recommender.enabled:
            self.cycle.receive(taken.users, taken.items, taken.ratings)

    def restore(self, arrays: Mapping[str, Array], prefix: str, now: int) -> None:
        """Go on from a saved state. Call `grow` with the saved users and items first.

        Args:
            arrays: What `export_state` gave.
            prefix: The start of this platform's keys, such as "platform.".
            now: The number of steps taken when it was saved.
        """
        self._step = now
        if self._setup.schedule:
            restore_state(self.log, arrays, f"{prefix}log.")
            step = min(int(arrays[f"{prefix}since"]), now)
            self._take_over(step, self.log.histories.ratings(arrays[f"{prefix}known"]))
        restore_state(self, arrays, prefix)

    def _take_over(self, step: int, ratings: Ratings) -> None:
        """Put the cycle that the schedule has for `step` in place of the present one."""
        settings, listeners = self._setup.at(step).recommender, self.cycle.listeners
        self.cycle = Cycle(settings, self._context, ratings, self.log.histories)
        self.cycle.listeners = listeners

    def _switches(self, step: int) -> bool:
        """A new length of slate alone needs no new cycle."""
        if step not in self._setup.schedule:
            return False
        old, new = (self._setup.at(at).recommender for at in (step - 1, step))
        return old.model_copy(update={"slate": new.slate}) != new
