"""A small picture of the population at a few steps, whose size does not grow with it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from mira.core.arrays import Array, Ints
from mira.metrics.snapshot import Group
from mira.scenario import Setup
from mira.scenario.schema import EVERYONE

if TYPE_CHECKING:
    from mira.simulation.model import Simulation

_SCHEMA = pa.schema(
    {
        "kind": pa.string(),
        "group": pa.string(),
        "id": pa.string(),
        "x": pa.float64(),
        "value": pa.float64(),
        "traits": pa.list_(pa.float32()),
        "counts": pa.list_(pa.int32()),
    }
)
_SITTINGS, _USERS, _ITEMS, _MOST_SHOWN, _PHI_BINS = 4, 200, 150, 100, 10
_SHARES = np.linspace(0, 1, 31) ** 2
"""Closer together at the top, where exposure is decided."""
OPINION_SITTINGS, OPINION_EDGES = 5 * _SITTINGS, np.linspace(-3, 3, 26)
"""The edges are multiples of the starting users' root mean square opinion, so that worlds pool."""


def sittings(steps: int, count: int = _SITTINGS) -> set[int]:
    """Return step 0 and `count` more, evenly spread over a run of so many `steps`."""
    return {steps * sitting // count for sitting in range(count + 1)}


def is_due(setup: Setup, step: int) -> bool:
    """Return whether the table `portraits` has rows at a step."""
    return step in sittings(setup.steps, OPINION_SITTINGS)


def concentration(exposure: Array) -> dict[str, Array]:
    """Return the share `value` of all `exposure` that goes to the share `x` who get most."""
    taken = np.cumsum([0, *np.sort(exposure)[::-1].tolist()]) / exposure.sum()
    return {"x": _SHARES, "value": np.interp(_SHARES, np.linspace(0, 1, len(taken)), taken)}


def portrait(simulation: "Simulation") -> dict[str, Any]:
    """Opinions, more distributions at the first and last step, and a sample of traits."""
    rows: list[dict[str, Any]] = []
    if simulation.now in (0, simulation.setup.steps):
        rows += _distributions(simulation)
    if simulation.people.tastes.size:
        rows += _opinions(simulation)
        if not simulation.unit.replicate and simulation.now in sittings(simulation.setup.steps):
            rows += [*_users(simulation), *_items(simulation)]
    batch = pa.RecordBatch.from_pylist(rows, _SCHEMA)
    return dict(zip(_SCHEMA.names, batch.columns, strict=True))


def _cohorts(simulation: "Simulation") -> dict[str, Ints]:
    cohorts = {name: cohort.members for name, cohort in simulation.roster.cohorts.items()}
    return {EVERYONE: np.arange(len(simulation.people), dtype=np.int32)} | cohorts


def _opinions(simulation: "Simulation") -> Iterator[dict[str, Any]]:
    """The outermost bins hold everyone beyond them too."""
    people, snapshot = simulation.people, simulation.snapshot
    start = people.start_opinions[: len(simulation.world.start.user_ids)].astype(float)
    unit = float(np.sqrt(np.mean(start**2))) or 1.0
    for name, members in _cohorts(simulation).items():
        own = np.sort(Group(snapshot, members).own(snapshot.opinions, present=True))
        below = np.searchsorted(own, unit * OPINION_EDGES[1:-1])
        counts = np.diff(below, prepend=0, append=len(own)).tolist()
        yield {"kind": "opinions", "group": name, "value": unit, "counts": counts}


def _distributions(simulation: "Simulation") -> Iterator[dict[str, Any]]:
    world, scale = simulation.snapshot, simulation.people.scale
    bins = world.histograms.shape[1]
    centres = (np.arange(bins) + 0.5) / bins if scale.levels > bins else np.linspace(0, 1, bins)
    ratings = (scale.low + centres * (scale.high - scale.low)).round(2)
    for name, members in _cohorts(simulation).items():
        group = Group(world, members)
        phi = np.histogram(world.phi[group.present], _PHI_BINS, (0, 1))[0]
        series: dict[str, tuple[Array, Array]] = {
            "ratings": (ratings, np.einsum("ub->b", group.own(world.histograms), dtype=np.int64)),
            "polarization": ((np.arange(_PHI_BINS) + 0.5) / _PHI_BINS, phi),
        }
        if simulation.now and group.exposure.any():
            curve = concentration(group.exposure)
            series["exposure"] = curve["x"], curve["value"]
        for kind, (places, values) in series.items():
            for x, value in zip(places.tolist(), values.tolist(), strict=True):
                yield {"kind": kind, "group": name, "x": x, "value": value}


def _users(simulation: "Simulation") -> Iterator[dict[str, Any]]:
    world = simulation.snapshot
    users = world.sample(_USERS).users
    users = _drawn(simulation, "portrayed users", users[world.present[users]], _USERS)
    for user, cohort in zip(users, simulation.roster.cohort_names[users].tolist(), strict=True):
        name, taste = simulation.data.user_ids[user], world.tastes[user].tolist()
        yield {"kind": "user", "group": cohort, "id": name, "traits": taste}


def _items(simulation: "Simulation") -> Iterator[dict[str, Any]]:
    """A fixed sample would miss the few items that fill most slates, so those are added."""
    world = simulation.snapshot
    offered = np.flatnonzero(world.available).astype(np.int32)
    shares = np.zeros(len(world.available))
    everyone = Group(world, np.arange(len(world.present), dtype=np.int32))
    shares[offered] = everyone.exposure / max(int(world.visiting.sum()), 1)
    leading = np.argsort(-shares, kind="stable")[: min(_MOST_SHOWN, np.count_nonzero(shares))]
    for item in np.union1d(_drawn(simulation, "portrayed items", offered, _ITEMS), leading):
        name, traits = simulation.data.catalogue.ids[item], simulation.items.traits[item]
        yield {"kind": "item", "id": name, "value": shares[item], "traits": traits.tolist()}


def _drawn(simulation: "Simulation", purpose: str, among: Ints, count: int) -> Ints:
    """The same ones at every step and in every arm, as long as they are there."""
    draws = simulation.streams(purpose).uniform(among)
    return np.sort(among[np.argsort(draws, kind="stable")[:count]])
