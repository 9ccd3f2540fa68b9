"""Transient episodic memory: each user's latest ratings, fading.

Declarative memory learns from a rating only at its next retraining, which is the episode's
consolidation. Until then, and for a while after, it acts through the episode.
"""

import numpy as np

from mira.core.arrays import NOTHING, Array, grown
from mira.core.clock import is_timed, latest
from mira.core.settings import Settings
from mira.modules.backends import Context
from mira.modules.messages import Episodes, Feedback, HistoryRequest
from mira.modules.mind import MODULES, STANDARD, Mind


@MODULES["episodic_memory"].register(STANDARD)
class EpisodicMemory:
    """Keeps each user's latest ratings, newest first. Without timestamps it starts empty."""

    STATE = ("items", "ratings", "strengths")

    def __init__(self, settings: Settings, mind: Mind) -> None:
        self.settings, rated = mind.blueprint.episodic, mind.ratings.by_user
        shape = (mind.context.n_users, self.settings.capacity) if self.settings else (0, 0)
        self.items = np.full(shape, NOTHING, np.int32)
        self.ratings, self.strengths = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        if self.settings and is_timed(mind.ratings):
            places, ages = latest(mind.ratings, shape[1], mind.context.streams("tied times"))
            users = mind.ratings.users[places]
            self.items[users, ages] = rated.columns[places]
            self.ratings[users, ages] = rated.values[places]
            self.strengths[users, ages] = (1 - self.settings.fading) ** ages

    def recall(self, request: HistoryRequest) -> Episodes | None:
        """Return the users' episodes, or None in a cycle that has none."""
        if self.settings is None:
            return None
        users = request.users
        parts: tuple[Array, ...] = self.items, self.ratings, self.strengths
        return Episodes(users, *(part.take(users, axis=0) for part in parts))

    def learn(self, feedback: Feedback) -> None:
        """Fade all episodes, and add one for each rating."""
        if self.settings is None:
            return
        self.strengths *= np.float32(1 - self.settings.fading)
        for users, items, ratings in feedback.rounds():
            for kept, new in (self.items, items), (self.ratings, ratings), (self.strengths, 1):
                kept[users, 1:] = kept[users, :-1]
                kept[users, 0] = new

    def grow(self, context: Context) -> None:
        """Add empty rows for new users."""
        if self.settings:
            self.items = grown(self.items, context.n_users, NOTHING)
            self.ratings = grown(self.ratings, context.n_users)
            self.strengths = grown(self.strengths, context.n_users)
