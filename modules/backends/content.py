"""Content-based filtering, which needs nobody's ratings but the user's own."""

import numpy as np

from mira.core.ratings import Ratings
from mira.core.settings import Settings
from mira.learn.factorization.factors import Factors, directions
from mira.learn.items.genres import genre_sums
from mira.learn.ranking.top_k import Ranker
from mira.modules.backends.protocol import BACKENDS, Context
from mira.modules.backends.ranked import RankedByVectors


@BACKENDS.register("content")
class Content(RankedByVectors):
    """The cosine between an item's genres and those of the user's items, weighted by how far
    each rating lies above the middle of the scale.
    """

    needs_genres = True

    def __init__(self, settings: Settings, context: Context) -> None:
        self.genres = directions(context.catalogue.genres.astype(np.float32))
        self.tie_break = context.tie_break

    def learn(self, ratings: Ratings) -> None:
        valences = ratings.by_user._replace(values=ratings.scale.valence(ratings.values))
        profiles = directions(genre_sums(valences, self.genres))
        self.ranker = Ranker(Factors.unbiased(profiles, self.genres), self.tie_break)
