"""Measuring a simulation, which never changes it."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mira.core.arrays import grown
from mira.core.errors import MiraError
from mira.core.events import Taken
from mira.core.grouping import Groups
from mira.core.registry import Component
from mira.learn.detector import detector_for
from mira.learn.factorization.factors import directions
from mira.learn.people.axis import sides_of
from mira.metrics.definitions import Metric
from mira.metrics.of_items import item_shares
from mira.metrics.snapshot import Group, Snapshot
from mira.modules.backends import Backend, HasUserVectors, Predicts
from mira.scenario.schema import EVERYONE, Setup
from mira.simulation.groups import item_groups, require_sides, user_groups
from mira.simulation.panel import Panel
from mira.simulation.world import World

if TYPE_CHECKING:
    from mira.agents.cohort import Cohort

Row = tuple[str, str, float]
"""A group, a metric and its value."""


class Observer:
    """Keeps each user's histogram of ratings, and the groups for which metrics are given.

    With `may_publish`, `groups.items` may name an attribute that no item has yet.
    """

    STATE = ("histograms",)

    def __init__(self, setup: Setup, world: World, may_publish: bool) -> None:
        self._setup, self._world, self._may_publish = setup, world, may_publish
        self._detector = detector_for(world.people.scale)
        self.histograms = self._detector.histograms(world.start.ratings)
        self._panel = Panel(world)
        self._item_groups: tuple[int, Groups] = 0, {}
        require_sides(setup.groups, world.people)
        self.add_users()
        self._groups_of_items()

    def add_users(self) -> None:
        """Bring histograms, groups and samples up to the size of the population."""
        world, people, names = self._world, self._world.people, self._setup.cohorts
        everyone = np.arange(len(people), dtype=np.int32)
        self.histograms = grown(self.histograms, len(people))
        cohorts = {name: everyone[world.cohorts == number] for number, name in enumerate(names)}
        self._cohorts, self._overlapping = {EVERYONE: everyone} | cohorts, {}
        if keys := self._setup.groups.users:
            counts = world.start.ratings.by_user.lengths
            self._overlapping = user_groups(keys, people.attributes, counts, people.sides)
        if clashes := cohorts.keys() & self._overlapping.keys():
            raise MiraError(
                f"cohorts: '{min(clashes)}' is also the name of a group. Choose another."
            )
        draws = people.streams("sample").uniform(everyone)
        self._queues = [rows[np.argsort(draws[rows], kind="stable")] for rows in cohorts.values()]
        self._start_directions = directions(people.start.tastes)

    def count_ratings(self, taken: Taken) -> None:
        """Add a step's ratings to users' histograms."""
        places = taken.users * self.histograms.shape[1] + self._detector.bins(taken.ratings)
        np.add.at(self.histograms.reshape(-1), places, self.histograms.dtype.type(1))

    def snapshot(self, step: int, backend: Backend | None, cohorts: list["Cohort"]) -> Snapshot:
        """Return what metrics see after a step. `backend` is the one that is serving, if any."""
        people, items, visits = self._world.people, self._world.items, self._world.people.visits
        taken, taken_affinities = visits.taken()
        creators = self._world.creators
        return Snapshot(
            step=step,
            scale=people.scale,
            user_ids=people.ids,
            user_attributes=people.attributes,
            tastes=people.tastes,
            start_directions=self._start_directions,
            axis=people.axis,
            start_opinions=people.start_opinions,
            sides=people.sides,
            opening=people.at_opening(),
            extremity=people.extremity,
            present=people.present,
            arrived=np.arange(len(people)) < people.n_joined,
            rated=people.histories.distinct(),
            repeats=people.histories.repeats,
            histograms=self.histograms,
            detector=self._detector,
            panel_ratings=partial(self._panel.ratings, cohorts),
            raw_metrics=self._setup.raw_metrics,
            ties=self._world.society.ties,
            queues=self._queues,
            streams=people.streams,
            catalogue=items.catalogue,
            available=items.available,
            released=items.released,
            item_ratings=items.taken,
            item_traits=items.traits,
            genres=items.genres,
            item_creators=creators.owners if creators else np.zeros(0, np.int32),
            creators_active=creators.active if creators else np.zeros(0, bool),
            visiting=visits.visiting,
            organic=visits.organic,
            slates=visits.slates,
            taken=taken,
            taken_affinities=taken_affinities,
            positions=visits.first(visits.positions),
            ratings=visits.mean(visits.ratings),
            affinities=visits.mean(visits.affinities),
            predict=backend.predict if isinstance(backend, Predicts) else None,
            user_vectors=backend.user_vectors if isinstance(backend, HasUserVectors) else None,
        )

    def measure(self, snapshot: Snapshot, metrics: Iterable[Component[Metric]]) -> Iterator[Row]:
        """Yield the metrics that are defined, for all users, each cohort and each group."""
        built = {metric.name: metric.build() for metric in metrics}
        if snapshot.scale.is_clicks:
            built = {name: metric for name, metric in built.items() if not metric.needs_ratings}
        overall: dict[str, float | None] = {}
        for name, members in (self._cohorts | self._overlapping).items():
            group, values = Group(snapshot, members, name not in self._cohorts), overall
            if len(members) < len(snapshot.present) or not overall:
                values = {key: metric.measure(group) for key, metric in built.items()}
                overall = overall or values
            if len(members):
                yield from ((name, key, v) for key, v in values.items() if v is not None)

    def measure_items(self, snapshot: Snapshot) -> Iterator[Row]:
        """Yield each group of items' share of what was shown, and of what was taken."""
        groups, setup = self._groups_of_items(), self._setup
        if setup.hooks and snapshot.step == setup.steps:
            for key in sorted({*setup.groups.items} - {name.partition("=")[0] for name in groups}):
                logging.getLogger("mira").warning("groups.items: no item came to have '%s'.", key)
        return item_shares(snapshot, groups)

    def _groups_of_items(self) -> Groups:
        keys, catalogue = self._setup.groups.items, self._world.items.catalogue
        if keys and self._item_groups[0] != len(catalogue):
            counts = self._world.start.ratings.item_counts
            sides = sides_of(self._world.people.slants)
            groups = item_groups(keys, catalogue, counts, sides, self._may_publish)
            self._item_groups = len(catalogue), groups
        return self._item_groups[1]
