"""Building the world of one replicate: the truth, the cohorts, the ties and the first ratings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mira.agents.behaviour.habits import Habits
from mira.agents.behaviour.organic import browse
from mira.agents.membership import deal
from mira.agents.population import Population
from mira.agents.social.networks import Crowd, Network
from mira.agents.turnover import Timetable
from mira.core.arrays import Floats, Ints
from mira.core.dataset import Dataset
from mira.core.errors import MiraError
from mira.core.ratings import Ratings
from mira.core.registry import Component
from mira.core.scale import FIVE_STARS
from mira.core.streams import Streams
from mira.data.synthetic import numbered, synthetic_world
from mira.data.user_finder import UserFinder
from mira.modules.backends import require_suitable
from mira.real_world.fit import RealWorld, RealWorlds, Sample, draw_sample
from mira.scenario import Setup, WorldSettings

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Finder = Callable[[list[str]], Ints]


@dataclass(frozen=True, eq=False)
class World:
    """Users and items that arrive later have their indices from the start."""

    data: Dataset
    """The ids, the catalogue and the starting ratings: all that a recommender may see."""
    people: Population
    find: Finder
    cohorts: dict[str, Ints]
    networks: "dict[Component[Network], csr_array | None]"
    """The ties of each network that the setup or its schedule names."""


def build_world(setup: Setup, streams: Streams, real_worlds: RealWorlds) -> World:
    if setup.world.is_synthetic:
        data, people = _invent(setup, streams)
        whole, phi = data, np.zeros(len(people), np.float32)
    else:
        real = real_worlds(setup.world)
        for phase in setup.phases.values():
            require_suitable(phase.recommender.backend, real.data.ratings.scale)
        data, people, phi = _sample(setup, streams, real)
        whole = real.data
    finder = UserFinder(data.user_index, whole, whole is not data, real_worlds.say_once)
    cohorts = _join_cohorts(setup, people, finder, phi, streams)
    if setup.world.is_synthetic:
        data = replace(data, ratings=_first_ratings(setup, people, cohorts, streams))
    numbers = np.empty(len(people), np.int32)
    for number, members in enumerate(cohorts.values()):
        numbers[members] = number
    crowd = Crowd(people.start.users, numbers, finder.find, finder.ties)
    named = dict.fromkeys(phase.society.network for phase in setup.phases.values())
    networks = {network: network.build().connect(crowd, streams("network")) for network in named}
    return World(data, people, finder.find, cohorts, networks)


def _invent(setup: Setup, streams: Streams) -> tuple[Dataset, Population]:
    world = setup.world
    joins = _after(int(world.users), setup.arrivals("new_users"))
    debuts = _after(int(world.items), setup.arrivals("new_items"))
    later = len(debuts) - int(world.items)
    truth = synthetic_world(
        len(joins), int(world.items), world.traits, world.bias_deviation, streams, later
    )
    catalogue, factors, popularity = world.tastes.build().shape(truth, streams)
    none = np.zeros(0, np.int32)
    ratings = Ratings.collect(none, none, none, (len(joins), len(debuts)), FIVE_STARS)
    data = Dataset(ratings, numbered(len(joins)), catalogue)
    timetable = Timetable.of(joins, debuts, setup.turnover.item_lifetime, streams("item ages"))
    return data, Population(data, factors, popularity, timetable)


def _first_ratings(
    setup: Setup, people: Population, cohorts: dict[str, Ints], streams: Streams
) -> Ratings:
    """From organic visits at steps 0, -1, -2 and so on, which change nobody."""
    founders = {name: members[people.present[members]] for name, members in cohorts.items()}
    for step in range(0, -int(setup.world.history), -1):
        people.begin(step, 0)
        for name, users in founders.items():
            habits = Habits(setup.cohorts[name], people, streams, step)
            people.visits.items[users] = items = browse(people, users, streams("browse", step))
            people.visits.ratings[users] = habits.rate(users, items)
        people.remember()
    return people.histories.ratings(people.histories.rows.lengths)


def _sample(setup: Setup, streams: Streams, real: RealWorld) -> tuple[Dataset, Population, Floats]:
    sample = draw_sample(real, setup.world, streams)
    joins = _after(len(sample.phi), setup.arrivals("new_users"))
    if len(joins) > len(sample.phi):
        sample = _widen(sample, len(joins), real, setup.world, streams)
    data, arrivals = sample.data, setup.arrivals("new_items")
    debuts = np.zeros(len(data.catalogue), np.int32)
    if len(arrivals) >= len(debuts):
        raise MiraError(
            f"turnover.new_items would hold back {len(arrivals):,} items, but the data has only "
            f"{len(debuts):,}."
        )
    if len(arrivals):
        debuts[streams("new items").generator().permutation(len(debuts))[: len(arrivals)]] = (
            arrivals
        )
        data = replace(data, ratings=data.ratings.where(debuts[data.ratings.items] == 0))
    timetable = Timetable.of(joins, debuts, setup.turnover.item_lifetime, streams("item ages"))
    own = sample.own_styles, sample.activity
    return data, Population(data, sample.truth, sample.popularity, timetable, *own), sample.phi


def _widen(
    sample: Sample, total: int, real: RealWorld, settings: WorldSettings, streams: Streams
) -> Sample:
    """The same sample, followed in random order by further users without their ratings."""
    wide = draw_sample(real, settings.model_copy(update={"users": total, "history": 0}), streams)
    first = wide.data.find_users(sample.data.user_ids)
    later = streams("new users").generator().permutation(np.setdiff1d(np.arange(total), first))
    rows = np.concatenate([first, later])
    truth = sample.truth._replace(
        users=np.concatenate([sample.truth.users, wide.truth.users[later]]),
        user_biases=np.concatenate([sample.truth.user_biases, wide.truth.user_biases[later]]),
    )
    ids = [wide.data.user_ids[row] for row in rows]
    return sample._replace(
        data=replace(
            sample.data, ratings=replace(sample.data.ratings, n_users=total), user_ids=ids
        ),
        truth=truth,
        phi=wide.phi[rows],
        own_styles=wide.own_styles.take(rows),
        activity=wide.activity[rows],
    )


def _after(founders: int, arrivals: Ints) -> Ints:
    return np.concatenate([np.zeros(founders, np.int32), arrivals])


def _join_cohorts(
    setup: Setup, people: Population, finder: UserFinder, phi: Floats, streams: Streams
) -> dict[str, Ints]:
    """Newcomers are dealt by themselves, so that they change nothing about the founders."""
    listed = {
        name: finder.members(cohort.members)
        for name, cohort in setup.cohorts.items()
        if isinstance(cohort.members, Path)
    }

    def dealt(first: int, last: int, purpose: str) -> dict[str, Ints]:
        own = {name: rows[(first <= rows) & (rows < last)] - first for name, rows in listed.items()}
        cohorts = deal(setup.cohorts, own, phi[first:last], streams(purpose))
        return {name: members + first for name, members in cohorts.items()}

    founders = int(people.present.sum())
    early, late = dealt(0, founders, "cohorts"), dealt(founders, len(phi), "newcomers' cohorts")
    cohorts = {name: np.concatenate([early[name], late[name]]) for name in early}
    for name, members in cohorts.items():
        people.extremity[members] = setup.cohorts[name].style.build().extremity
    return cohorts
