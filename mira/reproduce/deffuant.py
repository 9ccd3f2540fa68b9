"""The number of clusters that bounded confidence leaves."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from mira.core.arrays import Array
from mira.core.settings import Settings
from mira.core.streams import Streams
from mira.evaluation.runner import Progress
from mira.report.plots import Plot
from mira.reproduce.findings import REPRODUCTIONS, Claim, Findings
from mira.reproduce.stepping import simulate_opinions

_MAJOR, _NEARLY_ALWAYS = 0.05, 19 / 20
_PLOT = Plot(
    "Clusters of opinion by confidence",
    "runs",
    "confidence",
    "clusters",
    kind="bar",
    caption="Those with over 5% of people. Means over runs, with 95% intervals.",
)


class DeffuantSettings(Settings):
    """The settings of `mira reproduce deffuant`."""

    confidences: tuple[Annotated[float, Field(ge=0.01, le=1)], ...] = Field(
        (0.35, 0.2, 0.15), min_length=1, max_length=100
    )
    """The thresholds to try."""
    users: int = Field(500, ge=2, le=4000)
    """People, who all know each other."""
    repeats: int = Field(100, ge=1, le=10_000)
    """Runs at each threshold."""
    steps: int = Field(2000, ge=1, le=1_000_000)
    """The most rounds of meetings. A run ends as soon as its clusters can no longer change."""
    seed: int = Field(0, ge=0)
    """Fixes the starting opinions and the meetings."""


@REPRODUCTIONS.register("deffuant", DeffuantSettings)
def deffuant(settings: DeffuantSettings, progress: Progress) -> Findings:
    """Deffuant et al. 2000: the less open-minded people are, the more clusters of opinion."""
    counts, found = [], []
    for confidence in dict.fromkeys(settings.confidences):
        progress(f"confidence {confidence:g}")
        for repeat in range(settings.repeats):
            groups, steps = _simulate(confidence, repeat, settings)
            shares = np.array([len(group) / settings.users for group in groups])
            settled = _settled(groups, confidence)
            counts.append((confidence, repeat, int((shares > _MAJOR).sum()), steps, settled))
            found += [(confidence, repeat, g.mean(), len(g) / settings.users) for g in groups]
    runs = pd.DataFrame(counts, columns=["confidence", "repeat", "clusters", "steps", "settled"])
    places = pd.DataFrame(found, columns=["confidence", "repeat", "opinion", "share"])
    return Findings(
        list(_claims(runs)),
        {"runs": runs, "clusters": places},
        {"Runs by number of clusters": pd.crosstab(runs["confidence"], runs["clusters"])},
        [
            f"{settings.users:,} uniform opinions; a pair closer than the confidence meets at its "
            "midpoint. Ours: in each step everyone meets one other person.",
            f"A cluster counts if it holds over {_MAJOR:.0%} of people. {runs['settled'].sum():,} "
            f"of {len(runs):,} runs went on until no cluster could split or merge, which took at "
            f"most {runs['steps'].max():,} steps.",
            "The published rule is a rough one. '19 runs of 20' is our stricter test, and is "
            "undecided while the 95% interval of the share spans it.",
        ],
        [_PLOT],
    )


def clusters(opinions: Array, confidence: float) -> list[Array]:
    """Groups that are too far apart to sway each other, each in ascending order."""
    ascending = np.sort(opinions)
    return np.split(ascending, 1 + np.flatnonzero(np.diff(ascending) >= confidence))


def _settled(groups: list[Array], confidence: float) -> bool:
    """Meetings never widen a group, so one in which all hear each other can only close up."""
    return all(group[-1] - group[0] < confidence for group in groups)


def _simulate(confidence: float, repeat: int, own: DeffuantSettings) -> tuple[list[Array], int]:
    stream = Streams(own.seed, repeat)("opinions")
    influence = {"name": "bounded-confidence", "confidence": confidence, "rate": 0.5}
    society = {"network": "complete", "influence": influence}
    starts = stream.generator().random(own.users)
    for step, opinions in enumerate(simulate_opinions(starts, society, own.steps, int(stream.key))):
        if _settled(groups := clusters(opinions, confidence), confidence):
            return groups, step
    return groups, own.steps


def _claims(runs: pd.DataFrame) -> Iterator[Claim]:
    from scipy.stats import binomtest

    for confidence in runs["confidence"].unique():
        own = runs[runs["confidence"] == confidence]
        expected, settled = max(1, int(1 / (2 * confidence))), own["settled"].all()
        hits, usual = int((own["clusters"] == expected).sum()), own["clusters"].mode().tolist()
        yield Claim(
            f"Confidence {confidence:g} usually leaves the whole part of 1 / (2 x confidence)",
            str(expected),
            " or ".join(map(str, usual)),
            usual == [expected] if settled else None,
        )
        low, high = binomtest(hits, len(own)).proportion_ci()
        decided = settled and not low < _NEARLY_ALWAYS < high
        yield Claim(
            "Ours: it does so in 19 runs of 20",
            "not claimed",
            f"{hits} of {len(own)} ({low:.0%} to {high:.0%})",
            bool(low >= _NEARLY_ALWAYS) if decided else None,
        )
