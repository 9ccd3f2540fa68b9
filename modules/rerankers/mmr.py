"""Maximal marginal relevance (Carbonell and Goldstein, SIGIR 1998)."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from mira.core.arrays import NOTHING, Floats, Ints
from mira.core.native.kernels import kernel
from mira.modules.rerankers.protocol import (
    RERANKERS,
    Candidates,
    RerankerSettings,
    followed_by_rest,
)


@RERANKERS.register("mmr")
class MMR(RerankerSettings):
    """Maximal marginal relevance: each slot goes to a good item that is unlike those before it.

    It maximises (1 - weight) x relevance - weight x the greatest cosine with a chosen item.
    """

    needs_genres: ClassVar[bool] = True

    weight: float = Field(0.5, ge=0, le=1)
    """The weight of diversity, 1 - lambda in the paper. At 0 the order stays as it is."""
    similarity: Literal["vectors", "genres"] = "vectors"
    """What items are compared by. Genres stand in if the back end has no item vectors."""

    def rerank(self, candidates: Candidates) -> Ints:
        """Return the chosen slate, and then the rest of the pool in its order."""
        vectors = candidates.item_vectors if self.similarity == "vectors" else None
        vectors = candidates.genre_shares if vectors is None else vectors
        items, slate = candidates.items, candidates.slate
        chosen = _choose(items, relevance(candidates.scores), vectors, self.weight, slate)
        return followed_by_rest(chosen, items, len(vectors))


def relevance(scores: Floats) -> Floats:
    """Return (users, pool) scores scaled to [0, 1] in each row, so that any units will do.

    Ours: the nth item gets the nth highest score. A list that a scheme, a fallback or an earlier
    re-ranker has put in another order than its scores thus keeps that order as its merit.
    """
    falling = -np.sort(-scores.astype(float), axis=1)
    real = np.isfinite(falling)
    lowest = np.min(falling, axis=1, where=real, initial=np.inf, keepdims=True)
    above = np.subtract(falling, lowest, where=real, out=np.zeros_like(falling))
    return np.asarray(above / np.where(above[:, :1], above[:, :1], 1), np.float32)


@kernel
def _choose(items: Ints, relevance: Floats, vectors: Floats, weight: float, count: int) -> Ints:
    """items and relevance: (users, pool); vectors: (items, rank). Among equals the earlier wins."""
    chosen = np.full((len(items), count), NOTHING, np.int32)
    pool, rank = items.shape[1], vectors.shape[1]
    units, nearest = np.empty((rank, pool), np.float32), np.empty(pool, np.float32)
    cosines = np.empty(pool, np.float32)
    for row in range(len(items)):
        waiting = items[row] != NOTHING
        for place in range(pool):
            vector, square = vectors[items[row, place]], 0.0
            for trait in range(rank):
                square += vector[trait] * vector[trait]
            scale = square**-0.5 if square else 0.0
            for trait in range(rank):
                units[trait, place] = vector[trait] * scale
        nearest[:] = 0
        for slot in range(count):
            best, best_worth = NOTHING, -np.inf
            for place in range(pool):
                worth = (1 - weight) * relevance[row, place] - weight * nearest[place]
                if waiting[place] and worth > best_worth:
                    best, best_worth = place, worth
            if best == NOTHING:
                break
            chosen[row, slot], waiting[best] = items[row, best], False
            cosines[:] = 0
            for trait in range(rank):
                own = units[trait, best]
                for place in range(pool):
                    cosines[place] += own * units[trait, place]
            for place in range(pool):
                nearest[place] = max(nearest[place], cosines[place]) if slot else cosines[place]
    return chosen
