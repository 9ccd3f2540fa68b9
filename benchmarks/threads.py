"""Two threads against one, on the steps of a large simulation.

usage: python benchmarks/threads.py
"""

import time

from timing import report

import mira
from mira.core.native.kernels import using_threads

WORLDS = {"direct": (100_000, 30_000), "paper": (30_000, 10_000), "lida": (20_000, 10_000)}


def stepping(cycle, users, items, threads):
    world = {"users": users, "items": items}
    simulation = mira.Simulation({"steps": 5, "world": world, "recommender.cycle": cycle})
    start = time.perf_counter()
    with using_threads(threads):
        while simulation.running:
            simulation.step()
            list(simulation.measurements())
    return time.perf_counter() - start


for cycle, size in WORLDS.items():
    stepping(cycle, 1000, 500, 1)
    one, two = (stepping(cycle, *size, threads) for threads in (1, 2))
    report(cycle=cycle, users=size[0], items=size[1], one=one, two=two, ratio=one / two)
