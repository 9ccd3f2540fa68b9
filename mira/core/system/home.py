"""Running under an account that has no home folder, as in some containers and clusters."""

import os
from pathlib import Path


def provide_home() -> None:
    """If there is no home, name one that cannot be written, so that caches are simply left out.

    Otherwise Altair cannot be imported, and Numba makes a folder named `~` in the working folder.
    """
    try:
        Path.home()
    except RuntimeError:
        os.environ["HOME"] = os.devnull
