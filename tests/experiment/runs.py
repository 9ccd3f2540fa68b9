"""Small runs, and ways to disturb and compare them."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tomli_w

import mira
from mira.cli import main
from mira.experiment.execution.progress import Progress

ROOT = Path(mira.__file__).parent.parent
FORMAT_1 = ROOT / "tests/released/format1/run"
SMALL = {
    "steps": 6,
    "replicates": 2,
    "window": 3,
    "record": ["slates", "users"],
    "world": {"users": 30, "items": 40, "history": 8},
    "cohorts": {"loud": {"style": "polarized", "activity": 0.8}, "calm": {"style": "neutral"}},
    "recommender": {"cycle": "direct", "slate": 4, "retrain_every": 4},
    "trace": {"users": 2},
    "arms": {"mf": {}, "random": {"recommender": {"backend": "random"}}},
}


def contents(folder):
    """Every file of a run's results, byte for byte."""
    skipped = ".lock", "report.html"
    files = (
        path for path in sorted(folder.rglob("*")) if path.is_file() and path.name not in skipped
    )
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def differing(one, other):
    first, second = contents(one), contents(other)
    return [name for name in first | second if first.get(name) != second.get(name)]


def scenario_file(folder, tables=SMALL):
    path = folder / "small.toml"
    path.write_text(tomli_w.dumps(tables))
    return path


def ratings_file(folder):
    rng = np.random.default_rng(0)
    rows = [f"u{u},i{i},{rng.integers(1, 6)}" for u in range(30) for i in rng.permutation(40)[:15]]
    path = folder / "ratings.csv"
    path.write_text("\n".join(["user,item,rating", *rows]))
    return path


def command(capsys, *arguments):
    """The exit status, standard output and standard error of `mira ARGUMENTS`."""
    try:
        main([str(argument) for argument in arguments])
    except SystemExit as stop:
        return stop.code, *capsys.readouterr()
    raise AssertionError("main always exits")


def start(*arguments, **options):
    """`mira run` as a process, in a group of its own."""
    words = [sys.executable, ROOT / "run_sim.py", *map(str, arguments), "--no-report"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(words, start_new_session=True, **pipes, **options)


class Watcher(Progress):
    """Keeps what it hears, and calls `act` once, on hearing of the `after`th step."""

    def __init__(self, after=None, act=None):
        self.after, self.act, self.steps, self.notes = after, act, [], []

    def started(self, scenario, folder, worlds, left):
        self.left = left

    def reached(self, unit, step):
        if (unit, step) not in self.steps[-1:]:
            self.steps.append((unit, step))
            if len(self.steps) == self.after:
                self.act()

    def note(self, message):
        self.notes.append(message)


def interrupt():
    raise KeyboardInterrupt


def stop_at(step, scenario, folder, **options):
    """Interrupt a run at its `step`th step, of which the one before is in a checkpoint."""
    options |= {"workers": 1, "checkpoint_every": 0, "progress": Watcher(step, interrupt)}
    with pytest.raises(KeyboardInterrupt):
        mira.run(scenario, folder, **options)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
