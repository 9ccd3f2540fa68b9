"""`mira.run_reproduction`"""

from pathlib import Path
from typing import Any

from mira.core.errors import MiraError, suggest
from mira.core.native.kernels import using_threads
from mira.core.registry import Component
from mira.evaluation.runner import Progress, quiet
from mira.reproduce.findings import REPRODUCTIONS, Findings


def run_reproduction(
    name: str,
    data: str | Path | None = None,
    *,
    threads: int | None = None,
    progress: Progress = quiet,
    **settings: Any,
) -> Findings:
    """Measure a published result again.

    Args:
        name: A name that `mira reproduce` lists.
        data: Ratings in place of the data set that it reads by default.
        threads: Threads to compute on. By default, every core.
        progress: Is called with the name of each task as it starts.
        **settings: The reproduction's own settings.

    Returns:
        The published claims beside our results.
    """
    given = settings if data is None else {"data": data} | settings
    with using_threads(threads):
        return choose(name, given).build(progress)


def choose(name: str, settings: dict[str, Any]) -> Component[Findings]:
    """Return the reproduction of this name, with its `settings` checked."""
    if name not in REPRODUCTIONS.entries:
        raise MiraError(f"Unknown reproduction '{name}'. {suggest(name, REPRODUCTIONS.entries)}")
    entry = REPRODUCTIONS.entries[name]
    if "data" in settings and "data" not in entry.settings.model_fields:
        raise MiraError(f"The reproduction '{name}' reads no data.")
    parsed = entry.settings.parse(settings, name)
    return Component(name, parsed, entry.factory, entry.origin, REPRODUCTIONS.kind)
