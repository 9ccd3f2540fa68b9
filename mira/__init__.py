"""MIRA shows what a recommender does to its users over time, and why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mira.agents.user import User as User
    from mira.core.errors import MiraError as MiraError
    from mira.core.loader import load_plugin as load_plugin
    from mira.data import read_ratings as read_ratings
    from mira.evaluation import Evaluation as Evaluation
    from mira.evaluation import evaluate as evaluate
    from mira.evaluation.recommender import Recommender as Recommender
    from mira.reproduce import run_reproduction as run_reproduction
    from mira.runs import Run as Run
    from mira.runs import open_run as open_run
    from mira.runs import run as run
    from mira.simulation.model import Simulation as Simulation
    from mira.testing import check_backend as check_backend

# Imported on first use: Mesa, pandas and Numba take seconds that `mira --help` should not.
_HOMES = {
    "Evaluation": "mira.evaluation",
    "MiraError": "mira.core.errors",
    "Recommender": "mira.evaluation.recommender",
    "Run": "mira.runs",
    "Simulation": "mira.simulation.model",
    "User": "mira.agents.user",
    "check_backend": "mira.testing",
    "evaluate": "mira.evaluation",
    "load_plugin": "mira.core.loader",
    "open_run": "mira.runs",
    "read_ratings": "mira.data",
    "run": "mira.runs",
    "run_reproduction": "mira.reproduce",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mira' has no attribute '{name}'")
    import_module("mira.core.loader").load_installed()
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
