"""Choosing a point of a grid on a validation split, which is cut from the training ratings."""

from typing import Any

import numpy as np

from mira.core.errors import MiraError
from mira.evaluation.evaluator import Evaluator
from mira.evaluation.fitted import FittedModel
from mira.evaluation.specs import ModelSpec, format_settings
from mira.evaluation.unmeasured import reasons
from mira.modules.backends import Predicts, class_of
from mira.modules.presets import RecommenderSettings

_ERRORS = "rmse", "mae"


def tune(spec: ModelSpec, evaluator: Evaluator) -> tuple[RecommenderSettings, list[dict[str, Any]]]:
    """The best settings, the first of them in a tie, and a record of each point.

    A point at which training fails is recorded and skipped, unless all of them fail.
    """
    metric, k = _criterion(spec, evaluator), spec.first.slate
    name = metric if metric in _ERRORS else f"{metric}@{k}"
    records: list[dict[str, Any]] = []
    for point, settings in spec.candidates:
        record = {
            "settings": format_settings(point),
            "metric": name,
            "value": np.nan,
            "error": None,
        }
        try:
            fitted = FittedModel(evaluator.split, settings, evaluator.settings.seed)
        except MiraError as error:
            record["error"] = str(error)
        else:
            measures = evaluator.errors(fitted) if metric in _ERRORS else evaluator.ranking(fitted)
            record["value"] = measures[name]("all")
        records.append(record)
    losses = np.array([record["value"] for record in records]) * (1 if metric in _ERRORS else -1)
    if np.isnan(losses).all():
        reason = records[0]["error"] or (
            f"In the validation split, {reasons(evaluator, fitted, 'all')[name]}."
        )
        raise MiraError(f"No point of the grid gives {spec.label} a value of {name}. {reason}")
    best = int(np.nanargmin(losses))
    return spec.candidates[best][1], [
        record | {"chosen": place == best} for place, record in enumerate(records)
    ]


def _criterion(spec: ModelSpec, evaluator: Evaluator) -> str:
    """Errors of ratings cannot tune a back end that predicts none, or the settings of a cycle."""
    asked, clicks = evaluator.settings.tune_on, evaluator.train.scale.is_clicks
    predicts = isinstance(class_of(spec.first.backend), Predicts) and not clicks
    varies_cycle = any(key.startswith("cycle.") for key in spec.candidates[0][0])
    if predicts and not varies_cycle:
        return asked or "rmse"
    if asked in _ERRORS:
        reason = "no rating depends on the cycle" if predicts else "it predicts no ratings"
        reason = "a click log has no ratings" if clicks else reason
        raise MiraError(f"{asked} cannot tune {spec.label}: {reason}. Tune on ndcg.")
    return asked or "ndcg"
