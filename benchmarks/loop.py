"""The feedback loop of loop.toml against plain Mesa, on one thread.

usage: python benchmarks/loop.py
Building the world is left out on both sides. MIRA's time includes training, all metrics, traces and
writing Parquet. The last line is a whole `mira.run`, with its checks, set-up and summary.
"""

import statistics
import tempfile
from pathlib import Path

from timing import HERE, REPEATS, peer, report, seconds

import mira
from mira.experiment.execution.work import Work
from mira.real_world.fit import RealWorlds
from mira.scenario import load_scenario

USERS, ITEMS, STEPS = 6000, 3700, 20


def loop_seconds(cycle):
    scenario = load_scenario(HERE / "loop.toml", {"recommender.cycle": cycle})

    def unit():
        with tempfile.TemporaryDirectory() as folder:
            work = Work(scenario, RealWorlds(), threads=1)
            assert work.complete(Path(folder), scenario.units[0], lambda _: False) is True

    return seconds(unit) - seconds(lambda: mira.Simulation(scenario).close())


def whole_run():
    with tempfile.TemporaryDirectory() as folder:
        mira.run(HERE / "loop.toml", folder, threads=1, workers=1, report=False)


runs = [peer("mesa_by_hand.py", "mf", USERS, ITEMS, STEPS) for _ in range(REPEATS)]
by_hand = statistics.median(run["user_steps_per_s"] for run in runs)
ours = {"direct": loop_seconds("direct"), "lida": loop_seconds("lida"), "run": seconds(whole_run)}
for name, taken in ours.items():
    rate = USERS * STEPS / taken
    report(timed=name, user_steps_per_s=rate, peer=by_hand, ratio=rate / by_hand)
