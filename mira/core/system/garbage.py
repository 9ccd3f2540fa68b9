"""Python's garbage collector, in a process that is MIRA's own."""

import atexit
import gc


def collect_seldom() -> None:
    """The libraries and the compiler make millions of lasting objects, which need no scanning."""
    gc.set_threshold(30_000)
    atexit.register(gc.freeze)
