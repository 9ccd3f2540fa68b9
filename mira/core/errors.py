"""The one exception for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class MiraError(Exception):
    """Bad input. The message names the cause; the command line prints it and exits with 2."""


class PluginError(MiraError):
    """A third party's component broke its contract. It stops a whole run at once."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest valid spelling, or else every choice."""
    names = list(choices)
    if nearest := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."


def missing_extra(feature: str, extra: str) -> MiraError:
    """Return the error for a `feature` that needs an optional dependency, `extra`."""
    return MiraError(
        f"{feature} needs the extra '{extra}'. In MIRA's folder, run: pip install \".[{extra}]\""
    )
