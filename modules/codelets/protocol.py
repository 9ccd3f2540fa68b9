"""The contract of a codelet.

A codelet is built as `codelet(settings, mind)`. It may have a `prior`, its weight before anything
is learned; a `faint`, the deviation below which its evidence is not scaled up any further; and a
method `retrain()`, called after the back end has learned.
"""

from functools import partial
from typing import Protocol

import numpy as np
from pydantic import Field

from mira.core.arrays import Floats
from mira.core.registry import Registry
from mira.learn.ranking.top_k import Ranker
from mira.modules.blueprint import Mechanism
from mira.modules.checks import CodeletChecks
from mira.modules.messages import Scene
from mira.modules.proposal import Proposal

USUAL_SLATE = 10


class Codelet(Protocol):
    def propose(self, scene: Scene, count: int) -> Proposal:
        """Up to `count` items per user, or more for attention to trim, and none that is barred."""


CODELETS: Registry[Codelet] = Registry("codelet", CodeletChecks)


class VoiceSettings(Mechanism):
    """Of a codelet that gives evidence on others' nominees, and has none of its own."""

    weight: float | None = Field(None, ge=-1000, le=1000)
    """A fixed weight, per deviation of its evidence. By default the weight is learned."""


class CodeletSettings(VoiceSettings):
    nominees: int = Field(USUAL_SLATE, ge=0, le=1000)
    """Items that it nominates per ten slots of a slate."""


def nominating(count: int) -> type[CodeletSettings]:
    """The usual settings, with another default for `nominees`."""
    meaning = CodeletSettings.model_fields["nominees"].description

    class Nominating(CodeletSettings):
        nominees: int = Field(count, ge=0, le=1000, description=meaning)

    return Nominating


def by_vectors(ranker: Ranker, vectors: Floats, scene: Scene, count: int) -> Proposal:
    """Evidence as the product of a vector per user, who is left alone if it is 0, and per item."""
    ranker, rows = ranker.for_vectors(vectors, scene.users), np.arange(len(vectors), dtype=np.int32)
    appraise = partial(ranker.factors.score, rows)
    if not count:
        return Proposal.silent(len(rows), appraise)
    best = ranker.best(rows, scene.percept.barred, count)
    best.clear(np.count_nonzero(vectors, axis=1) == 0)
    return Proposal(*best, appraise)


def signed_root(evidence: Floats) -> Floats:
    """For sums with a long tail, whose largest values would otherwise count for too much."""
    return np.asarray(np.copysign(np.sqrt(np.abs(evidence)), evidence))
