"""Measuring a simulation, which never changes it."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from mira.core.arrays import Rows
from mira.core.registry import Component
from mira.core.streams import Streams
from mira.learn.detector import detector_for
from mira.learn.factorization.factors import directions
from mira.metrics.definitions import Metric
from mira.metrics.snapshot import Group, Snapshot
from mira.modules.backends import Backend, HasUserVectors, Predicts
from mira.scenario.schema import EVERYONE
from mira.simulation.world import World

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Observer:
    STATE = ("histograms",)

    def __init__(self, world: World, streams: Streams) -> None:
        self._people = people = world.people
        self._detector = detector_for(people.scale)
        self.histograms = self._detector.histograms(world.data.ratings)
        everyone = np.arange(len(people), dtype=np.int32)
        self._groups = {EVERYONE: everyone} | world.cohorts
        draws = streams("sample").uniform(everyone)
        self._queues = [
            rows[np.argsort(draws[rows], kind="stable")] for rows in world.cohorts.values()
        ]
        self._pairing = streams("pairing")
        self._start_directions = directions(people.start.users)
        traits = people.start.items
        self._item_units = Rows.of_table(np.indices(traits.shape, np.int32)[1], traits).directions()

    def count_ratings(self) -> None:
        """Take in those of the latest step."""
        visits = self._people.visits
        raters = visits.raters
        self.histograms[raters, self._detector.bins(visits.ratings[raters])] += 1

    def snapshot(self, step: int, backend: Backend | None, ties: "csr_array | None") -> Snapshot:
        people, visits = self._people, self._people.visits
        return Snapshot(
            scale=people.scale,
            tastes=people.tastes,
            start_directions=self._start_directions,
            opening=people.truth(visits.vectors),
            extremity=people.extremity,
            present=people.present,
            arrived=people.timetable.joins <= step,
            rated=people.histories.rows,
            histograms=self.histograms,
            detector=self._detector,
            ties=ties,
            queues=self._queues,
            pairing=self._pairing,
            available=people.available,
            item_counts=people.item_counts,
            item_units=self._item_units,
            genres=people.genres,
            visiting=visits.visiting,
            organic=visits.organic,
            slates=visits.slates,
            positions=visits.positions,
            ratings=visits.ratings,
            affinities=visits.affinities,
            predict=backend.predict if isinstance(backend, Predicts) else None,
            user_vectors=backend.user_vectors if isinstance(backend, HasUserVectors) else None,
        )

    def measure(
        self, snapshot: Snapshot, metrics: Iterable[Component[Metric]]
    ) -> Iterator[tuple[str, str, float]]:
        """(group, metric, value), leaving out what is undefined."""
        built = {metric.name: metric.build() for metric in metrics}
        if snapshot.scale.is_clicks:
            built = {name: metric for name, metric in built.items() if not metric.needs_ratings}
        overall: dict[str, float | None] = {}
        for name, members in self._groups.items():
            group, values = Group(snapshot, members), overall
            if len(members) < len(self._people) or not overall:
                values = {key: metric.measure(group) for key, metric in built.items()}
                overall = overall or values
            if len(members):
                yield from ((name, key, v) for key, v in values.items() if v is not None)
