"""What friends do to each other: pass on tips, and change each other's tastes."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from mira.agents.behaviour.context import RuleContext
from mira.agents.population import Population
from mira.agents.social.influence import INFLUENCES, Influence
from mira.agents.social.networks import NETWORKS, EdgeList, Network, Nodes
from mira.agents.social.ties import among, extended, tie, ties_from, tips
from mira.core.arrays import NOTHING, Array, Bools, Ints
from mira.core.registry import Component
from mira.core.settings import Settings, invalid
from mira.learn.curves import logistic

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NORMAL_TO_LOGISTIC = 1.702
"""The logistic of this times a standard normal value is nearly uniform."""


class SocietySettings(Settings):
    """Who knows whom, and what friends do to each other."""

    network: Annotated[Component[Network], NETWORKS] = NETWORKS.default("none")
    """Who knows whom."""
    word_of_mouth: float = Field(0.0, ge=0, le=1)
    """The share of visits on which a user looks for an item that a friend has lately liked."""
    influence: Annotated[Component[Influence], INFLUENCES] = INFLUENCES.default("none")
    """How friends change each other's tastes."""
    certainty: float = Field(0.999, gt=0.5, le=1 - 1e-9)
    """Influence takes no opinion beyond this, or below 1 minus this. The default keeps a trait
    within about four deviations."""

    @model_validator(mode="after")
    def _check_network(self) -> Self:
        social = self.word_of_mouth or self.influence.name != "none"
        if social and "network" not in self.model_fields_set:
            raise invalid('friends need a network; name one, such as "small-world".', "network")
        if isinstance(self.network.settings, EdgeList) and self.network.settings.path is None:
            raise invalid("should name the file of ties.", "network.path")
        return self


class Society:
    """The ties between users, and what travels along them. Without a network it does nothing.

    Args:
        settings: Those in force.
        people: The population.
        nodes: Given a number n, returns the first n users for a network to connect.

    Attributes:
        connected: How many users there were when the present network was made.
        later_pairs, later_weights: The (ties, 2) users and the weights of ties made since.
    """

    STATE = ("connected", "later_pairs", "later_weights")
    later_pairs: Ints
    later_weights: Array
    _ties: "csr_array | None"
    _among: "tuple[Array, csr_array] | None"

    def __init__(
        self, settings: SocietySettings, people: Population, nodes: Callable[[int], Nodes]
    ) -> None:
        self.settings, self.people, self._nodes = settings, people, nodes
        founders = people.start.tastes[: people.n_joined]
        deviation = np.sqrt(np.square(founders).mean(dtype=float)) if founders.size else 0
        self._gain = _NORMAL_TO_LOGISTIC / (deviation or 1)
        self._made: object = None
        self._start_network()

    @property
    def ties(self) -> "csr_array | None":
        """(users, users) weights between those who are present."""
        if self._ties is None:
            return None
        present = self.people.present
        if self._among is None or not np.array_equal(self._among[0], present):
            self._among = present.copy(), among(self._ties, present)
        return self._among[1]

    @property
    def opinions(self) -> Array:
        """(users, traits): each trait as an opinion in [0, 1], through a logistic map."""
        return logistic(self._gain * self.people.tastes.astype(float))

    def set_opinions(self, opinions: Array, where: Bools | bool = True) -> None:
        """Give people the tastes that (users, traits) opinions stand for, `where` it is true."""
        bounded = opinions.clip(1 - self.settings.certainty, self.settings.certainty)
        np.copyto(self.people.tastes, np.log(bounded / (1 - bounded)) / self._gain, where=where)

    def adopt(self, settings: SocietySettings) -> None:
        """Apply scheduled settings. If they name another network, it replaces all ties."""
        old, self.settings = self.settings, settings
        if settings.network != old.network:
            self._start_network()

    def add_newcomers(self) -> None:
        """Connect the users who were added. No tie between earlier users changes."""
        if self._ties is None or (first := self._ties.shape[0]) == len(self.people):
            return
        network, nodes = self.settings.network.build(), self._nodes(len(self.people))
        if hasattr(network, "join"):
            pairs = network.join(nodes, self._ties, self.people.streams("newcomers' ties", first))
            weights = np.ones(len(pairs))
        else:
            whole = network.connect(nodes, self.people.streams("network"))
            pairs, weights = (
                ties_from(whole, first) if whole is not None else (self.later_pairs[:0], np.ones(0))
            )
        kept = (pairs.max(axis=1) >= first) & (pairs.min(axis=1) != NOTHING)
        self.later_pairs = np.concatenate([self.later_pairs, pairs[kept]])
        self.later_weights = np.concatenate([self.later_weights, weights[kept]])
        self._extend(pairs[kept], weights[kept])

    def restored(self) -> None:
        """Make the ties that the saved state describes."""
        self._connect()
        self._extend(self.later_pairs, self.later_weights)

    def pass_tips(self, step: int) -> None:
        """Give some visitors an item that a friend liked, if there is one that they can take."""
        if not self.settings.word_of_mouth or (ties := self.ties) is None:
            return
        people, visits, streams = self.people, self.people.visits, self.people.streams
        users = np.flatnonzero(visits.visiting).astype(np.int32)
        users = users[streams("asking", step).uniform(users) < self.settings.word_of_mouth]
        favourites = np.where(people.items.available[people.favourites], people.favourites, NOTHING)
        excluded, rng = people.excluded(users), streams("tips", step)
        visits.tips[users] = items = tips(ties, users, excluded, favourites, len(people.items), rng)
        visits.organic[users[items != NOTHING]] = True

    def influence(self, step: int) -> None:
        """Let friends change each other's tastes, by one round of the rule of influence."""
        people, rule = self.people, self.settings.influence
        if rule.name == "none" or not people.tastes.size or (ties := self.ties) is None:
            return
        before, rng = self.opinions, people.streams("meetings", step)
        context = RuleContext(np.arange(len(people), dtype=np.int32), step, people)
        # The rule gets a copy, since it may work in place.
        after = context.call(rule.build(), "sway", before.copy(), ties, rng)
        self.set_opinions(after, where=after != before)

    def _start_network(self) -> None:
        self.connected = len(self.people)
        self.later_pairs, self.later_weights = np.zeros((0, 2), np.int32), np.zeros(0)
        self._connect()

    def _connect(self) -> None:
        self._among = None
        network = self.settings.network
        if self._made != (network, self.connected):
            nodes, rng = self._nodes(self.connected), self.people.streams("network")
            self._ties = network.build().connect(nodes, rng)
            self._made = network, self.connected

    def _extend(self, pairs: Ints, weights: Array) -> None:
        if self._ties is not None and self._ties.shape[0] < (size := len(self.people)):
            self._ties = extended(self._ties, tie(pairs, weights, size))
            self._made = self._among = None
