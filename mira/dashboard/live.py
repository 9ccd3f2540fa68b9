"""A simulation as SolaraViz drives it, with the record of it that the page draws."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from mira.core.errors import MiraError
from mira.core.message import Labels
from mira.core.native.kernels import using_threads
from mira.dashboard.controls import Controls
from mira.dashboard.network import Neighbourhood, neighbourhood
from mira.report.traits import main_axes, project
from mira.simulation.model import Simulation
from mira.tracing.tracer import TRACED_ENTRIES, Trace, Tracer

MOST_USERS, MOST_ITEMS, MOST_STEPS, FOLLOWED = 400, 400, 200, 10
_LOCK = threading.Lock()
"""Buttons, play and each browser tab have threads of their own, and kernels serve one at a time."""


class Visit(NamedTuple):
    """The messages of a user's cycle, and the step at which they were sent."""

    step: int
    trace: Trace


class Frame(NamedTuple):
    """What the page shows at one moment. Its size does not grow with the population."""

    step: int
    cohorts: dict[str, int]
    """How many of each are present."""
    points: pd.DataFrame
    metrics: pd.DataFrame
    followed: list[str]
    user: str
    is_known: bool
    visit: Visit | None
    """The user's latest since they were first followed."""
    network: Neighbourhood | None
    has_tastes: bool
    """False if the preference model has no taste vectors, so that `points` have no places."""


class Live:
    """A simulation, and what has been measured and traced of it so far.

    A MiraError is not raised but kept in `problem`, so that the viewer can choose again.

    Args:
        controls: The scenario's arm, and what the viewer can change.
        choices: The controls' values, by name.
        threads: How many threads a step may use.
    """

    def __init__(
        self, controls: Controls, choices: Mapping[str, Any], threads: int | None = None
    ) -> None:
        self.problem, self.steps, self.running = "", 0, False
        self.simulation: Simulation | None = None
        self._threads = threads
        self._measured: dict[int, list[tuple[str, str, float]]] = {}
        self._visits: dict[str, Visit] = {}
        with self._working():
            self.simulation = simulation = controls.simulation(choices)
            self.setup, people = simulation.setup, simulation.people
            self._axes = main_axes(people.tastes[people.present])
            self._rows = {user: row for row, user in enumerate(simulation.data.user_ids)}
            self._followed = simulation.data.user_ids[:FOLLOWED]
            self._record(simulation)

    @property
    def time(self) -> int:
        """What Mesa 3.5 shows where 3.3 shows `steps`."""
        return self.steps

    def step(self) -> None:
        """Take one step, if any is left, and trace the followed users."""
        with self._working():
            if (simulation := self.simulation) is None or not self.running:
                return
            simulation.open_step()
            self._rows = simulation.data.user_index
            labels = Labels(simulation.data.user_ids, simulation.cycle.catalogue, TRACED_ENTRIES)
            tracer = Tracer([self._rows[user] for user in self._followed], labels)
            with tracer.listening(simulation.cycle.listeners):
                simulation.close_step()
            messages = tracer.collect()
            for user in self._followed:
                if own := Trace(record for record in messages if record["user"] == user):
                    self._visits[user] = Visit(simulation.now, own)
            self._record(simulation)

    def frame(self, user: str = "") -> Frame | None:
        """Start following `user`, and return what to draw, or None if there is no simulation."""
        with _LOCK:
            if (simulation := self.simulation) is None:
                return None
            user = user or self._followed[0]
            if (row := self._rows.get(user)) is not None and user not in self._followed:
                self._followed.append(user)
            present = simulation.people.present
            cohorts = simulation.roster.cohorts
            return Frame(
                self.steps,
                {name: int(present[cohort.members].sum()) for name, cohort in cohorts.items()},
                self._points(simulation, row),
                self._metrics(),
                list(self._followed),
                user,
                row is not None,
                self._visits.get(user),
                neighbourhood(simulation, row or 0, self._axes[:, 0]),
                bool(len(self._axes)),
            )

    def close(self) -> None:
        """Free the simulation, once any step under way has ended."""
        with _LOCK:
            if self.simulation is not None:
                self.simulation.close()
            self.simulation, self.running, self._rows = None, False, {}

    @contextmanager
    def _working(self) -> Iterator[None]:
        try:
            with _LOCK, using_threads(self._threads):
                yield
        except MiraError as error:
            self.problem, self.running = str(error), False

    def _record(self, simulation: Simulation) -> None:
        self.steps, self.running = simulation.now, simulation.running
        if simulation.setup.measures(simulation.now):
            self._measured[simulation.now] = list(simulation.measurements())

    def _metrics(self) -> pd.DataFrame:
        """A long run is thinned evenly, back from its latest step."""
        steps = list(self._measured)
        kept = steps[:: -(len(steps) // MOST_STEPS + 1)][::-1]
        rows = [(step, *row) for step in kept for row in self._measured[step]]
        return pd.DataFrame(rows, columns=["x", "series", "metric", "mean"])

    def _points(self, simulation: Simulation, chosen: int | None) -> pd.DataFrame:
        """The same sample at every step, on the axes of step 0, for `panels.trait_space`."""
        people, data = simulation.people, simulation.data
        users = simulation.snapshot.sample(MOST_USERS)[0]
        users = users[:: len(users) // (2 * MOST_USERS) + 1]  # Many cohorts make a larger sample.
        users = np.union1d(users, np.array([] if chosen is None else [chosen], int))
        users = users[people.present[users]]
        items = np.flatnonzero(people.items.available)
        items = items[np.argsort(simulation.streams("drawn items").uniform(items))[:MOST_ITEMS]]
        slates = people.visits.slates
        shown = np.bincount(slates[slates >= 0], minlength=len(people.items.available))[items]
        starts = project(people.start.tastes[users], self._axes)
        of_users = {
            "kind": "user",
            "id": [data.user_ids[user] for user in users],
            "cohort": simulation.roster.cohort_names[users],
            **project(people.tastes[users], self._axes),
            **{f"{axis}0": values for axis, values in starts.items()},
        }
        of_items = {
            "kind": "item",
            "id": [data.catalogue.titles[item] for item in items],
            "shown": (shown / max(people.visits.visiting.sum(), 1)).round(3),
            **project(people.items.traits[items], self._axes),
        }
        return pd.concat([pd.DataFrame(of_users), pd.DataFrame(of_items)], ignore_index=True)


class ResettableLive(Live):
    """SolaraViz resets by calling the model's class with the controls' values and nothing else."""

    controls: ClassVar[Controls]
    threads: ClassVar[int | None]
    _ready: ClassVar[list[Live]]

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(self.controls, kwargs, self.threads)

    @classmethod
    def prepare(cls, controls: Controls, threads: int | None) -> None:
        """Build one now, to find any mistake in the scenario and save the first page a wait."""
        cls.controls, cls.threads = controls, threads
        if problem := (first := cls()).problem:
            raise MiraError(problem)
        cls._ready = [first]

    @classmethod
    def take(cls) -> Live:
        """Return the simulation that `prepare` built or, if a tab has taken that, a new one."""
        return cls._ready.pop() if cls._ready else cls()
