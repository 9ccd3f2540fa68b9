"""Cornac's BPR as a back end. Another Cornac model that scores all items fits the same way:

mira run --plugin cornac_bpr.py --set recommender.backend=cornac-bpr
"""

import cornac

from mira.plugins import BACKENDS, Field, ScoringModel, Settings


class BprSettings(Settings):
    """The settings of `cornac-bpr`."""

    rank: int = Field(16, ge=1, le=1024)
    """Factors per user and item."""
    epochs: int = Field(50, ge=1)
    """Passes over the likes."""


@BACKENDS.register("cornac-bpr", BprSettings)
class CornacBpr(ScoringModel):
    """Bayesian personalised ranking from Cornac, on the items that users liked."""

    def fit(self, ratings):
        """Train a new model on the likes."""
        liked = ratings.values >= min(ratings.scale.liked, ratings.values.max())
        triples = ratings.users[liked], ratings.items[liked], liked[liked].astype(float)
        users, items = ({i: i for i in range(n)} for n in (ratings.n_users, ratings.n_items))
        data = cornac.data.Dataset(len(users), len(items), users, items, triples, seed=self.seed)
        rank, epochs = self.settings.rank, self.settings.epochs
        self.model = cornac.models.BPR(k=rank, max_iter=epochs, learning_rate=0.05, seed=self.seed)
        self.model.fit(data)

    def scores(self, user):
        """Return the user's score for every item."""
        return self.model.score(user)
