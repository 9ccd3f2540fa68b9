"""The tables that every unit records. To add one, write its function and list it in `TABLES`.

A table's rows follow from the present step alone. Checkpoints, resuming and workers need no more.
"""

import json
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mira.core.arrays import NOTHING, Array
from mira.core.message import Labels
from mira.experiment import portraits
from mira.experiment.storage.checkpoints import WHERE
from mira.scenario import Setup
from mira.simulation.model import Simulation
from mira.tracing import TRACED_ENTRIES, Tracer

Columns = dict[str, pa.Array | Array]
"""Arrays of one length, each of the same type at every step."""


class Recorder:
    """Listens to a simulation, and turns its latest step into rows."""

    def __init__(self, simulation: Simulation) -> None:
        data = simulation.data
        self.simulation = simulation
        self.users, self.items = pa.array(data.user_ids), pa.array(data.catalogue.ids)
        labels = Labels(data.user_ids, simulation.cycle.catalogue, TRACED_ENTRIES)
        self.tracer = Tracer(_traced(simulation), labels)
        simulation.cycle.listeners.append(self.tracer)

    def rows(self) -> dict[str, pa.RecordBatch]:
        setup, step = self.simulation.setup, self.simulation.now
        return {
            name: _batch(self.simulation, table.columns(self))
            for name, table in tables_of(setup).items()
            if table.is_due(setup, step)
        }


class Table(NamedTuple):
    columns: Callable[[Recorder], Columns]
    is_due: Callable[[Setup, int], bool] = lambda _, step: step > 0
    on_request: bool = False
    """Whether the scenario must name it in `record`."""


def tables_of(setup: Setup) -> dict[str, Table]:
    return {name: t for name, t in TABLES.items() if not t.on_request or name in setup.record}


def latest_interactions(simulation: Simulation, users: pa.Array, items: pa.Array) -> pa.RecordBatch:
    return _batch(simulation, _interactions(simulation, users, items))


def _interactions(simulation: Simulation, users: pa.Array, items: pa.Array) -> Columns:
    """Positions count from 1, and are 0 for an item that was not taken from the slate."""
    visits = simulation.people.visits
    raters = visits.raters
    sources = visits.organic[raters].astype(np.int8) + visits.tipped[raters]
    return {
        "user": users.take(raters),
        "item": items.take(visits.items[raters]),
        "rating": visits.ratings[raters].astype(float).round(6),
        "source": pa.array(["slate", "organic", "friend"]).take(sources),
        "position": visits.positions[raters] - NOTHING,
    }


def _metrics(recorder: Recorder) -> Columns:
    rows = list(recorder.simulation.measurements())
    kinds = {"group": pa.string(), "metric": pa.string(), "value": pa.float64()}
    return {
        name: pa.array([row[column] for row in rows], kind)
        for column, (name, kind) in enumerate(kinds.items())
    }


def _trace(recorder: Recorder) -> Columns:
    records = [r | {"content": json.dumps(r["content"])} for r in recorder.tracer.collect()]
    return {
        name: pa.array([r[name] for r in records], pa.int32() if name == "stage" else pa.string())
        for name in ("user", "stage", "sender", "receiver", "message", "content")
    }


def _slates(recorder: Recorder) -> Columns:
    visits = recorder.simulation.people.visits
    users, places = np.nonzero(visits.slates != NOTHING)
    return {
        "user": recorder.users.take(users),
        "position": places.astype(np.int32) + 1,
        "item": recorder.items.take(visits.slates[users, places]),
        "taken": visits.positions[users] == places,
        "ignored": visits.organic[users],
    }


def _users(recorder: Recorder) -> Columns:
    return {"user": recorder.users, **recorder.simulation.user_table()}


TABLES = {
    "metrics": Table(_metrics, Setup.measures),
    "interactions": Table(lambda r: _interactions(r.simulation, r.users, r.items)),
    "trace": Table(_trace),
    "portraits": Table(lambda r: portraits.portrait(r.simulation), portraits.is_due),
    "slates": Table(_slates, on_request=True),
    "users": Table(_users, Setup.measures, on_request=True),
}


def _traced(simulation: Simulation) -> list[int]:
    wanted, data = simulation.setup.trace.users, simulation.data
    if isinstance(wanted, int):
        users = np.arange(len(data.user_ids))
        if not simulation.setup.world.is_synthetic:
            # Real ids are sorted, so the first ones would give away who is behind the pseudonyms.
            users = np.argsort(simulation.streams("traced users").uniform(users), kind="stable")
        return list(users[:wanted].tolist())
    return [data.user_index[user] for user in wanted if user in data.user_index]


def _batch(simulation: Simulation, columns: Columns) -> pa.RecordBatch:
    count = len(next(iter(columns.values())))
    where = zip(WHERE.items(), (*simulation.unit, simulation.now), strict=True)
    constants = {name: pa.repeat(pa.scalar(value, kind), count) for (name, kind), value in where}
    return pa.record_batch(constants | columns)
