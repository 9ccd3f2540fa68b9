"""The messages of one cycle, in the order in which they are sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mira.core.arrays import NOTHING, Array, Bools, Floats, Ints, Rows
from mira.core.message import Content, Labels, Message, plain
from mira.core.scale import Scale
from mira.learn.ranking.top_k import Ranking
from mira.modules.proposal import Proposal
from mira.modules.retrieval.genre_clusters import Clusters
from mira.modules.retrieval.neighbours import Pool

POPULARITY = -1
"""The tier of an item that fills a slate only because it is popular."""


def origins(tiers: Ints) -> Array:
    """Why each item is there, in words that name any fallback."""
    names = np.array(["fallback: popularity", "nominated", "fallback: next cluster"])
    return np.asarray(names[np.sign(tiers) + 1])


@dataclass(frozen=True, eq=False)
class Stimulus(Message):
    """Users arrive, and each wants a slate of `count` items."""

    route = 1, "environment", "sensory_memory"
    count: int
    step: int
    crowd: int
    """How many arrive in this step, over all blocks."""

    def describe(self, row: int, labels: Labels) -> Content:
        return super().describe(row, labels) | {"items_wanted": self.count}


@dataclass(frozen=True, eq=False)
class Cue(Message):
    route = 2, "sensory_memory", "pam"
    stimulus: Stimulus


@dataclass(frozen=True, eq=False)
class HistoryRequest(Message):
    route = 3, "pam", "declarative_memory"
    stimulus: Stimulus


@dataclass(frozen=True, eq=False)
class History(Message):
    """What each user has rated, oldest first. `barred` adds the items that are not on offer."""

    route = 4, "declarative_memory", "pam"
    stimulus: Stimulus
    rated: Rows
    barred: Rows

    def describe(self, row: int, labels: Labels) -> Content:
        span = self.rated.span(row)
        items, ratings = self.rated.columns[span][::-1], self.rated.values[span][::-1]
        return {"rated": labels.items(items, rating=ratings)}


@dataclass(frozen=True, eq=False)
class Episodes(Message):
    """The latest ratings, newest first, and how vivid each still is."""

    route = 4, "episodic_memory", "pam"
    items: Ints
    ratings: Floats
    strengths: Floats

    def describe(self, row: int, labels: Labels) -> Content:
        columns = {"rating": self.ratings[row], "strength": self.strengths[row]}
        return {"episodes": labels.items(self.items[row], by=None, **columns)}


@dataclass(frozen=True, eq=False)
class Percept(Message):
    """The user as recognised. `active` is (users, genres), and 0 for a genre under threshold."""

    route = 5, "pam", "workspace"
    stimulus: Stimulus
    rated: Rows
    barred: Rows
    episodes: Episodes | None = None
    active: Floats | None = None
    current: Floats | None = None
    """The part of each genre's activation that comes from recent ratings."""

    def describe(self, row: int, labels: Labels) -> Content:
        items = self.rated.columns[self.rated.span(row)]
        genres = labels.genres(labels.catalogue.genres[items].sum(axis=0))
        content = {"ratings": len(items), "genres_rated": genres}
        if self.active is not None:
            content["active_genres"] = labels.genres(self.active[row])
        if self.current is not None:
            content["of_which_current"] = labels.genres(self.current[row].round(2))
        return content


@dataclass(frozen=True, eq=False)
class NeighbourRequest(Message):
    route = 6, "workspace", "declarative_memory"
    count: int

    def describe(self, row: int, labels: Labels) -> Content:
        return {"neighbours_wanted": self.count}


@dataclass(frozen=True, eq=False)
class Neighbours(Message):
    """The most similar users, and the pool of what they had rated at the last retraining."""

    route = 7, "declarative_memory", "workspace"
    nearest: Ranking
    pool: Pool
    rated: Rows
    """What everyone had rated by then; it has a row for each user, unlike the rest."""

    def describe(self, row: int, labels: Labels) -> Content:
        if not self.nearest.items.size:
            return {}
        pairs = zip(self.nearest.items[row], plain(self.nearest.scores[row]), strict=True)
        nearest = [{"user": labels.user_ids[u], "similarity": s} for u, s in pairs if u >= 0]
        items, means, raters = self.pool.items[row], self.pool.means[row], self.pool.raters[row]
        rated = labels.items(items, by=raters, mean_rating=means, raters=raters)
        return {"neighbours": nearest, "their_items": rated}


@dataclass(frozen=True, eq=False)
class Scene(Message):
    """The workspace's model of the situation."""

    route = 8, "workspace", "attention"
    percept: Percept
    neighbours: Neighbours
    clusters: Clusters | None
    recent: Ints
    """The conscious-contents queue: (users, broadcasts, winners), newest first."""

    @property
    def count(self) -> int:
        return self.percept.stimulus.count

    def describe(self, row: int, labels: Labels) -> Content:
        if self.clusters is None:
            return {}
        centres, sizes = self.clusters.centres[row], self.clusters.sizes[row]
        clusters = [
            {"cluster": number, "size": size, "genre_shares": labels.genres(centres[:, number])}
            for number, size in enumerate(sizes.tolist())
            if size
        ]
        histogram = labels.genres(self.clusters.histogram[row])
        return {"genre_histogram": histogram, "clusters": clusters}


@dataclass(frozen=True, eq=False)
class Nominations(Message):
    """The candidates, and every codelet's evidence on them: (codelets, users, candidates).

    `standards` says how evidence was standardised; it is None where one codelet's word stands.
    """

    route = 9, "attention", "global_workspace"
    scene: Scene
    proposals: dict[str, Proposal]
    items: Ints
    evidence: Floats
    weights: Floats
    standards: Floats | None

    @cached_property
    def tiers(self) -> Ints:
        return self._own("tiers")

    @cached_property
    def raters(self) -> Ints:
        return self._own("raters")

    @property
    def votes(self) -> Ints | None:
        return next(iter(self.proposals.values())).votes if self.standards is None else None

    def evidence_of(self, codelet: str) -> Floats:
        """Zeros for a codelet that is not running."""
        if codelet not in self.proposals:
            return np.zeros(self.items.shape, np.float32)
        return np.asarray(self.evidence[list(self.proposals).index(codelet)])

    def _own(self, name: str) -> Ints:
        own = getattr(next(iter(self.proposals.values())), name) if self.standards is None else None
        return np.zeros(self.items.shape, np.int32) if own is None else own

    def describe(self, row: int, labels: Labels) -> Content:
        if self.standards is None:
            content: Content = {"codelet": next(iter(self.proposals))}
            if self.votes is not None and self.votes[row].any():
                content["own_cluster"] = int(self.votes[row].argmax())
                content["own_items_per_cluster"] = plain(self.votes[row])
            evidence = self.evidence[0, row]
            columns = {"evidence": evidence, "origin": origins(self.tiers[row])}
            return content | {"nominated": labels.items(self.items[row], by=evidence, **columns)}
        content = {"candidates": int(np.count_nonzero(self.items[row] >= 0))}
        content["weights"] = dict(zip(self.proposals, plain(self.weights), strict=True))
        brief = labels.briefer()
        for name, proposal in self.proposals.items():
            items, evidence = proposal.items[row], proposal.evidence[row]
            if (items >= 0).any():
                content[f"nominated_by_{name}"] = brief.items(items, by=evidence, evidence=evidence)
        return content


@dataclass(frozen=True, eq=False)
class Broadcast(Message):
    """The winners of the competition, strongest first, and their places among the candidates."""

    route = 10, "global_workspace", "procedural_memory"
    nominations: Nominations
    winners: Ranking
    places: Ints
    contributions: Floats | None = None
    """(codelets, users, candidates), adding up to the activations."""
    threshold: float | None = None

    @property
    def step(self) -> int:
        return self.nominations.scene.percept.stimulus.step

    def coalition(self, row: int, place: int) -> Content:
        """What each codelet adds to one candidate, largest first, leaving out zeros."""
        if self.contributions is None:
            return {}
        parts = zip(
            self.nominations.proposals, plain(self.contributions[:, row, place]), strict=True
        )
        return {name: part for name, part in sorted(parts, key=lambda pair: -pair[1]) if part}

    def describe(self, row: int, labels: Labels) -> Content:
        winners = labels.items(self.winners.items[row], activation=self.winners.scores[row])
        if self.nominations.standards is not None:
            for entry, place in zip(winners["items"], self.places[row], strict=False):
                entry["coalition"] = self.coalition(row, place)
        return {"winners": winners}


class Selection(NamedTuple):
    """Each user's scheme: its action and context, as indices into their names, and reliability."""

    action_names: Sequence[str]
    actions: Ints
    context_names: Sequence[str]
    contexts: Array
    reliability: Array

    def describe(self, row: int) -> Content:
        return {
            "action": self.action_names[self.actions[row]],
            "context": self.context_names[self.contexts[row]],
            "reliability": round(float(self.reliability[row]), 6),
        }


@dataclass(frozen=True, eq=False)
class Draft(Message):
    """A full list, with the genres that title it or the scheme that shaped it."""

    route = 11, "procedural_memory", "procedural_memory"
    ranking: Ranking
    tiers: Ints
    title: Bools | None = None
    selection: Selection | None = None

    def describe(self, row: int, labels: Labels) -> Content:
        words = origins(self.tiers[row][self.ranking.items[row] >= 0]).tolist()
        content: Content = {"origins": {word: words.count(word) for word in dict.fromkeys(words)}}
        if self.title is not None and self.title[row].any():
            content["title"] = " / ".join(labels.genres(self.title[row].astype(int)))
        if self.selection:
            content["scheme"] = self.selection.describe(row)
        return content


@dataclass(frozen=True, eq=False)
class Slate(Message):
    route = 12, "procedural_memory", "environment"
    ranking: Ranking
    tiers: Ints

    def describe(self, row: int, labels: Labels) -> Content:
        items, scores = self.ranking.items[row], self.ranking.scores[row]
        return {"slate": labels.all_items(items, score=scores, origin=origins(self.tiers[row]))}


@dataclass(frozen=True, eq=False)
class Feedback(Message):
    """After the twelve steps: the rating of each user who took an item."""

    route = 13, "environment", "declarative_memory"
    items: Ints
    ratings: Floats
    served: Ints
    """Everyone who got a slate in this step, whether or not they took from it."""
    shown: Ints
    scale: Scale

    def outcomes(self, users: Ints) -> tuple[Ints, Bools, Floats]:
        """For some of `served`: the slate, which item was taken, and its rating on [0, 1] there."""
        size = 1 + max(self.served.max(initial=0), self.users.max(initial=0))
        row, item, worth = np.zeros(size, int), np.full(size, NOTHING), np.zeros(size, np.float32)
        row[self.served], item[self.users] = np.arange(len(self.served)), self.items
        worth[self.users] = (1 + self.scale.valence(self.ratings)) / 2
        shown = self.shown[row[users]]
        taken = (shown == item[users, None]) & (shown != NOTHING)
        return shown, taken, taken * worth[users, None]

    def describe(self, row: int, labels: Labels) -> Content:
        span = slice(row, row + 1)
        return {"rated": labels.all_items(self.items[span], rating=self.ratings[span])}


@dataclass(frozen=True, eq=False)
class Learned(Message):
    """The codelets' weights once the outcomes of all users are in."""

    route = 14, "attention", "attention"
    task = "learning from feedback"
    codelets: list[str]
    weights: Floats

    def describe(self, row: int, labels: Labels) -> Content:
        return {"weights": dict(zip(self.codelets, plain(self.weights), strict=True))}


@dataclass(frozen=True, eq=False)
class Retraining(Message):
    """It concerns no user in particular, and nor does the next."""

    route = 0, "environment", "declarative_memory"


@dataclass(frozen=True, eq=False)
class Finished(Message):
    """All modules have done with a retraining, or with a step's feedback."""

    route = 0, "modules", "environment"
    task: str
