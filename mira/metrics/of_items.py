"""Metrics of groups of items."""

from collections.abc import Iterator, Mapping

import numpy as np

from mira.core.arrays import Ints
from mira.learn.ranking.candidates import count_items
from mira.metrics.snapshot import Snapshot

ITEM_METRICS = "exposure", "uptake"
"""A group's share of the items shown in a step, and of those taken. Both are rates."""


def item_shares(snapshot: Snapshot, groups: Mapping[str, Ints]) -> Iterator[tuple[str, str, float]]:
    """Yield (group, metric, value), but no metric of a step in which its events did not happen."""
    for metric, events in zip(ITEM_METRICS, (snapshot.slates, snapshot.taken.items), strict=True):
        if groups and (counts := count_items(events, len(snapshot.available))).any():
            shares = counts / counts.sum()
            yield from (
                (name, metric, float(np.sum(shares[rows]))) for name, rows in groups.items()
            )
