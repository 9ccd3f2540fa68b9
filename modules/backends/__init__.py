"""What declarative memory learns from ratings. `protocol.py` holds the whole contract."""

# Importing a back end registers it.
from mira.modules.backends import (  # noqa: F401
    baselines,
    content,
    cosine,
    factorization,
    oracle,
    style_mf,
    traits,
)
from mira.modules.backends.protocol import (
    BACKENDS,
    Backend,
    Changes,
    Context,
    HasItemVectors,
    HasUserVectors,
    KnowsChances,
    KnowsUncertainty,
    Predicts,
    Scores,
    require_suitable,
)

__all__ = [
    "BACKENDS",
    "Backend",
    "Changes",
    "Context",
    "HasItemVectors",
    "HasUserVectors",
    "KnowsChances",
    "KnowsUncertainty",
    "Predicts",
    "Scores",
    "require_suitable",
]
