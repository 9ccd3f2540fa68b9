"""A platform's append-only log of events, of which ratings are a view."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mira.core.arrays import NOTHING, Array, Bools, Ints, Offsets, grown, pair_keys
from mira.core.clock import Clock
from mira.core.events import Events, Taken
from mira.core.histories import Histories
from mira.core.native.kernels import kernel
from mira.core.ratings import Ratings
from mira.core.times import present_of


class _Part(NamedTuple):
    """Logged rows, as in `Events`. The histories hold the items and ratings of those taken."""

    users: Ints
    steps: Ints
    taken: Bools
    positions: Array
    passed: Ints
    """The item of each row that was not taken."""

    @classmethod
    def of(cls, rows: Events) -> Self:
        """Either all of `rows` were taken, or none."""
        positions = rows.positions.astype(np.int16)
        passed = rows.items[:0].copy() if rows.taken[:1].all() else rows.items
        return cls(rows.users.copy(), rows.steps, rows.taken, positions, passed)


class EventLog:
    """An append-only log. `histories` indexes its taken rows by user, and gives the ratings.

    Args:
        ratings: The starting data.
        shown: Rows of the starting data that were shown. Those of a pair in `ratings` are dropped,
            and the latest of them gives the rating its position.
        repeats: Whether a user may take an item again.
        shown_times: The time of each row of `shown`, in the unit of `ratings.times`.
    """

    STATE = ("histories", *_Part._fields)

    def __init__(
        self,
        ratings: Ratings,
        shown: Events | None = None,
        repeats: bool = False,
        shown_times: Offsets | None = None,
    ) -> None:
        self.start, self._shown_times = ratings, None
        self._start_shown: list[Events] = []
        self._start_positions: Ints | None = None
        if shown is not None:
            passed, self._start_positions = _match(shown, shown_times, ratings)
            self._start_shown = [shown.where(passed)]
            self._shown_times = None if shown_times is None else shown_times[passed]
        self.histories = Histories(ratings, repeats)
        self._parts = [_Part.of(Events.of(ratings.users[:0], ratings.items[:0]))]

    def append(self, step: int, taken: Taken) -> None:
        """Log the items taken in a step. The log keeps copies."""
        users, items, ratings, positions = taken
        self.histories.append(users, items, ratings)
        self._parts.append(_Part.of(Events.of(users, items, step, ratings, positions)))

    def append_passed_over(self, step: int, users: Ints, slates: Ints, taken: Taken) -> None:
        """Log the items of (users, k) `slates` that were not taken. `users` ascend."""
        passed, from_slate = slates != NOTHING, taken.positions != NOTHING
        passed[np.searchsorted(users, taken.users[from_slate]), taken.positions[from_slate]] = False
        rows, positions = np.nonzero(passed)
        items = slates[rows, positions]
        events = Events.of(users[rows], items, step, None, positions.astype(np.int32))
        self._parts.append(_Part.of(events))

    @property
    def n_rows(self) -> int:
        """How many rows `events` would return."""
        shown = sum(len(part.users) for part in self._start_shown)
        return len(self.start) + shown + sum(len(part.users) for part in self._parts)

    def events(self) -> Events:
        """Return a copy of all rows, in order of step, starting with those of the data."""
        start = self.start
        taken = Events.of(start.users, start.items, 0, start.values, self._start_positions)
        return Events.joined([*self._start_shown, taken, self._later_events()])

    def times(self, clock: Clock) -> Offsets:
        """Return the time of each row of `events`, in the ticks of `clock`."""
        shown = [clock.at(part.steps) for part in self._start_shown]
        shown = shown if self._shown_times is None else [self._shown_times]
        later = (clock.at(part.steps) for part in self._parts)
        return np.concatenate([*shown, self._start_times, *later])

    def timed_ratings(self, clock: Clock, lengths: Offsets | None = None) -> Ratings:
        """Return `histories.ratings(lengths)` with their `times`, in the ticks of `clock`."""
        whole, start = self.histories.rows.lengths, self.start
        ends = np.cumsum(whole if lengths is None else grown(lengths, len(whole)))
        places, times = np.append(0, ends[:-1]), np.empty(ends[-1], np.int64)
        _deal(start.users, self._start_times, places, ends, times)
        for part in self._parts:
            _deal(part.users[part.taken], clock.at(part.steps[part.taken]), places, ends, times)
        return self.histories.ratings(lengths, times)

    def limited_to(self, ratings: Ratings, clock: Clock) -> "EventLog":
        """Return a log to read, in which nothing was taken but the pairs of `ratings`.

        Rows keep their steps, positions and times. If the latest takes are left out, so is what was
        shown after the last that remains.
        """
        events, times = self.events(), self.times(clock)
        pairs, rated = (pair_keys(rows.users, rows.items) for rows in (events, ratings))
        kept = events.taken & np.isin(pairs, rated)
        if kept.any() and (times[events.taken] > (end := times[kept].max())).any():
            kept |= ~events.taken & (times <= end)
        else:
            kept |= ~events.taken
        return _Excerpt(ratings, events.where(kept), times[kept])

    def _later_events(self) -> Events:
        users, steps, taken, positions, passed = (getattr(self, name) for name in _Part._fields)
        rows = self.histories.rows
        places = _places(
            users[taken], rows.starts + grown(self.start.by_user.lengths, len(rows.ends))
        )
        items, ratings = np.empty_like(users), np.full(len(users), np.nan, np.float32)
        items[~taken], items[taken] = passed, rows.columns[places]
        ratings[taken] = rows.values[places]
        return Events(users, items, steps, taken, ratings, positions.astype(np.int32))

    @property
    def _start_times(self) -> Offsets:
        """A row that is dated far too late counts as of the present, or all others would be old."""
        if (times := self.start.times) is None or not len(times):
            return np.zeros(len(self.start), np.int64)
        return np.minimum(times, self._present)

    @cached_property
    def _present(self) -> int:
        assert self.start.times is not None
        return present_of(self.start.times)

    def __getattr__(self, name: str) -> Array:
        """A column of the rows logged since the start, for `STATE`."""
        if name not in _Part._fields:
            raise AttributeError(name)
        return np.concatenate([getattr(part, name) for part in self._parts])

    def restored(self) -> None:
        """Rebuild the log from the columns that a saved state has set."""
        self._parts = [_Part(*(vars(self).pop(name) for name in _Part._fields))]


class _Excerpt(EventLog):
    def __init__(self, ratings: Ratings, events: Events, times: Offsets) -> None:
        super().__init__(ratings)
        self._events, self._times = events, times

    @property
    def n_rows(self) -> int:
        return len(self._times)

    def events(self) -> Events:
        return Events.joined([self._events])

    def times(self, clock: Clock) -> Offsets:
        return self._times


@kernel
def _deal(users: Ints, times: Offsets, places: Offsets, ends: Offsets, dealt: Offsets) -> None:
    """Put each time at its user's next place in `dealt`, until that user's row ends."""
    for row, user in enumerate(users):
        if places[user] < ends[user]:
            dealt[places[user]] = times[row]
            places[user] += 1


@kernel
def _places(users: Ints, nexts: Offsets) -> Offsets:
    """Give each entry its user's next place, counting on from (users,) `nexts`."""
    places = np.empty(len(users), np.int64)
    for row, user in enumerate(users):
        places[row] = nexts[user]
        nexts[user] += 1
    return places


def _match(shown: Events, times: Offsets | None, ratings: Ratings) -> tuple[Bools, Ints]:
    """Which shown rows are of pairs that nobody took, and where each rated pair was last shown."""
    pairs, taken = (pair_keys(rows.users, rows.items) for rows in (shown, ratings))
    rows = np.flatnonzero(is_taken := np.isin(pairs, taken))
    latest_first = (rows if times is None else rows[np.argsort(times[rows], kind="stable")])[::-1]
    _, rated, latest = np.intersect1d(taken, pairs[latest_first], return_indices=True)
    positions = np.full(len(taken), NOTHING, np.int32)
    positions[rated] = shown.positions[latest_first[latest]]
    return ~is_taken, positions
