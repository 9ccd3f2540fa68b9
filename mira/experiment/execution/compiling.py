"""Detecting that Numba has to compile, and cannot just load from its cache."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

_EVENT = "numba:compile"


@contextmanager
def on_compiling(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` once, when the first compilation starts."""

    class Notice(event.Listener):  # type: ignore[misc]
        called = False

        def on_start(self, _: object) -> None:
            if not self.called:
                self.called = True
                callback()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener(_EVENT, Notice()):
        yield


def announce_compiling() -> None:
    """Tell this process's `on_compiling` callbacks that a worker is compiling."""
    with event.trigger_event(_EVENT):
        pass
