"""Codelets that know the time (ours). They are silent while all ratings are of one moment."""

from functools import partial

import numpy as np
from pydantic import Field
from typing_extensions import override

from mira.core.arrays import Array, Floats, Ints, grown
from mira.core.clock import ages, is_timed
from mira.core.times import STRAYS
from mira.learn.items.sequences import DECAY, fading_cues, in_order, sequential_rules
from mira.learn.items.trends import fading_counts
from mira.learn.items.weights import ItemWeights
from mira.learn.ranking.global_ranker import GlobalRanker
from mira.modules.codelets.protocol import CODELETS, BaseCodelet, CodeletSettings
from mira.modules.messages import Scene
from mira.modules.mind.growth import resized
from mira.modules.mind.proposal import Proposal

_FLOOR = 0.5
"""Added to a count before its logarithm is taken."""


class TrendSettings(CodeletSettings):
    """The settings of `trend`."""

    nominees: int = Field(15, ge=0, le=1000)
    """Items that it nominates per ten slots of a slate."""
    recent: float = Field(0.05, gt=0, le=1)
    """Its half-life is the time in which this share of all ratings, the latest, came in."""


@CODELETS.register("trend", TrendSettings)
class Trend(BaseCodelet):
    """The items that are taken most of late; its evidence is the logarithm of a fading count."""

    needs_times = True
    settings: TrendSettings

    @override
    def propose(self, scene: Scene, count: int) -> Proposal:
        mind = self.mind
        if (counts := mind.cached((self, "counts"), self._counts, "training")) is None:
            return Proposal.silent(len(scene.users))

        def ranker() -> GlobalRanker:
            evidence = np.log(_FLOOR + grown(counts, len(mind.context.catalogue)))
            offer = scene.percept.stimulus.offer
            return GlobalRanker(evidence, mind.context.tie_break).among(offer.items)

        by_trend = mind.cached(self, ranker, "training", "offer")
        best = by_trend.best(scene.users, scene.percept.excluded, count)
        return Proposal(*best, by_trend.scores.take)

    def _counts(self) -> Array | None:
        if not (old := ages(ratings := self.ratings())).any():
            return None
        now, then = np.quantile(old, [STRAYS, self.settings.recent], method="lower")
        if then <= now:
            # The latest moment holds that share alone. One tick would depend on the log's unit.
            then = old[old > now].min(initial=old.max() + 1)
        half_life = then - now
        return fading_counts(ratings, np.maximum(old - now, 0), half_life)


class SequenceSettings(CodeletSettings):
    """The settings of `sequence`."""

    nominees: int = Field(20, ge=0, le=1000)
    """Items that it nominates per ten slots of a slate."""
    decay: float = Field(DECAY, ge=0, le=1)
    """An episode counts by this factor for each that is later."""


@CODELETS.register("sequence", SequenceSettings)
class Sequence(BaseCodelet):
    """Items that other people took soon after the items of the user's latest episodes."""

    needs_times = costly = True
    settings: SequenceSettings

    @override
    def propose(self, scene: Scene, count: int) -> Proposal:
        mind, episodes = self.mind, scene.percept.episodes
        if episodes is None or not (rules := mind.cached((self, "rules"), self._rules, "training")):
            return Proposal.silent(len(scene.users))

        def on_offer() -> ItemWeights:
            rules.grow(len(mind.context.catalogue))
            return rules.among(scene.percept.stimulus.offer.items)

        offered = mind.cached(self, on_offer, "training", "offer")
        cues, excluded = fading_cues(episodes.items, self.settings.decay), scene.percept.excluded
        best = offered.best(scene.users, cues, excluded, count, weighted=True)

        def sources(row: int, item: int) -> tuple[Ints, Floats]:
            items, pulls = cues.columns[cues.span(row)], cues.values[cues.span(row)]
            return items, offered.weights(items, item, pulls)

        return Proposal(*best, partial(offered.score, cues, weighted=True), sources)

    def _rules(self) -> ItemWeights | None:
        """Fitted among the items of the last retraining, on whose number ties depend."""
        ratings, mind = self.ratings(), self.mind
        if not is_timed(ratings):
            return None
        ratings = resized(ratings, ratings.n_users, mind.memory.learned_items)
        streams = mind.context.streams
        return sequential_rules(in_order(ratings, streams), ratings.item_counts, streams)
