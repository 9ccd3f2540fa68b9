"""A worker's watch on its parent. It imports nothing heavy, so that it starts at once."""

import logging
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from mira.core.system.garbage import collect_seldom

_parent: Connection
_SENDING = threading.Lock()


class _ToParent(logging.Handler):
    """Sends a notice as (level, text), so that the parent shows it as it does its own."""

    def emit(self, record: logging.LogRecord) -> None:
        send((record.levelno, record.getMessage()))


def watch(parent: Connection) -> None:
    """Leave Ctrl-C to the parent, and end when it does: an orphan must not go on writing."""
    global _parent
    _parent = parent
    collect_seldom()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logger = logging.getLogger("mira")
    logger.setLevel(logging.INFO)
    logger.addHandler(_ToParent())
    logger.propagate = False
    threading.Thread(target=_end_with_parent, daemon=True).start()


def send(message: object) -> None:
    """Send the parent a step, a notice or word of a compilation."""
    with _SENDING, suppress(OSError):
        _parent.send(message)


def _end_with_parent() -> None:
    with suppress(EOFError, OSError):
        _parent.recv()
    os._exit(1)
