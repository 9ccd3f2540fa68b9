"""Time per user-step and peak memory of a large run, against one with a tenth of the users.

    python benchmarks/scale.py direct    # 1,000,000 users x 10,000 items
    python benchmarks/scale.py lida      # 100,000 users x 10,000 items

Each size is a whole `mira.run` in a new process, on one thread, with default metrics and recording.
The targets are a ratio of at most 1.5 and a peak under 4 GB. The estimate should not be below it.
"""

import argparse
import json
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

USERS = {"direct": 1_000_000, "lida": 100_000, "paper": 100_000}


def measure(users: int, options: argparse.Namespace) -> dict[str, Any]:
    import mira
    from mira.experiment.memory import GB, needed
    from mira.real_world.fit import RealWorlds
    from mira.scenario import load_scenario

    tables = {
        "steps": options.steps,
        "replicates": 1,
        "world": {"users": users, "items": options.items},
        "recommender": {"cycle": options.cycle, "backend": "biased-mf"},
    }
    scenario = load_scenario(tables, options.set)
    with tempfile.TemporaryDirectory() as folder:
        # Loading kernels is a fixed cost, which would flatter the larger run.
        mira.run(
            scenario,
            f"{folder}/warm",
            overrides={"world.users": 100, "steps": 2},
            threads=1,
            report=False,
        )
        began, cpu = time.perf_counter(), time.process_time()
        mira.run(
            scenario,
            f"{folder}/run",
            threads=1,
            checkpoint_every=options.checkpoint_every,
            report=False,
        )
        seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    unit = 1 if sys.platform == "darwin" else 1024
    return {
        "users": users,
        "seconds": round(seconds, 1),
        "cpu_seconds": round(cpu, 1),
        "microseconds_per_user_step": round(1e6 * seconds / users / scenario.first.steps, 2),
        "peak_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / GB, 2),
        "estimated_gb": round(needed(scenario, RealWorlds()) / GB, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cycle", choices=USERS)
    parser.add_argument("--users", type=int)
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--checkpoint-every", type=float, metavar="SECONDS")
    parser.add_argument("--set", action="append", metavar="KEY=VALUE")
    options = parser.parse_args()
    users = options.users or USERS[options.cycle]
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        small, large = pool.map(measure, [users // 10, users], [options] * 2)
    ratio = large["microseconds_per_user_step"] / small["microseconds_per_user_step"]
    print(json.dumps({"small": small, "large": large, "ratio": round(ratio, 2)}, indent=2))


if __name__ == "__main__":
    main()
