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


def unit_seconds(source, stepped=lambda step: None, threads=1):
    """The first unit of a scenario, as a run makes and stores it, less building its world."""
    import mira
    from mira.core.native.kernels import using_threads
    from mira.experiment.execution.work import Work
    from mira.real_world.fit import RealWorlds
    from mira.scenario import load_scenario

    worlds = RealWorlds()
    scenario = worlds.settled(load_scenario(source))
    work = Work(scenario, worlds, threads)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        start = time.perf_counter()
        outcome = work.complete(Path(folder), scenario.units[0], stepped)
        whole = time.perf_counter() - start
        assert outcome is True, outcome
        with using_threads(threads):
            return whole - once(lambda: mira.Simulation(scenario, real_worlds=worlds).close())


def loop_seconds(changes, repeats=REPEATS):
    """The median of `unit_seconds` for loop.toml with some changes, once kernels are loaded."""
    from mira.scenario import load_scenario

    scenario = load_scenario(HERE / "loop.toml", changes)
    unit_seconds(load_scenario(scenario, {"steps": min(scenario.first.steps, 60)}))
    return statistics.median(unit_seconds(scenario) for _ in range(repeats))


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
