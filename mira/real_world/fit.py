"""People made from real ratings."""

import logging
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mira.agents.settings import CohortSettings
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
from mira.learn.people.clones import clone_ids, trade_items
from mira.learn.people.own_styles import OwnStyles
from mira.learn.people.subsets import choose_places, choose_ratings
from mira.learn.traits import TraitModel, TraitSettings
from mira.modules.backends import require_suitable
from mira.real_world.fidelity import Row, click_rows, fitted_rows, held_out_rows
from mira.scenario import Scenario, WorldSettings
from mira.scenario.unused import warn_of_unused

MOST_STARTING_RATINGS = 500_000_000
"""Of a population with clones."""

_SMALL_CATALOGUE = 500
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
    """A data set and the truth fitted to it, which all its arms and replicates share."""

    data: Dataset
    evidence: Ratings
    """What the truth was fitted to: the ratings, or the clicks and some non-clicks."""
    truth: FittedAffinities
    phi: Floats
    own_styles: OwnStyles
    fidelity: list[Row]
    """Rows of `measure`, `real` and `simulated`, as far as the data determines them."""


class Sample(NamedTuple):
    """One replicate's users, with the ratings that are revealed before the first step."""

    data: Dataset
    truth: Factors
    popularity: Floats
    phi: Floats
    own_styles: OwnStyles
    activity: Floats
    """Each user's number of real ratings over the data's mean."""


class RealWorlds:
    """Reads and fits each data set once."""

    def __init__(self) -> None:
        self._read: dict[str, Dataset] = {}
        self._fitted: dict[str, RealWorld] = {}
        self._said: set[str] = set()

    def __call__(self, settings: WorldSettings) -> RealWorld:
        key = settings.model_dump_json(exclude={"users", "history"})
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
        return not settings.is_synthetic and self._data(settings).ratings.scale.is_clicks

    def _data(self, settings: WorldSettings) -> Dataset:
        key = settings.model_dump_json(exclude={"users", "history", "traits"})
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
    """Fit people to most of the ratings, check them on the rest, and continue the fit on all."""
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
        # Each user's row starts with their ones, which so go to the most appealing items.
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
            _rate(
                pairs.users, pairs.items, truth.factors, own_styles._replace(stream=s("quirks")), s
            )
            for s in (replace(streams, replicate=repeat) for repeat in range(_REPEATS))
        ]

    rows = held_out_rows(held_out, simulate(held_out), control, model.factors)
    return rows + fitted_rows(control, simulate(control), truth.factors)


def _rate(users: Ints, items: Ints, truth: Factors, styles: OwnStyles, streams: Streams) -> Floats:
    """The ratings of a cohort with the default noise and style."""
    values, feeling = np.empty(len(users), np.float32), streams("feeling")
    for start in range(0, len(users), _BLOCK):
        block = slice(start, start + _BLOCK)
        pairs = users[block], items[block]
        felt = truth.score(*pairs) + _NOISE * feeling.normal(*pairs)
        values[block] = styles.rate(users[block], felt, items[block])
    return values


def draw_sample(real: RealWorld, settings: WorldSettings, streams: Streams) -> Sample:
    """Some or all of the real users, and then clones if `settings.users` asks for more."""
    ratings, factors = real.data.ratings, real.truth.factors
    wanted = ratings.n_users if settings.users == "all" else settings.users
    cap = _history_cap(settings, ratings.n_items)
    order = streams("user sample").generator().permutation(ratings.n_users).astype(np.int32)
    users = np.sort(order[:wanted])
    clones = np.resize(order, wanted - len(users))
    originals = np.concatenate([users, clones])

    data = real.data.take(users, np.arange(ratings.n_items))
    revealed = choose_ratings(data.ratings, cap, streams("history"))
    counts = ratings.by_user.lengths
    sample = Sample(
        Dataset(data.ratings.where(revealed), data.user_ids, data.catalogue),
        factors._replace(users=factors.users[users], user_biases=factors.user_biases[users]),
        ratings.item_counts.astype(np.float32),
        real.phi[originals],
        real.own_styles.take(originals)._replace(stream=streams("quirks")),
        (counts / counts.mean()).astype(np.float32)[originals],
    )
    return _add_clones(sample, real, clones, cap, streams) if len(clones) else sample


def _history_cap(settings: WorldSettings, n_items: int) -> int:
    if settings.history == "auto" and n_items <= _SMALL_CATALOGUE:
        return max(1, n_items // 5)
    return n_items if isinstance(settings.history, str) else min(settings.history, n_items)


def _add_clones(
    sample: Sample, real: RealWorld, originals: Ints, cap: int, streams: Streams
) -> Sample:
    """Give tastes, starting ratings and ids to the clones that follow the sample's real users."""
    ratings, start, truth = real.data.ratings, sample.data.ratings, sample.truth
    rows = ratings.by_user.take(originals)
    lengths = np.append(start.by_user.lengths, np.minimum(rows.lengths, cap))
    if (total := lengths.sum()) > MOST_STARTING_RATINGS:
        raise MiraError(
            f"{len(lengths):,} users would start with {total:,} ratings, and the limit is "
            f"{MOST_STARTING_RATINGS:,}. Lower world.users or world.history."
        )
    fresh = real.truth.redraw(real.evidence, originals, streams("clones' tastes"))
    truth = truth._replace(
        users=np.concatenate([truth.users, fresh.users]),
        user_biases=np.concatenate([truth.user_biases, fresh.user_biases]),
    )
    places = choose_places(rows, cap, streams("clones' history"))
    users = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    items = np.append(start.items, ratings.items[places])
    values = np.append(start.values, np.empty(len(places), np.float32))
    times = None
    if start.times is not None and ratings.times is not None:
        times = np.append(start.times, ratings.times[places])
    history = Ratings(users, items, values, len(lengths), start.n_items, start.scale, times)
    clones = np.arange(start.n_users, len(lengths))
    trade_items(history.by_user.take(clones), start.n_items, streams("trades"))
    cloned = slice(len(start), None)
    values[cloned] = _rate(users[cloned], items[cloned], truth, sample.own_styles, streams)
    ids = sample.data.user_ids + clone_ids(real.data.user_ids, originals)
    return sample._replace(data=Dataset(history, ids, sample.data.catalogue), truth=truth)
