"""Short commands and the demo's first run, against another checkout of MIRA.

usage: python benchmarks/startup.py OTHER_CHECKOUT ML_100K_FOLDER [short | first]
The short commands run on one thread, by turns, once their caches are warm. The first run has an
empty cache of kernels, and every core. Figures are seconds, and `ratio` is ours over the other's.
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path

from timing import HERE, command, once, report

ROUNDS = 9
checkouts = HERE.resolve().parent, Path(sys.argv[1]).resolve()
data = Path(sys.argv[2]).resolve()
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def timed(checkout, *words, **variables):
    """`python -m` finds the package in its working folder before any that is installed."""
    return once(command, *words, cwd=checkout, env=os.environ | variables)


def first_run(checkout):
    with tempfile.TemporaryDirectory() as scratch:
        return timed(checkout, "run", "--out", Path(scratch, "run"), NUMBA_CACHE_DIR=scratch)


def compare(name, ours, other):
    report(timed=name, ours=ours, other=other, ratio=ours / other)


if "first" not in sys.argv[3:]:
    for words in ["check"], ["recommend", "--data", data, "--user", 1]:
        rounds = [
            [timed(checkout, *words, NUMBA_NUM_THREADS="1") for checkout in checkouts]
            for _ in range(1 + ROUNDS)
        ]
        compare(words[0], *map(statistics.median, zip(*rounds[1:], strict=True)))
if "short" not in sys.argv[3:]:
    compare("first run", *map(first_run, checkouts))
