"""Hold-out calibration (ours): a cycle is tried on ratings from which some have been hidden."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from mira.core.arrays import NOTHING, Ints, Rows
from mira.core.message import Message
from mira.core.ratings import Ratings
from mira.core.streams import Streams
from mira.learn.ranking.candidates import look_up
from mira.modules.codelets.protocol import USUAL_SLATE
from mira.modules.learning.weights import MOST_USERS, Examples
from mira.modules.messages import Nominations

_FEWEST_LIKES, _SHORTEST_HISTORY = 50, 3


class Server(Protocol):
    """A cycle, as far as the hold-out uses it."""

    listeners: list[Callable[[Message], None]]

    def serve(self, users: Ints, count: int) -> object:
        """Make a slate of `count` items for each of `users`."""


def holdout_examples(
    trained_on: Callable[[Ratings], Server], ratings: Ratings, share: float, streams: Streams
) -> Examples | None:
    """Return the evidence on candidates, and which were hidden likes; None if those are too few.

    Args:
        trained_on: Returns a copy of the cycle that has learned from the visible ratings.
        ratings: All ratings.
        share: The share of them to hide.
        streams: For the draws.
    """
    hidden = streams("rehearsal").uniform(ratings.users, ratings.items) < share
    likes = ratings.where(hidden & (ratings.values >= ratings.scale.liked))
    # Hiding one of a user's two ratings makes a different problem, whose weights do not carry over.
    if np.count_nonzero(ratings.by_user.lengths[likes.users] > _SHORTEST_HISTORY) < _FEWEST_LIKES:
        return None
    users = np.flatnonzero(likes.by_user.lengths)
    users = np.sort(streams("rehearsal").generator().permutation(users)[:MOST_USERS])
    # A few keen raters have most of the likes, and should not set the weights for everyone.
    shares = (likes.by_user.lengths[likes.users] ** -0.5).astype(np.float32)
    parts: list[Examples] = []
    cycle = trained_on(ratings.where(~hidden))
    cycle.listeners.append(
        lambda sent: _collect(sent, likes.by_user._replace(values=shares), parts)
    )
    cycle.serve(users.astype(np.int32), USUAL_SLATE)
    width = max(part.real.shape[1] for part in parts)

    def widen(array: np.ndarray) -> np.ndarray:
        return np.pad(array, [(0, 0), (0, width - array.shape[1]), (0, 1)][: array.ndim])

    return Examples(*(np.concatenate([*map(widen, field)]) for field in zip(*parts, strict=True)))


def _collect(sent: Message, likes: Rows, parts: list[Examples]) -> None:
    if isinstance(sent, Nominations):
        successes = look_up(sent.items, likes.take(sent.users))
        parts.append(Examples(sent.evidence.transpose(1, 2, 0), sent.items != NOTHING, successes))
