"""Choosing a point of a grid on a validation split, which is cut from the training ratings."""

from typing import Any

import numpy as np

from mira.core.errors import MiraError
from mira.evaluation.contenders import Contender, spell
from mira.evaluation.judge import Judge
from mira.evaluation.trial import Trial
from mira.evaluation.unmeasured import reasons
from mira.modules.backends import Predicts
from mira.modules.presets import RecommenderSettings

_ERRORS = "rmse", "mae"


def tune(contender: Contender, judge: Judge) -> tuple[RecommenderSettings, list[dict[str, Any]]]:
    """The best settings, the first of them in a tie, and a record of each point.

    A point at which training fails is recorded and passed over, unless all of them fail.
    """
    metric, k = _criterion(contender, judge), contender.first.slate
    name = metric if metric in _ERRORS else f"{metric}@{k}"
    records: list[dict[str, Any]] = []
    for point, settings in contender.candidates:
        record = {"settings": spell(point), "metric": name, "value": np.nan, "error": None}
        try:
            trial = Trial(judge.split, settings)
        except MiraError as error:
            record["error"] = str(error)
        else:
            measures = judge.errors(trial) if metric in _ERRORS else judge.ranking(trial)
            record["value"] = measures[name]("all")
        records.append(record)
    losses = np.array([record["value"] for record in records]) * (1 if metric in _ERRORS else -1)
    if np.isnan(losses).all():
        reason = records[0]["error"] or (
            f"In the validation split, {reasons(judge, trial, 'all')[name]}."
        )
        raise MiraError(f"No point of the grid gives {contender.label} a value of {name}. {reason}")
    best = int(np.nanargmin(losses))
    return contender.candidates[best][1], [
        record | {"chosen": place == best} for place, record in enumerate(records)
    ]


def _criterion(contender: Contender, judge: Judge) -> str:
    """Errors of ratings cannot judge a back end that predicts none, or the settings of a cycle."""
    factory: Any = contender.first.backend.factory
    asked, clicks = judge.settings.tune_on, judge.train.scale.is_clicks
    predicts = isinstance(factory, Predicts) and not clicks
    varies_cycle = any(key.startswith("cycle.") for key in contender.candidates[0][0])
    if predicts and not varies_cycle:
        return asked or "rmse"
    if asked in _ERRORS:
        reason = "no rating depends on the cycle" if predicts else "it predicts no ratings"
        reason = "a click log has no ratings" if clicks else reason
        raise MiraError(f"{asked} cannot tune {contender.label}: {reason}. Tune on ndcg.")
    return asked or "ndcg"
