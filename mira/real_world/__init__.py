"""People fitted to a log, and their fidelity."""

from mira.real_world.fit import RealWorlds

__all__ = ["RealWorlds"]
