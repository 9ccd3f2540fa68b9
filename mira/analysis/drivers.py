"""Which uncertain settings an effect depends on, and where it changes its sign (ours).

Each replicate's difference from the control is regressed on all the values that it drew.
"""

from collections.abc import Mapping
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from mira.analysis.closing import Closing
from mira.analysis.significance import FURTHER_LEVEL, is_clear
from mira.core.arrays import Array, Bools
from mira.experiment.storage.manifest import Draws
from mira.metrics.statistics import estimate
from mira.scenario.schema import EVERYONE

_SPARE = 4
"""Replicates beyond the regression's terms, from which its noise is judged."""
_ENDS = 1 / 8, 1 / 4, 1 / 2
"""The shares of a range, from either end, in which the sign of an effect is tested."""
_NEAR, _STRONG, _CONFOUNDED = 0.25, 0.05, 0.65
_WHERE = ["cell", "arm", "metric", "setting"]
_DRIVERS = [*_WHERE, "change", "explained", "p_value"]
_FLIPS = [*_WHERE, "at", "negative", "positive", "share_positive", "p_value"]


class _Setting(NamedTuple):
    """Its (replicates,) values: numbers on the scale of the draw, or the places of `levels`."""

    kind: str
    x: Array
    levels: list[Any]

    @classmethod
    def of(cls, draws: Draws, kept: Bools) -> "_Setting":
        drawn = [value for value, is_kept in zip(draws["drawn"], kept, strict=True) if is_kept]
        if draws["kind"] == "values":
            levels = list(dict.fromkeys(drawn))
            return cls("values", np.array(list(map(levels.index, drawn))), levels)
        x = np.array(drawn, float)
        return cls(draws["kind"], np.log(x) if draws["kind"] == "log" else x, [])

    @property
    def terms(self) -> Array:
        """(replicates, terms) centred columns. A range has one, whose length is 1."""
        if self.levels:
            terms = (self.x[:, None] == np.arange(1, len(self.levels))).astype(float)
        else:
            terms = self.x[:, None] / (np.ptp(self.x) or 1)
        return np.asarray(terms - terms.mean(axis=0))


class _Term(NamedTuple):
    """One setting's part of a fit: its (replicates,) contribution, and the columns of a driver."""

    part: Array
    change: float
    explained: float
    p_value: float


def fewest_replicates(draws: Mapping[str, Draws]) -> int:
    """Return the number of replicates below which no driver is looked for."""
    terms = (len(set(own["drawn"])) - 1 if own["kind"] == "values" else 1 for own in draws.values())
    return 1 + sum(terms) + _SPARE


def confounded(draws: Mapping[str, Draws]) -> list[tuple[str, str]]:
    """Return the pairs of settings of which one's drawn values largely foretell the other's."""
    bases = {}
    with threadpool_limits(1, "blas"):
        for key, own in draws.items():
            setting = _Setting.of(own, np.ones(len(own["drawn"]), bool))
            if np.ptp(setting.x):
                bases[key] = np.linalg.qr(setting.terms)[0]
        # That norm is their first canonical correlation.
        pairs = combinations(bases, 2)
        return [(a, b) for a, b in pairs if np.linalg.norm(bases[a].T @ bases[b], 2) > _CONFOUNDED]


def drivers_and_flips(
    effects: pd.DataFrame, closing: Closing, control: str, draws: Mapping[str, Draws]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows of `Run.drivers` and of `Run.flips`.

    Args:
        effects: The run's effects, of which those with a test are examined.
        closing: The run's closing values.
        control: The first arm.
        draws: The manifest's record of what each replicate drew.
    """
    fits: dict[Any, Any] = {}
    rows, tested = [], effects[effects["p_value"].notna() & bool(draws)]
    with threadpool_limits(1, "blas"):
        for where in zip(tested["cell"], tested["arm"], tested["metric"], strict=True):
            gaps = closing.differences((*where[:2], EVERYONE, where[2]), control)
            kept = ~np.isnan(gaps)
            settings = {key: _Setting.of(own, kept) for key, own in draws.items()}
            terms = _fit(gaps[kept], {key: s for key, s in settings.items() if np.ptp(s.x)})
            fits[where] = gaps[kept], settings, terms
            order = sorted(terms.items(), key=lambda pair: -pair[1].explained)
            rows += [[*where, key, *term[1:]] for key, term in order]
    drivers, found = _judged(rows, _DRIVERS), []
    for place, own in drivers[drivers["clear"]].groupby(_WHERE[:3], sort=False):
        gaps, settings, terms = fits[place]
        for key in own["setting"]:
            alone = gaps - sum(terms[other].part for other in own["setting"] if other != key)
            flip = _flip_of_list if settings[key].levels else _flip_of_range
            found.append([*place, key, *flip(settings[key], alone, terms[key].change)])
    flips = _judged(found, _FLIPS)
    return drivers, flips[flips["clear"]].drop(columns="clear").reset_index(drop=True)


def _judged(rows: list[list[Any]], columns: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=columns)
    return frame.assign(clear=is_clear(frame["p_value"].to_numpy(float), FURTHER_LEVEL))


def _fit(gaps: Array, settings: Mapping[str, _Setting]) -> dict[str, _Term]:
    """Each setting is tested beside all others, so that none gets the credit for another.

    In a short sequence one setting can mimic the curve of another, so strong ones get a square.
    """
    straight = _regress(gaps, settings, [])
    strong = [key for key, term in straight.items() if term.p_value < _STRONG]
    strong.sort(key=lambda key: -straight[key].explained)
    squares = [
        settings[key].terms ** 2
        for key in strong
        if len(set(settings[key].x)) > 2 and not settings[key].levels
    ]
    for count in range(len(squares), 0, -1):
        if curved := _regress(gaps, settings, squares[:count]):
            return curved
    return straight


def _regress(gaps: Array, settings: Mapping[str, _Setting], more: list[Array]) -> dict[str, _Term]:
    """Nothing if the replicates are too few to tell the settings, and `more` columns, apart."""
    from scipy.special import fdtrc

    blocks = {key: setting.terms for key, setting in settings.items()}
    design = np.column_stack([np.ones(len(gaps)), *blocks.values(), *more])
    freedom = len(gaps) - design.shape[1]
    if freedom < _SPARE or np.linalg.matrix_rank(design) < design.shape[1]:
        return {}
    inverse = np.linalg.pinv(design)
    weights = inverse @ gaps
    total = ((gaps - gaps.mean()) ** 2).sum()
    # The floor keeps rounding from passing for an effect where the fit is exact.
    squares = np.maximum((gaps - design @ weights) ** 2, 1e-12 * total)
    leverage = np.einsum("ij,ji->i", design, inverse)
    # Noise often grows with a setting, so a test must also pass with each replicate's own (HC3).
    even, own = squares.sum() / freedom, squares / np.maximum(1 - leverage, 1e-6) ** 2
    terms, first = {}, 1
    for key, block in blocks.items():
        at = slice(first, first := first + block.shape[1])
        rows, part = inverse[at], block @ weights[at]
        scores = [
            weights[at] @ np.linalg.pinv((rows * noise) @ rows.T) @ weights[at]
            for noise in (even, own)
        ]
        p_value = fdtrc(len(rows), freedom, min(scores) / len(rows))
        change = np.ptp(part) if settings[key].levels else weights[at][0]
        terms[key] = _Term(part, float(change), float(min(scores[0] * even / total, 1)), p_value)
    return terms


def _flip_of_range(setting: _Setting, gaps: Array, change: float) -> list[Any]:
    """There is a flip if the effect is clearly negative at one end, and positive at the other."""
    order = np.argsort(setting.x, kind="stable")
    x, rising = setting.x[order], gaps[order] * np.sign(change)
    ends = [
        [sign * rising[distance <= share * np.ptp(x)] for share in _ENDS]
        for sign, distance in ((-1, x - x[0]), (1, x[-1] - x))
    ]
    # The best rising curve through the points (isotonic regression) crosses zero here.
    cuts = np.flatnonzero(np.diff(x))
    cut = cuts[np.cumsum(rising)[cuts].argmin()]
    at = x[cut : cut + 2].mean()
    near = np.abs(x - at) <= _NEAR * np.ptp(x)
    if len(set(x[near])) > 2:
        slope, height = np.polyfit(x[near] - at, rising[near], 1)
        if slope > 0 and x[near][0] < at - height / slope < x[near][-1]:
            at -= height / slope
    sides = ["below", "above"] if change > 0 else ["above", "below"]
    share = np.mean((x - at) * change > 0)
    return [np.exp(at) if setting.kind == "log" else at, *sides, share, max(map(_positive, ends))]


def _flip_of_list(setting: _Setting, gaps: Array, _: float) -> list[Any]:
    levels = [gaps[setting.x == number] for number in range(len(setting.levels))]
    tests = [[_positive([sign * own]) for own in levels] for sign in (-1, 1)]
    low, high = (setting.levels[int(np.argmin(own))] for own in tests)
    share = sum(len(own) for own in levels if own.mean() > 0) / len(gaps)
    return [np.nan, str(low), str(high), share, min(len(levels) * max(map(min, tests)), 1)]


def _positive(samples: list[Array]) -> float:
    """The p-value for a mean above zero in any of the samples, allowing for their number."""
    tests = (estimate(sample) for sample in samples)
    found = (test.p_value / 2 for test in tests if test.mean > 0 and test.p_value >= 0)
    return min(len(samples) * min(found, default=1), 1)
