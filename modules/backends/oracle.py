"""The yardstick of perfect knowledge."""

from mira.core.errors import MiraError
from mira.core.ratings import Ratings
from mira.core.settings import Settings
from mira.learn.ranking.top_k import Ranker
from mira.modules.backends.protocol import BACKENDS, Context
from mira.modules.backends.ranked import RankedByFactors


@BACKENDS.register("oracle")
class Oracle(RankedByFactors):
    """The items that each simulated user truly likes best, now."""

    needs_truth = True

    def __init__(self, settings: Settings, context: Context) -> None:
        if context.truth is None:
            raise MiraError("The oracle needs true tastes, which exist only in a simulation.")
        self.truth, self.tie_break = context.truth, context.tie_break

    def learn(self, ratings: Ratings) -> None:
        """It has nothing to learn."""

    def begin(self, step: int) -> None:
        self.ranker = Ranker(self.truth(), self.tie_break)
