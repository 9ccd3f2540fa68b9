"""The contract of a codelet.

A codelet is built as `codelet(settings, mind)`, and puts its questions to declarative memory with
`mind.ask`. It may have the attributes of `CodeletTags`, and the hooks of `mind/hooks.py`.
"""

from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from pydantic import Field

from mira.core.arrays import Floats
from mira.core.ratings import Ratings
from mira.core.registry import Registry
from mira.core.settings import Settings
from mira.learn.ranking.top_k import Ranker
from mira.modules.backends import Context
from mira.modules.blueprint import Mechanism
from mira.modules.messages import NOBODY, RatingsRequest, Scene
from mira.modules.mind import Mind
from mira.modules.mind.checks import CodeletChecks
from mira.modules.mind.proposal import Proposal

USUAL_SLATE = 10


class Codelet(Protocol):
    """Watches the scene for one kind of item."""

    def propose(self, scene: Scene, count: int) -> Proposal:
        """Return up to `count` items per user, or more for attention to trim.

        Each must be on offer and outside the user's row of `scene.percept.excluded`. A row of
        `scene.percept.barred` lists all that fail either test.
        """


class CodeletTags(NamedTuple):
    """How attention treats a codelet. The last two are its settings, the others its attributes."""

    prior: float = 0.0
    """Its weight before anything is learned."""
    min_std: float = 0.0
    """A floor on the deviation by which its evidence is z-scored."""
    costly: bool = False
    """Whether the budget may let it rest while it has little weight."""
    steady: bool = False
    """Whether it reads nothing that changes between retrainings, and gives no negative evidence
    on its nominees. The budget then keeps its best items, and all others count alike."""
    weight: float | None = None
    nominees: int = USUAL_SLATE


def tags_of(codelet: Codelet, settings: Settings) -> CodeletTags:
    """Return what a codelet and its settings declare, with defaults for the rest."""
    owners = zip([codelet] * 4 + [settings] * 2, CodeletTags._fields, strict=True)
    return CodeletTags(**{name: getattr(it, name) for it, name in owners if hasattr(it, name)})


class BaseCodelet:
    """A base for codelets that keep all that they derive in `mind.cached`, and so need no hooks."""

    def __init__(self, settings: Settings, mind: Mind) -> None:
        self.settings, self.mind = settings, mind

    def grow(self, context: Context) -> None:
        """The cache drops whatever depends on the number of users or items."""

    def propose(self, scene: Scene, count: int) -> Proposal:
        """See `Codelet`."""
        raise NotImplementedError

    def ratings(self) -> Ratings:
        """Ask for everyone's ratings at the last retraining."""
        return self.mind.ask(RatingsRequest(NOBODY)).ratings


CODELETS: Registry[Codelet] = Registry("codelet", CodeletChecks)


class ScoringOnlySettings(Mechanism):
    """The settings of a codelet that gives evidence on others' nominees, and has none."""

    weight: float | None = Field(None, ge=-1000, le=1000)
    """A fixed weight, per deviation of its evidence. By default the weight is learned."""


class CodeletSettings(ScoringOnlySettings):
    """The settings of a codelet that nominates items."""

    nominees: int = Field(USUAL_SLATE, ge=0, le=1000)
    """Items that it nominates per ten slots of a slate."""


def nominating(count: int) -> type[CodeletSettings]:
    """The usual settings, with another default for `nominees`."""

    class Nominating(CodeletSettings):
        nominees: int = Field(count, ge=0, le=1000)

    return Nominating


def by_vectors(ranker: Ranker, vectors: Floats, scene: Scene, count: int) -> Proposal:
    """Return a proposal whose evidence is the product of a user's vector and an item's.

    Args:
        ranker: Has the items' vectors, and ranks those on offer.
        vectors: (users, rank). A user whose vector is 0 gets no nominees.
        scene: What to propose for.
        count: Nominees per user.
    """
    ranker, rows = ranker.for_vectors(vectors, scene.users), np.arange(len(vectors), dtype=np.int32)
    appraise = partial(ranker.factors.score, rows)
    if not count:
        return Proposal.silent(len(rows), appraise)
    best = ranker.best(rows, scene.percept.excluded, count)
    best.clear(np.flatnonzero(np.einsum("ur->u", np.abs(vectors)) == 0))
    return Proposal(*best, appraise)


def signed_root(evidence: Floats) -> Floats:
    """Return the root with the sign kept, so that the long tail of a sum does not dominate."""
    return np.asarray(np.copysign(np.sqrt(np.abs(evidence)), evidence))
