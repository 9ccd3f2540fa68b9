"""Biased assimilation on two islands, against its closed form."""

from itertools import combinations, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from mira.core.arrays import Array
from mira.core.settings import Settings
from mira.evaluation.runner import Progress
from mira.report.plots import Plot
from mira.reproduce.findings import REPRODUCTIONS, Claim, Findings, pivot_means
from mira.reproduce.stepping import TOLERANCE, simulate_opinions

_ISLANDS = ("first", "second")
_AT_REST = 1e-6
_PLOTS = [
    Plot(
        f"Two islands, from {start} starts",
        "opinions",
        "step",
        colour="island",
        panels="case",
        where={"start": start},
        words={"value": "Opinion"} | {island: f"{island} island" for island in _ISLANDS},
        caption="Each run goes on until it comes to rest.",
    )
    for start in ("mirrored", "nudged")
]


class DandekarSettings(Settings):
    """The settings of `mira reproduce dandekar`."""

    biases: tuple[Annotated[float, Field(ge=0, le=10)], ...] = Field(
        (0.45, 0.55, 1.0), min_length=1, max_length=100
    )
    """The values of b to try."""
    homophily: float = Field(3.0, gt=1, le=1000)
    """The weight of a user's ties within their island, over that of their ties to the other."""
    start: float = Field(0.7, gt=0.5, le=0.99)
    """The first island's opinion. The second has 1 minus this."""
    nudge: float = Field(1e-4, ge=-0.005, le=0.005)
    """Ours: what a second run adds to the first island's start, to test stability."""
    steps: int = Field(2000, ge=1, le=100_000)
    """The most rounds of influence. A run ends as soon as its opinions come to rest."""


@REPRODUCTIONS.register("dandekar", DandekarSettings)
def dandekar(settings: DandekarSettings, progress: Progress) -> Findings:
    """Dandekar, Goel and Lee 2013: biased assimilation polarizes two islands of friends."""
    rows, claims, lost = [], [], []
    for bias in dict.fromkeys(settings.biases):
        progress(f"b = {bias:g}")
        limit = closed_form(bias, settings.homophily)
        limits = np.array([limit, 1 - limit])
        mirrored, nudged = (_simulate(bias, nudge, settings) for nudge in (0, settings.nudge))
        for start, opinions in ("mirrored", mirrored), ("nudged", nudged):
            rows += [
                (bias, start, step, _ISLANDS[island], value)
                for (step, island), value in np.ndenumerate(opinions)
            ]
        error = np.abs(mirrored[-1] - limits).max()
        outcome = {0.5: "consensus", 1: "polarization"}.get(limit, "lasting disagreement")
        ours = f"{_pair(mirrored[-1])} at step {len(mirrored) - 1}; {error:.0e} off"
        claims.append(
            Claim(f"b = {bias:g} ends in {outcome}", _pair(limits), ours, bool(error < TOLERANCE))
        )
        if np.abs(nudged[-1] - limits).max() > TOLERANCE + abs(settings.nudge):
            lost.append(f"b = {bias:g} ends at {_pair(nudged[-1])}")
    stable = f"Ours: these ends survive a start that is {settings.nudge:g} off the mirror image"
    claims.append(Claim(stable, "not claimed", "; ".join(lost) or "all do", not lost))
    frame = pd.DataFrame(rows, columns=["bias", "start", "step", "island", "value"])
    last = frame.groupby(["bias", "start", "island"]).tail(1)
    return Findings(
        claims,
        {"opinions": frame.assign(case=frame["bias"].map("b = {:g}".format))},
        {"Final opinions": pivot_means(last, "bias", ["start", "island"])},
        [
            f"Two equal islands with homophily {settings.homophily:g} start at {settings.start:g} "
            f"and {1 - settings.start:g}; a user's own opinion has no weight. A run ends when no "
            f"opinion moves by {_AT_REST:g} in a step, and a claim holds within {TOLERANCE:g}.",
            "The closed form assumes that the islands mirror each other exactly. For b between 0 "
            "and 1 any imbalance grows, even one from rounding, until both islands share one "
            "extreme.",
        ],
        _PLOTS,
    )


def closed_form(bias: float, homophily: float) -> float:
    """Where the first island ends. Between the two thresholds, it is the rule's fixed point."""
    from scipy.optimize import brentq
    from scipy.special import expit

    if bias >= 1:
        return 1.0
    if bias <= 2 / (homophily + 1):
        return 0.5

    def growth(log_odds: float) -> float:
        support = (1 + (homophily - 1) * expit(log_odds)) / (homophily + 1)
        return float(bias + np.log(support / (1 - support)) / log_odds - 1)

    low, high = 1e-4, 2 * np.log(homophily) / (1 - bias)
    return float(expit(brentq(growth, low, high))) if growth(low) > 0 else 0.5


def _simulate(bias: float, nudge: float, settings: DandekarSettings) -> Array:
    """Each island's mean opinion, with a row for each step."""
    islands = range(1, 5), range(5, 9)
    within, between = settings.homophily / 3, 1 / 4
    ties = [(*pair, within) for island in islands for pair in combinations(island, 2)]
    ties += [(*pair, between) for pair in product(*islands)]
    starts = np.repeat([settings.start + nudge, 1 - settings.start], 4)
    with TemporaryDirectory() as folder:
        np.savetxt(path := Path(folder, "ties.txt"), ties, "%d %d %.17g")
        society = {
            "network": {"name": "file", "path": path},
            "influence": {"name": "biased-assimilation", "bias": bias, "self_weight": 0},
        }
        means: list[Array] = []
        for opinions in simulate_opinions(starts, society, settings.steps):
            means.append(opinions.reshape(2, -1).mean(axis=1))
            if len(means) > 1 and np.abs(means[-1] - means[-2]).max() < _AT_REST:
                break
    return np.array(means)


def _pair(opinions: Array) -> str:
    return f"{opinions[0]:.4f} and {opinions[1]:.4f}"
