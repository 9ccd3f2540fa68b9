"""The CPU time of the demo's units on one thread, beside the estimate that chooses workers."""

import tempfile
import time
from itertools import product
from pathlib import Path

from mira.experiment.execution.serial import estimated_seconds
from mira.experiment.execution.work import Work
from mira.real_world.fit import RealWorlds
from mira.scenario import Unit, load_scenario


def measured_seconds(work: Work, unit: Unit) -> float:
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        work.complete(Path(folder), unit, lambda _: None)
        return time.process_time() - began


def main() -> None:
    print("users steps arm    measured estimated")
    sizes = product([(100, 100), (1000, 500), (5000, 2000)], [5, 25])
    for number, ((users, items), steps) in enumerate(sizes):
        changes = {"world.users": users, "world.items": items, "steps": steps, "replicates": 1}
        work = Work(load_scenario("demo", changes), RealWorlds(), threads=1)
        for unit in work.scenario.units:
            if not number:
                measured_seconds(work, unit)  # The first use of a kernel loads it.
            measured, (estimated,) = (
                measured_seconds(work, unit),
                estimated_seconds(work, {unit: 0}),
            )
            print(f"{users:5} {steps:5} {unit.arm:6} {measured:8.2f} {estimated:9.2f}")


if __name__ == "__main__":
    main()
