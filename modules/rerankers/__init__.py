"""Re-rankers: ways to make a slate of a longer list. See `protocol.py`."""

# Importing a re-ranker registers it.
from mira.modules.rerankers import interleave, mmr, schemes  # noqa: F401
from mira.modules.rerankers.protocol import RERANKERS, Candidates, Reranker, RerankerSettings

__all__ = ["RERANKERS", "Candidates", "Reranker", "RerankerSettings"]
