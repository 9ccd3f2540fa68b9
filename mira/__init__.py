"""MIRA shows what a recommender does to its users over time, and why.

`__init__.pyi` lists the public names. Each is imported on first use, since Mesa, pandas and Numba
take seconds that `mira --help` should not.
"""

from importlib import import_module
from typing import Any

import lazy_loader

_import, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name in __all__:
        import_module("mira.core.loader").load_installed()
    return _import(name)
