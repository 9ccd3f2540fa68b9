"""Two threads against two separate processes, on a large unit with its metrics and recording.

usage: python benchmarks/threads.py [CYCLE ...]
Speed-ups are over one thread on an idle machine. `share` is that of threads over that of processes.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from timing import report, unit_seconds

WORLDS = {"direct": (200_000, 30_000), "paper": (30_000, 10_000), "lida": (30_000, 10_000)}


def measure(cycle, users, items, threads):
    world = {"users": users, "items": items}
    tables = {"steps": 10, "replicates": 1, "world": world, "recommender.cycle": cycle}
    return unit_seconds(tables, threads=threads)


if __name__ == "__main__":
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        for cycle in sys.argv[1:] or WORLDS:

            def at_once(count, *size_and_threads, cycle=cycle):
                jobs = [pool.submit(measure, cycle, *size_and_threads) for _ in range(count)]
                return max(job.result() for job in jobs)

            at_once(2, 3000, 500, 1)  # Both processes load the kernels.
            size = WORLDS[cycle]
            one, two, both = at_once(1, *size, 1), at_once(1, *size, 2), at_once(2, *size, 1)
            threads, processes = one / two, 2 * one / both
            figures = {"threads": threads, "processes": processes, "share": threads / processes}
            report(cycle=cycle, users=size[0], items=size[1], one=one, **figures)
