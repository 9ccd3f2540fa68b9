"""The scale that some ratings were given on."""

import numpy as np

from mira.core.arrays import Array, Bools
from mira.core.scale import FIVE_STARS, LIKES, Scale
from mira.data.tables.table import Column

USUAL = (
    LIKES,
    FIVE_STARS,
    Scale(0.5, 5, 0.5),
    Scale(0, 5, 1),
    Scale(0, 5, 0.5),
    Scale(1, 10, 1),
    Scale(0, 10, 1),
)
_STEPS = (1, 0.5, 0.25, 0.2, 0.1)
ENOUGH = 100
"""With fewer ratings than this, the ends of the scale may well be unused."""


def infer_scale(values: Array) -> Scale:
    """The scale that holds these ratings, and little else."""
    levels = np.unique(values)
    if len(values) < ENOUGH or len(levels) == 1:
        for scale in USUAL:
            if on_scale(levels, scale).all():
                return scale
    low, high = (float(f"{end:.7g}") for end in levels[[0, -1]])  # As float32 will hold them.
    step = _step(levels, low)
    if step == 1 and len(values) >= ENOUGH:  # Such as thumbs, -1 and 1, or 20, 40, ..., 100.
        step = int(np.gcd.reduce(np.rint(levels - low).astype(np.int64))) or 1
    return Scale(low, high, step)


def declared_scale(
    declared: tuple[float, ...],
    values: Array,
    column: Column,
    advice: str = "Correct the row, set `scale` to fit, or `missing` if it means not rated.",
) -> Scale:
    """The scale that the `scale` setting gives, which every rating must be on."""
    low, high, *given = declared
    scale = Scale(low, high, given[0] if given else _step(np.append(np.unique(values), high), low))
    column.require(_within(values, scale), f"is outside the scale, {low:g} to {high:g}", advice)
    if given and scale.step:
        column.require(_on_steps(values, low, scale.step), f"is not on the scale {scale}", advice)
    return scale


def on_scale(values: Array, scale: Scale) -> Bools:
    """Whether each value is one of the levels of a scale that has steps."""
    return _within(values, scale) & _on_steps(values, scale.low, scale.step)


def _step(levels: Array, low: float) -> float:
    return next((step for step in _STEPS if _on_steps(levels, low, step).all()), 0)


def _within(values: Array, scale: Scale) -> Bools:
    slack = 1e-6 * scale.width  # For ratings that were stored as float32.
    return (scale.low - slack <= values) & (values <= scale.high + slack)


def _on_steps(values: Array, low: float, step: float) -> Bools:
    steps = (values - low) / step
    return np.asarray(np.abs(steps - np.rint(steps)) < 1e-4)
