"""Listening to a cycle."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

import numpy as np

from mira.core.arrays import Ints
from mira.core.errors import MiraError, suggest
from mira.core.message import Content, Labels, Message
from mira.modules.messages import Arrivals

if TYPE_CHECKING:
    import pandas as pd

TRACED_ENTRIES = 10
"""How much of a long list a trace keeps, unless it is asked for in full."""


class Trace(list[Content]):
    """Records with the keys `user`, `stage`, `sender`, `receiver`, `message` and `content`."""

    def to_frame(self) -> "pd.DataFrame":
        """A row per message; `pandas.json_normalize` spreads out the `content` of any."""
        import pandas as pd

        return pd.DataFrame(
            self, columns=["user", "stage", "sender", "receiver", "message", "content"]
        )

    def involving(self, module: str | None) -> Self:
        """The messages that one module sent or received."""
        if module is None or not self:
            return self
        names = dict.fromkeys(record[end] for record in self for end in ("sender", "receiver"))
        name = module.lower().replace("-", "_").replace(" ", "_")
        if name not in names:
            raise MiraError(f"No message here is to or from '{module}'. {suggest(name, names)}")
        return type(self)(r for r in self if name in (r["sender"], r["receiver"]))


class Tracer:
    """A listener that keeps what concerns `users`, who may arrive later, until it is collected."""

    def __init__(self, users: Iterable[int], labels: Labels) -> None:
        self.labels, self._trace = labels, Trace()
        self._users = np.array(list(users), int)
        self._watched = np.isin(np.arange(len(labels.user_ids)), self._users)
        self._block: Ints | None = None
        self._rows: list[int] = []

    @contextmanager
    def listening(self, listeners: list[Callable[[Message], None]]) -> Iterator[Self]:
        """Be one of a cycle's `listeners` for the length of a `with` block."""
        listeners.append(self)
        try:
            yield self
        finally:
            listeners.remove(self)

    def __call__(self, message: Message) -> None:
        """Keep a record for each watched user whom the message concerns."""
        if isinstance(message, Arrivals):
            self.labels = message.relabel(self.labels)
            self._watched = np.isin(np.arange(len(message.user_ids)), self._users)
        if message.users is not self._block:
            self._block = message.users
            self._rows = np.flatnonzero(self._watched[message.users]).tolist()
        stage, sender, receiver = message.route
        for row in message.first_rows(self._rows):
            self._trace.append(
                {
                    "user": self.labels.user_ids[message.users[row]],
                    "stage": stage,
                    "sender": sender,
                    "receiver": receiver,
                    "message": type(message).__name__,
                    "content": message.describe(row, self.labels),
                }
            )

    def collect(self) -> Trace:
        """What has been heard since the last call, user by user."""
        present = np.flatnonzero(self._watched).tolist()
        index = {self.labels.user_ids[user]: user for user in present}
        trace, self._trace = self._trace, Trace()
        trace.sort(key=lambda record: index[record["user"]])
        return trace
