"""People made from real ratings."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from mira.agents.behaviour.settings import CohortSettings
from mira.core.arrays import Floats, Ints
from mira.core.dataset import Dataset
from mira.core.errors import MiraError
from mira.core.ratings import Ratings
from mira.core.scale import LIKES
from mira.core.streams import Streams
from mira.data import Reading, read_ratings
from mira.learn.detector import detector_for
from mira.learn.factorization.clicks import with_non_clicks
from mira.learn.factorization.factors import Factors
from mira.learn.people.affinities import FittedAffinities
from mira.learn.people.own_styles import OwnStyles
from mira.learn.people.subsets import choose_ratings
from mira.learn.traits import TraitModel, TraitSettings
from mira.modules.backends import require_suitable
from mira.real_world.fidelity import Row, click_rows, fitted_rows, held_out_rows
from mira.scenario import Scenario, WorldSettings
from mira.scenario.unused import warn_of_unused

_PER_REPLICATE = {"users", "history", "preferences", "repeats"}
"""The world's settings that change neither the data nor its fit."""
_SWEEPS = {"sweeps": 40, "warm_sweeps": 10, "burn_in": 0.5}
_HELD_OUT = 5
"""One in so many of each user's ratings is held out for the fidelity table."""
_NON_CLICKS = 2
"""For each click."""
_REPEATS = 5
_BLOCK = 2**20
_NOISE = CohortSettings().noise


@dataclass(frozen=True, eq=False)
class RealWorld:
    """A data set and the true preferences fitted to it, which all its arms and replicates share."""

    data: Dataset
    evidence: Ratings
    """What the truth was fitted to: the ratings, or the clicks and some non-clicks."""
    truth: FittedAffinities
    phi: Floats
    own_styles: OwnStyles
    fidelity: list[Row]
    """Rows of `measure`, `real` and `simulated`, as far as the data determines them."""


class RealWorlds:
    """Reads and fits each data set once."""

    def __init__(self) -> None:
        self._read: dict[str, Dataset] = {}
        self._fitted: dict[str, RealWorld] = {}
        self._said: set[str] = set()

    def __call__(self, settings: WorldSettings) -> RealWorld:
        """Return the data that a world's settings name, with people fitted to it."""
        key = settings.model_dump_json(exclude=_PER_REPLICATE)
        if key not in self._fitted:
            self._fitted[key] = calibrate(self._data(settings), settings.traits, Streams())
        return self._fitted[key]

    def say_once(self, level: int, notice: str) -> None:
        """Log a notice about an input file, unless an earlier world of this run has done so."""
        if notice not in self._said:
            self._said.add(notice)
            logging.getLogger("mira").log(level, notice)

    def check(self, scenario: Scenario) -> None:
        """Refuse, before anything is fitted, an arm whose back end does not suit its data."""
        for (_, arm), setup in scenario.setups.items():
            for phase in () if setup.world.is_synthetic else setup.phases.values():
                scale = self._data(setup.world).ratings.scale
                try:
                    require_suitable(phase.recommender.backend, scale)
                except MiraError as error:
                    raise MiraError(
                        f"{scenario.source}, arm '{arm}': {error} Remove the arm, or give it one "
                        f"of those, as in --set arms.{arm}.recommender.backend=popular."
                    ) from None
        warn_of_unused(scenario.setups.values(), self.is_clicks, scenario.source)

    def is_clicks(self, settings: WorldSettings) -> bool:
        """Return whether a world's data is a click log."""
        return not settings.is_synthetic and self._data(settings).ratings.scale.is_clicks

    def _data(self, settings: WorldSettings) -> Dataset:
        key = settings.model_dump_json(exclude=_PER_REPLICATE | {"traits"})
        if key not in self._read:
            self._read[key] = _read(settings)
        return self._read[key]


def _read(settings: WorldSettings) -> Dataset:
    """The most rated items, and those who rated any of them."""
    reading = settings.model_dump(include=set(Reading.model_fields), exclude_none=True)
    data = read_ratings(str(settings.data), **reading)
    counts = data.ratings.item_counts
    rated = np.count_nonzero(counts)
    if (kept := rated if settings.items == "all" else settings.items) > rated:
        raise MiraError(f"world.items is {kept:,}, but the data has only {rated:,}.")
    items = np.sort(np.argsort(-counts, kind="stable")[:kept])
    return data.take(np.unique(data.ratings.users[np.isin(data.ratings.items, items)]), items)


def calibrate(data: Dataset, traits: int, streams: Streams) -> RealWorld:
    """Fit people to most of the ratings, check them on the rest, and continue the fit on all.

    Args:
        data: Ratings or clicks.
        traits: The length of a taste.
        streams: The random streams of the split and the fit.

    Returns:
        The fitted people, with the fidelity table from the check.
    """
    ratings = data.ratings
    settings = TraitSettings.parse({"rank": traits, **_SWEEPS})
    scale = LIKES if ratings.scale.is_clicks else ratings.scale
    model = TraitModel(settings, data.catalogue, ratings.n_users, scale, streams)
    fidelity = (_check_clicks if ratings.scale.is_clicks else _check)(model, ratings, streams)
    evidence, truth, own_styles = _fit(model, ratings, streams)
    phi = detector_for(ratings.scale).phi(ratings)
    return RealWorld(data, evidence, truth, phi, own_styles, fidelity)


def _fit(
    model: TraitModel, ratings: Ratings, streams: Streams
) -> tuple[Ratings, FittedAffinities, OwnStyles]:
    evidence, clicks = ratings, ratings.scale.is_clicks
    if clicks:
        evidence = with_non_clicks(ratings, _NON_CLICKS, streams("true non-clicks", model.fits))
    model.fit(evidence)
    truth = FittedAffinities.from_draw(model.draw(), evidence, streams("random pairs"))
    own = truth._replace(targets=truth.targets[evidence.values > 0]) if clicks else truth
    return evidence, truth, OwnStyles.fit(ratings, own, _NOISE, streams)


def _check_clicks(model: TraitModel, clicks: Ratings, streams: Streams) -> list[Row]:
    """Offered their held-out clicks among non-clicks, people take as many of the most appealing."""
    counts = clicks.by_user.lengths // _HELD_OUT
    hidden = choose_ratings(clicks, counts, streams("held out"))
    training = clicks.where(~hidden)
    _, truth, _ = _fit(model, training, streams)
    offered = with_non_clicks(clicks.where(hidden), _NON_CLICKS, streams("offered"), clicks)
    pairs, picks = (offered.users, offered.items), []
    for repeat in range(_REPEATS):
        errors = _NOISE * replace(streams, replicate=repeat)("appeal").normal(*pairs)
        order = np.lexsort((-truth.factors.score(*pairs) - errors, offered.users))
        # Each user's clicks come first in their row, so they go to the most appealing items.
        picks.append(offered.values[np.argsort(order)])
    return click_rows(offered, picks, training, model.factors)


def _check(model: TraitModel, ratings: Ratings, streams: Streams) -> list[Row]:
    counts = ratings.by_user.lengths // _HELD_OUT
    hidden = choose_ratings(ratings, counts, streams("held out"))
    training, held_out = ratings.where(~hidden), ratings.where(hidden)
    control = training.where(choose_ratings(training, counts, streams("control")))
    _, truth, own_styles = _fit(model, training, streams)

    def simulate(pairs: Ratings) -> list[Floats]:
        return [
            default_ratings(
                pairs.users, pairs.items, truth.factors, own_styles._replace(stream=s("quirks")), s
            )
            for s in (replace(streams, replicate=repeat) for repeat in range(_REPEATS))
        ]

    rows = held_out_rows(held_out, simulate(held_out), control, model.factors)
    return rows + fitted_rows(control, simulate(control), truth.factors)


def default_ratings(
    users: Ints, items: Ints, truth: Factors, styles: OwnStyles, streams: Streams
) -> Floats:
    """Return the ratings that a cohort with the default noise and style gives to pairs."""
    values, feeling = np.empty(len(users), np.float32), streams("feeling")
    for start in range(0, len(users), _BLOCK):
        block = slice(start, start + _BLOCK)
        pairs = users[block], items[block]
        perceived = truth.score(*pairs) + _NOISE * feeling.normal(*pairs)
        values[block] = styles.rate(users[block], perceived, items[block])
    return values
