"""All that a plug-in needs, in one import. `plugins.pyi` lists the names.

Each is imported on first use, so a back end does not wait for Mesa.
"""

import lazy_loader
from pydantic import Field as Field

__getattr__, __dir__, __all__ = lazy_loader.attach_stub("mira", __file__)
__all__ += ["Field"]
