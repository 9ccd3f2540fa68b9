"""What the benchmarks share. Whatever it times or starts has one thread of BLAS and OpenMP."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
HERE = Path(__file__).parent
REPEATS = 3


def once(task, *arguments, **keywords):
    """The seconds that one call takes."""
    start = time.perf_counter()
    task(*arguments, **keywords)
    return time.perf_counter() - start


def seconds(task, repeats=REPEATS):
    """The median of a few calls, after one that loads or compiles the kernels."""
    task()
    times = []
    for _ in range(repeats):
        with threadpool_limits(1):
            times.append(once(task))
    return statistics.median(times)


def loop_seconds(changes, repeats=REPEATS):
    """One unit of loop.toml with some changes, as a run makes and stores it, less its world."""
    import mira
    from mira.experiment.execution.work import Work
    from mira.real_world.fit import RealWorlds
    from mira.scenario import load_scenario

    scenario = load_scenario(HERE / "loop.toml", changes)

    def unit():
        with tempfile.TemporaryDirectory() as folder:
            work = Work(scenario, RealWorlds(), threads=1)
            assert work.complete(Path(folder), scenario.units[0], lambda _: False) is True

    return seconds(unit, repeats) - seconds(lambda: mira.Simulation(scenario).close())


def peer(script, *arguments):
    """The JSON that a script in peers/ prints."""
    command = [sys.executable, HERE / "peers" / script, *map(str, arguments)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def command(*arguments, **options):
    """Run `mira` as a process of its own, with the `options` of `subprocess.run`."""
    words = [sys.executable, "-m", "mira", *map(str, arguments)]
    subprocess.run(words, capture_output=True, check=True, **options)


def report(**figures):
    rounded = {k: float(f"{v:.4g}") if isinstance(v, float) else v for k, v in figures.items()}
    print(json.dumps(rounded), flush=True)
