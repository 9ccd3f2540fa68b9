"""The cognitive cycle of Santos et al., "MIRA", arXiv 1902.09291, section 9."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from heapq import merge
from operator import attrgetter
from typing import Any

import numpy as np

from mira.core.arrays import Bools, Floats, Ints
from mira.core.errors import MiraError
from mira.core.event_log import EventLog
from mira.core.message import Message
from mira.core.native.kernels import parallel_map
from mira.core.ratings import Ratings
from mira.core.registry import Component
from mira.core.settings import is_builtin
from mira.core.state import carry_over
from mira.learn.items.genres import with_genres
from mira.learn.ranking.top_k import Ranking
from mira.modules.attention import Attention
from mira.modules.backends import Context, LearnsEvents, require_suitable, tags_of
from mira.modules.backends.protocol import require_ties
from mira.modules.declarative_memory import DeclarativeMemory
from mira.modules.episodic_memory import EpisodicMemory
from mira.modules.global_workspace import GlobalWorkspace
from mira.modules.learning.holdout import holdout_examples
from mira.modules.learning.weights import AttentionalLearning
from mira.modules.messages import (
    NOBODY,
    Arrivals,
    Broadcast,
    Feedback,
    Finished,
    Learned,
    Retraining,
    Slate,
    Stimulus,
)
from mira.modules.mind import MODULES, Mind, recording_exchanges
from mira.modules.mind.growth import grown_part, keeping_genres, resized, retrainer
from mira.modules.mind.hooks import Begins, Hears, Inquires, Learns, Retrains
from mira.modules.pam import PAM
from mira.modules.presets import RecommenderSettings
from mira.modules.procedural_memory import ProceduralMemory
from mira.modules.rerankers import Reranker
from mira.modules.rerankers.chain import Chain
from mira.modules.rerankers.schemes import FixedScheme
from mira.modules.sensory_memory import SensoryMemory
from mira.modules.workspace import Workspace

_SMALLEST_BLOCK, _CELLS_PER_BLOCK = 16, 2**22

# Once glibc has freed an array, it keeps twice that much for reuse (see M_MMAP_THRESHOLD in
# mallopt(3)). Otherwise each block's arrays go back to the system, and fault in again.
np.empty(30 * 2**20, np.uint8)


class Cycle:
    """Every recommendation passes through `think`. Call `retrain` before the first.

    Args:
        settings: The preset, back end, re-rankers and modules.
        context: The users and items at the start.
        ratings: All ratings so far.
        log: The log that holds them, which the cycle only reads. By default a new one, `log`.

    Attributes:
        listeners: Functions that are called with every message.
        block: The most users to serve at a time. It never changes a result.
        is_calibrated: Whether the hold-out calibration of the codelets' weights is over.
    """

    STATE = (*MODULES, "rerankers", "is_calibrated")
    sensory_memory: SensoryMemory
    pam: PAM
    episodic_memory: EpisodicMemory
    declarative_memory: DeclarativeMemory
    workspace: Workspace
    attention: Attention
    global_workspace: GlobalWorkspace
    procedural_memory: ProceduralMemory

    def think(self, stimulus: Stimulus) -> list[Message | None]:
        """The paper's twelve steps, for one block of users. Only `lida` has episodes.

        In steps 9 and 11, codelets and procedural memory also send requests to declarative memory.
        """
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
            reranked    := self.rerankers.apply(draft, broadcast),          #    in a new order
            self.procedural_memory.commit(reranked.result if reranked else draft),  # 12 the slate
        ]
        # fmt: on

    def __init__(
        self,
        settings: RecommenderSettings,
        context: Context,
        ratings: Ratings,
        log: EventLog | None = None,
    ) -> None:
        plan, backend = settings.cycle.build().blueprint(), settings.backend
        require_suitable(backend, context.scale)
        require_ties(backend, context.ties is not None)
        if plan.needs_genres or tags_of(backend).needs_genres or settings.rerank_needs_genres:
            context = replace(context, catalogue=with_genres(context.catalogue, ratings))
        if not tags_of(backend).needs_truth:
            context = replace(context, truth=None)
        self.settings, self.blueprint, self.block = settings, plan, plan.block
        self.context, self.catalogue = context, context.catalogue
        self.log = EventLog(ratings) if log is None else log
        self.listeners: list[Callable[[Message], None]] = []
        self.is_calibrated, self._new = False, NOBODY
        every, forget = settings.retrain_every, settings.forget
        self._mind = Mind(plan, backend, every, context, ratings, self.log, forget)
        self._modules = {slot: getattr(settings.modules, slot) for slot in MODULES}
        for slot, module in self._modules.items():
            self._install(slot, module.build(self._mind))
        self.rerankers = Chain(self._mind)
        self.rerank_by(settings.rerank)

    def rerank_by(self, rerankers: Sequence[Component[Reranker]]) -> None:
        """Apply these re-rankers from now on, in place of those of the settings."""
        self.rerankers.use(rerankers)
        schemes = self.blueprint.schemes.use if self.blueprint.schemes else []
        schemes = [
            *schemes,
            *(r.settings.use for r in rerankers if isinstance(r.settings, FixedScheme)),
        ]
        codelets = self.blueprint.codelets.values()
        parts = self.settings.backend, *self._modules.values(), *codelets, *schemes, *rerankers
        self._mind.all_ours = all(is_builtin(part.origin) for part in parts)
        self._find_hooks()

    def offer(self, available: Bools, new: Ints = NOBODY) -> None:
        """Say which items may be shown from now on; until then, all may.

        Args:
            available: (items,) whether each is on offer.
            new: The items that have just been released.
        """
        self.declarative_memory.offer(available)
        self._new = new[available[new]].astype(np.int32)

    def serve(self, users: Ints, count: int, step: int = 1) -> Ranking:
        """Return a slate of `count` items for each of `users`, who are served in blocks."""
        for part in self._beginners:
            self._send(part.begin(step))
        pool, offer = self.rerankers.pool(count), self.declarative_memory.on_offer
        listeners: Sequence[object] = self.listeners
        inquiries = [one.inquiry() for one in listeners if isinstance(one, Inquires)]
        size, slates = self._block_size(), Ranking.empty(len(users), count)
        spans = [slice(start, start + size) for start in range(0, len(users), size)]

        def think(span: slice) -> list[Message]:
            visit = users[span], pool, step, len(users), count, offer, self._new, inquiries
            with recording_exchanges() as exchanges:
                steps = filter(None, self.think(Stimulus(*visit)))
            return list(merge(steps, exchanges, key=attrgetter("sent_at")))

        # Other people's parts may not be safe to call from two threads at once.
        thoughts = parallel_map(think, spans) if self._mind.all_ours else map(think, spans)
        for span, messages in zip(spans, thoughts, strict=True):
            for message in messages:
                self._send(message)
                if isinstance(message, Slate):
                    slates.items[span], slates.scores[span] = message.ranking
        return slates

    def receive(self, users: Ints, items: Ints, ratings: Floats, served: Ints, shown: Ints) -> None:
        """End a step whose ratings have been logged. All learning across users is here.

        Args:
            users: (taken,) who took each item. A user's rows follow each other, oldest first.
            items: (taken,) what they took, from a slate or not.
            ratings: (taken,) how they rated it.
            served: Everyone who was shown a slate.
            shown: (served, k) those slates.
        """
        feedback = Feedback(users, items, ratings, served, shown, self.context.scale)
        self._send(feedback)
        for part in self._learners:
            self._send(part.learn(feedback))
        self._send(Finished(NOBODY, Learned.task))

    def retrain(self) -> None:
        """Have the back end, and then every other part, catch up with the log."""
        self._send(Retraining(NOBODY))
        self._calibrate()
        for part in self._retrainers:
            self._send(part.retrain())
        self._send(Finished(NOBODY, "retraining"))

    def grow(self, context: Context) -> None:
        """Take in the users and items that `context` has beyond the present ones.

        The log must have grown already. New items are on offer until `offer` says otherwise.
        """
        mind, old = self._mind, self.context
        catalogue = keeping_genres(context.catalogue, old.catalogue)
        context = replace(context, catalogue=catalogue, truth=old.truth and context.truth)
        self._send(Arrivals(NOBODY, context.user_ids, catalogue))
        self.context, self.catalogue, mind.context = context, catalogue, context
        mind.ratings = resized(mind.ratings, context.n_users, len(catalogue))
        if context.n_users > old.n_users:
            mind.expire("users")
        if len(catalogue) > len(old.catalogue):
            mind.expire("items")
        for slot, module in self._modules.items():
            # Declarative memory's state says what it has learned, so it needs no retraining.
            train = retrainer(module, mind.is_trained and slot != "declarative_memory")
            self._install(slot, grown_part(getattr(self, slot), module, mind, context, train))
        self.rerankers.grow(context)
        self._find_hooks()
        self._send(Finished(NOBODY, "arrivals"))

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
        if list(self.blueprint.codelets) == list(old.blueprint.codelets) and old.is_calibrated:
            parts.append((self._learning, old._learning))
            self.is_calibrated = bool(self._learning and old._learning)
        for heir, part in parts:
            carry_over(part, heir)
        self.rerankers.inherit(old.rerankers)

    def close(self) -> None:
        """Free the cycle now. Its parts refer to each other, so they would await the collector."""
        vars(self._mind).clear()
        vars(self).clear()

    @property
    def _learning(self) -> AttentionalLearning | None:
        return self.attention.learning if isinstance(self.attention, Attention) else None

    def _install(self, slot: str, module: object) -> None:
        setattr(self, slot, module)
        self._mind.memory = self.declarative_memory
        if not isinstance(self.declarative_memory, DeclarativeMemory):
            raise MiraError("A replacement for declarative_memory must subclass DeclarativeMemory.")

    def _find_hooks(self) -> None:
        parts: list[Any] = [*(getattr(self, s) for s in MODULES), *self.rerankers.parts.values()]
        self._beginners = [part for part in parts if isinstance(part, Begins)]
        self._hearers = [part for part in parts if isinstance(part, Hears)]
        self._learners = [part for part in parts if isinstance(part, Learns)]
        self._retrainers = [part for part in parts if isinstance(part, Retrains)]

    def _block_size(self) -> int:
        """Plug-ins may hold a row of all items per user, and so may pools without a budget."""
        memory, all_ours = self.declarative_memory, self._mind.all_ours
        row = 0 if all_ours and memory.takes_offer else len(memory.withheld)
        if self.blueprint.learning and not (all_ours and self.blueprint.budget):
            row += len(memory.on_offer.items)
        return min(self.block, max(_SMALLEST_BLOCK, _CELLS_PER_BLOCK // (1 + row)))

    def _calibrate(self) -> None:
        """Before the first training, a copy of this cycle tries its codelets on hidden ratings."""
        learning, is_due = self._learning, not self.is_calibrated
        self.is_calibrated = True
        if is_due and learning:
            plan = self._mind.ratings, learning.settings, self.context.streams
            if examples := holdout_examples(self._trained_on, *plan):
                learning.calibrate(examples)

    def _trained_on(self, ratings: Ratings) -> "Cycle":
        log = None
        if isinstance(self.declarative_memory.backend, LearnsEvents):
            log = self.log.limited_to(ratings, self.context.clock)
        settings = self.settings.model_copy(update={"rerank": []})
        cycle = Cycle(settings, replace(self.context, has_few_visitors=True), ratings, log)
        cycle.is_calibrated = True
        cycle.retrain()
        return cycle

    def _send(self, message: Message | None) -> None:
        """Listeners hear every message, and all modules a broadcast, in the order of the blocks."""
        if message is None:
            return
        for listener in self.listeners:
            listener(message)
        competition = self.blueprint.competition
        if isinstance(message, Broadcast) and competition and competition.broadcast:
            for part in self._hearers:
                self._send(part.hear(message))
