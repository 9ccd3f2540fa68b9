"""The Mesa model: a world of people and items, and the platform that serves them, step by step."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mesa
import numpy as np
from mesa.agent import AgentSet
from numpy.typing import ArrayLike

from mira.agents.behaviour.settings import PLAIN
from mira.agents.creator import CreatorRoster
from mira.agents.creators.table import creator_table
from mira.agents.roster import Roster
from mira.agents.social.ties import rows_of
from mira.agents.user import User
from mira.core.arrays import NOTHING, Array, Ints
from mira.core.dataset import Dataset
from mira.core.errors import MiraError
from mira.core.loader import load_installed
from mira.core.overrides import Overrides
from mira.core.state import export_state, restore_state
from mira.core.streams import Streams
from mira.learn.ranking.candidates import put_rows
from mira.metrics.snapshot import Snapshot
from mira.modules.cycle import Cycle
from mira.real_world.fit import RealWorlds
from mira.scenario import Scenario, ScenarioSource, load_scenario
from mira.scenario.unused import warn_of_unused
from mira.simulation import format_1, views
from mira.simulation.engine import Engine
from mira.simulation.observer import Observer
from mira.simulation.outgrown import explaining_growth
from mira.simulation.platform import Platform
from mira.simulation.saving import Identity, phase_tables, read_state, write_state
from mira.simulation.world import World

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd


class Simulation(Engine):
    """One arm and replicate of a scenario, as a Mesa model.

    Args:
        scenario: Its tables, its file, the name of a shipped one, or None for the demo.
        arm: By default the first.
        replicate: Any number from 0, also beyond those that a run would make.
        cell: The sweep's cell.
        overrides: Dotted keys with values, or strings of the form KEY=VALUE.
        user_classes: A subclass of `User` for some cohorts, in place of their key `user`.
        real_worlds: Data sets that are already fitted, to share between simulations.
        rng: A seed or a NumPy generator, in place of the scenario's `seed`.

    Attributes:
        phase: The settings in force.
        people: The true state of the users, a `Population`.
        items: That of the items, an `ItemPool`.
        society: That of the ties, a `Society`.
        creators: The `CreatorPool`, or None if the scenario has no creators.
        platform: The recommender, with its own log.
        cohorts: An `AgentSet` of the cohorts, which step their members.
        datacollector: A few figures for every step. Replace it to collect others yourself.
    """

    _snapshot: Snapshot | None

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
        rng: Any = None,
    ) -> None:
        load_installed()
        is_new, self._real_worlds = not isinstance(scenario, Scenario), real_worlds or RealWorlds()
        scenario = self._real_worlds.settled(load_scenario(scenario, overrides))
        self.unit = scenario.unit(cell, arm, min(replicate, 0))._replace(replicate=replicate)
        self.setup = setup = scenario.course(cell, self.unit.arm, replicate)
        self.streams = Streams(setup.seed if rng is None else _seed_of(rng), replicate)
        super().__init__(rng=int(self.streams("mesa").key))
        named = {name: c.user.factory for name, c in setup.cohorts.items() if c.user.name != PLAIN}
        self._kinds: dict[str, Any] = named | dict(user_classes or {})
        self._may_publish = (
            scenario.has_hooks or scenario.has_creators or type(self) is not Simulation
        )
        self._build()
        if is_new and type(self) is Simulation:  # A subclass may give any setting an effect.
            alike = [
                setup,
                *(other for other in scenario.every_setup if other.world == setup.world),
            ]
            warn_of_unused(alike, self._real_worlds.is_clicks, scenario.source)
        self._refresh()
        self.hooks = {hook.name: hook.build(self) for hook in setup.hooks}
        self.datacollector = self._collector = self._new_collector()

    @property
    def now(self) -> int:
        """The number of steps begun, which is Mesa's `steps`."""
        return int(self.steps)

    @property
    def time_now(self) -> np.datetime64 | None:
        """With a calendar, the moment in UTC at which the latest step began."""
        return self.world.calendar.time(self.now) if self.world.calendar else None

    @property
    def data(self) -> Dataset:
        """The users' ids and the catalogue as they are now, with the starting ratings."""
        return self.world.data

    @property
    def cycle(self) -> Cycle:
        """The recommender. A scheduled switch replaces it, and keeps its listeners."""
        return self.platform.cycle

    def step(self) -> None:
        """Open a step, and close it with the platform's own slates."""
        self.open_step()
        self.close_step()

    def open_step(self) -> Ints:
        """Begin a step: scheduled changes, hooks and arrivals. Return the visitors' rows."""
        self.require_closed()
        with self._explaining_growth():
            return self._open_step()

    def _open_step(self) -> Ints:
        self._set_clock(self._closed + 1)
        step, people, self._is_open = self.now, self.people, True
        if step in self.setup.schedule:
            self.world.adopt(self.setup.schedule[step], self.phase)
            self._use_phase()
        # Mesa's own generators, which agents may draw on, then survive a resume too.
        stream = self.streams("mesa", step)
        self.random.seed(int(stream.key))
        self.rng = stream.generator()
        for hook in self.hooks.values():
            hook.before_step(self)
        self.world.admit(step)
        new = self.items.begin(step)
        self._resize()
        people.visits = people.no_visits(self.phase.recommender.slate)
        if self.world.returns:
            people.visits.wants = self.world.returns.open(step, len(people))
        self.platform.begin(step, self.items.available, new)
        self.roster.update(people.present)
        self.cohorts.do("arrive")
        self._visitors = np.flatnonzero(people.visits.visiting).astype(np.int32)
        return self._visitors.copy()

    def admissible(self, slates: ArrayLike) -> Ints:
        """Return slates from outside without the items that are rated, not on offer or repeated.

        Args:
            slates: A row of item indices, padded with -1, for each visitor of the open step.
        """
        self._require_open()
        shape = len(self._visitors), self.phase.recommender.slate
        items = checked_slates(slates, shape, len(self.items))
        return self.platform.admissible(self._visitors, items)

    def close_step(self, slates: ArrayLike | None = None) -> None:
        """End the open step: visitors meet their slates, and the platform logs what they did.

        Args:
            slates: An outside policy's, of which only what is `admissible` is shown. By default
                the platform serves its own.
        """
        self._require_open()
        with self._explaining_growth():
            self._close_step(slates)

    def _close_step(self, slates: ArrayLike | None) -> None:
        step, people, visits, visitors = self.now, self.people, self.people.visits, self._visitors
        self.forget_snapshot()  # Or it would keep the last step's arrays through a retraining.
        self._tell_ties()
        shown = self.platform.serve(visitors, step) if slates is None else self.admissible(slates)
        if self.phase.recommender.enabled:
            put_rows(visits.slates, visitors, shown)
        else:
            visits.organic[visitors], shown = True, shown[:, :0]
        self.society.pass_tips(step)
        self._is_visiting = True
        for stage in "step", "advance":
            self.cohorts.do(stage)
            self._call_others(stage)
        self._is_visiting = False
        self.society.influence(step)
        taken = visits.finish()
        people.remember(taken.users, taken.items, taken.ratings)
        self.items.count_showings(shown)
        self.platform.record(step, visitors, shown, taken)
        self.society.rewire(step, self.platform.log.histories)
        self.observer.count_ratings(taken)
        self.creator_roster.step()
        self._resize()
        self._refresh()
        for hook in self.hooks.values():
            hook.after_step(self)
        self._resize()
        self.forget_snapshot()
        self._collector.collect(self)

    def require_closed(self) -> None:
        """Refuse to go on while a step is open."""
        if self._is_open:
            raise MiraError(f"Step {self.now} is still open. End it with close_step.")

    def require_visits(self) -> None:
        """Refuse a user's action outside the part of a step in which agents act."""
        if not self._is_visiting:
            raise MiraError("A user acts only within the simulation's own `step` or `close_step`.")

    @property
    def snapshot(self) -> Snapshot:
        """What metrics see. It is valid until the next step."""
        if self._snapshot is None:
            cohorts = list(self.roster.cohorts.values())
            self._snapshot = self.observer.snapshot(self.now, self.platform.backend, cohorts)
        return self._snapshot

    def forget_snapshot(self) -> None:
        """Let the next `snapshot` see a change that was made between steps."""
        self._snapshot = None

    def measurements(self) -> Iterator[tuple[str, str, float]]:
        """Yield (group, metric, value) for the present step, leaving out what is undefined."""
        due = [metric for metric in self.setup.metrics if self.now or not metric.build().is_rate]
        with self._explaining_growth():
            yield from self.observer.measure(self.snapshot, due)
        yield from self.observer.measure_items(self.snapshot)

    def metrics(self) -> "pd.DataFrame":
        """Return the present step's metrics, with a row per group and a column per metric."""
        import pandas as pd

        rows = pd.DataFrame(self.measurements(), columns=["group", "metric", "value"])
        return rows.pivot_table("value", index="group", columns="metric", sort=False)

    def user_table(self) -> dict[str, Array]:
        """Return each user's state, latest outcomes and attributes, and hooks' columns."""
        table = views.user_table(self.people, self.roster.cohort_names, self.snapshot.phi)
        return views.with_columns(table, [hook.user_columns(self) for hook in self.hooks.values()])

    def item_table(self) -> dict[str, Array]:
        """Return each item's title, dates, counts and attributes, as columns."""
        return views.item_table(self.items, self.people.slants)

    def creator_table(self) -> dict[str, Array]:
        """Return what each creator saw in the latest step, and what they did, as columns."""
        return creator_table(self.creators)

    def step_table(self) -> dict[str, Any]:
        """Return the present step's counts, and hooks' columns."""
        table: dict[str, Any] = {
            name: report(self) for name, report in views.STEP_REPORTERS.items()
        }
        table |= {} if self.time_now is None else {"time": self.time_now}
        return views.with_columns(table, [hook.step_columns(self) for hook in self.hooks.values()])

    def graph(self) -> "nx.Graph[str]":
        """Return the ids of the users who are present, with their cohorts and weighted ties.

        A directed network gives a `DiGraph`, whose edges lead from the follower to the followed.
        """
        return views.graph(self.people, self.roster.cohort_names, self.society)

    def save(self, path: Path | str) -> None:
        """Write all state to `path`, as .npz, for a simulation of the same setup to restore."""
        self.require_closed()
        self._resize()
        kinds = [type(agent).__qualname__ for agent in self.others.values()]
        own = {"now": self.now, "next_id": self.next_id}
        arrays = own | {"other_ids": np.array(list(self.others), int), "other_types": kinds}
        others = {f"others.{number}.": agent for number, agent in self.others.items()}
        for prefix, part in (self._parts() | {"platform.": self.platform} | others).items():
            arrays |= export_state(part, prefix)
        for agent, prefix in *self.roster.stateful(), *self.creator_roster.stateful():
            arrays |= export_state(agent, prefix)
        write_state(Path(path), self._identity(), arrays)

    def restore(self, path: Path | str) -> None:
        """Resume from what `save` wrote to `path`, in this release or an earlier one."""
        arrays, format = read_state(Path(path), self._identity())
        self.roster.clear()
        self.creator_roster.clear()
        if self.now or (len(self.people), len(self.items)) != self._start_sizes:
            has_agents, listeners = self.roster.has_agents, self.cycle.listeners
            self._build()
            self.roster.has_agents, self.cycle.listeners = has_agents, listeners
            self.creator_roster.has_agents |= has_agents
        if format == 1:
            format_1.upgrade(arrays, self.world)
        self._set_clock(now := int(arrays["now"]))
        self._use_phase()
        self.world.add_users(len(arrays["people.present"]), self.phase)
        restore_state(self.items, arrays, "items.")
        self._resize()
        self.society.settings = self.phase.society
        for prefix, part in self._parts().items():
            restore_state(part, arrays, prefix)
        self.platform.restore(arrays, "platform.", now)
        self._restore_others(arrays)
        self._refresh()
        for agent, prefix in *self.roster.stateful(), *self.creator_roster.stateful():
            restore_state(agent, arrays, prefix)
        old, self._collector = self._collector, self._new_collector()
        if self.datacollector is old:
            self.datacollector = self._collector

    def close(self) -> None:
        """Free the model now. Mesa's reference cycles would otherwise wait for the collector."""
        if hasattr(self, "world"):
            self.world.__dict__.clear()
        self.__dict__.clear()

    def _build(self) -> None:
        setup = self.setup
        self.world = world = World(setup, self.streams, self._real_worlds)
        self.people, self.items, self.society = world.people, world.items, world.society
        repeats, clock = setup.world.repeats, world.calendar.clock if world.calendar else None
        streams = self.streams
        if number := setup.recommender.stream:
            streams = Streams(int(streams("recommender", number).key), streams.replicate)
        self.platform = Platform(
            setup, world.start, streams, self.people, repeats, clock, labelled=world.labelled
        )
        self.observer = Observer(setup, world, self._may_publish)
        self.roster = Roster(self, list(setup.cohorts), world.cohorts, self._kinds)
        self.creators, self.creator_roster = world.creators, CreatorRoster(self, world.creators)
        self.cohorts = AgentSet(self.roster.cohorts.values(), random=self.random)
        self._sizes = self._start_sizes = len(self.people), len(self.items)
        self._is_visiting = False
        self._use_phase()
        self.people.visits = self.people.no_visits(setup.recommender.slate)

    def _new_collector(self) -> mesa.DataCollector:
        """Its rows start at the present step, which after `restore` need not be 0."""
        collector = mesa.DataCollector({"step": "now"} | views.STEP_REPORTERS)
        collector.collect(self)
        return collector

    def _use_phase(self) -> None:
        self.phase = self.setup.at(self.now)
        if self.creators:
            self.creators.adopt(self.phase.creators)
        if any(cohort.boredom.name != "none" for cohort in self.phase.cohorts.values()):
            self.people.allow_boredom()

    def _resize(self) -> None:
        """Tell every part about the users and items that were added."""
        if (sizes := (len(self.people), len(self.items))) != self._sizes:
            if sizes[0] != self._sizes[0]:
                self.roster.assign(self.world.cohorts)
                self.observer.add_users()
            self.people.resize()
            self.platform.grow(self.people.ids, self.items.catalogue)
            self._sizes = sizes

    def _refresh(self) -> None:
        """Update the agents, the snapshot and `running` after the state has changed."""
        self.roster.update(self.people.present)
        self.creator_roster.update()
        self._tell_ties()
        self.forget_snapshot()
        self._closed, self._is_open, self.running = self.now, False, self.now < self.setup.steps

    def _tell_ties(self) -> None:
        if self.platform.ties and (ties := self.society.ties) is not None:
            self.platform.ties.renew(rows_of(ties))

    def _explaining_growth(self) -> AbstractContextManager[None]:
        return explaining_growth(self.items, self._start_sizes[1])

    def _require_open(self) -> None:
        if not self._is_open:
            raise MiraError("No step is open. Begin one with open_step.")

    def _parts(self) -> dict[str, object]:
        """What has state, apart from the platform and the agents, by the prefix of its keys."""
        parts = {name: getattr(self, name) for name in ("items", "people", "society", "observer")}
        parts |= {"returns": self.world.returns} if self.world.returns else {}
        parts |= {"creators": self.creators} if self.creators else {}
        parts |= {f"hooks.{name}": hook for name, hook in self.hooks.items()}
        return {f"{name}.": part for name, part in parts.items()}

    def _identity(self) -> Identity:
        kinds = [cohort.kind.__qualname__ for cohort in self.roster.cohorts.values()]
        seed, replicate, data = self.streams.seed, self.unit.replicate, self.world.start.digest()
        return Identity(seed, replicate, phase_tables(self.setup), kinds, data)


def _seed_of(rng: Any) -> int:
    is_seed = isinstance(rng, int | np.integer)
    return int(rng if is_seed else np.random.default_rng(rng).integers(2**63))


def checked_slates(slates: ArrayLike, shape: tuple[int, int], n_items: int) -> Ints:
    """Return slates from outside as int32 indices, or refuse them. Kernels trust their indices."""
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
