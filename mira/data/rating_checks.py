"""Values that would distort an inferred scale: typing errors, codes for "not rated", and amounts.

The ends and the step of the scale decide who counts as polarized and what counts as a like, so one
such value would change every result. Each is refused, and none is corrected.
"""

import re

import numpy as np

from mira.core.arrays import Array, Bools
from mira.core.scale import Scale
from mira.data.scales import ENOUGH, USUAL, infer_scale, on_scale
from mira.data.tables.table import Column
from mira.data.tables.times import look_like_times

LARGEST_RATING = 100
"""Unless a scale is declared."""

_COMMON = (*USUAL, Scale(1, 7, 1), Scale(-1, 1, 1), Scale(-1, 1, 2))
_AMOUNT = re.compile(
    r"(?<![a-z])((play|view|listen)?counts?|cnt|plays|listens|views|clicks|visits|purchases|price"
    r"|cost|amount|revenue|spend|quantity|qty|duration|(play|watch|dwell)_?time|dwell|seconds"
    r"|secs|minutes|hours|ms)(?![a-z])"
)
_LEAST_ROWS = 40
"""For one row at the end of a scale to be surprising."""
_FEW_ROWS, _STRETCH = 15, 1.5
"""From so few rows, one is still surprising if it makes the scale this many times as wide."""
_MANY_LEVELS = 20
_RARE = 0.01
"""The share of the rows up to which values off a common scale are taken for errors."""
_RAREST_LEVEL = 1 / 200
"""Of the next rarest level's count. MovieTweetings' real 0 has about 1 / 100."""
_CLIFF = 1 / 50
"""The same, where the scale is not a common one with or without the level."""


def check_ratings(column: Column, values: Array, scale: Scale, name: str) -> None:
    """Refuse the first of `values` that casts doubt on `scale`, which was inferred from them.

    `name` is the column's name in the header, or empty.
    """
    levels, counts = np.unique(values, return_counts=True)
    if look_like_times([str(levels[0]), str(levels[-1])]):
        advice = "Set `columns` with rating=none for a click log, or `scale` if it is a rating."
        column.refuse(0, "looks like a time", advice)
    odd = _outliers(levels, counts, scale)
    rest = values[~np.isin(values, levels[odd])] if odd.any() else values
    if _is_amount(name) or _are_amounts(rest):
        column.refuse(
            int(np.abs(values).argmax()),
            "looks like a count, a price or a duration",
            "Set `columns` with rating=none to read each row as a click, or `scale` to "
            f"{scale.low:.15g},{scale.high:.15g} if these are ratings.",
        )
    if not odd.any() and len(values) >= _FEW_ROWS:
        odd = _off_narrower_scale(levels, counts, scale)
        if len(values) < _LEAST_ROWS and odd.any():
            odd &= scale.width >= _STRETCH * infer_scale(levels[~odd]).width
    if not odd.any():
        odd = _heap_at_zero(levels, counts)
    if odd.any():
        row, others = int(np.isin(values, levels[odd]).argmax()), levels[~odd]
        usual = (
            infer_scale(np.repeat(others, counts[~odd])) if len(others) > 1 else f"{others[0]:g}"
        )
        column.refuse(
            row,
            f"stands apart ({counts[odd].sum():,} of {len(values):,} rows) from the others, "
            f"which are {usual}",
            f"Correct it if it is a mistake, set `missing` = [{values[row]:g}] if it means not "
            f"rated, or set `scale` to {scale.low:g},{scale.high:g} if it is a rating.",
        )


def _is_amount(name: str) -> bool:
    return bool(_AMOUNT.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def _are_amounts(values: Array) -> bool:
    """Amounts are large, or mostly small with a long tail."""
    low, high = values.min(), values.max()
    if max(-low, high) > LARGEST_RATING:
        return True
    top = 5 if len(values) >= _LEAST_ROWS else 10
    return bool(low >= 0 and high > top and np.mean(values < low + (high - low) / 4) > 0.75)


def _outliers(levels: Array, counts: Array, scale: Scale) -> Bools:
    """One code, or a few rows, further from the other levels than those are from each other."""
    odd = np.zeros(len(levels), bool)
    if counts.sum() < ENOUGH and scale in USUAL:
        return odd
    gaps = np.diff(levels)
    above = np.arange(len(levels)) > gaps.argmax()
    for side in above, ~above:
        others = levels[~side]
        few = side.sum() == 1 or counts[side].sum() <= max(2, _RARE * counts.sum())
        # Among many levels, there is no common scale to hold a lone row against.
        # A lone low score is usual, though, where people give marks out of 100.
        is_low_mark = side[0] and levels[0] > 0
        lone = counts[side].sum() == 1 and len(others) > _MANY_LEVELS and not is_low_mark
        reach = 0.25 if lone else 1
        if few and len(others) > max(2, side.sum()) and gaps.max() > reach * np.ptp(others):
            return side
    return odd


def _off_narrower_scale(levels: Array, counts: Array, scale: Scale) -> Bools:
    """The levels without which the others would span a narrower or coarser scale."""
    if len(levels) == 2 and counts.min() == 1:  # Without that row, this is a click log.
        return np.asarray(counts == 1)
    for narrower in _COMMON:
        on = on_scale(levels, narrower)
        if on.all() or not np.isin([narrower.low, narrower.high], levels).all():
            continue
        first, *more = levels[~on]
        is_code = not more and on.sum() > 3 and not 0 <= first <= narrower.high + 1
        most = _RAREST_LEVEL * counts[on].min() if scale in _COMMON else _RARE * counts.sum()
        if is_code or counts[~on].sum() <= max(1, most):
            return ~on
    rare = counts < _CLIFF * np.median(counts)
    if scale not in _COMMON and rare.any() and counts[rare].sum() < _CLIFF * counts[~rare].min():
        narrower = infer_scale(np.repeat(levels[~rare], counts[~rare]))
        if narrower.step:
            return ~on_scale(levels, narrower)
    return np.zeros(len(levels), bool)


def _heap_at_zero(levels: Array, counts: Array) -> Bools:
    """Far more zeros than of the next level up, which chance does not explain."""
    odd = np.zeros(len(levels), bool)
    if len(levels) > 3 and levels[0] == 0 and levels[1] >= 0.5:
        zeros, next_up = counts[:2]
        odd[0] = zeros > 2 * next_up and zeros - next_up > 3 * np.sqrt(zeros + next_up)
    return odd
