"""The cognitive cycle of Santos et al., "MIRA", arXiv 1902.09291, section 9."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from mira.core.arrays import Bools, Floats, Ints
from mira.core.errors import MiraError
from mira.core.histories import Histories
from mira.core.message import Message
from mira.core.native.kernels import parallel_map
from mira.core.ratings import Ratings
from mira.core.registry import is_builtin
from mira.core.state import carry_over
from mira.learn.items.genres import with_genres
from mira.learn.ranking.top_k import Ranking
from mira.modules.attention import Attention
from mira.modules.backends import Context, require_suitable
from mira.modules.declarative_memory import DeclarativeMemory
from mira.modules.episodic_memory import EpisodicMemory
from mira.modules.global_workspace import GlobalWorkspace
from mira.modules.learning.holdout import rehearse
from mira.modules.messages import (
    Broadcast,
    Feedback,
    Finished,
    Learned,
    Retraining,
    Slate,
    Stimulus,
)
from mira.modules.mind import MODULES, Mind
from mira.modules.pam import PAM
from mira.modules.presets import RecommenderSettings
from mira.modules.procedural_memory import ProceduralMemory
from mira.modules.sensory_memory import SensoryMemory
from mira.modules.workspace import Workspace

_SMALLEST_BLOCK, _CELLS_PER_BLOCK = 16, 2**22
_NOBODY = np.zeros(0, np.int32)


class Cycle:
    """Every recommendation passes through `think`. Call `retrain` before the first."""

    STATE = (*MODULES, "rehearsed")
    sensory_memory: SensoryMemory
    pam: PAM
    episodic_memory: EpisodicMemory
    declarative_memory: DeclarativeMemory
    workspace: Workspace
    attention: Attention
    global_workspace: GlobalWorkspace
    procedural_memory: ProceduralMemory

    def think(self, stimulus: Stimulus) -> list[Message | None]:
        """The paper's twelve steps, for one block of users. Only `lida` has episodes."""
        # fmt: off
        return [
                           stimulus,                                        # 1  a user arrives
            cue         := self.sensory_memory.sense(stimulus),             # 2  their id
            request     := self.pam.ask(cue),                               # 3  who is this?
            history     := self.declarative_memory.recall(request),         # 4  their ratings
            episodes    := self.episodic_memory.recall(request),            #    the latest ones
            percept     := self.pam.perceive(history, episodes),            # 5  the user, known
            query       := self.workspace.ask(percept),                     # 6  who is like them?
            neighbours  := self.declarative_memory.find_neighbours(query),  # 7  similar users
            scene       := self.workspace.build(percept, neighbours),       # 8  genre clusters
            nominations := self.attention.attend(scene),                    # 9  items of note
            broadcast   := self.global_workspace.compete(nominations),      # 10 the winners
            draft       := self.procedural_memory.prepare(broadcast),       # 11 a titled list
                           self.procedural_memory.commit(draft),            # 12 the slate
        ]
        # fmt: on

    def __init__(
        self,
        settings: RecommenderSettings,
        context: Context,
        ratings: Ratings,
        log: Histories | None = None,
    ) -> None:
        """A caller who keeps a `log` of all ratings anyway spares declarative memory a copy."""
        plan, backend = settings.cycle.build().blueprint(), settings.backend
        require_suitable(backend, context.scale)
        if plan.needs_genres or getattr(backend.factory, "needs_genres", False):
            context = replace(context, catalogue=with_genres(context.catalogue, ratings))
        if not getattr(backend.factory, "needs_truth", False):
            context = replace(context, truth=None)
        self.settings, self.context, self.blueprint = settings, context, plan
        self.catalogue, self.block = context.catalogue, plan.block
        self.listeners: list[Callable[[Message], None]] = []
        self._starting, self.rehearsed = ratings, False
        self._served = _NOBODY, Ranking.empty(0, 1).items
        mind = Mind(plan, backend, settings.retrain_every, context, ratings, log)
        modules = {slot: getattr(settings.modules, slot) for slot in MODULES}
        for slot, module in modules.items():
            setattr(self, slot, module.build(mind))
            mind.memory = self.declarative_memory
            if not isinstance(mind.memory, DeclarativeMemory):
                raise MiraError(
                    "A replacement for declarative_memory must subclass DeclarativeMemory."
                )
        schemes = plan.schemes.use if plan.schemes else []
        parts = backend, *modules.values(), *plan.codelets.values(), *schemes
        self._all_ours = all(is_builtin(part.origin) for part in parts)

    def serve(self, users: Ints, count: int, step: int = 1) -> Ranking:
        """A slate for each of `users`, who are served in blocks."""
        self._tell_all("begin", step)
        slates = Ranking.empty(len(users), count)
        # Each user has a row of the withheld items and, where codelets weigh any item, of all.
        row = (
            len(self.catalogue)
            if self.blueprint.learning
            else len(self.declarative_memory.withheld)
        )
        size = min(self.block, max(_SMALLEST_BLOCK, _CELLS_PER_BLOCK // (1 + row)))
        spans = [slice(start, start + size) for start in range(0, len(users), size)]

        def think(span: slice) -> list[Message | None]:
            return self.think(Stimulus(users[span], count, step, len(users)))

        # Other people's parts may not be safe to call from two threads at once.
        thoughts = parallel_map(think, spans) if self._all_ours else map(think, spans)
        for span, messages in zip(spans, thoughts, strict=True):
            for message in messages:
                self._send(message)
                if isinstance(message, Slate):
                    slates.items[span], slates.scores[span] = message.ranking
        self._served = users, slates.items
        return slates

    def receive(self, users: Ints, items: Ints, ratings: Floats) -> None:
        """End a step with its ratings, at most one per user. All learning across users is here."""
        feedback = Feedback(users, items, ratings, *self._served, self.context.scale)
        self._served = _NOBODY, self._served[1][:0]
        self._send(feedback)
        self._tell_all("learn", feedback)
        self._send(Finished(_NOBODY, Learned.task))

    def offer(self, available: Bools) -> None:
        """Say which items may be shown from now on; until then, all may."""
        self.declarative_memory.offer(available)

    def retrain(self) -> None:
        self._send(Retraining(_NOBODY))
        self._rehearse()
        self._tell_all("retrain")
        self._send(Finished(_NOBODY, "retraining"))

    def inherit(self, old: "Cycle") -> None:
        """Take over what a cycle with other settings has learned, wherever it still applies."""
        parts = [
            (getattr(self, slot), getattr(old, slot))
            for slot in ("pam", "episodic_memory", "workspace")
        ]
        if self.settings.backend == old.settings.backend:
            parts.append((self.declarative_memory.backend, old.declarative_memory.backend))
        if self.blueprint.schemes == old.blueprint.schemes:
            parts.append((self.procedural_memory, old.procedural_memory))
        if list(self.blueprint.codelets) == list(old.blueprint.codelets) and old.rehearsed:
            learners = [getattr(cycle.attention, "learning", None) for cycle in (self, old)]
            parts.append((learners[0], learners[1]))
            self.rehearsed = all(learners)
        for heir, part in parts:
            carry_over(part, heir)

    def _rehearse(self) -> None:
        """Before the first training, a copy of this cycle tries its codelets on hidden ratings."""
        learning, first = getattr(self.attention, "learning", None), not self.rehearsed
        self.rehearsed = True
        if first and learning:
            share, streams = learning.settings.holdout, self.context.streams
            if examples := rehearse(self._understudy, self._starting, share, streams):
                learning.rehearse(examples)

    def _understudy(self, ratings: Ratings) -> "Cycle":
        cycle = Cycle(self.settings, self.context, ratings)
        cycle.rehearsed = True
        return cycle

    def _send(self, message: Message | None) -> None:
        """Listeners hear every message, and all modules a broadcast, in the order of the blocks."""
        if message is None:
            return
        for listener in self.listeners:
            listener(message)
        competition = self.blueprint.competition
        if isinstance(message, Broadcast) and competition and competition.broadcast:
            self._tell_all("hear", message)

    def _tell_all(self, method: str, *arguments: Any) -> None:
        """Call a method on every module that has it, and send on any message in reply."""
        for slot in MODULES:
            if call := getattr(getattr(self, slot), method, None):
                self._send(call(*arguments))
