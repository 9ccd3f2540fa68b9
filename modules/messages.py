"""The messages of one cycle, in the order in which they are sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, Self, TypeVar

import numpy as np
from typing_extensions import override

from mira.core.arrays import NOTHING, Array, Bools, Floats, Ints, Offsets, Rows, ranks_within
from mira.core.catalogue import Catalogue
from mira.core.message import Content, Labels, Message, plain
from mira.core.native.kernels import kernel
from mira.core.ratings import Ratings
from mira.core.scale import LIKED, Scale
from mira.learn.ranking.candidates import look_up
from mira.learn.ranking.top_k import Ranking
from mira.modules.backends.adjustments import Adjustments
from mira.modules.retrieval.genre_clusters import Clusters
from mira.modules.retrieval.neighbours import Pool

NOBODY = np.zeros(0, np.int32)
"""The `users` of a message that concerns no user in particular. No trace holds such a message."""
POPULARITY, INSERTED = -1, -2
"""The tiers of an item that only fills a short list, and of one that a re-ranker put in."""
REQUEST_STAGES = {"attention": 9, "procedural_memory": 11}
"""The modules that send requests to declarative memory, and the stage at which they do."""

Measure = Literal["score", "prediction", "uncertainty", "mean_rating"]
"""What declarative memory can say of an item. All but the last depend on the back end."""


def origins(tiers: Ints) -> Array:
    """Return why each item is there, in words that name any fallback."""
    names = np.array(["inserted", "fallback: popularity", "nominated", "fallback: next cluster"])
    return np.asarray(names[np.clip(tiers, INSERTED, 1) - INSERTED])


class Offer(NamedTuple):
    """The ascending `items` that are on offer, the `withheld` others, and a mask of all items."""

    items: Ints
    withheld: Ints
    available: Bools

    @classmethod
    def without(cls, withheld: Ints, n_items: int) -> Self:
        """Return the offer of all items but some."""
        available = np.ones(n_items, bool)
        available[withheld] = False
        return cls(np.flatnonzero(available).astype(np.int32), withheld, available)

    def added_to(self, excluded: Rows) -> Rows:
        """Return rows of the withheld items and then of those in `excluded`, for a plug-in."""
        if not len(self.withheld):
            return excluded
        return _with_withheld(self.withheld, self.available, excluded)


@kernel
def _with_withheld(withheld: Ints, available: Bools, rows: Rows) -> Rows:
    starts, ends = np.empty_like(rows.starts), np.empty_like(rows.ends)
    size = len(starts) * len(withheld) + (rows.ends - rows.starts).sum()
    items, at = np.empty(size, np.int32), 0
    for row in range(len(starts)):
        starts[row] = at
        items[at : at + len(withheld)] = withheld
        at += len(withheld)
        for item in rows.columns[rows.starts[row] : rows.ends[row]]:
            if available[item]:
                items[at] = item
                at += 1
        ends[row] = at
    return Rows(starts, ends, items, np.empty(0, np.float32))


@dataclass(frozen=True, eq=False)
class Stimulus(Message):
    """Users arrive, and each wants a slate."""

    route = 1, "environment", "sensory_memory"
    count: int
    """How many items to list for each: the slate's length, or the re-rankers' larger pool."""
    step: int
    crowd: int
    """How many arrive in this step, over all blocks."""
    slate: int
    """How many items will be shown."""
    offer: Offer
    new: Ints
    """The items that were released in this step."""
    inquiries: Sequence[tuple[int, int]] = ()
    """Users whose slates are to be explained, each with an item to account for or NOTHING."""

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        pool = {"pool": self.count} if self.count > self.slate else {}
        return super().describe(row, labels) | {"items_wanted": self.slate} | pool


@dataclass(frozen=True, eq=False)
class Cue(Message):
    """The ids that sensory memory picked out."""

    route = 2, "sensory_memory", "pam"
    stimulus: Stimulus


@dataclass(frozen=True, eq=False)
class HistoryRequest(Message):
    """What have these users rated?"""

    route = 3, "pam", "declarative_memory"
    stimulus: Stimulus


@dataclass(frozen=True, eq=False)
class _WithHistory(Message):
    stimulus: Stimulus
    rated: Rows
    """What each user has rated, oldest first and with any repeats."""
    excluded: Rows
    """What their history rules out: the same items, or none where repeats are allowed."""

    @cached_property
    def barred(self) -> Rows:
        """All that a user may not be shown: `excluded`, and the items that are not on offer.

        It costs users x withheld items, which `excluded` and `stimulus.offer` avoid.
        """
        return self.stimulus.offer.added_to(self.excluded)


@dataclass(frozen=True, eq=False)
class History(_WithHistory):
    """What each user has rated."""

    route = 4, "declarative_memory", "pam"

    @override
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

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        columns = {"rating": self.ratings[row], "strength": self.strengths[row]}
        return {"episodes": labels.items(self.items[row], by=None, **columns)}


@dataclass(frozen=True, eq=False)
class Percept(_WithHistory):
    """The user as recognised. `active` is (users, genres), and 0 for a genre under threshold."""

    route = 5, "pam", "workspace"
    episodes: Episodes | None = None
    active: Floats | None = None
    current: Floats | None = None
    """The part of each genre's activation that comes from recent ratings."""

    @override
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
    """Who are the `count` users most like each of these?"""

    route = 6, "workspace", "declarative_memory"
    count: int

    @override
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

    @override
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
        """How many items to list for each user."""
        return self.percept.stimulus.count

    @override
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
class Reply(Message):
    """Declarative memory's answer to a request."""

    request: "Request[Any]"

    @property
    def route(self) -> tuple[int, str, str]:  # type: ignore[override]
        """The way of the request, in reverse."""
        stage, sender, receiver = self.request.route
        return stage, receiver, sender


Answer = TypeVar("Answer", bound=Reply)


@dataclass(frozen=True, eq=False)
class Request(Message, Generic[Answer]):
    """A question to declarative memory, which `Mind.ask` delivers."""

    asker: Literal["attention", "procedural_memory"] = field(default="attention", kw_only=True)

    @property
    def route(self) -> tuple[int, str, str]:  # type: ignore[override]
        """From the asker to declarative memory."""
        return REQUEST_STAGES[self.asker], self.asker, "declarative_memory"


def _describe_adjustments(adjustments: Adjustments | None, row: int, labels: Labels) -> Content:
    """The ratings that moved furthest come first."""
    if adjustments is None:
        return {}
    polarization, before, after = adjustments
    items, given = before.columns[before.span(row)], before.values[before.span(row)]
    moved = after.values[after.span(row)]
    items = np.where(moved == given, NOTHING, items)
    ratings = labels.items(items, by=np.abs(moved - given), rating=given, moved_to=moved)
    return {"polarization": plain(polarization[row : row + 1])[0], "moved_ratings": ratings}


@dataclass(frozen=True, eq=False)
class ItemReply(Reply):
    """The items asked for and, from the UpaMF family, how the users' ratings were moved."""

    ranking: Ranking
    adjustments: Adjustments | None = None

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        items, scores = (part[row] for part in self.ranking)
        if isinstance(self.request, ItemRequest) and self.request.by == "popularity":
            return {"most_rated": labels.briefer().items(items, ratings=scores)}
        best = {"best": labels.items(items, score=scores)}
        return best | _describe_adjustments(self.adjustments, row, labels)


@dataclass(frozen=True, eq=False)
class ItemRequest(Request[ItemReply]):
    """Which are each user's `count` best items on offer, outside their row of `excluded`?"""

    excluded: Rows
    count: int
    by: Literal["backend", "popularity"] = "backend"

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        return {"items_wanted": self.count, "by": self.by}


@dataclass(frozen=True, eq=False)
class ScoreReply(Reply):
    """A value for each of the request's items, of which those for NOTHING mean nothing."""

    request: "ScoreRequest"
    values: Floats
    adjustments: Adjustments | None = None

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        values, measure = self.values[row], self.request.measure
        highest = labels.briefer().items(self.request.items[row], by=values, **{measure: values})
        return {"highest": highest} | _describe_adjustments(self.adjustments, row, labels)


@dataclass(frozen=True, eq=False)
class ScoreRequest(Request[ScoreReply]):
    """What is one measure of these (users, k) items? `Mind.can_answer` says which can be had."""

    items: Ints
    measure: Measure = "score"

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        return {"measure": self.measure, "items": int(np.count_nonzero(self.items[row] >= 0))}


@dataclass(frozen=True, eq=False)
class RatingsReply(Reply):
    """Everyone's ratings, and how many of each user's entries in the log they come from."""

    ratings: Ratings
    lengths: Offsets


@dataclass(frozen=True, eq=False)
class RatingsRequest(Request[RatingsReply]):
    """What had everyone rated at the last retraining, or at an earlier reply's `lengths`?"""

    lengths: Offsets | None = None


@dataclass(frozen=True, eq=False)
class VectorReply(Reply):
    """A row for every user or item, or None if the back end has no such vectors."""

    vectors: Floats | None


@dataclass(frozen=True, eq=False)
class VectorRequest(Request[VectorReply]):
    """What are the back end's vectors of all users, or of all items?"""

    of: Literal["users", "items"]


class Nominees(NamedTuple):
    """A codelet's `Proposal` as a message holds it. The last two answer `Stimulus.inquiries`."""

    items: Ints
    evidence: Floats
    tiers: Ints | None
    raters: Ints | None
    votes: Ints | None
    sources: dict[tuple[int, int], tuple[Ints, Floats]]
    """By row and candidate: the user's rated items behind the evidence, and each one's part."""
    shortfalls: dict[tuple[int, int], float]
    """By row and item: how far its evidence is below that of the weakest nominee, if it is."""


@dataclass(frozen=True, eq=False)
class Nominations(Message):
    """The candidates, and every codelet's evidence on them: (codelets, users, candidates).

    `standards` says how evidence was standardised; if None, a single codelet's raw scores are used.
    """

    route = 9, "attention", "global_workspace"
    scene: Scene
    proposals: dict[str, Nominees]
    items: Ints
    evidence: Floats
    weights: Floats
    standards: Floats | None

    @cached_property
    def tiers(self) -> Ints:
        """(users, candidates) as a single codelet gave them, or else 0."""
        return self._own("tiers")

    @cached_property
    def raters(self) -> Ints:
        """(users, candidates) as a single codelet gave them, or else 0."""
        return self._own("raters")

    @property
    def votes(self) -> Ints | None:
        """(users, clusters) from a single codelet that chose a cluster."""
        return next(iter(self.proposals.values())).votes if self.standards is None else None

    def evidence_of(self, codelet: str) -> Floats:
        """Return one codelet's (users, candidates) evidence, or zeros if it is not running."""
        if codelet not in self.proposals:
            return np.zeros(self.items.shape, np.float32)
        return np.asarray(self.evidence[list(self.proposals).index(codelet)])

    def _own(self, name: str) -> Ints:
        own = getattr(next(iter(self.proposals.values())), name) if self.standards is None else None
        return np.zeros(self.items.shape, np.int32) if own is None else own

    @override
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
        """The step of the simulation."""
        return self.nominations.scene.percept.stimulus.step

    def coalition(self, row: int, place: int) -> Content:
        """What each codelet adds to one candidate, largest first, leaving out zeros."""
        if self.contributions is None:
            return {}
        parts = zip(
            self.nominations.proposals, plain(self.contributions[:, row, place]), strict=True
        )
        return {name: part for name, part in sorted(parts, key=lambda pair: -pair[1]) if part}

    @override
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
        """Return one user's scheme, ready for JSON."""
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

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        words = origins(self.tiers[row][self.ranking.items[row] >= 0]).tolist()
        content: Content = {"origins": {word: words.count(word) for word in dict.fromkeys(words)}}
        if self.title is not None and self.title[row].any():
            content["title"] = " / ".join(labels.genres(self.title[row].astype(int)))
        if self.selection:
            content["scheme"] = self.selection.describe(row)
        return content


@dataclass(frozen=True, eq=False)
class Reranked(Message):
    """The draft, the items after each of the re-rankers in `names`, and the draft that results."""

    route = 11, "procedural_memory", "procedural_memory"
    draft: Draft
    names: list[str]
    lists: list[Ints]
    result: Draft

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        """For each re-ranker, the items that it moved up on the slate or inserted."""
        slate, content = self.result.ranking.items.shape[1], {}
        before = self.draft.ranking.items[row].tolist()
        for number, (name, items) in enumerate(zip(self.names, self.lists, strict=True)):
            ranks = {item: rank for rank, item in enumerate(before, 1)}
            before = items[row].tolist()
            key = f"{name}_{number + 1}" if self.names.count(name) > 1 else name
            content[f"raised_by_{key}"] = [
                labels.item(item) | {"from": ranks.get(item, "outside"), "to": rank}
                for rank, item in enumerate(before[:slate], 1)
                if item != NOTHING and rank < ranks.get(item, np.inf)
            ]
        return content


@dataclass(frozen=True, eq=False)
class Slate(Message):
    """What each user is shown: (users, slate) items, their scores and their tiers."""

    route = 12, "procedural_memory", "environment"
    ranking: Ranking
    tiers: Ints

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        items, scores = self.ranking.items[row], self.ranking.scores[row]
        return {"slate": labels.all_items(items, score=scores, origin=origins(self.tiers[row]))}


class Outcomes(NamedTuple):
    """(users, k) arrays: each user's slate, and what became of each item on it."""

    shown: Ints
    taken: Floats
    """How often it was taken."""
    liked: Floats
    """How often it was taken and liked."""
    worth: Floats
    """The sum of its ratings, each on [0, 1]."""


@dataclass(frozen=True, eq=False)
class Feedback(Message):
    """After the twelve steps: a row for each item taken. A user's rows follow each other."""

    route = 13, "environment", "declarative_memory"
    items: Ints
    ratings: Floats
    served: Ints
    """Everyone who got a slate in this step, whether or not they took from it."""
    shown: Ints
    """(served, k) the slates that they saw."""
    scale: Scale

    def outcomes(self, users: Ints) -> Outcomes:
        """Return what some users did with their slates. One who got none has an empty row."""
        size = 1 + max(part.max(initial=0) for part in (self.served, self.users, users))
        row, counts = np.full(size, NOTHING), np.bincount(self.users, minlength=size)
        row[self.served] = np.arange(len(self.served))
        shown = np.pad(self.shown, [(0, 1), (0, 0)], constant_values=NOTHING)[row[users]]
        order = np.argsort(self.users, kind="stable")
        worth = ((1 + self.scale.valence(self.ratings[order])) / 2).astype(np.float32)
        taken = Rows.packed(counts, self.items[order], worth).take(users)
        measures = np.ones_like(worth), (worth >= LIKED).astype(np.float32), worth
        return Outcomes(shown, *(look_up(shown, taken._replace(values=m)) for m in measures))

    def rounds(self) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Yield the users, items and ratings of everyone's first item, then second, and so on."""
        ranks = ranks_within(self.users)
        for rank in range(ranks.max(initial=-1) + 1):
            rows = np.flatnonzero(ranks == rank)
            yield self.users[rows], self.items[rows], self.ratings[rows]

    @override
    def first_rows(self, rows: list[int]) -> list[int]:
        return [row for row in rows if not row or self.users[row] != self.users[row - 1]]

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        own = self.users == self.users[row]
        return {"rated": labels.all_items(self.items[own], rating=self.ratings[own])}


@dataclass(frozen=True, eq=False)
class Learned(Message):
    """The codelets' weights once the outcomes of all users are in."""

    route = 14, "attention", "attention"
    task = "learning from feedback"
    codelets: list[str]
    weights: Floats

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        return {"weights": dict(zip(self.codelets, plain(self.weights), strict=True))}


@dataclass(frozen=True, eq=False)
class Retraining(Message):
    """A retraining begins."""

    route = 0, "environment", "declarative_memory"


@dataclass(frozen=True, eq=False)
class Arrivals(Message):
    """Users or items have arrived. It lists all that there are now."""

    route = 0, "environment", "modules"
    user_ids: Sequence[str]
    catalogue: Catalogue

    def relabel(self, labels: Labels) -> Labels:
        """Return labels that know the arrivals too."""
        return replace(labels, user_ids=self.user_ids, catalogue=self.catalogue)


@dataclass(frozen=True, eq=False)
class Finished(Message):
    """All modules have done with a retraining, with arrivals, or with a step's feedback."""

    route = 0, "modules", "environment"
    task: str
