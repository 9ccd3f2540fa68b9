"""Every command and its Python call, with every cycle and back end, at two sizes, on one thread.

usage: python benchmarks/commands.py [small | large] [parts | commands]
The inputs are synthetic. Small is the default world, and large has ten times its users, items and
ratings. Each figure is one run in seconds, once kernels are compiled.
"""

import sys
import tempfile
from pathlib import Path

from timing import command, once, report

import mira
from mira.core.native.kernels import using_threads
from mira.modules.backends import BACKENDS
from mira.modules.presets import CYCLES

SIZES = {"small": {"users": 1000, "items": 500}, "large": {"users": 10_000, "items": 5000}}
OFFLINE = [name for name in BACKENDS.entries if name not in ("oracle", "social")]


def on_one_thread(task, *arguments):
    with using_threads(1):
        return once(task, *arguments)


def five_steps(world, cycle, backend):
    settings = {"steps": 5, "world": world, "recommender": {"cycle": cycle, "backend": backend}}
    settings |= {"society.network": "small-world"} if backend == "social" else {}
    simulation = mira.Simulation(settings)

    def step():
        while simulation.running:
            simulation.step()
            list(simulation.measurements())

    return on_one_thread(step)


def parts(size, world, data):
    for backend in BACKENDS.entries:
        figures = {}
        for cycle in CYCLES.entries:
            five_steps({"users": 60, "items": 80}, cycle, backend)
            figures[f"{cycle} steps"] = five_steps(world, cycle, backend)
            if backend in OFFLINE:
                recommend = lambda *choice: mira.Recommender(data, *choice).recommend()  # noqa: E731
                figures[f"{cycle} recommend"] = on_one_thread(recommend, cycle, backend)
        report(size=size, backend=backend, **figures)


def commands(size, world, data, folder):
    ratings, run, again = folder / "ratings.csv", folder / "run", folder / "again"
    data.to_frame().to_csv(ratings, index=False)
    overrides = {f"world.{key}": value for key, value in world.items()} | {
        "steps": 10,
        "replicates": 2,
    }
    sets, one = [f"--set={key}={value}" for key, value in overrides.items()], ["--threads", 1]
    where = "--user", 99, "--step", 5
    pairs = {
        "--help": (["--help"], None),
        "list": (["list"], None),
        "init": (["init", folder / "new.toml"], None),
        "check": (["check", "starter", *sets], None),
        "data describe": (["data", "describe", ratings], lambda: mira.read_ratings(ratings)),
        "recommend --user": (
            ["recommend", "--data", ratings, "--user", 1, *one],
            lambda: mira.Recommender(ratings).recommend(1),
        ),
        "recommend --all": (
            ["recommend", "--data", ratings, "--all", *one],
            lambda: mira.Recommender(ratings).recommend(),
        ),
        "evaluate": (["evaluate", "--data", ratings, *one], lambda: mira.evaluate(ratings)),
        "run": (
            ["run", "starter", "--out", run, *sets, *one],
            lambda: mira.run("starter", again, overrides=overrides, threads=1),
        ),
        "trace, recorded": (
            ["trace", run, "--user", 1, "--step", 5],
            lambda: mira.open_run(run).trace(1, 5),
        ),
        "trace, replayed": (["trace", run, *where, *one], lambda: mira.open_run(run).trace(99, 5)),
        "explain": (["explain", run, *where, *one], lambda: mira.open_run(run).explain(99, 5)),
        "report": (["report", run], None),
    }
    for name, (words, call) in pairs.items():
        whole = once(command, *words)
        report(size=size, command=name, process=whole, python=on_one_thread(call) if call else None)


for size in sys.argv[1:2] or SIZES:
    dataset = mira.Simulation({"world": SIZES[size], "recommender.cycle": "direct"}).data
    if "commands" not in sys.argv:
        parts(size, SIZES[size], dataset)
    if "parts" not in sys.argv:
        with tempfile.TemporaryDirectory() as scratch:
            commands(size, SIZES[size], dataset, Path(scratch))
