"""The version number that run folders, scenario files and saved states carry."""

from mira.core.errors import MiraError

FORMAT = 2


def checked_format(number: object, source: object) -> int:
    """Return the format that `source` declares, or refuse one that this release cannot read."""
    if type(number) is not int or number < 1:
        raise MiraError(f"{source}: format should be a whole number from 1, not {number!r}.")
    if number > FORMAT:
        raise MiraError(f"{source} has format {number}, which needs a newer MIRA.")
    return number
