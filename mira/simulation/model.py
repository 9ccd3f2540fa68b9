"""The Mesa model: one population and one recommender, step by step."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mesa
import numpy as np
from mesa.agent import AgentSet
from numpy.typing import ArrayLike

from mira.agents.roster import Roster
from mira.agents.settings import PLAIN
from mira.agents.social.society import Society
from mira.agents.user import User
from mira.core.arrays import NOTHING, Array, Ints
from mira.core.errors import MiraError
from mira.core.events import Taken
from mira.core.loader import load_installed
from mira.core.overrides import Overrides
from mira.core.state import export_state, restore_state
from mira.core.streams import Streams
from mira.metrics.snapshot import Snapshot
from mira.modules.cycle import Cycle
from mira.real_world.fit import RealWorlds
from mira.scenario import Scenario, ScenarioSource, load_scenario
from mira.scenario.schema import Phase
from mira.scenario.unused import warn_of_unused
from mira.simulation.observer import Observer
from mira.simulation.platform import Platform
from mira.simulation.saving import Identity, phase_tables, read_state, write_state
from mira.simulation.world import build_world

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd


class Simulation(mesa.Model):  # type: ignore[misc]
    """One arm and replicate of a scenario.

    `now` counts the steps taken, and `phase` holds the settings in force. `user_classes` gives
    cohorts, by name, a subclass of `User` in place of the one that their key `user` names.
    """

    STATE = ("now", "people", "platform", "observer")

    def __init__(
        self,
        scenario: ScenarioSource = None,
        *,
        arm: str | None = None,
        replicate: int = 0,
        cell: int = 0,
        overrides: Overrides | None = None,
        user_classes: Mapping[str, type[User]] | None = None,
        real_worlds: RealWorlds | None = None,
    ) -> None:
        load_installed()
        is_new, real_worlds = not isinstance(scenario, Scenario), real_worlds or RealWorlds()
        scenario = load_scenario(scenario, overrides)
        # Any replicate has a world, also one beyond those that a run would make.
        unit = scenario.unit(cell, arm, min(replicate, 0))._replace(replicate=replicate)
        setup = scenario.setups[cell, unit.arm]
        streams = Streams(setup.seed, replicate)
        world = build_world(setup, streams, real_worlds)
        if is_new:
            alike = [other for other in scenario.setups.values() if other.world == setup.world]
            warn_of_unused(alike, real_worlds.is_clicks, scenario.source)
        platform = Platform(setup, world.data, streams, world.people.truth)

        super().__init__(rng=int(streams("mesa").key))
        self._mesa_step, self.__dict__["step"] = self.step, self._guarded_step
        self.unit, self.setup, self.streams, self.now = unit, setup, streams, 0
        self.data, self.people, self._networks = world.data, world.people, world.networks
        self.platform, self.observer = platform, Observer(world, streams)
        named = {name: c.user.factory for name, c in setup.cohorts.items() if c.user.name != PLAIN}
        kinds: dict[str, Any] = named | dict(user_classes or {})
        self.roster = Roster(self, world.cohorts, kinds)
        self.cohorts = AgentSet(self.roster.cohorts.values(), random=self.random)
        self._snapshot: Snapshot | None = None
        self._is_open = False
        self._adopt(setup)
        self.people.begin(0, setup.recommender.slate)
        self._settle()

    @property
    def agents(self) -> AgentSet:
        """The users who are present."""
        self._enrol()
        return super().agents

    @property
    def agents_by_type(self) -> Any:
        self._enrol()
        return super().agents_by_type

    @property
    def agent_types(self) -> list[type]:
        return [kind for kind, agents in self.agents_by_type.items() if agents]

    @property
    def cycle(self) -> Cycle:
        """The recommender. A scheduled switch replaces it, and keeps its listeners."""
        return self.platform.cycle

    def step(self) -> None:
        self._meet(self.platform.serve(self.open_step(), self.now))

    def open_step(self) -> Ints:
        """The first half of a step: scheduled changes, arrivals, and who visits."""
        self._require_closed()
        self.now, self._is_open = self.now + 1, True
        if self.now in self.setup.schedule:
            self._change_to(self.setup.schedule[self.now])
        # Mesa's own generators, which a subclass of User may draw on, then survive a resume too.
        luck = self.streams("mesa", self.now)
        self.random.seed(int(luck.key))
        self.rng = luck.generator()
        self.people.begin(self.now, self.phase.recommender.slate)
        new = np.flatnonzero(self.people.timetable.debuts == self.now).astype(np.int32)
        self.platform.begin(self.now, self.people.available, new)
        self.roster.update(self.people.present)
        self.cohorts.do("arrive")
        return self._visitors()

    def admissible(self, slates: ArrayLike) -> Ints:
        """Slates from outside, a row of item indices for each visitor of the open step, without
        the items that are rated, not on offer or repeated. The rest move up.
        """
        if not self._is_open:
            raise MiraError("No step is open. Begin one with open_step.")
        visitors = self._visitors()
        shape = len(visitors), self.phase.recommender.slate
        items = checked_slates(slates, shape, len(self.data.catalogue))
        return self.platform.admissible(visitors, items)

    def close_step(self, slates: ArrayLike) -> None:
        """The second half, for an outside policy. Only what is `admissible` is shown."""
        self._meet(self.admissible(slates))

    def _meet(self, slates: Ints) -> None:
        """Visitors meet their slates, and their ratings return to the cycle."""
        people, visits, visitors = self.people, self.people.visits, self._visitors()
        if self.phase.recommender.enabled:
            visits.slates[visitors] = slates
        else:
            visits.organic[visitors] = True
        self.society.pass_tips(self.now)
        self.cohorts.do("step")
        self.cohorts.do("advance")
        self.society.influence(self.now)
        people.remember()
        raters = visits.raters
        columns = visits.items[raters], visits.ratings[raters], visits.positions[raters]
        self.platform.record(self.now, visitors, visits.slates[visitors], Taken(raters, *columns))
        self.observer.count_ratings()
        self._settle()

    @property
    def snapshot(self) -> Snapshot:
        """What metrics see. It is valid until the next step."""
        if self._snapshot is None:
            backend = self.platform.backend
            self._snapshot = self.observer.snapshot(self.now, backend, self.society.ties)
        return self._snapshot

    def measurements(self) -> Iterator[tuple[str, str, float]]:
        """(group, metric, value) for the present step, leaving out what is undefined."""
        due = [metric for metric in self.setup.metrics if self.now or not metric.build().is_rate]
        return self.observer.measure(self.snapshot, due)

    def metrics(self) -> "pd.DataFrame":
        """The present step's metrics, with a row per group."""
        import pandas as pd

        rows = pd.DataFrame(self.measurements(), columns=["group", "metric", "value"])
        return rows.pivot_table("value", index="group", columns="metric", sort=False)

    def user_table(self) -> dict[str, Array]:
        """Each user's state and latest outcomes, as columns. NaN means that nothing was taken."""
        people = self.people
        return {
            "cohort": self.roster.cohort_names,
            "present": people.present.copy(),
            "satisfaction": people.visits.affinities,
            "rating": people.visits.ratings,
            "mood": people.moods.copy(),
            "polarization": self.snapshot.phi,
            "extremity": people.extremity.copy(),
        } | {f"taste_{trait + 1}": values.copy() for trait, values in enumerate(people.tastes.T)}

    def graph(self) -> "nx.Graph[str]":
        """The ids of the users who are present, with their cohorts and weighted ties."""
        import networkx as nx

        graph: nx.Graph[str] = nx.Graph()
        graph.add_nodes_from((user.id, {"cohort": user.cohort}) for user in self.agents)
        if self.society.ties is not None:
            ids, ties = self.data.user_ids, self.society.ties.tocoo()
            ends = zip(ties.row, ties.col, ties.data.tolist(), strict=True)
            graph.add_weighted_edges_from((ids[a], ids[b], w) for a, b, w in ends if w and a < b)
        return graph

    def save(self, path: Path | str) -> None:
        """Write all state to an .npz file, for a simulation of the same setup to `restore`."""
        self._require_closed()
        arrays = export_state(self)
        for user, prefix in self.roster.stateful():
            arrays |= export_state(user, prefix)
        write_state(Path(path), self._identity(), arrays)

    def restore(self, path: Path | str) -> None:
        """Go on from a file that `save` wrote, in this release or an earlier one."""
        arrays = read_state(Path(path), self._identity(), self.data.ratings)
        self.now = int(arrays["now"])
        restore_state(self.people, arrays, "people.")
        self.platform.restore(arrays, "platform.", self.now)
        restore_state(self.observer, arrays, "observer.")
        self._adopt(self.setup.at(self.now))
        self._settle()
        for user, prefix in self.roster.stateful():
            restore_state(user, arrays, prefix)

    def close(self) -> None:
        """Free the model now. Mesa's reference cycles would otherwise wait for the collector."""
        self._leave_mesa()
        self.__dict__.clear()

    def _enrol(self) -> None:
        # Mesa may ask for the agents while the model is still being built.
        if hasattr(self, "roster") and not self.roster.is_wanted:
            self.roster.is_wanted = True
            self.roster.update(self.people.present)
            self._leave_mesa()

    def _guarded_step(self) -> None:
        """Once a step has raised, Mesa 3.5 skips all later ones in silence; so check outside it."""
        self._require_closed()
        self._mesa_step()

    def _require_closed(self) -> None:
        if self._is_open:
            raise MiraError(f"Step {self.now} is still open. End it with close_step.")

    def _visitors(self) -> Ints:
        return np.flatnonzero(self.people.visits.visiting).astype(np.int32)

    def _change_to(self, phase: Phase) -> None:
        """A style with another starting extremity resets what hardening has done."""
        for name, cohort in self.roster.cohorts.items():
            extremity = phase.cohorts[name].style.build().extremity
            if extremity != cohort.settings.style.build().extremity:
                self.people.extremity[cohort.members] = extremity
        self._adopt(phase)

    def _adopt(self, phase: Phase) -> None:
        self.phase, ties = phase, self._networks[phase.society.network]
        self.society = Society(phase.society, ties, self.people, self.streams)
        if any(cohort.boredom.name != "none" for cohort in phase.cohorts.values()):
            self.people.allow_boredom()

    def _settle(self) -> None:
        """Bring what follows from the state up to date."""
        self.roster.update(self.people.present)
        self._snapshot, self.running = None, self.now < self.setup.steps
        self._is_open = False
        self._leave_mesa()

    def _identity(self) -> Identity:
        kinds = [cohort.kind.__qualname__ for cohort in self.roster.cohorts.values()]
        phases = phase_tables(self.setup)
        return Identity(self.setup.seed, self.unit.replicate, phases, kinds, self.data.digest())

    def _leave_mesa(self) -> None:
        """Mesa 3.3 counts agents in a class-level table, which would keep every model alive."""
        getattr(mesa.Agent, "_ids", {}).pop(self, None)


def checked_slates(slates: ArrayLike, shape: tuple[int, int], n_items: int) -> Ints:
    """Kernels trust their indices, so those from outside pass through here."""
    wanted = f"Slates must be whole numbers from -1 to {n_items - 1} in an array of shape {shape}"
    try:
        items = np.asarray(slates)
    except ValueError:
        raise MiraError(f"{wanted}. Pad short rows with -1.") from None
    if items.shape != shape or items.dtype.kind not in "iu":
        raise MiraError(f"{wanted}, not {items.dtype} of shape {items.shape}.")
    if (strays := items[(items < NOTHING) | (items >= n_items)]).size:
        raise MiraError(f"{wanted}, not {strays[0]}.")
    return np.ascontiguousarray(items, np.int32)
