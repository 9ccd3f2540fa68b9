"""Finding the settings that a user changed, and that other settings leave with no effect."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pydantic import BaseModel

from mira.agents.behaviour.settings import CohortSettings
from mira.agents.creators.settings import STANDARD
from mira.core.overrides import Key, dotted
from mira.core.registry import Component
from mira.core.settings import FITTED, is_builtin
from mira.metrics.definitions import METRICS
from mira.modules.backends import class_of
from mira.modules.presets import Lida, RecommenderSettings
from mira.scenario.schema import Phase, Setup, WorldSettings

Rules = dict[str, bool]
"""Under "KEY ...: REASON", whether those keys, and all keys inside them, have no effect."""


def warn_of_unused(
    setups: Iterable[Setup], is_clicks: Callable[[WorldSettings], bool], source: str
) -> None:
    """Log a warning for each value that differs from its default, and has no effect in any of
    `setups` at any step. `is_clicks` tells whether a world's data is a click log.
    """
    reasons: dict[tuple[Key, str], str | None] = {}
    for setup in setups:
        clicks = is_clicks(setup.world)
        for phase in setup.phases.values():
            unused = dict(_unused(phase, clicks)) | dict(_unused_metrics(setup, phase, clicks))
            if setup.hooks or setup.creators:  # They may publish items.
                unused.pop(("turnover", "interleave"), None)
            for key, value in [*_changed(phase, ()), *_chosen_metrics(setup)]:
                reason = next((why for at, why in unused.items() if key[: len(at)] == at), None)
                setting = key, str(value)
                reasons[setting] = reasons.get(setting, reason) and reason
    for (key, _), reason in reasons.items():
        if reason:
            logging.getLogger("mira").warning(
                "%s: %s has no effect %s.", source, dotted(key), reason
            )


def unused_keys(phase: Phase, clicks: bool = False) -> list[Key]:
    """Return the keys and tables that have no effect in a phase, by default on any data."""
    return [key for key, _ in _unused(phase, clicks)]


def _changed(value: Any, key: Key, default: Any = None) -> Iterator[tuple[Key, Any]]:
    """A resolved value that is not the default is one that the user set."""
    if isinstance(value, Component):
        if default and value.name != default:
            yield key, value.name
        yield from _changed(value.settings, key)
    elif isinstance(value, BaseModel):
        fields = (type(value) if key else Phase).model_fields
        for name, field in fields.items():
            yield from _changed(getattr(value, name), (*key, name), field.default)
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _changed(inner, (*key, name))
    elif isinstance(value, list):
        if (names := [getattr(inner, "name", inner) for inner in value]) != default:
            yield key, names
    elif value != default:
        yield key, value


def _unused(phase: Phase, clicks: bool) -> Iterator[tuple[Key, str]]:
    tables: dict[Key, Rules] = {(): _world_rules(phase)}
    for name, cohort in phase.cohorts.items():
        tables["cohorts", name] = _cohort_rules(cohort, phase, clicks)
    for name, group in phase.creators.items():
        tables["creators", name] = {
            "strategy: as the preference model has no tastes": not phase.world.has_tastes,
            "strategy spread: at a rate of 0": group.rate == 0 and group.agent.name == STANDARD,
        }
    tables["recommender", "backend"] = _backend_rules(phase.recommender, clicks)
    if isinstance(cycle := phase.recommender.cycle.settings, Lida):
        tables["recommender", "cycle"] = _lida_rules(cycle)
    for table, rules in tables.items():
        for rule, holds in rules.items():
            keys, _, reason = rule.partition(": ")
            yield from (((*table, *key.split(".")), reason) for key in keys.split() if holds)


def _chosen_metrics(setup: Setup) -> list[tuple[Key, bool]]:
    names = [metric.name for metric in setup.metrics]
    everything = {name for name, entry in METRICS.entries.items() if is_builtin(entry.origin)}
    return [] if everything <= set(names) else [(("metrics", name), True) for name in names]


def _unused_metrics(setup: Setup, phase: Phase, clicks: bool) -> Iterator[tuple[Key, str]]:
    for metric in setup.metrics:
        if clicks and metric.build().needs_ratings:
            yield ("metrics", metric.name), "on a click log, where nobody rates"
    for name in () if phase.creators else ("creator_retention", "creator_gini"):
        yield ("metrics", name), "without creators"
    if phase.society.network.name == "none":
        for name in "friend_agreement", "cross_ties", "tie_segregation":
            yield ("metrics", name), "without a network"
    if not hasattr(class_of(phase.recommender.backend), "predict"):
        yield ("metrics", "blind_spots"), "unless the back end predicts ratings"


def _world_rules(phase: Phase) -> Rules:
    society, network, recommender = phase.society, phase.society.network, phase.recommender
    serving = " ".join(f"recommender.{key}" for key in RecommenderSettings.model_fields)
    return {
        f"{serving} turnover.interleave: while recommender.enabled is false": (
            not recommender.enabled
        ),
        "recommender.retrain_every recommender.forget: on a back end that learns nothing": (
            recommender.cycle.name == "direct" and recommender.backend.name in ("random", "oracle")
        ),
        "turnover.interleave: without turnover.new_items": not phase.turnover.new_items,
        "society.certainty: without society.influence": society.influence.name == "none",
        "society.replacement: without society.unfollowing": society.unfollowing.name == "none",
        "society.acceptance society.swap: without society.friend_recommender": (
            society.friend_recommender.name == "none"
        ),
        "society.influence society.word_of_mouth society.certainty society.unfollowing "
        "society.friend_recommender: without a network": network.name == "none",
        "society.unfollowing: as the preference model has no tastes to disagree on": (
            society.unfollowing.name == "disagreement" and not phase.world.has_tastes
        ),
        "society.network.count: on blocks that follow the cohorts": (
            network.name == "blocks" and network.table()["by"] == "cohort"
        ),
        "turnover.reserved_users: without turnover.new_users": not phase.turnover.new_users,
        "society.influence world.tastes world.traits: as the preference model has no tastes": (
            not phase.world.has_tastes
        ),
        "world.redraw: in a synthetic world": phase.world.is_synthetic,
        "world.bias_deviation: on dirichlet tastes, which have no biases": (
            phase.world.tastes.name == "dirichlet"
        ),
    }


def _cohort_rules(cohort: CohortSettings, phase: Phase, clicks: bool) -> Rules:
    return {
        "style hardening: on a click log, where nobody rates": clicks,
        "drift hardening: as the preference model has no tastes": not phase.world.has_tastes,
        "own_activity: in a synthetic world": phase.world.is_synthetic,
        "own_activity: unless activity is between 0 and 1": cohort.activity in (0, 1, FITTED),
        "share: on a cohort whose members are listed in a file": not isinstance(
            cohort.members, str
        ),
        "choice hardening: where every visit is organic": cohort.organic == 1,
        "choice hardening organic: while recommender.enabled is false": (
            not phase.recommender.enabled
        ),
        "choice hardening organic drift boredom churn: at an activity of 0": cohort.activity == 0,
    }


def _backend_rules(recommender: RecommenderSettings, clicks: bool) -> Rules:
    backend = recommender.backend.table()
    if not is_builtin(recommender.backend.origin):
        return {}
    return {
        "non_clicks: unless the data is a click log": not clicks,
        "reward signal: on a click log, where all that is taken counts as liked": clicks,
        "placebo: where phi is the same for all": "phi" in backend,
        "clamp placebo phi: at a strength of 0": backend.get("strength") == 0,
        "neighbours: in the paper cycle, which has recommender.cycle.neighbours": (
            recommender.cycle.name == "paper"
        ),
    }


def _lida_rules(cycle: Lida) -> Rules:
    running, schemes = set(cycle.blueprint().codelets), {one.name for one in cycle.schemes.use}
    switchable = {"pam": cycle.pam, "episodic": cycle.episodic, "schemes": cycle.schemes}
    parts = switchable | {f"codelets.{name}": one.settings for name, one in cycle.codelets.items()}
    rules = {
        f"{name}.{key}: while {name} is off": not getattr(part, "enabled", True)
        for name, part in parts.items()
        for key in type(part).model_fields
        if key != "enabled"
    }
    return rules | {
        "neighbours: without the codelets neighbours and cluster": (
            not running & {"neighbours", "cluster"}
        ),
        "clusters: without the codelet cluster": "cluster" not in running,
        "competition.queue learning.forgetting: without the broadcast": (
            not cycle.competition.broadcast
        ),
        "learning.forgetting: without learning.outcomes": not cycle.learning.outcomes,
        "schemes.variety: without the scheme diversify": schemes
        <= {"exploit", "explore", "bridge"},
        "schemes.slots: without the scheme explore or bridge": schemes <= {"exploit", "diversify"},
    }
