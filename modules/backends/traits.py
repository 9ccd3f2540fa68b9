"""The Bayesian trait model as declarative memory."""

from mira.core.arrays import Floats, Ints
from mira.core.ratings import Ratings
from mira.learn.ranking.top_k import Ranker
from mira.learn.traits import TraitModel, TraitSettings
from mira.modules.backends.protocol import BACKENDS, Context
from mira.modules.backends.ranked import RankedByVectors, for_rows


@BACKENDS.register("traits", TraitSettings)
class Traits(RankedByVectors):
    """A posterior over tastes and traits, which also says how sure it is."""

    STATE = ("model",)
    needs_ratings = True

    def __init__(self, settings: TraitSettings, context: Context) -> None:
        self.model = TraitModel(
            settings, context.catalogue, context.n_users, context.scale, context.streams
        )
        self.tie_break = context.tie_break

    def learn(self, ratings: Ratings) -> None:
        self.model.fit(ratings)
        self.restored()

    def restored(self) -> None:
        self.ranker = Ranker(self.model.factors, self.tie_break)

    def predict(self, users: Ints, items: Ints) -> Floats:
        return for_rows(self.model.predict, users, items)

    def like_probability(self, users: Ints, items: Ints) -> Floats:
        return for_rows(self.model.like_probability, users, items)

    def likeliest(self, users: Ints, items: Ints) -> Floats:
        return for_rows(self.model.likeliest, users, items)

    def uncertainty(self, users: Ints, items: Ints) -> Floats:
        return for_rows(self.model.uncertainty, users, items)
