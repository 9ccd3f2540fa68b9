"""A frame as Vega-Lite specifications, drawn with the report's own panels."""

import json
from collections.abc import Iterable
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from altair.utils.schemapi import debug_mode

from mira.dashboard.live import Frame
from mira.dashboard.network import network_chart
from mira.metrics.definitions import METRICS
from mira.report import panels
from mira.report.cycle import cycle_diagram
from mira.report.theme import INK, Palette, Panel, themed
from mira.scenario.schema import EVERYONE

MOST_COHORTS = 8
_SQUARE = 340


def metric_label(name: str) -> str:
    """Return the label of the registered metric `name`."""
    return getattr(METRICS.entries[name].factory, "label", name)


def groups(frame: Frame) -> Palette:
    """Return the palette of all users and the first cohorts, in the report's colours."""
    own = Palette.of_cohorts(frame.cohorts)
    every = Palette([EVERYONE, *own.names], [INK, *own.colours], [own.dashes[0], *own.dashes])
    return every.only(every.names[: MOST_COHORTS + 1])


@debug_mode(False)  # Checking each of Altair's objects would take longer than the step.
def specifications(
    frame: Frame, metrics: Iterable[str], module: str, changes: Iterable[int] = ()
) -> dict[tuple[str, str], str]:
    """Return the charts of a frame as Vega-Lite JSON, by card and title.

    Args:
        frame: What to draw.
        metrics: The names of the metrics that the viewer has chosen.
        module: The module that is selected in the cycle's diagram.
        changes: The steps of scheduled changes, which curves mark.
    """
    diagram = cycle_diagram(frame.visit.trace if frame.visit else [], module)
    charts = {("cycle", "The modules of the cycle"): _json(diagram)}
    if frame.has_tastes:
        reach = 1.1 * float(np.quantile(frame.points[["x", "y"]].abs(), 0.998)) or 1.0
        space = panels.trait_space(frame.points, Palette.of_cohorts(frame.cohorts), reach=reach)
        charts["traits", "Trait space"] = _json(_square(space, frame.user))
    if frame.network:
        network = _square(network_chart(frame.network), frame.user)
        charts["network", "Social network"] = _json(network, legend=True)
    palette, passed = groups(frame), [step for step in changes if step <= frame.step]
    drawn = frame.metrics[frame.metrics["series"].isin(palette.names)]
    for metric in metrics:
        if len(rows := drawn[drawn["metric"] == metric]):
            label = metric_label(metric)
            curves = panels.curves(rows, palette, label, changes=passed).properties(height=140)
            charts["metrics", label] = _json(curves)
    return charts


def _square(chart: Panel, user: str) -> Panel:
    """A larger panel of users, with a ring around one."""
    ring = alt.Chart().mark_point(size=170, color=INK, strokeWidth=2, opacity=1, clip=True)
    ring = ring.transform_filter("datum.chosen").encode(x="x:Q", y="y:Q")
    rows: Any = chart.data
    chart.data = rows.assign(chosen=(rows["kind"] == "user") & (rows["id"] == user))
    chart.layer = [*chart.layer, ring]
    return chart.properties(width=_SQUARE, height=_SQUARE)


def _json(chart: Panel, legend: bool = False) -> str:
    """pandas writes the rows, many times faster than Altair would."""
    rows: Any = chart.data
    chart.data = alt.NamedData("rows")
    spec = themed(chart).to_dict(validate=False)
    spec["config"]["legend"] = spec["config"]["legend"] | {"disable": not legend}
    return json.dumps(spec | {"datasets": {**spec.get("datasets", {}), "rows": _records(rows)}})


def _records(rows: pd.DataFrame) -> Any:
    return json.loads(rows.to_json(orient="records", double_precision=6))
