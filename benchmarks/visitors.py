"""What a calendar's steps cost with ten times the users, of whom the added ones never come back.

usage: python benchmarks/visitors.py [CYCLE ...]
The log is invented, and a step is a day. Steps 6 to 25 are timed, with metrics and recording, on
one thread: they hold four retrainings, and leave out the first training.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import report, unit_seconds

ACTIVE, PER_USER, ITEMS = 20_000, 20, 5000


def write(path, n_users):
    """Active users rate all year. The others rated on one day of its first two months."""
    rng, users = np.random.default_rng(0), np.repeat(np.arange(n_users), PER_USER)
    items = (rng.random(len(users)) ** 3 * ITEMS).astype(int)
    ratings = (3.5 + np.sin(users) * np.cos(items) + rng.normal(size=len(users))).round().clip(1, 5)
    days = np.where(users < ACTIVE, rng.integers(365, size=len(users)), users % 60)
    times = 1_700_000_000 + days * 86_400 + rng.integers(3600, size=len(users))
    table = {"user": users, "item": items, "rating": ratings, "timestamp": times}
    pd.DataFrame(table).to_parquet(path)


def step_seconds(path, cycle):
    ends = {}
    tables = {"world.data": str(path), "step_length": "1d", "recommender.cycle": cycle}
    unit_seconds(tables | {"steps": 26}, lambda step: ends.setdefault(step, time.perf_counter()))
    return (ends[25] - ends[5]) / 20


with tempfile.TemporaryDirectory() as folder:
    paths = Path(folder, "few.parquet"), Path(folder, "many.parquet")
    for path, n_users in zip(paths, (ACTIVE, 10 * ACTIVE), strict=True):
        write(path, n_users)
    for cycle in sys.argv[1:] or ["direct", "lida"]:
        step_seconds(paths[0], cycle)  # This loads the kernels.
        few, many = (step_seconds(path, cycle) for path in paths)
        report(cycle=cycle, few=few, many=many, ratio=many / few)
