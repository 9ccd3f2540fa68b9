"""All that a plug-in needs, in one import.

Each name is imported on first use, so a back end does not wait for Mesa. A registry comes from a
module that has filled it with MIRA's own components, so that a clash is laid at the plug-in's door.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import Field as Field

    from mira.agents.behaviour.boredom import BOREDOMS as BOREDOMS
    from mira.agents.behaviour.choice import CHOICES as CHOICES
    from mira.agents.behaviour.churn import CHURNS as CHURNS
    from mira.agents.behaviour.drift import DRIFTS as DRIFTS
    from mira.agents.behaviour.settings import USERS as USERS
    from mira.agents.behaviour.styles import STYLES as STYLES
    from mira.agents.social.influence import INFLUENCES as INFLUENCES
    from mira.agents.social.networks import NETWORKS as NETWORKS
    from mira.agents.social.ties import tie as tie
    from mira.agents.user import User as User
    from mira.core.arrays import NOTHING as NOTHING
    from mira.core.arrays import Rows as Rows
    from mira.core.errors import MiraError as MiraError
    from mira.core.ratings import Ratings as Ratings
    from mira.core.settings import Settings as Settings
    from mira.data.tastes import TASTES as TASTES
    from mira.learn.factorization.factors import Factors as Factors
    from mira.learn.ranking.top_k import Ranking as Ranking
    from mira.metrics.metric import METRICS as METRICS
    from mira.metrics.metric import Mean as Mean
    from mira.metrics.metric import Metric as Metric
    from mira.modules.backends import BACKENDS as BACKENDS
    from mira.modules.backends import Context as Context
    from mira.modules.backends.adapters import Event as Event
    from mira.modules.backends.adapters import EventRanker as EventRanker
    from mira.modules.backends.adapters import FactorModel as FactorModel
    from mira.modules.backends.adapters import ScoringModel as ScoringModel
    from mira.modules.blueprint import SCHEMES as SCHEMES
    from mira.modules.blueprint import Blueprint as Blueprint
    from mira.modules.codelets import CODELETS as CODELETS
    from mira.modules.codelets import CodeletSettings as CodeletSettings
    from mira.modules.codelets import Proposal as Proposal
    from mira.modules.messages import Broadcast as Broadcast
    from mira.modules.messages import Draft as Draft
    from mira.modules.messages import Slate as Slate
    from mira.modules.mind import MODULES as MODULES
    from mira.modules.presets import CYCLES as CYCLES
    from mira.modules.rerankers.schemes import Material as Material
    from mira.reproduce import REPRODUCTIONS as REPRODUCTIONS
    from mira.reproduce import Claim as Claim
    from mira.reproduce import Findings as Findings

_NAMES = {
    "mira.agents.behaviour.boredom": "BOREDOMS",
    "mira.agents.behaviour.choice": "CHOICES",
    "mira.agents.behaviour.churn": "CHURNS",
    "mira.agents.behaviour.drift": "DRIFTS",
    "mira.agents.social.influence": "INFLUENCES",
    "mira.agents.social.networks": "NETWORKS",
    "mira.agents.behaviour.settings": "USERS",
    "mira.agents.behaviour.styles": "STYLES",
    "mira.agents.social.ties": "tie",
    "mira.agents.user": "User",
    "mira.core.arrays": "NOTHING Rows",
    "mira.core.errors": "MiraError",
    "mira.core.ratings": "Ratings",
    "mira.core.settings": "Settings",
    "mira.data.tastes": "TASTES",
    "mira.learn.factorization.factors": "Factors",
    "mira.learn.ranking.top_k": "Ranking",
    "mira.metrics.definitions": "METRICS",
    "mira.metrics.metric": "Mean Metric",
    "mira.modules.backends": "BACKENDS Context",
    "mira.modules.backends.adapters": "Event EventRanker FactorModel ScoringModel",
    "mira.modules.blueprint": "Blueprint",
    "mira.modules.codelets": "CODELETS CodeletSettings Proposal",
    "mira.modules.messages": "Broadcast Draft Slate",
    "mira.modules.presets": "CYCLES MODULES",
    "mira.modules.rerankers.schemes": "SCHEMES Material",
    "mira.reproduce": "REPRODUCTIONS Claim Findings",
    "pydantic": "Field",
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mira.plugins' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
