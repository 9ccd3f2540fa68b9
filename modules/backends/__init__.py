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
from mira.modules.backends.adjustments import Adjustments
from mira.modules.backends.protocol import (
    BACKENDS,
    AdjustsRatings,
    Backend,
    Changes,
    Context,
    Grows,
    HasItemVectors,
    HasUserVectors,
    KnowsChances,
    KnowsUncertainty,
    LearnsEvents,
    Predicts,
    Resumes,
    Scores,
    Tags,
    TakesOffers,
    class_of,
    require_suitable,
    restore_learning,
    tags_of,
)

__all__ = [
    "BACKENDS",
    "Adjustments",
    "AdjustsRatings",
    "Backend",
    "Changes",
    "Context",
    "Grows",
    "HasItemVectors",
    "HasUserVectors",
    "KnowsChances",
    "KnowsUncertainty",
    "LearnsEvents",
    "Predicts",
    "Resumes",
    "Scores",
    "Tags",
    "TakesOffers",
    "class_of",
    "require_suitable",
    "restore_learning",
    "tags_of",
]
