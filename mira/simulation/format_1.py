"""Turning the arrays of a state that release 0.1.0 saved into those of the present format."""

import ast
import json
import re
from typing import Any

import numpy as np

from mira.agents.visits import Visits
from mira.core.arrays import NOTHING, Array, Rows, grown
from mira.core.events import Events
from mira.core.histories import Histories
from mira.core.ratings import Ratings
from mira.core.state import export_state
from mira.simulation.engine import FIRST_OTHER_ID
from mira.simulation.world import World

_IDENTITY = re.compile(
    r"Streams\(seed=(\d+), replicate=(\d+)\) (\{.*?\}) (\[\(.*\)\]) (\[.*\]) (\w+)"
)


def parse_identity(text: str) -> list[Any]:
    """Return the fields of an `Identity`, or raise ValueError."""
    if not (parts := _IDENTITY.fullmatch(text)):
        raise ValueError("MIRA did not write it.")
    seed, replicate, world, settings, classes, data = parts.groups()
    phases = {
        str(step): {"world": json.loads(world)} | json.loads(tables)
        for step, tables in ast.literal_eval(settings)
    }
    return [int(seed), int(replicate), phases, ast.literal_eval(classes), data]


def upgrade(arrays: dict[str, Array], world: World) -> None:
    """Rename and complete `arrays`. `world` is at step 0, and is moved on to fill the gaps."""
    _upgrade_platform(arrays, world.start.ratings)
    _upgrade_world(arrays, world)
    none = np.zeros(0, int)
    arrays |= {"next_id": np.asarray(FIRST_OTHER_ID), "other_ids": none, "other_types": none}


def _upgrade_world(arrays: dict[str, Array], world: World) -> None:
    """Format 1 holds no items and no ties: all were drawn at the start, as reserves are."""
    for step in range(1, int(arrays["now"]) + 1):
        world.admit(step)
        world.items.begin(step)
    arrays |= export_state(world.items, "items.") | export_state(world.society, "society.")
    arrays["items.taken"] = arrays["people.item_counts"]
    arrays["items.rating_sums"] = arrays["people.item_sums"]
    arrays["people.n_joined"] = np.asarray(world.people.n_joined)

    old = {key.removeprefix("people.visits."): array for key, array in arrays.items()}
    tastes, rest = np.hsplit(old["vectors"], [world.people.tastes.shape[1]])
    visits, takers = Visits(tastes, -rest, 0), np.flatnonzero(old["items"] != NOTHING)
    visits.add(takers.astype(np.int32), old["items"][takers], old["positions"][takers])
    visits.ratings, visits.affinities = old["ratings"][takers], old["affinities"][takers]
    visits.visiting, visits.organic, visits.slates = old["visiting"], old["organic"], old["slates"]
    visits.tips = np.where(old["tipped"], old["items"], NOTHING)
    arrays |= export_state(visits, "people.visits.")


def _upgrade_platform(arrays: dict[str, Array], start: Ratings) -> None:
    """Format 1 has no log, only people's histories. Their rows are dated at the step of saving."""
    for key in [key for key in arrays if key.startswith("service.")]:
        arrays[key.replace("service.", "platform.", 1)] = arrays.pop(key)
    arrays["platform.trained_at"] = np.asarray(arrays["now"] * arrays["platform.cycle.rehearsed"])
    for name in Histories.STATE:
        arrays[f"platform.log.histories.{name}"] = arrays[f"people.histories.{name}"]
    starts, ends, items, values = (arrays[f"people.histories.{n}"] for n in Histories.STATE)
    later = Rows(starts + grown(start.by_user.lengths, len(starts)), ends, items, values)
    places = later.places()
    events = Events.of(later.owners(), items[places], int(arrays["now"]), values[places])
    columns = events._asdict() | {"passed": items[:0]}
    arrays |= {f"platform.log.{name}": column for name, column in columns.items()}
    _upgrade_cycle(arrays)


def _upgrade_cycle(arrays: dict[str, Array]) -> None:
    """In format 1 nobody and nothing arrived in a cycle: it had room for all from the start."""
    cycle, memory = "platform.cycle.", "platform.cycle.declarative_memory."
    is_trained = arrays[f"{cycle}is_calibrated"] = arrays.pop(f"{cycle}rehearsed")
    n_users, n_items = len(arrays[f"{memory}learned"]), len(arrays["people.item_counts"])
    sizes = {f"{memory}learned_users": n_users, f"{memory}learned_items": n_items}
    arrays |= {key: np.asarray(size * is_trained) for key, size in sizes.items()}
    arrays[f"{memory}learned_events"] = np.asarray(0)
    for key in [key for key in arrays if key.endswith(".trainer.item_biases")]:
        arrays[key.replace("item_biases", "item_counts")] = np.zeros(len(arrays[key]), np.int64)
        users = arrays[key.replace("item_biases", "user_biases")]
        arrays[key.replace("item_biases", "user_signatures")] = np.zeros(len(users))
    for key in [key for key in arrays if re.fullmatch(rf"{cycle}attention\..*\.fitted", key)]:
        arrays[f"{key}_items"] = np.asarray(n_items)
