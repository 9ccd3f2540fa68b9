"""Recall and cost of the neighbour index against the exact search, on one thread.

usage: python benchmarks/neighbours.py [USERS]
The default synthetic world, with 200,000 users unless told otherwise.
"""

import sys
import time

import numpy as np
from timing import report

import mira
from mira.core.native.kernels import using_threads
from mira.core.streams import Streams
from mira.learn.ranking.tie_break import TieBreak
from mira.modules.retrieval.neighbour_index import IndexedRatings, IndexedVectors
from mira.modules.retrieval.neighbours import RatingSpace, VectorSpace

users = int(sys.argv[1]) if sys.argv[1:] else 200_000
data = mira.Simulation({"world": {"users": users}, "recommender": {"cycle": "direct"}}).data
backend = mira.Recommender(data, "direct", "biased-mf").cycle.declarative_memory.backend
vectors, sample = (backend.user_vectors(), np.ones(users, bool)), np.arange(1024, dtype=np.int32)


def search(kind, inputs, count):
    """The sample's neighbours, and microseconds per user with an equal share of building."""
    start = time.perf_counter()
    space = kind(*inputs, TieBreak.among(users, Streams()("tied neighbours")))
    building = (time.perf_counter() - start) / users
    space.nearest(sample[:1], count)
    start = time.perf_counter()
    found = space.nearest(sample, count)
    return found, 1e6 * (building + (time.perf_counter() - start) / len(sample))


for name, kinds, inputs, count in (
    ("factors", (VectorSpace, IndexedVectors), vectors, 30),
    ("ratings", (RatingSpace, IndexedRatings), [data.ratings], 10),
):
    with using_threads(1):
        (exact, exact_cost), (found, cost) = (search(kind, inputs, count) for kind in kinds)
    recall = float(np.mean((found.items[:, :, None] == exact.items[:, None]).any(axis=1)))
    closeness = float(found.scores.mean() / exact.scores.mean())
    report(
        space=name,
        users=users,
        neighbours=count,
        recall=recall,
        share_of_cosine=closeness,
        microseconds=cost,
        exact_microseconds=exact_cost,
    )
