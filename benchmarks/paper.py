"""The published cycle on MovieLens 1M against scikit-learn by hand, on one thread.

usage: python benchmarks/paper.py ML_1M_FOLDER
Each serves lists of 40. `all less one` is the command for all users, with its CSV, less the same
command for one user, so it leaves out starting Python and reading the data, as the peer does.
`cycle` is fitting and serving in Python, and `process` is the whole command.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from timing import command, once, peer, report, seconds

import mira

ROUNDS = 7
folder = sys.argv[1]
data = mira.read_ratings(folder)
users = len(data.user_ids)


def recommend(*who):
    with tempfile.TemporaryDirectory() as scratch:
        choices = "--cycle", "paper", "--backend", "cosine", "--threads", 1, "-n", 40
        out = Path(scratch, "lists.csv")
        return once(command, "recommend", "--data", folder, *who, *choices, "--out", out)


cycle = seconds(lambda: mira.Recommender(data, "paper", "cosine", threads=1).lists(n=40))
rounds = [
    (
        peer("paper_by_hand.py", folder)["seconds_per_user"],
        recommend("--all"),
        recommend("--user", data.user_ids[0]),
    )
    for _ in range(ROUNDS)
]
by_hand, everyone, one = map(statistics.median, zip(*rounds, strict=True))
for name, taken in {"all less one": everyone - one, "cycle": cycle, "process": everyone}.items():
    per_user = taken / users
    report(timed=name, ms_per_user=1e3 * per_user, peer_ms=1e3 * by_hand, ratio=by_hand / per_user)
