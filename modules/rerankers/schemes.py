"""Procedural schemes (ours): ways to make a slate of the winners, and the choice among them.

A scheme takes some users' winners and returns, for each slot of the slate, a place among them.
`ActionSelection` is the re-ranker that chooses one for each user, and `FixedScheme` applies one to
everybody.
"""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np

from mira.core.arrays import NOTHING, Array, Floats, Ints, grown
from mira.core.native.kernels import kernel
from mira.core.streams import Streams
from mira.learn.ranking.candidates import gather
from mira.learn.ranking.top_k import Ranking
from mira.modules.blueprint import SCHEMES as SCHEMES
from mira.modules.blueprint import Scheme, SchemeSettings
from mira.modules.messages import Feedback, Reasons, Selection
from mira.modules.rerankers.protocol import (
    RERANKERS,
    Candidates,
    Explained,
    RerankerSettings,
    followed_by_rest,
    purpose,
)

CONTEXTS = (
    "no outcome yet",
    "took nothing",
    "took an item and disliked it",
    "took an item and liked it",
)
_CLICK_CONTEXTS = *CONTEXTS[:2], "took an item", "took an item"


class Material(NamedTuple):
    """What a scheme works with.

    Attributes:
        winners: (users, winners) items and activations, strongest first.
        slate: The number of slots to fill.
        evidence: From a codelet's name to its (users, winners) evidence, which is 0 if it is off.
        genres: (items, genres) an item's genres, each with an equal share of 1.
        settings: The table `schemes`.
    """

    winners: Ranking
    slate: int
    evidence: Callable[[str], Floats]
    genres: Floats
    settings: SchemeSettings


@SCHEMES.register("exploit")
def exploit(material: Material) -> Ints:
    """The strongest winners, in order."""
    return np.tile(np.arange(material.slate, dtype=np.int32), (len(material.winners.items), 1))


@SCHEMES.register("diversify")
def diversify(material: Material) -> Ints:
    """Winners lose activation for genres that are on the slate already."""
    return _varied(*material.winners, material.genres, material.settings.variety, material.slate)


@SCHEMES.register("explore")
def explore(material: Material) -> Ints:
    """The last slots go to the winners that are most novel or least certain."""
    return _reserve(material, material.evidence("novelty") + material.evidence("curiosity"))


@SCHEMES.register("bridge")
def bridge(material: Material) -> Ints:
    """The last slots go to the winners that appeal most to both sides of the divide."""
    return _reserve(material, material.evidence("bridge"))


def _reserve(material: Material, merit: Floats) -> Ints:
    places = exploit(material)
    kept = material.slate - max(1, round(material.settings.slots * material.slate))
    rest = np.where(material.winners.items == NOTHING, -np.inf, merit)[:, kept:]
    places[:, kept:] = kept + np.argsort(-rest, axis=1, kind="stable")[:, : material.slate - kept]
    return places


@kernel
def _varied(items: Ints, activations: Floats, genres: Floats, variety: float, count: int) -> Ints:
    """Greedy choice by activation - variety x (the share of an item's genres already shown)."""
    places = np.empty((len(items), count), np.int32)
    shown, worths = np.empty(genres.shape[1], np.float32), np.empty(items.shape[1])
    waiting = np.empty(items.shape[1], np.bool_)
    for row in range(len(items)):
        for genre in range(len(shown)):
            shown[genre] = 0
        for place in range(len(worths)):
            worths[place], waiting[place] = activations[row, place], True
        for slot in range(count):
            best, best_worth = NOTHING, -np.inf
            for place in range(len(worths)):
                # Winners come strongest first, so the rest cannot do better than this.
                if best != NOTHING and activations[row, place] <= best_worth:
                    break
                # Nor can one that did no better for an earlier slot.
                if waiting[place] and (best == NOTHING or worths[place] > best_worth):
                    worth, item = (
                        np.float64(activations[row, place]),
                        np.uint32(max(items[row, place], 0)),
                    )
                    for genre in range(len(shown)):
                        worth -= variety * shown[genre] * genres[item, genre]
                    worths[place] = worth
                    if best == NOTHING or worth > best_worth:
                        best, best_worth = place, worth
            places[row, slot], waiting[best], item = (
                best,
                False,
                np.uint32(max(items[row, best], 0)),
            )
            for genre in range(len(shown)):
                shown[genre] = 1 if genres[item, genre] > 0 else shown[genre]
    return places


def _apply(scheme: Scheme, settings: SchemeSettings, candidates: Candidates) -> Ints:
    winners, genres = Ranking(candidates.items, candidates.scores), candidates.genre_shares
    material = Material(winners, candidates.slate, candidates.evidence, genres, settings)
    return gather(candidates.items, scheme.call(material))


@RERANKERS.register("scheme")
class FixedScheme(RerankerSettings):
    """One of the schemes, for every user. `explore` and `bridge` need the codelets of `lida`."""

    needs_genres: ClassVar[bool] = True

    use: Scheme = SCHEMES.default("diversify")
    """The scheme."""
    slots: float = SchemeSettings.model_fields["slots"]  # type: ignore[assignment]
    """The share of a slate, at its end, that `explore` and `bridge` fill."""
    variety: float = SchemeSettings.model_fields["variety"]  # type: ignore[assignment]
    """The activation that `diversify` takes from an item whose genres are all on the slate."""

    def rerank(self, candidates: Candidates) -> Explained:
        """Return the scheme's slate, and then the rest of the pool in its order."""
        settings = SchemeSettings(use=[self.use], slots=self.slots, variety=self.variety)
        chosen = _apply(self.use, settings, candidates)
        order = followed_by_rest(chosen, candidates.items, len(candidates.catalogue))
        return Explained(order, Reasons(None, purpose(self.use)))


class ActionSelection:
    """A scheme is an action in a context: how the user's last visit ended. The result that it
    expects is a liked item, and its reliability is how often that has followed, over all users.
    """

    STATE = ("contexts", "trials", "successes")

    def __init__(
        self, settings: SchemeSettings, n_users: int, streams: Streams, is_clicks: bool = False
    ) -> None:
        self.settings, self.streams = settings, streams
        self._context_names = _CLICK_CONTEXTS if is_clicks else CONTEXTS
        self.contexts = np.zeros(n_users, np.int8)
        shape = len(CONTEXTS), len(settings.use)
        self.trials, self.successes = np.zeros(shape), np.zeros(shape)

    @property
    def reliability(self) -> Array:
        """(contexts, schemes) the estimated chance of a liked item."""
        return (self.successes + 1) / (self.trials + 2)

    def select(self, users: Ints, step: int) -> Selection:
        """Thompson sampling, on a normal approximation. Without an outcome, the first action."""
        contexts, reliability = self.contexts[users], self.reliability
        doubt = np.sqrt(reliability * (1 - reliability) / (self.trials + 3))
        noise = self.streams("schemes", step).normal(users, np.arange(doubt.shape[1])[None])
        draws = reliability[contexts] + doubt[contexts] * noise
        actions = np.where(contexts == 0, 0, draws.argmax(axis=1)).astype(np.int32)
        names = [scheme.name for scheme in self.settings.use]
        own, purposes = reliability[contexts, actions], list(map(purpose, self.settings.use))
        return Selection(names, actions, self._context_names, contexts, own, purposes)

    def apply(self, actions: Ints, candidates: Candidates) -> Ints:
        """Return (users, slate) items, each row by the scheme that `actions` numbers."""
        items = np.empty((len(actions), candidates.slate), np.int32)
        for action in np.flatnonzero(np.bincount(actions)):
            rows = np.flatnonzero(actions == action)
            items[rows] = _apply(self.settings.use[action], self.settings, candidates.take(rows))
        return items

    def grow(self, n_users: int) -> None:
        """Add users who have had no outcome yet."""
        self.contexts = grown(self.contexts, n_users)

    def reinforce(self, users: Ints, actions: Ints, feedback: Feedback) -> None:
        """Count a trial for each item that a user took from the slate, or one for taking none."""
        outcomes = feedback.outcomes(users)
        taken, liked = outcomes.taken.sum(axis=1), outcomes.liked.sum(axis=1)
        cells = np.ravel_multi_index((self.contexts[users], actions), self.trials.shape)
        for record, counted in (self.trials, np.maximum(taken, 1)), (self.successes, liked):
            record *= 1 - self.settings.forgetting
            record += np.bincount(cells, counted, record.size).reshape(record.shape)
        self.contexts[users] = 1 + (taken > 0) + (liked > 0)
