"""A platform: its log, its rule for what may be shown, and its recommender."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mira.core.arrays import NOTHING, Array, Bools, Ints, Offsets
from mira.core.catalogue import Catalogue
from mira.core.clock import Clock
from mira.core.dataset import Dataset
from mira.core.errors import MiraError
from mira.core.event_log import EventLog
from mira.core.events import Taken
from mira.core.state import restore_state
from mira.core.streams import Streams
from mira.learn.detector.labelled import Labelled
from mira.learn.items.genres import with_genres
from mira.learn.ranking.candidates import first_distinct, gather, without
from mira.learn.ranking.top_k import Ranking
from mira.modules.backends import Backend, Context, Ties, tags_of
from mira.modules.backends.protocol import class_of, require_ties
from mira.modules.cycle import Cycle
from mira.modules.mind.growth import keeping_genres
from mira.modules.rerankers import RERANKERS
from mira.modules.rerankers.chain import require_suitable_rerankers
from mira.scenario import Setup


def require_servable(setup: Setup, clock: Clock) -> None:
    """Raise a MiraError if the recommender lacks ties or dates at any scheduled step."""
    if clock.start + clock.step * setup.steps > np.iinfo(np.int64).max:
        raise MiraError(
            f"{setup.steps:,} steps run past the latest time that the unit of the data's "
            "timestamps can hold. Give the timestamps in seconds, or run fewer steps."
        )
    for phase in setup.phases.values():
        if phase.recommender.enabled:
            require_ties(phase.recommender.backend, phase.society.network.name != "none")
        clock.require_readable(phase.recommender, "recommender")


class Platform:
    """Serves slates, and learns only from what it has logged.

    Args:
        setup: The recommender's settings, and their schedule.
        data: The users and items at the start, and the rows with which the log starts.
        streams: The replicate's random streams.
        truth: Passed on as `Context.truth`, for the oracle.
        repeats: Whether an item may be shown to a user who has taken it.
        clock: That of a calendar, if there is one.
        labelled: Passed on as `Context.labelled`.

    Attributes:
        since: The step at which `cycle` took over.
        known: How many of each user's ratings had been logged by then.
        trained_at: The step of the cycle's last training, or 0.
        ties: Its copy of the ties between users, if a back end needs them.
    """

    STATE = ("since", "known", "trained_at", "log", "cycle")

    def __init__(
        self,
        setup: Setup,
        data: Dataset,
        streams: Streams,
        truth: Any,
        repeats: bool = False,
        clock: Clock | None = None,
        labelled: Labelled | None = None,
    ) -> None:
        ratings, catalogue = data.ratings, data.catalogue
        self._setup, self._step = setup, 0
        self.log = EventLog(ratings, data.shown, repeats, data.shown_times)
        phases = [phase.recommender for phase in setup.phases.values()]
        for phase in phases:
            require_suitable_rerankers(phase.rerank, catalogue)
        if any(map(self._switches, setup.schedule)) or any(p.rerank_needs_genres for p in phases):
            # Made up once, so that a genre means the same before and after a change.
            catalogue = with_genres(catalogue, ratings)
        has_calendar, clock = clock is not None, clock or Clock.of(ratings)
        require_servable(setup, clock)
        self.ties = Ties() if any(tags_of(p.backend).needs_ties for p in phases) else None
        users, ids = ratings.n_users, data.user_ids
        context = Context(catalogue, users, ratings.scale, streams, truth, ids, clock, self.ties)
        context = replace(context, labelled=labelled, has_few_visitors=has_calendar)
        self._logs_passed_over = any(hasattr(class_of(p.backend), "learn_events") for p in phases)
        self.since, self.known, self.trained_at = 1, ratings.by_user.lengths, 0
        self.cycle = Cycle(setup.recommender, context, ratings, self.log)
        self._context = replace(context, catalogue=self.cycle.catalogue)
        self._set_rerankers()

    @property
    def backend(self) -> Backend | None:
        """The trained back end, or None while the recommender is off or has never served."""
        is_serving = self.trained_at and self._setup.at(self._step).recommender.enabled
        return self.cycle.declarative_memory.backend if is_serving else None

    def grow(self, user_ids: Sequence[str], catalogue: Catalogue) -> None:
        """Take in users and items that have arrived. Both arguments list the earlier ones first."""
        old = self._context
        if (len(user_ids), len(catalogue)) == (old.n_users, len(old.catalogue)):
            return
        catalogue = keeping_genres(catalogue, old.catalogue)
        self._context = replace(old, catalogue=catalogue, n_users=len(user_ids), user_ids=user_ids)
        self.log.histories.grow(len(user_ids), len(catalogue))
        self.cycle.grow(self._context)

    def begin(self, step: int, available: Bools, new: Ints) -> None:
        """Start a step, with any scheduled switch of recommender.

        Args:
            step: From 1.
            available: (items,) whether each item is on offer.
            new: The items that are released in this step.
        """
        self._step = step
        if self._switches(step):
            old, histories = self.cycle, self.log.histories
            self._take_over(step, None)
            self.since, self.known, self.trained_at = step, histories.rows.lengths, 0
            self.cycle.inherit(old)
        elif step in self._setup.schedule:
            self._set_rerankers()
        self.cycle.offer(available, new)

    def serve(self, users: Ints, step: int) -> Ints:
        """Return (users, slate) items, padded with NOTHING, after any retraining that is due."""
        settings = self._setup.at(step).recommender
        if not settings.enabled:
            return Ranking.empty(len(users), settings.slate).items
        # A retraining may have fallen due in a step whose slates came from outside.
        if self.trained_at < step - (step - self.since) % settings.retrain_every:
            self.cycle.retrain()
            self.trained_at = step
        return self.cycle.serve(users, settings.slate, step).items

    def admissible(self, users: Ints, slates: Ints) -> Ints:
        """Return an outside policy's (users, k) slates with only the items that may be shown.

        An item is dropped if it is not on offer, stands in its row twice or, without repeats, has
        been taken by the user. The rest move up.
        """
        memory, n_items = self.cycle.declarative_memory, len(self._context.catalogue)
        items = np.where(memory.on_offer.available[slates], slates, NOTHING)
        items = without(items, memory.excluded(users), n_items)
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
            self.cycle.receive(taken.users, taken.items, taken.ratings, served, slates)

    def restore(self, arrays: Mapping[str, Array], prefix: str, now: int) -> None:
        """Go on from a saved state. Call `grow` with the saved users and items first.

        Args:
            arrays: What `export_state` gave.
            prefix: The start of this platform's keys, such as "platform.".
            now: The number of steps taken when it was saved.
        """
        self._step = now
        if self._setup.schedule or self.trained_at:
            restore_state(self.log, arrays, f"{prefix}log.")
            self._take_over(now, arrays[f"{prefix}known"])
        restore_state(self, arrays, prefix)

    def _take_over(self, step: int, lengths: Offsets | None) -> None:
        """Put a new cycle, as the schedule has it for `step`, in place of the present one.

        It starts with so many of each user's entries in the log, or with all.
        """
        ratings = self.log.timed_ratings(self._context.clock, lengths)
        settings, listeners = self._setup.at(step).recommender, self.cycle.listeners
        self.cycle = Cycle(settings, self._context, ratings, self.log)
        self.cycle.listeners = listeners
        self._set_rerankers()

    def _set_rerankers(self) -> None:
        phase = self._setup.at(self._step)
        count = phase.turnover.interleave
        last = [RERANKERS.choose({"name": "interleave", "count": count})] if count else []
        self.cycle.rerank_by([*phase.recommender.rerank, *last])

    def _switches(self, step: int) -> bool:
        """A new length of slate, or new re-rankers, need no new cycle."""
        if step not in self._setup.schedule:
            return False
        old, new = (self._setup.at(at).recommender for at in (step - 1, step))
        return old.model_copy(update={"slate": new.slate, "rerank": new.rerank}) != new
