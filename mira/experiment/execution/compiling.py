"""Hearing that Numba has to compile, and cannot just load from its cache."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

_EVENT = "numba:compile"


@contextmanager
def on_compiling(tell: Callable[[], None]) -> Iterator[None]:
    """Call `tell` once, when the first compilation starts."""

    class Notice(event.Listener):  # type: ignore[misc]
        given = False

        def on_start(self, _: object) -> None:
            if not self.given:
                self.given = True
                tell()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener(_EVENT, Notice()):
        yield


def announce_compiling() -> None:
    """Let listeners in this process hear of a compilation in a worker."""
    with event.trigger_event(_EVENT):
        pass
