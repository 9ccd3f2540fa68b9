"""Perceptual associative memory (PAM): from a bare id to a recognised user."""

import numpy as np

from mira.core.arrays import Floats, Ints, grown
from mira.core.catalogue import Catalogue
from mira.core.ratings import Ratings
from mira.core.settings import Settings
from mira.learn.items.genres import genre_sums
from mira.modules.backends import Context
from mira.modules.blueprint import PamSettings
from mira.modules.messages import Cue, Episodes, Feedback, History, HistoryRequest, Percept
from mira.modules.mind import MODULES, STANDARD, Mind

_HIGHEST_BASE = 0.7
"""Below 1, so that a recent rating can still lift a favourite genre."""
_PRIOR_RATINGS = 3


@MODULES["pam"].register(STANDARD)
class PAM:
    """Asks who a user is, and adds the genres that are active for them."""

    STATE = ("nodes",)

    def __init__(self, settings: Settings, mind: Mind) -> None:
        dynamics = mind.blueprint.pam
        self.nodes = (
            GenreNodes(dynamics, mind.context.catalogue, mind.ratings) if dynamics else None
        )

    def ask(self, cue: Cue) -> HistoryRequest:
        """Ask the memories what these users have rated."""
        return HistoryRequest(cue.users, cue.stimulus)

    def perceive(self, history: History, episodes: Episodes | None) -> Percept:
        """Return the users with their histories and their active genres."""
        users, nodes = history.users, self.nodes
        activation = (nodes.percept(users), nodes.current[users]) if nodes else (None, None)
        return Percept(
            users, history.stimulus, history.rated, history.excluded, episodes, *activation
        )

    def learn(self, feedback: Feedback) -> None:
        """Let activation decay and spread, and then have each rating excite its genres."""
        if self.nodes:
            self.nodes.decay_and_spread()
            for users, items, ratings in feedback.rounds():
                self.nodes.excite(users, items, ratings)

    def grow(self, context: Context) -> None:
        """Add nodes for new users, and link genres by new items."""
        if self.nodes:
            self.nodes.grow(context)


class GenreNodes:
    """A node per user and genre. Total activation is min(1, base level + current activation)."""

    STATE = ("valences", "counts", "current")

    def __init__(self, settings: PamSettings, catalogue: Catalogue, ratings: Ratings) -> None:
        self.settings, self.scale = settings, ratings.scale
        self.genres = np.zeros((0, n_genres := len(catalogue.genre_names)), np.float32)
        self._together = np.zeros((n_genres, n_genres))
        self._link(catalogue)
        rated, valences = ratings.by_user, ratings.scale.valence(ratings.values)
        self.valences = genre_sums(rated._replace(values=valences), self.genres)
        self.counts = genre_sums(rated, self.genres, weighted=False)
        self.current = np.zeros_like(self.counts)

    def grow(self, context: Context) -> None:
        """Add rows for new users, and take the links between genres from all items."""
        for name in self.STATE:
            setattr(self, name, grown(getattr(self, name), context.n_users))
        if len(context.catalogue) > len(self.genres):
            self._link(context.catalogue)

    def base_level(self, users: Ints) -> Floats:
        """Return (users, genres) levels, which rise with the mean valence of a genre's ratings."""
        mean = self.valences[users] / (self.counts[users] + _PRIOR_RATINGS)
        return np.asarray(_HIGHEST_BASE * (1 + mean) / 2)

    def percept(self, users: Ints) -> Floats:
        """Total activation, and 0 for nodes under the threshold."""
        total = np.minimum(1, self.base_level(users) + self.current[users])
        return np.where(total >= self.settings.threshold, total, np.float32(0))

    def excite(self, users: Ints, items: Ints, ratings: Floats) -> None:
        """Add one rating each of some different users to the nodes of its item's genres."""
        signed = self.scale.valence(ratings)[:, None] * self.genres[items]
        self.valences[users] += signed
        self.counts[users] += self.genres[items]
        self.current[users] = np.clip(self.current[users] + self.settings.excitation * signed, 0, 1)

    def decay_and_spread(self) -> None:
        """Move everyone's current activation on by one step."""
        from scipy.sparse import csr_array

        spread, kept = self.settings.spread, 1 - self.settings.decay
        stays = np.diag(1 - spread * self._flows.sum(axis=1))
        # A sparse product sums in a fixed order, which BLAS does not promise.
        moves = csr_array(kept * (stays + spread * self._flows), dtype=np.float32)
        self.current = np.minimum(self.current @ moves, 1, order="C")

    def _link(self, catalogue: Catalogue) -> None:
        """Two genres are linked by the number of items that have both. Only new items are read."""
        new = catalogue.genres[len(self.genres) :]
        self.genres = np.concatenate([self.genres, new], dtype=np.float32)
        self._together += new.T.astype(float) @ new
        np.fill_diagonal(self._together, 0)
        self._flows = self._together / self._together.sum(axis=1, keepdims=True).clip(min=1)
