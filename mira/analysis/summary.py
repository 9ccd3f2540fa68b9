"""From metrics per step to estimates per arm, and paired differences from the control."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mira.core.arrays import Array
from mira.core.system.files import escape_formula, save_csv
from mira.experiment.storage.manifest import Design
from mira.metrics.definitions import leading_metrics
from mira.metrics.of_items import ITEM_METRICS
from mira.metrics.statistics import estimate, holm
from mira.scenario.schema import EVERYONE

_KEYS = ["cell", "arm", "group", "metric"]
_VALUES = ["start", "mean", "low", "high", "diff", "diff_low", "diff_high", "p_value", "replicates"]


def summarise(metrics: Iterable[pa.RecordBatch], design: Design) -> pd.DataFrame:
    """Return the rows of summary.csv: estimates for each arm, and differences from the control.

    A level counts at the last step, and a rate as its mean over the closing window.

    Args:
        metrics: The rows of the table `metrics`, in batches of any size.
        design: The run's design, from its manifest.
    """
    starts, ends = _per_replicate(metrics, design)
    rows, control_arm = [], design["arms"][0]
    for key, values in ends.items():
        cell, arm, group, metric = key
        control = ends.get((cell, control_arm, group, metric)) if arm != control_arm else None
        difference = estimate(np.empty(0) if control is None else values - control)
        start = estimate(starts.get(key, np.empty(0))).mean
        where = [cell, *design["cells"][cell].values(), arm, group, metric]
        count = np.count_nonzero(~np.isnan(values))
        rows.append([*where, start, *estimate(values)[:3], *difference, count])
    return pd.DataFrame(rows, columns=["cell", *design["cells"][0], *_KEYS[1:], *_VALUES])


def headlines(summary: pd.DataFrame) -> pd.DataFrame:
    """Return a summary's rows of the leading metrics for all users, with a column `clear`.

    A difference is clear if it passes Holm's correction over the differences in these rows.
    """
    overall = summary[summary["group"] == EVERYONE]
    shown = overall[overall["metric"].isin(leading_metrics(list(overall["metric"].unique())))]
    return shown.assign(clear=holm(shown["p_value"].to_numpy(float)))


def of_users(summary: pd.DataFrame) -> pd.DataFrame:
    """Return a summary without the rows of groups of items, whose metrics `all` does not have."""
    return summary[summary["metric"].isin(summary.loc[summary["group"] == EVERYONE, "metric"])]


def save_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write a frame as CSV, in which NaN is blank and no text is a formula."""

    def cell(value: object) -> object:
        return escape_formula(value) if isinstance(value, str) else "" if value != value else value

    rows = ([cell(value) for value in row] for row in frame.itertuples(index=False))
    save_csv(path, list(frame.columns), rows)


def _per_replicate(
    metrics: Iterable[pa.RecordBatch], design: Design
) -> tuple[dict[Any, Array], dict[Any, Array]]:
    """The first and the closing value of each key in each replicate, or NaN."""
    starts: dict[Any, Array] = defaultdict(lambda: np.full(design["replicates"], np.nan))
    totals: dict[Any, Array] = defaultdict(lambda: np.zeros((2, design["replicates"])))
    shares = _Shares(design)
    for batch in metrics:
        shares.note(batch)
        step = batch["step"].to_numpy()
        is_rate = np.asarray(pc.is_in(batch["metric"], pa.array(design["rates"], pa.string())))
        closing = step > design["steps"] - np.where(is_rate, design["window"], 1)
        for key, replicate, value in _rows(batch.filter(step == is_rate)):
            starts[key][replicate] = value
        for key, replicate, value in _rows(batch.filter(closing)):
            totals[key][0, replicate] += value
            totals[key][1, replicate] += 1
    shares.complete(starts, totals)
    with np.errstate(invalid="ignore"):
        return starts, {key: total / count for key, (total, count) in totals.items()}


class _Shares:
    """A group of items has no rows until it has an item, and its share until then is 0."""

    def __init__(self, design: Design) -> None:
        self._design = design
        shape = design["replicates"], design["steps"] + 1, 1 + len(ITEM_METRICS)
        self._has_rows: dict[Any, Array] = defaultdict(lambda: np.zeros(shape, bool))
        """For each cell and arm, by replicate and step: of each share, and last of any other."""

    def note(self, batch: pa.RecordBatch) -> None:
        """Note the steps in which any group has each share."""
        kinds = pc.index_in(batch["metric"], pa.array(ITEM_METRICS)).fill_null(len(ITEM_METRICS))
        rows = pa.table(batch.select(["cell", "arm", "replicate", "step"]))
        rows = rows.append_column("kind", kinds)
        for row in rows.group_by(rows.column_names, use_threads=False).aggregate([]).to_pylist():
            has_rows = self._has_rows[row["cell"], row["arm"]]
            has_rows[row["replicate"], row["step"], row["kind"]] = True

    def complete(self, starts: dict[Any, Array], totals: dict[Any, Array]) -> None:
        """Count the steps, replicates and arms of a cell in which a group had no item."""
        found = dict.fromkeys((key[0], *key[2:]) for key in totals if key[3] in ITEM_METRICS)
        for (cell, group, metric), arm in product(found, self._design["arms"]):
            has_rows, key = self._has_rows[cell, arm], (cell, arm, group, metric)
            has_run = np.any(has_rows, axis=(1, 2), keepdims=True)[..., 0]
            has_groups = np.logical_or.accumulate(has_rows[..., :-1].any(axis=2), axis=1)
            # Once there are groups, a step without rows is one with nothing shown, or taken.
            is_defined = has_rows[..., ITEM_METRICS.index(metric)] | (has_run & ~has_groups)
            if (counts := is_defined[:, -self._design["window"] :].sum(axis=1)).any():
                totals[key][1] = counts
                starts[key][np.isnan(starts[key]) & is_defined[:, 1]] = 0


def _rows(batch: pa.RecordBatch) -> Iterable[tuple[Any, int, float]]:
    keys = zip(*(batch[name].to_pylist() for name in _KEYS), strict=True)
    return zip(keys, batch["replicate"].to_pylist(), batch["value"].to_pylist(), strict=True)
