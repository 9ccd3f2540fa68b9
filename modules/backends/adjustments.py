"""What a polarization-aware back end reports about the ratings that it moved."""

from typing import NamedTuple

from mira.core.arrays import Floats, Rows


class Adjustments(NamedTuple):
    """How some users' ratings were moved for the last training. Each field has a row per user."""

    polarization: Floats
    """The score phi, from 0 to 1."""
    before: Rows
    """The items that the user had rated, with the ratings."""
    after: Rows
    """The same items, with the ratings that the back end was trained on."""
