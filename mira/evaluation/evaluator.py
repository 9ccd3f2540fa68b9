"""Measuring fitted models against a split's test ratings, for each group of users."""

from collections.abc import Callable, Collection, Iterator
from functools import cached_property

import numpy as np

from mira.core.arrays import Array, Bools, Ints, Rows
from mira.core.ratings import Ratings
from mira.core.streams import Streams
from mira.evaluation.fitted import FittedModel
from mira.evaluation.settings import EvaluationSettings
from mira.evaluation.splits import Split
from mira.learn.detector import FLAGGED, detector_for
from mira.learn.ranking.candidates import count_items
from mira.metrics import accuracy, lists
from mira.metrics.accuracy import known_mean
from mira.metrics.blindness import measure_blind_spots
from mira.metrics.genre_precision import GenrePrecision

Measures = dict[str, Callable[[str], float]]
"""Metrics by name, each a function of the name of a group."""


class Evaluator:
    """Measures models on one split. `polarized` gives that group's ids in place of the detector."""

    def __init__(
        self, split: Split, settings: EvaluationSettings, polarized: Collection[str] | None = None
    ) -> None:
        self.split, self.settings, self._polarized = split, settings, polarized
        self.train, self.test = split.train.ratings, split.test.ratings

    @cached_property
    def groups(self) -> dict[str, Bools]:
        """Which users with test ratings are in each group.

        No back end is asked about the `unknown`, so they are no part of `all`.
        """
        unknown = np.arange(self.test.n_users) >= self.train.n_users
        known, polarized = (self.test.by_user.lengths > 0) & ~unknown, np.zeros_like(unknown)
        if self._polarized is None:
            phi = detector_for(self.train.scale).phi(self.train)
            polarized[: len(phi)] = phi >= FLAGGED
        else:
            polarized[:] = [user in self._polarized for user in self.split.test.user_ids]
        return {
            "all": known,
            "polarized": known & polarized,
            "others": known & ~polarized,
            "unknown": unknown,
        }

    @cached_property
    def relevant(self) -> Ratings:
        """The test ratings that count as hits."""
        test = self.test
        liked = test.values >= test.scale.liked
        return test.where(liked) if self.settings.relevant == "liked" else test

    @cached_property
    def samples(self) -> dict[str, Ints]:
        """Some known members of each group. One order serves all, so that the samples overlap."""
        draws = Streams(self.settings.seed)("sampled users").uniform(np.arange(self.train.n_users))
        order, size = np.argsort(draws, kind="stable").astype(np.int32), self.settings.sample
        return {group: order[members[order]][:size] for group, members in self.groups.items()}

    def measure(self, fitted: FittedModel) -> Iterator[tuple[str, str, float]]:
        """Every group, metric and value that is defined."""
        measures = self.errors(fitted) | self.ranking(fitted) | self._genres(fitted)
        measures |= self._variety(fitted) | self._blindness(fitted)
        for group, members in self.groups.items():
            yield group, "users", float(members.sum())
            for metric, measure in measures.items() if members.any() else ():
                if not np.isnan(value := measure(group)):
                    yield group, metric, value

    def errors(self, fitted: FittedModel) -> Measures:
        """Return the errors of predicted ratings and probabilities, where there are any."""

        def rows(group: str) -> Bools:
            return self.groups[group][self.test.users]

        measures: Measures = {}
        if fitted.predictions is not None:
            errors = fitted.predictions - self.test.values
            measures["rmse"] = lambda group: accuracy.rmse(errors[rows(group)])
            measures["mae"] = lambda group: accuracy.mae(errors[rows(group)])
        if (chances := fitted.like_chances) is not None:
            likes = self.test.values >= fitted.liked
            measures["calibration_error"] = lambda group: accuracy.calibration_error(
                chances[rows(group)], likes[rows(group)]
            )
        return measures

    def ranking(self, fitted: FittedModel) -> Measures:
        """Return NDCG, MAP, precision and recall at the length of the slate."""
        k = fitted.settings.slate
        by_user = accuracy.ranking_accuracy(fitted.lists, self.relevant, k)
        return {f"{name}@{k}": self._mean_of(values) for name, values in by_user.items()}

    def _genres(self, fitted: FittedModel) -> Measures:
        if not self.split.train.catalogue.genres.any():
            return {}
        known = np.arange(self.train.n_users, dtype=np.int32)
        readings = self._genre_precision.of(known, fitted.lists[: len(known)])
        return {f"genre_{name}": self._mean_of(values) for name, values in readings.items()}

    def _variety(self, fitted: FittedModel) -> Measures:
        train, shown = self.train, fitted.lists
        exposure = {
            group: count_items(shown[members], train.n_items)
            for group, members in self.groups.items()
        }
        diversity = np.full(train.n_users, np.nan)
        if len(sampled := np.unique(np.concatenate(list(self.samples.values())))):
            diversity[sampled] = lists.diversity(shown[sampled], self._item_units, train.n_users)
        return {
            "novelty": self._mean_of(lists.novelty(shown, train.item_counts, train.n_users)),
            "diversity": lambda group: known_mean(diversity[self.samples[group]]),
            "coverage": lambda group: lists.coverage(exposure[group]),
            "gini": lambda group: lists.gini(exposure[group]) if exposure[group].any() else np.nan,
        }

    def _blindness(self, fitted: FittedModel) -> Measures:
        if fitted.predictor is None:
            return {}
        sizes, scores = measure_blind_spots(fitted.predictor.predict, self.train, self.samples)
        return {
            "blind_spot": lambda group: known_mean(sizes[self.samples[group]]),
            "bl_score": lambda group: known_mean(scores[group]),
        }

    def _mean_of(self, values: Array) -> Callable[[str], float]:
        """The mean over a group of a value per user. Unknown users come last and may have none."""
        return lambda group: known_mean(values[self.groups[group][: len(values)]])

    @cached_property
    def _genre_precision(self) -> GenrePrecision:
        stream = Streams(self.settings.seed)("tied genres")
        return GenrePrecision(self.train, self.split.train.catalogue.genres, stream)

    @cached_property
    def _item_units(self) -> Rows:
        return self.train.by_item.directions()
