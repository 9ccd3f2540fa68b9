"""What friends do to each other: pass on tips, change each other's tastes, and part."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from mira.agents.behaviour.context import RuleContext
from mira.agents.checks import require_mutual
from mira.agents.population import Population
from mira.agents.social.influence import INFLUENCES, Influence
from mira.agents.social.networks import NETWORKS, EdgeList, Network, Nodes, is_directed
from mira.agents.social.rewiring import Change, Rewiring
from mira.agents.social.suggestions import FRIEND_RECOMMENDERS, Accounts, FriendRecommender
from mira.agents.social.ties import among, extended, listed, tie, tips
from mira.agents.social.unfollowing import UNFOLLOWINGS, Unfollowing
from mira.core.arrays import NOTHING, Array, Bools, Ints
from mira.core.guard import blaming
from mira.core.histories import Histories
from mira.core.registry import Component
from mira.core.settings import Settings, invalid, is_builtin
from mira.learn.curves import logistic

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NORMAL_TO_LOGISTIC = 1.702
"""The logistic of this times a standard normal value is nearly uniform."""

_Recommender = Annotated[Component[FriendRecommender], FRIEND_RECOMMENDERS]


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
    unfollowing: Annotated[Component[Unfollowing], UNFOLLOWINGS] = UNFOLLOWINGS.default("none")
    """Which ties visitors end."""
    replacement: _Recommender = FRIEND_RECOMMENDERS.default("random")
    """The friend recommender that finds a new tie for each that a user ends, or "none"."""
    friend_recommender: _Recommender = FRIEND_RECOMMENDERS.default("none")
    """Whom the platform suggests to each visitor."""
    acceptance: float = Field(0.1, ge=0, le=1)
    """The chance that a visitor accepts the suggested friend."""
    swap: bool = True
    """Whoever accepts a friend gives up a random other one, so that the number of ties holds."""

    @model_validator(mode="after")
    def _check_network(self) -> Self:
        rules = self.influence, self.unfollowing, self.friend_recommender
        social = self.word_of_mouth or any(rule.name != "none" for rule in rules)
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
        directed: Whether ties run one way.
        starts, friends, weights: The ties as compressed sparse rows. They are empty until a tie
            changes, since the network can make the first ones again.
        made, dropped: How many ties visitors made and ended in the latest step.
    """

    STATE = ("connected", "directed", "starts", "friends", "weights", "made", "dropped")
    directed: bool
    starts: Ints
    friends: Ints
    weights: Array
    _ties: "csr_array | None"
    _among: "tuple[Array, csr_array] | None"

    def __init__(
        self, settings: SocietySettings, people: Population, nodes: Callable[[int], Nodes]
    ) -> None:
        self.settings, self.people, self._nodes = settings, people, nodes
        founders = people.start.tastes[: people.n_joined]
        deviation = np.sqrt(np.square(founders).mean(dtype=float)) if founders.size else 0
        self._gain = _NORMAL_TO_LOGISTIC / (deviation or 1)
        self._opinion_unit = float(people.axis.opinions(founders).std(dtype=float)) or 1.0
        self._generated: object = None
        self.made = self.dropped = 0
        self._start_network()

    @property
    def ties(self) -> "csr_array | None":
        """(users, users) weights between those who are present. A row is whom a user follows."""
        if self._ties is None:
            return None
        present = self.people.present
        if self._among is None or not np.array_equal(self._among[0], present):
            self._among = present.copy(), among(self._ties, present)
        return self._among[1]

    @property
    def n_ties(self) -> int:
        """The number of ties between those who are present. A mutual one counts once."""
        return 0 if self.ties is None else int(self.ties.nnz) // (1 if self.directed else 2)

    def pairs(self) -> tuple[Ints, Array]:
        """Return those ties as (ties, 2) users, a follower first, and their (ties,) weights."""
        if self.ties is None:
            return np.zeros((0, 2), np.int32), np.zeros(0)
        return listed(self.ties, self.directed)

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
        pairs, weights = np.zeros((0, 2), np.int32), np.zeros(0)
        if hasattr(network, "join"):
            pairs = network.join(nodes, self._ties, self.people.streams("newcomers' ties", first))
            weights = np.ones(len(pairs))
        elif (whole := network.connect(nodes, self.people.streams("network"))) is not None:
            pairs, weights = listed(whole, self.directed)
        kept = (pairs.max(axis=1) >= first) & (pairs.min(axis=1) != NOTHING)
        self._add(tie(pairs[kept], weights[kept], len(self.people), self.directed))

    def restored(self) -> None:
        """Make the ties that the saved state describes."""
        if size := len(self.starts[1:]):
            from scipy.sparse import csr_array

            self._ties = csr_array((self.weights, self.friends, self.starts), shape=(size, size))
            self._generated = self._among = None
        else:
            self._connect()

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
        everyone = np.arange(len(people), dtype=np.int32)
        context = RuleContext(everyone, step, people, directed=self.directed)
        # The rule gets a copy, since it may work in place.
        after = context.call(rule.build(), "sway", before.copy(), ties, rng)
        self.set_opinions(after, where=after != before)

    def rewire(self, step: int, log: Histories) -> None:
        """Let visitors unfollow, and then accept friends suggested from the platform's `log`."""
        settings, people = self.settings, self.people
        self.made = self.dropped = 0

        def rewiring() -> Rewiring:
            assert self.ties is not None
            users = np.flatnonzero(people.visits.visiting & people.present).astype(np.int32)
            context = RuleContext(users, step, people, directed=self.directed)
            return Rewiring(Accounts(self.ties, people.present, log), context)

        if self._ties is not None and settings.unfollowing.name != "none":
            opinions = people.opinions / self._opinion_unit
            self._apply(rewiring().unfollow(settings.unfollowing, settings.replacement, opinions))
        if self._ties is not None and (recommender := settings.friend_recommender).name != "none":
            self._apply(rewiring().recommend(recommender, settings.acceptance, settings.swap))

    def _apply(self, change: Change) -> None:
        self.made, self.dropped = self.made + change.made, self.dropped + change.dropped
        if change.made or change.dropped:
            self._add(change.weights)

    def _add(self, weights: "csr_array") -> None:
        assert self._ties is not None
        self._ties = ties = extended(self._ties, weights)
        self.starts, self.friends, self.weights = ties.indptr, ties.indices, ties.data
        self._generated = self._among = None

    def _start_network(self) -> None:
        self.connected = len(self.people)
        self.starts = self.friends = np.zeros(0, np.int32)
        self.weights = np.zeros(0)
        self._connect()

    def _connect(self) -> None:
        self._among = None
        network = self.settings.network
        if self._generated != (network, self.connected):
            nodes, rng = self._nodes(self.connected), self.people.streams("network")
            self._ties = network.build().connect(nodes, rng)
            self.directed = is_directed(network.settings, nodes)
            if self._ties is not None and not (self.directed or is_builtin(network.origin)):
                with blaming(network.culprit):
                    require_mutual(self._ties)
            self._generated = network, self.connected
