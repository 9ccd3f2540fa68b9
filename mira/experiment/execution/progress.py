"""What a run tells whoever is watching."""

from pathlib import Path
from typing import Any

from mira.scenario import Scenario, Unit


class Progress:
    """Hears how a run is going. This one stays silent."""

    def started(
        self, scenario: Scenario, folder: Path, worlds: list[dict[str, Any]], left: dict[Unit, int]
    ) -> None:
        """`left` holds the unfinished units, each with the step that it goes on from."""

    def reached(self, unit: Unit, step: int) -> None:
        """Workers leave steps out, and go back to a checkpoint after a crash."""

    def note(self, message: str) -> None:
        pass
