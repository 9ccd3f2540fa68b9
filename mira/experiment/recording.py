"""The tables that every unit records. To add one, write its function and list it in `TABLES`.

A table's rows follow from the present step alone. Checkpoints, resuming and workers need no more.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pydantic_core import to_json

from mira.core.arrays import NOTHING, Array
from mira.core.errors import PluginError
from mira.core.message import Labels, Message
from mira.experiment import portraits
from mira.experiment.storage.checkpoints import WHERE
from mira.scenario import Scenario, Setup
from mira.simulation.model import Simulation
from mira.tracing import TRACED_ENTRIES, Tracer

Columns = dict[str, pa.Array | Array]
"""Arrays of one length, each of the same type at every step."""


class Ids:
    """A simulation's ids as Arrow arrays, which are extended as users and items arrive."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._users = self._items = pa.array([], pa.string())

    @property
    def users(self) -> pa.Array:
        """Every user's id so far."""
        self._users = _extended(self._users, self._simulation.people.ids)
        return self._users

    @property
    def items(self) -> pa.Array:
        """Every item's id so far."""
        self._items = _extended(self._items, self._simulation.items.catalogue.ids)
        return self._items


def _extended(known: pa.Array, ids: list[str]) -> pa.Array:
    return (
        pa.concat_arrays([known, pa.array(ids[len(known) :])]) if len(ids) > len(known) else known
    )


class Recorder:
    """Listens to a simulation, and turns its latest step into rows."""

    def __init__(self, simulation: Simulation, tables: Iterable[str]) -> None:
        self.simulation, self.ids = simulation, Ids(simulation)
        self._tables = {name: TABLES[name] for name in tables}
        self._traced = _traced(simulation)
        self.tracer = Tracer([], Labels([], simulation.cycle.catalogue))
        simulation.cycle.listeners.append(self._hear)
        for name, hook in simulation.hooks.items():
            if "users" not in simulation.setup.record and hook.user_columns(simulation):
                raise PluginError(
                    f"The hook '{name}' has columns per user. Set record = [\"users\"]."
                )

    def _hear(self, message: Message) -> None:
        """Users and items arrive between steps, when the tracer holds nothing."""
        ids, catalogue = self.simulation.people.ids, self.simulation.cycle.catalogue
        if self.tracer.labels.user_ids is not ids or self.tracer.labels.catalogue is not catalogue:
            traced = [row for row, user in enumerate(ids) if user in self._traced]
            self.tracer = Tracer(traced, Labels(ids, catalogue, TRACED_ENTRIES))
        self.tracer(message)

    def rows(self) -> dict[str, pa.RecordBatch]:
        """Return the latest step's rows of each table that is due."""
        setup, step = self.simulation.setup, self.simulation.now
        return {
            name: _batch(self.simulation, table.columns(self))
            for name, table in self._tables.items()
            if table.is_due(setup, step)
        }


class Table(NamedTuple):
    """How a table's rows are made, and at which steps."""

    columns: Callable[[Recorder], Columns]
    is_due: Callable[[Setup, int], bool] = lambda _, step: step > 0
    on_request: bool = False
    """Whether the scenario must name it in `record`, or have creators."""


def tables_of(scenario: Scenario) -> list[str]:
    """Return the names of the tables that all of a scenario's units record."""
    asked = [*scenario.first.record, *["creators"] * scenario.has_creators]
    return [name for name, table in TABLES.items() if not table.on_request or name in asked]


def latest_interactions(simulation: Simulation, ids: Ids) -> pa.RecordBatch:
    """Return the rows of `interactions` for the latest step."""
    return _batch(simulation, _interactions(simulation, ids))


def _interactions(simulation: Simulation, ids: Ids) -> Columns:
    """Positions count from 1, and are 0 for an item that was not taken from the slate."""
    visits = simulation.people.visits
    taken, _ = visits.taken()
    sources = (taken.positions == NOTHING).astype(np.int8) + (
        visits.tips.take(taken.users) == taken.items
    )
    time = (
        {} if simulation.time_now is None else {"time": np.full(len(sources), simulation.time_now)}
    )
    return {
        "user": ids.users.take(taken.users),
        "item": ids.items.take(taken.items),
        "rating": taken.ratings.astype(float).round(6),
        "source": pa.array(["slate", "organic", "friend"]).take(sources),
        "position": taken.positions - NOTHING,
        **time,
    }


def _metrics(recorder: Recorder) -> Columns:
    rows = list(recorder.simulation.measurements())
    kinds = {"group": pa.string(), "metric": pa.string(), "value": pa.float64()}
    return {
        name: pa.array([row[column] for row in rows], kind)
        for column, (name, kind) in enumerate(kinds.items())
    }


def _trace(recorder: Recorder) -> Columns:
    records = [r | {"content": to_json(r["content"]).decode()} for r in recorder.tracer.collect()]
    return {
        name: pa.array([r[name] for r in records], pa.int32() if name == "stage" else pa.string())
        for name in ("user", "stage", "sender", "receiver", "message", "content")
    }


def _slates(recorder: Recorder) -> Columns:
    visits = recorder.simulation.people.visits
    users, places = np.nonzero(visits.slates != NOTHING)
    taken, chosen = (
        visits.taken()[0],
        np.zeros((len(visits.slates), 1 + visits.slates.shape[1]), bool),
    )
    chosen[taken.users, taken.positions] = True  # NOTHING marks the spare column.
    return {
        "user": recorder.ids.users.take(users),
        "position": places.astype(np.int32) + 1,
        "item": recorder.ids.items.take(visits.slates[users, places]),
        "taken": chosen[users, places],
        "ignored": visits.organic[users],
    }


def _users(recorder: Recorder) -> Columns:
    return {"user": recorder.ids.users, **recorder.simulation.user_table()}


def _items(recorder: Recorder) -> Columns:
    return {"item": recorder.ids.items, **recorder.simulation.item_table()}


def _ties(recorder: Recorder) -> Columns:
    society, ids = recorder.simulation.society, recorder.ids.users
    pairs, weights = society.pairs()
    ends = {"user": ids.take(pairs[:, 0]), "friend": ids.take(pairs[:, 1])}
    return ends | {"weight": weights, "directed": np.full(len(pairs), society.directed)}


def _creators(recorder: Recorder) -> Columns:
    return {
        name: pa.array(values, pa.string()) if values.dtype == object else values
        for name, values in recorder.simulation.creator_table().items()
    }


def _steps(recorder: Recorder) -> Columns:
    return {name: pa.array([value]) for name, value in recorder.simulation.step_table().items()}


TABLES = {
    "metrics": Table(_metrics, Setup.measures),
    "interactions": Table(lambda r: _interactions(r.simulation, r.ids)),
    "trace": Table(_trace),
    "portraits": Table(lambda r: portraits.portrait(r.simulation), portraits.is_due),
    "items": Table(_items, lambda setup, step: step == setup.steps),
    "steps": Table(_steps, lambda setup, step: True),
    "creators": Table(_creators, lambda setup, step: True, on_request=True),
    "slates": Table(_slates, on_request=True),
    "users": Table(_users, Setup.measures, on_request=True),
    "ties": Table(_ties, Setup.measures, on_request=True),
}


def _traced(simulation: Simulation) -> set[str]:
    wanted, ids = simulation.setup.trace.users, simulation.world.start.user_ids
    if not isinstance(wanted, int):
        return set(wanted)
    users = np.arange(len(ids))
    if not simulation.setup.world.is_synthetic:
        # Real ids are sorted, so the first ones would give away who is behind the pseudonyms.
        users = np.argsort(simulation.streams("traced users").uniform(users), kind="stable")
    return {ids[user] for user in users[:wanted]}


def _batch(simulation: Simulation, columns: Columns) -> pa.RecordBatch:
    count = len(next(iter(columns.values())))
    where = zip(WHERE.items(), (*simulation.unit, simulation.now), strict=True)
    constants = {name: pa.repeat(pa.scalar(value, kind), count) for (name, kind), value in where}
    return pa.record_batch(constants | columns)
