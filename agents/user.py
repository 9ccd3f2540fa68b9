"""A user: a Mesa agent whose attributes show one row of the population's arrays."""

from numbers import Real
from typing import Any, ClassVar

import mesa
import numpy as np

from mira.agents.behaviour.habits import Habits
from mira.agents.population import Population
from mira.core.arrays import NOTHING, Floats, Ints
from mira.core.errors import MiraError
from mira.core.guard import OutputError, blaming, finite


class User(mesa.Agent):  # type: ignore[misc]
    """Values that concern the latest step are None if the user took nothing in it.

    A subclass may override `choose` and `rate`, which are then called user by user.
    """

    STATE: ClassVar[tuple[str, ...]] = ()
    """A subclass's own attributes, for `Simulation.save` to keep."""

    def __init__(self, model: mesa.Model, row: int, cohort: str) -> None:
        super().__init__(model)
        self.row, self.cohort, self.unique_id = row, cohort, row + 1

    def choose(self, slate: list[str]) -> str | None:
        """The id of the item to take, or None. By default, as the cohort's choice rule has it."""
        if not slate:
            return None
        position = self._habits.choose(self._rows, self._items(*slate)[None])[0]
        return None if position == NOTHING else slate[position]

    def rate(self, item: str) -> float:
        """A rating on the data's scale. By default, as the cohort's style has it."""
        return float(self._habits.rate(self._rows, self._items(item))[0])

    def affinity(self, item: str) -> float:
        """How much the user truly likes an item now."""
        return float(self._people.affinity(self._rows, self._items(item))[0])

    def genres(self, item: str) -> list[str]:
        return list(self.model.data.catalogue.genres_of(self._items(item)[0]))

    def checked_position(self) -> int:
        """Where the item that `choose` names stands in the slate."""
        slate = self.slate
        with blaming(f"{type(self).__name__}.choose"):
            item = self.choose(list(slate))
            if item is not None and not (isinstance(item, str) and item in slate):
                raise OutputError(f"{item!r}, which is not an id in the slate of user '{self.id}'")
        return NOTHING if item is None else slate.index(item)

    def checked_rating(self) -> float:
        scale = self._people.scale
        # The ends of a scale need not be exact in the float32 of a default rating.
        low, high = np.float32(scale.low), np.float32(scale.high)
        with blaming(f"{type(self).__name__}.rate"):
            rating = self.rate(str(self.item))
            if not isinstance(rating, Real) or not low <= np.float32(rating) <= high:
                raise OutputError(f"{rating!r}, which is not on the scale of {scale}")
        return float(rating)

    @property
    def id(self) -> str:
        """The user's id in the data."""
        return str(self.model.data.user_ids[self.row])

    @property
    def settings(self) -> Any:
        """Those of a subclass that the cohort names under `user`."""
        return self._habits.settings.user.settings

    @property
    def taste(self) -> Floats:
        """A copy, so that what a DataCollector has stored does not drift. Assign to change it."""
        return np.array(self._people.tastes[self.row])

    @taste.setter
    def taste(self, taste: Floats) -> None:
        with blaming(f"An assignment to {type(self).__name__}.taste"):
            self._people.tastes[self.row] = finite(taste, "values", np.shape(taste))

    @property
    def extremity(self) -> float:
        return float(self._people.extremity[self.row])

    @extremity.setter
    def extremity(self, extremity: float) -> None:
        with blaming(f"An assignment to {type(self).__name__}.extremity"):
            self._people.extremity[self.row] = finite(extremity, "values", ())

    @property
    def mood(self) -> float | None:
        """A running mean of satisfaction; None before the first visit."""
        return None if np.isnan(mood := self._people.moods[self.row]) else float(mood)

    @property
    def polarization(self) -> float:
        """The detector's score phi for all of this user's ratings."""
        return float(self.model.snapshot.phi[self.row])

    @property
    def slate(self) -> list[str]:
        """The ids of the items shown in the latest step."""
        ids = self.model.data.catalogue.ids
        return [ids[item] for item in self._people.visits.slates[self.row] if item != NOTHING]

    @property
    def item(self) -> str | None:
        item = self._people.visits.items[self.row]
        return None if item == NOTHING else str(self.model.data.catalogue.ids[item])

    @property
    def rating(self) -> float | None:
        return None if self.item is None else float(self._people.visits.ratings[self.row])

    @property
    def satisfaction(self) -> float | None:
        """The user's true affinity for the item taken."""
        return None if self.item is None else float(self._people.visits.affinities[self.row])

    @property
    def _people(self) -> Population:
        people: Population = self.model.people
        return people

    @property
    def _habits(self) -> Habits:
        habits: Habits = self.model.roster.cohorts[self.cohort].habits
        return habits

    @property
    def _rows(self) -> Ints:
        return np.array([self.row], np.int32)

    def _items(self, *ids: str) -> Ints:
        try:
            return np.array([self.model.data.catalogue.index[item] for item in ids], np.int32)
        except KeyError as error:
            raise MiraError(f"Unknown item {error}.") from None
