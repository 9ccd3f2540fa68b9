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
        """Go on sampling, on all ratings."""
        self.model.fit(ratings)
        self.restored()

    def resume(self, ratings: Ratings) -> None:
        """See `Resumes`."""
        self.model.resume(ratings)

    def grow(self, context: Context) -> None:
        """See `Grows`. A new item starts from what its genres and year suggest."""
        self.model.grow(context.catalogue, context.n_users)
        self.tie_break = context.tie_break
        self.restored()

    def restored(self) -> None:
        """Rank by the posterior mean."""
        self.ranker = Ranker(self.model.factors, self.tie_break)

    def predict(self, users: Ints, items: Ints) -> Floats:
        """Return expected ratings."""
        return for_rows(self.model.predict, users, items)

    def like_probability(self, users: Ints, items: Ints) -> Floats:
        """See `KnowsChances`."""
        return for_rows(self.model.like_probability, users, items)

    def likeliest(self, users: Ints, items: Ints) -> Floats:
        """See `KnowsChances`."""
        return for_rows(self.model.likeliest, users, items)

    def uncertainty(self, users: Ints, items: Ints) -> Floats:
        """Return the posterior deviation of each score."""
        return for_rows(self.model.uncertainty, users, items)
