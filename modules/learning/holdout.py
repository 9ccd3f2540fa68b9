"""Hold-out calibration (ours): a cycle is tried on ratings from which some have been hidden."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from mira.core.arrays import NOTHING, Array, Bools, Ints, Rows
from mira.core.clock import ages, is_timed, latest
from mira.core.message import Message
from mira.core.ratings import Ratings
from mira.core.streams import Streams
from mira.learn.ranking.candidates import look_up
from mira.modules.blueprint import LearningSettings
from mira.modules.codelets.protocol import USUAL_SLATE
from mira.modules.learning.weights import MOST_USERS, Examples
from mira.modules.messages import Nominations

_FEWEST_SOUGHT, _SHORTEST_HISTORY = 50, 3
_PART, _LAST, _GAPS = 0.3, 2, 0.25
"""With timestamps: the part of the hidden share that is the log's latest, and again at random; and
the mean worth of a user's last rating, and that of a random one, against one of the latest."""
_HALF_LIFE = 0.3
"""A user's last rating counts half once this share of the log has followed it."""


class Server(Protocol):
    """A cycle, as far as the hold-out uses it."""

    listeners: list[Callable[[Message], None]]

    def serve(self, users: Ints, count: int) -> object:
        """Make a slate of `count` items for each of `users`."""

    def close(self) -> None:
        """Free its memory."""


def holdout_examples(
    trained_on: Callable[[Ratings], Server],
    ratings: Ratings,
    settings: LearningSettings,
    streams: Streams,
) -> Examples | None:
    """Return the evidence on candidates, and which were hidden; None if those are too few.

    Args:
        trained_on: Returns a copy of the cycle that has learned from the visible ratings.
        ratings: All ratings.
        settings: How many of them to hide, and which.
        streams: For the draws.
    """
    by_time = settings.holdout and settings.hidden != "random" and is_timed(ratings)
    hide = _hide_latest if by_time else _hide_at_random
    hidden, worth = hide(ratings, settings.holdout, streams)
    sought = replace(ratings, values=worth.astype(np.float32)).where(worth > 0)
    del worth  # The copy of the cycle is a run's peak of memory.
    # Hiding one of a user's two ratings makes a different problem, whose weights do not carry over.
    if np.count_nonzero(ratings.by_user.lengths[sought.users] > _SHORTEST_HISTORY) < _FEWEST_SOUGHT:
        return None
    users = np.flatnonzero(sought.by_user.lengths)
    users = np.sort(streams("rehearsal").generator().permutation(users)[:MOST_USERS])
    parts: list[Examples] = []
    cycle = trained_on(ratings.where(~hidden))
    cycle.listeners.append(lambda sent: _collect(sent, sought.by_user, parts))
    cycle.serve(users.astype(np.int32), USUAL_SLATE)
    cycle.close()
    width = max(part.real.shape[1] for part in parts)

    def widen(array: np.ndarray) -> np.ndarray:
        return np.pad(array, [(0, 0), (0, width - array.shape[1]), (0, 1)][: array.ndim])

    return Examples(*(np.concatenate([*map(widen, field)]) for field in zip(*parts, strict=True)))


def _hide_at_random(ratings: Ratings, share: float, streams: Streams) -> tuple[Bools, Array]:
    """Which ratings are hidden, and what finding each is worth."""
    hidden = streams("rehearsal").uniform(ratings.users, ratings.items) < share
    return hidden, _shared(ratings, hidden & (ratings.values >= ratings.scale.liked))


def _hide_latest(ratings: Ratings, share: float, streams: Streams) -> tuple[Bools, Array]:
    """The log's latest ratings stand for users who come back, each user's last for what follows
    at once, and a few at random for the gaps that people fill later.
    """
    old, last = ages(ratings), np.zeros(len(ratings), bool)
    late = old < np.quantile(old, share * _PART)
    # In a short log of dates, the last day alone may hold more than that share.
    late |= (old == 0) & (np.mean(old == 0) < 0.5)
    last[latest(ratings, 1, streams("rehearsal"))[0]] = True
    gaps, of_gaps = _hide_at_random(ratings, share * _PART, streams)
    nexts = np.where(last & ~late, np.exp2(-old / max(np.quantile(old, _HALF_LIFE), 1)), 0)
    nexts *= _LAST * np.count_nonzero(nexts) / (nexts.sum() or 1)
    on_unit = (1 + ratings.scale.valence(ratings.values)) / 2
    worth = (_shared(ratings, late) + nexts) * on_unit + _GAPS * of_gaps
    has_past = np.bincount(ratings.users, ~late & ~last, ratings.n_users)[ratings.users] > 0
    return late | gaps | (last & has_past), worth * has_past


def _shared(ratings: Ratings, marked: Bools) -> Array:
    """A few keen raters have most of the ratings, and should not set the weights for everyone."""
    counts = np.bincount(ratings.users[marked], minlength=ratings.n_users)
    return np.asarray(marked * np.maximum(counts, 1)[ratings.users] ** -0.5)


def _collect(sent: Message, sought: Rows, parts: list[Examples]) -> None:
    if isinstance(sent, Nominations):
        successes = look_up(sent.items, sought.take(sent.users))
        parts.append(Examples(sent.evidence.transpose(1, 2, 0), sent.items != NOTHING, successes))
