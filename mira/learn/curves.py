"""Style curves (ours): from perceived affinity to a point of the rating scale, taken as [0, 1]."""

import numpy as np

from mira.core.arrays import Array, Floats

_SLOPE = 0.18
"""Range per unit of affinity. It gives about MovieLens's spread of one star."""
_STEEPNESS = 4.0


def style_curve(perceived: Array, extremity: Array | float) -> Floats:
    """A straight line at extremity 0, nearly a step at 1, and a blend in between."""
    return polarize(np.clip(0.5 + _SLOPE * perceived, 0, 1), perceived, extremity)


def polarize(shares: Array, perceived: Array, extremity: Array | float) -> Floats:
    """Move points of the scale towards the polarized curve."""
    polarized = 0.5 + 0.5 * np.tanh(_STEEPNESS * perceived)
    return np.asarray(shares + extremity * (polarized - shares), np.float32)


def logistic(values: Array) -> Array:
    """Through tanh, which cannot overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))
