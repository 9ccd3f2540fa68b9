"""Sensory memory: where a visit enters the mind."""

from mira.core.settings import Settings
from mira.modules.backends import Context
from mira.modules.messages import Cue, Stimulus
from mira.modules.mind import MODULES, STANDARD, Mind


@MODULES["sensory_memory"].register(STANDARD)
class SensoryMemory:
    """Picks out who is asking."""

    def __init__(self, settings: Settings, mind: Mind) -> None:
        pass

    def grow(self, context: Context) -> None:
        """Nothing here depends on the number of users or items."""

    def sense(self, stimulus: Stimulus) -> Cue:
        """Return the ids of the users who have arrived."""
        return Cue(stimulus.users, stimulus)
