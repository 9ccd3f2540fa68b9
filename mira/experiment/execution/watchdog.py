"""A worker's watch on its parent. It imports nothing heavy, so that it starts at once."""

import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

_parent: Connection


def watch(parent: Connection) -> None:
    """Leave Ctrl-C to the parent, and end when it does: an orphan must not go on writing."""
    global _parent
    _parent = parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def tell(news: object) -> None:
    with suppress(OSError):
        _parent.send(news)


def _end_with_parent() -> None:
    with suppress(EOFError, OSError):
        _parent.recv()
    os._exit(1)
