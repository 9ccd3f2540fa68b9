"""What friends do to each other: pass on tips, and change each other's tastes."""

from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from mira.agents.population import Population
from mira.agents.social.influence import INFLUENCES, Influence
from mira.agents.social.networks import NETWORKS, EdgeList, Network
from mira.agents.social.ties import among, tips
from mira.core.arrays import NOTHING, Array, Bools
from mira.core.registry import Component
from mira.core.settings import Settings, invalid
from mira.core.streams import Streams
from mira.learn.curves import logistic

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NORMAL_TO_LOGISTIC = 1.702
"""The logistic of this times a standard normal value is nearly uniform."""


class SocietySettings(Settings):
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
    """Without `ties` it does nothing."""

    def __init__(
        self,
        settings: SocietySettings,
        ties: "csr_array | None",
        people: Population,
        streams: Streams,
    ) -> None:
        self.settings, self._ties, self.people, self.streams = settings, ties, people, streams
        founders = people.start.users[people.timetable.joins == 0]
        deviation = np.sqrt(np.square(founders).mean(dtype=float))
        self._gain = _NORMAL_TO_LOGISTIC / (deviation or 1)
        self._among: tuple[Array, csr_array] | None = None

    @property
    def ties(self) -> "csr_array | None":
        """Weights between the users who are present."""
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

    def convince(self, opinions: Array, where: Bools | bool = True) -> None:
        """Give people the tastes that these opinions stand for."""
        bounded = opinions.clip(1 - self.settings.certainty, self.settings.certainty)
        np.copyto(self.people.tastes, np.log(bounded / (1 - bounded)) / self._gain, where=where)

    def pass_tips(self, step: int) -> None:
        """Some visitors take an unseen item that a friend liked, if there is one."""
        if not self.settings.word_of_mouth or (ties := self.ties) is None:
            return
        people, visits = self.people, self.people.visits
        users = np.flatnonzero(visits.visiting).astype(np.int32)
        users = users[self.streams("asking", step).uniform(users) < self.settings.word_of_mouth]
        favourites = np.where(people.available[people.favourites], people.favourites, NOTHING)
        seen, luck = people.histories.rows.take(users), self.streams("tips", step)
        visits.items[users] = items = tips(ties, users, seen, favourites, len(people.genres), luck)
        tipped = users[items != NOTHING]
        visits.tipped[tipped] = visits.organic[tipped] = True

    def influence(self, step: int) -> None:
        if self.settings.influence.name == "none" or (ties := self.ties) is None:
            return
        before = self.opinions
        rule, luck = self.settings.influence.build(), self.streams("meetings", step)
        after = rule.sway(before.copy(), ties, luck)  # A rule may work in place.
        self.convince(after, where=after != before)
