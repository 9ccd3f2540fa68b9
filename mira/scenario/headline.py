"""Which metrics a scenario's verdict tests, and those that it must therefore measure."""

from collections.abc import Sequence
from typing import Any

from mira.agents.behaviour.settings import PLAIN
from mira.core.settings import is_builtin
from mira.metrics.definitions import METRICS, leading_metrics
from mira.scenario.schema import Setup

WHEN_USERS_LEAVE = "welfare", "retention"
"""They count those who have left. Most others describe only those who stayed."""


def headline_settings(setups: Sequence[Setup], format: int) -> dict[str, Any]:
    """Return `headline` and `metrics` for all of a scenario's `setups`, with defaults filled in."""
    first = setups[0]
    names = [metric.name for metric in first.metrics]
    everything = {name for name, entry in METRICS.entries.items() if is_builtin(entry.origin)}
    is_choice = format > 1 and not everything <= set(names)
    headline = first.headline or list(dict.fromkeys([*leading_metrics(names), *names * is_choice]))
    due = [*headline, *(WHEN_USERS_LEAVE if format > 1 and any(map(_may_leave, setups)) else ())]
    added = [METRICS.choose(name) for name in dict.fromkeys(due) if name not in names]
    return {"headline": headline} | ({"metrics": [*first.metrics, *added]} if added else {})


def _may_leave(setup: Setup) -> bool:
    """A hook or a plug-in's user can make anybody leave."""
    cohorts = (cohort for phase in setup.phases.values() for cohort in phase.cohorts.values())
    return bool(setup.hooks) or any(c.churn.name != "none" or c.user.name != PLAIN for c in cohorts)
