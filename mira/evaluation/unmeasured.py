"""Why a metric has no value."""

import logging
from collections.abc import Iterator, Sequence

import pandas as pd

from mira.evaluation.charts import GROUPS, RANKING
from mira.evaluation.evaluator import Evaluator
from mira.evaluation.fitted import FittedModel
from mira.metrics.genre_precision import READINGS

_GENRES = [f"genre_{reading}" for reading in READINGS]
_BLINDNESS = ["blind_spot", "bl_score"]
_OF_PREDICTIONS = ["rmse", "mae", "calibration_error", *_BLINDNESS]
_SAMPLED = ["diversity", *_BLINDNESS]
_CLICKS, _NO_PREDICTIONS = "a click log has no ratings", "the back end predicts no ratings"
_NO_CHANCES, _NO_GENRES = "the back end gives no chances", "the data has no genres"
_NO_SAMPLE, _NO_HISTORY = "`sample` is 0", "it needs a user's training ratings"
_EXPECTED = _CLICKS, _NO_PREDICTIONS, _NO_CHANCES, _NO_GENRES, _NO_SAMPLE, _NO_HISTORY
"""Reasons that follow from what the user asked for, and so need no notice."""


def unmeasured(
    evaluator: Evaluator, fitted: FittedModel, measured: Sequence[tuple[str, str, float]]
) -> Iterator[tuple[str, str, str]]:
    """The group, the metric and the reason, for all that `measured` lacks.

    A group without members is left out, unless it is `all`.
    """
    found = {(group, metric) for group, metric, _ in measured}
    for group, members in evaluator.groups.items():
        if members.any() or group == "all":
            for metric, reason in reasons(evaluator, fitted, group).items():
                if (group, metric) not in found:
                    yield group, metric, reason


def reasons(evaluator: Evaluator, fitted: FittedModel, group: str) -> dict[str, str]:
    """For every metric, why it would have no value for `group`. The first cause that holds wins."""
    scale, ranking = evaluator.train.scale, [f"{name}@{fitted.settings.slate}" for name in RANKING]
    liked = (
        f"liked, which takes {scale.liked:g} or more on a scale of {scale.low:g} to {scale.high:g}"
    )
    of_lists = [*_GENRES, "novelty", "diversity", "coverage", "gini"]
    nobody = not evaluator.groups[group].any()
    causes: list[tuple[bool, list[str], str]] = [
        (not fitted.rated, _OF_PREDICTIONS, _CLICKS),
        (fitted.predictor is None, ["rmse", "mae", *_BLINDNESS], _NO_PREDICTIONS),
        (fitted.like_chances is None, ["calibration_error"], _NO_CHANCES),
        (not evaluator.split.train.catalogue.genres.any(), _GENRES, _NO_GENRES),
        (not evaluator.settings.sample, _SAMPLED, _NO_SAMPLE),
        (group == "unknown", [*_GENRES, *_SAMPLED], _NO_HISTORY),
        (nobody, [*_OF_PREDICTIONS, *ranking, *of_lists], "no tested user has training ratings"),
        (True, ranking, f"no test rating is {liked}"),
        (
            (fitted.lists[evaluator.groups[group]] < 0).all().item(),
            of_lists,
            "no item is left to list",
        ),
        (True, _GENRES, f"no training rating of an item with genres is {liked}"),
        (True, ["diversity"], "no list has two items"),
        (True, _BLINDNESS, "the sampled users have rated every item"),
    ]
    found: dict[str, str] = {}
    for holds, metrics, reason in causes:
        for metric in metrics if holds else ():
            found.setdefault(metric, reason)
    return found


def warn_unmeasured(gaps: pd.DataFrame, repeats: int) -> None:
    """One notice for each unexpected reason. What holds for `all` is not repeated for its parts."""
    gaps = gaps[~gaps["reason"].isin(_EXPECTED)]
    cases = gaps.groupby(["repeat", "reason"])["group"]
    is_implied = cases.transform(lambda groups: "all" in set(groups)).astype(bool)
    gaps = gaps[~(is_implied & gaps["group"].isin(["polarized", "others"]))]
    for (group, reason), rows in gaps.groupby(["group", "reason"], sort=False):
        whom = "" if group == "all" else f" for {GROUPS[str(group)].lower()}"
        when = f" in {rows['repeat'].nunique()} of {repeats} repeats" if repeats > 1 else ""
        names = ", ".join(rows["metric"].unique())
        logging.getLogger("mira").warning(f"Cannot compute {names}{whom}{when}: {reason}.")
