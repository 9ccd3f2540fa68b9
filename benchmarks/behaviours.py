"""What it costs to turn every behaviour on: CPU time per user-step of loop.toml, on one thread.

python benchmarks/behaviours.py [--cycle lida] [--repeats 3] [--set KEY=VALUE]...
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

from mira.core.native.kernels import using_threads
from mira.core.overrides import parse_overrides
from mira.simulation.model import Simulation

LOOP = Path(__file__).with_name("loop.toml")
BEHAVIOURS = {
    "world.tastes": "camps",
    "cohorts.everyone": {
        "style": "conformist",
        "organic": 0.1,
        "choice": "cascade",
        "drift": "attraction",
        "hardening": 0.05,
        "boredom": "genre",
        "churn": "unhappy",
    },
    "society": {
        "network": {"name": "small-world", "degree": 10},
        "word_of_mouth": 0.1,
        "influence": "biased-assimilation",
    },
    "turnover": {"new_users": 20, "new_items": 10, "item_lifetime": 370, "interleave": 1},
}


def microseconds(overrides: dict[str, Any]) -> float:
    """Per visit, with retraining and every metric, but without building the world."""
    simulation, visits = Simulation(LOOP, overrides=overrides), 0
    started = time.process_time()
    while simulation.running:
        simulation.step()
        list(simulation.measurements())
        visits += int(simulation.people.visits.visiting.sum())
    return 1e6 * (time.process_time() - started) / visits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycle", default="lida")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    common = {"recommender.cycle": options.cycle} | parse_overrides(options.set)
    with using_threads(1):
        microseconds(BEHAVIOURS | common | {"steps": 2})  # Compiles the kernels.
        runs = [
            (microseconds(common), microseconds(BEHAVIOURS | common))
            for _ in range(options.repeats)
        ]
    off, on = map(min, zip(*runs, strict=True))
    figures = {"off_us": off, "on_us": on, "added_us": on - off, "ratio": on / off}
    print(json.dumps({"cycle": options.cycle} | {k: round(v, 2) for k, v in figures.items()}))


if __name__ == "__main__":
    main()
