"""What a third party's codelet, module or scheme must return; see `mira.core.guard`."""

from dataclasses import replace
from typing import Any

import numpy as np

from mira.core.arrays import NOTHING, Floats, Ints, Rows
from mira.core.guard import (
    Checks,
    OutputError,
    checked,
    distinct,
    finite,
    indices,
    instance,
    shaped,
)
from mira.core.message import Message
from mira.learn.ranking.candidates import gather
from mira.learn.ranking.top_k import Ranking
from mira.modules import messages
from mira.modules.backends.checks import BackendChecks, checked_ranking, require_allowed
from mira.modules.proposal import Proposal


class SchemeChecks(Checks):
    def __call__(self, result: Any, material: Any) -> Ints:
        users, winners = material.winners.items.shape
        places = distinct(result, "places", (users, material.slate), winners)
        # Where there are too few winners, the empty slots belong at the end.
        empty = gather(material.winners.items, places) == NOTHING
        return np.take_along_axis(places, np.argsort(empty, axis=1, kind="stable"), axis=1)


def _candidates(items: Any, scene: messages.Scene, n_items: int) -> Ints:
    shape = len(scene.users), np.atleast_1d(items).shape[-1]
    candidates = distinct(items, "items", shape, n_items)
    require_allowed(candidates, scene.percept.barred, n_items)
    return candidates


class CodeletChecks(Checks):
    def propose(self, result: Any, scene: messages.Scene, count: int) -> Any:
        instance(result, Proposal)
        items = _candidates(result.items, scene, self.context.ratings.n_items)
        shape, real = items.shape, items != NOTHING
        evidence = finite(result.evidence, "scores", shape, where=real, padding=-np.inf)
        ranks: dict[str, Any] = {
            name: shaped(values, name, shape, "iu").astype(np.int32)
            for name in ("tiers", "raters")
            if (values := getattr(result, name)) is not None
        }
        culprit = f"{self.culprit}, in `appraise`,"
        appraise = result.appraise and checked(result.appraise, culprit, _appraisal)
        return replace(result, items=items, evidence=evidence, appraise=appraise, **ranks)


def _appraisal(result: Any, items: Ints) -> Floats:
    return finite(result, "scores", items.shape, where=items != NOTHING)


def _sends(kind: type[Message]) -> Any:
    """A check that a module answers about the same users, with a row for each and no NaN."""

    def check(self: "ModuleChecks", result: Any, heard: Message, *_: object) -> Any:
        _about(result, kind, heard)
        for name, values in vars(result).items():
            if isinstance(values, np.ndarray):
                what, shape = f"values of `{name}`", (len(heard.users), *values.shape[1:])
                finite(values, what, shape)
                if name in ("items", "recent"):
                    indices(values, what, shape, self.n_items)
        return result

    return check


def _about(result: Any, kind: type[Message], heard: Message) -> None:
    instance(result, kind)
    if not np.array_equal(result.users, heard.users):
        raise OutputError(f"a {kind.__name__} about other users than it was asked about")


class ModuleChecks(Checks):
    """One class serves all eight modules."""

    def __init__(self, culprit: str, mind: Any) -> None:
        super().__init__(culprit, mind)
        self.mind, self.n_items = mind, mind.ratings.n_items

    sense = _sends(messages.Cue)
    perceive = _sends(messages.Percept)
    find_neighbours = _sends(messages.Neighbours)
    build = _sends(messages.Scene)

    def ask(self, result: Any, heard: Message) -> Any:
        in_pam = isinstance(heard, messages.Cue)
        _about(result, messages.HistoryRequest if in_pam else messages.NeighbourRequest, heard)
        return result

    def recall(self, result: Any, request: Message) -> Any:
        kind = messages.History if isinstance(result, messages.History) else messages.Episodes
        return None if result is None else _sends(kind)(self, result, request)

    def best(self, result: Any, users: Ints, barred: Rows, count: int) -> Ranking:
        return BackendChecks(self.culprit, self.mind.context).best(result, users, barred, count)

    def attend(self, result: Any, scene: messages.Scene) -> Any:
        _about(result, messages.Nominations, scene)
        items = _candidates(result.items, scene, self.n_items)
        weights = finite(result.weights, "weights", (len(result.proposals),))
        shape = len(weights), *items.shape
        evidence = finite(result.evidence, "scores", shape, where=items != NOTHING)
        return replace(result, items=items, evidence=evidence, weights=weights)

    def compete(self, result: Any, nominations: messages.Nominations) -> Any:
        _about(result, messages.Broadcast, nominations)
        if result.contributions is not None:
            shape, real = nominations.evidence.shape, nominations.items != NOTHING
            finite(result.contributions, "contributions", shape, where=real)
        instance(result.winners, Ranking)
        rules = self.mind.blueprint.competition
        queued = rules.winners if rules and rules.broadcast and rules.queue else 0
        count = max(nominations.scene.count, queued, np.atleast_1d(result.winners.items).shape[-1])
        winners = self._ranking(result.winners, result.users, count)
        places = distinct(result.places, "places", winners.items.shape, nominations.items.shape[1])
        return replace(result, winners=winners, places=places)

    def prepare(self, result: Any, broadcast: messages.Broadcast) -> Any:
        _about(result, messages.Draft, broadcast)
        count = broadcast.nominations.scene.count
        return replace(result, ranking=self._ranking(result.ranking, result.users, count))

    def commit(self, result: Any, draft: messages.Draft) -> Any:
        _about(result, messages.Slate, draft)
        count = draft.ranking.items.shape[1]
        return replace(result, ranking=self._ranking(result.ranking, result.users, count))

    def _ranking(self, result: Any, users: Ints, count: int) -> Ranking:
        memory = self.mind.memory
        ranking = checked_ranking(result, (len(users), count), self.n_items)
        require_allowed(ranking.items, memory.histories.rows.take(users), self.n_items)
        if np.isin(ranking.items, memory.withheld).any():
            raise OutputError("an item that is not on offer")
        return ranking
