"""Time per module, from the moments at which messages are sent."""

from collections import defaultdict
from time import perf_counter
from typing import TYPE_CHECKING

from mira.core.message import Message

if TYPE_CHECKING:
    import pandas as pd


class Stopwatch:
    """Add it to `cycle.listeners`. The time before a message goes to the module that sent it.

    Retraining, arrivals and learning from feedback involve several modules, and have a row
    each. The times of blocks that are served side by side add up.
    """

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._last = perf_counter()

    def __call__(self, message: Message) -> None:
        """Charge the time since the last message."""
        now, (_, sender, _) = message.sent_at, message.route
        if sender != "environment":
            self.seconds[getattr(message, "task", sender)] += now - self._last
        self._last = now

    def to_frame(self) -> "pd.DataFrame":
        """The columns `module`, `seconds` and `share`."""
        import pandas as pd

        frame = pd.DataFrame(self.seconds.items(), columns=["module", "seconds"])
        return frame.assign(share=frame["seconds"] / frame["seconds"].sum())
