"""Stages 9 to 12: from the codelets' nominations to the slate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from typing_extensions import override

from mira.core.arrays import NOTHING, Array, Bools, Floats, Ints
from mira.core.message import Content, Labels, Message, plain
from mira.learn.ranking.top_k import Ranking
from mira.modules.messages.perception import Scene

POPULARITY, INSERTED = -1, -2
"""The tiers of an item that only fills a short list, and of one that a re-ranker put in."""
_MADE_WAY = "it made way for others"
_ORIGINS = np.array(["inserted", "fallback: popularity", "nominated", "fallback: next cluster"])


def origins(tiers: Ints) -> Array:
    """Return why each item is there, in words that name any fallback."""
    return _ORIGINS.take(tiers - INSERTED, mode="clip")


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
    """Each codelet's own nominees, by its name."""
    items: Ints
    """(users, candidates) all nominees, padded with NOTHING."""
    evidence: Floats
    weights: Floats
    """(codelets,) the weight of each, in the order of `proposals`."""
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
    """(users, winners) items and their activations."""
    places: Ints
    """(users, winners) where each stands in `nominations.items`."""
    contributions: Floats | None = None
    """(codelets, users, candidates), adding up to the activations."""
    threshold: float | None = None
    """The activation that a winner needed, if any."""

    @property
    def step(self) -> int:
        """The step of the simulation."""
        return self.nominations.scene.percept.stimulus.step

    def coalitions(self, row: int, places: Sequence[int]) -> list[Content]:
        """What each codelet adds to each of some candidates, largest first, leaving out zeros."""
        if self.contributions is None:
            return [{} for _ in places]
        names, table = self.nominations.proposals, plain(self.contributions[:, row, places].T)
        pairs = (sorted(zip(names, parts, strict=True), key=lambda p: -p[1]) for parts in table)
        return [{name: part for name, part in own if part} for own in pairs]

    def ties(self, row: int, places: Sequence[int]) -> list[Content]:
        """The counts that placed each of some candidates among those of its activation, if any.

        It is `tied_with` so many others, and `drawn_against` those that only chance sets apart.
        `raters` is there if they are neighbours; otherwise they stand for the back end's order.
        """
        found: list[Content] = [{} for _ in places]
        if self.contributions is None:
            return found
        own, activations = self.nominations, reduce(np.add, self.contributions[:, row])
        tiers, raters = own.tiers[row], own.raters[row]
        level = (activations == activations[places, None]) & (tiers == tiers[places, None])
        level &= own.items[row] != NOTHING
        for at in np.flatnonzero(level.sum(axis=1) > 1).tolist():
            theirs, its = raters[level[at]], int(raters[places[at]])
            found[at] = {"tied_with": len(theirs) - 1}
            found[at] |= {} if own.votes is None else {"raters": its}
            found[at]["drawn_against"] = int((theirs == its).sum()) - 1
        return found

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        winners = labels.items(self.winners.items[row], activation=self.winners.scores[row])
        entries = winners["items"]
        places = self.places[row, : len(entries)].tolist()
        if self.nominations.standards is not None:
            for entry, coalition in zip(entries, self.coalitions(row, places), strict=True):
                entry["coalition"] = coalition
        for entry, tie in zip(entries, self.ties(row, places), strict=True):
            entry.update(tie)
        return {"winners": winners}


class Selection(NamedTuple):
    """Each user's scheme: its action and context, as indices into their names, and reliability."""

    action_names: Sequence[str]
    actions: Ints
    context_names: Sequence[str]
    contexts: Array
    reliability: Array
    purposes: Sequence[str]
    """What each action does, in words."""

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
    """(users, k) items and what they competed on."""
    tiers: Ints
    """(users, k) 0 for a nominee, more for a fallback, and -1 for a popular item that fills up."""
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


class Reasons(NamedTuple):
    """Why a re-ranker wanted some items, or did not.

    Attributes:
        items: (users, k) the items that it has a reason for, or None for any that it raised.
        text: The reason, with a gap such as `{share:.0%}` for each of `values`.
        values: (users, k) arrays that fill the gaps.
        names: For those of `values` that are indices, the names that they stand for.
    """

    items: Ints | None
    text: str
    values: Mapping[str, Array] = {}
    names: Mapping[str, Sequence[str]] = {}

    def why(self, row: int, item: int, is_raised: bool) -> str:
        """Return the words for one item whose rank changed."""
        if self.items is None:
            return self.text if is_raised else _MADE_WAY
        if not len(places := np.flatnonzero(self.items[row] == item)):
            return "others made way for it" if is_raised else _MADE_WAY
        gaps = {key: values[row, places[0]] for key, values in self.values.items()}
        return self.text.format_map(gaps | {key: self.names[key][gaps[key]] for key in self.names})


class Pass(NamedTuple):
    """What one scheme or re-ranker did: the (users, any) items that it was given, and its own."""

    name: str
    reasons: Reasons
    before: Ints
    after: Ints

    def moves(self, row: int) -> dict[int, tuple[int | None, int | None]]:
        """Return the ranks before and after of each item that moved: from 1, or None if absent."""
        before, after = (
            {item: rank for rank, item in enumerate(items[row].tolist(), 1) if item != NOTHING}
            for items in (self.before, self.after)
        )
        ranks = {item: (before.get(item), after.get(item)) for item in after | before}
        return {item: pair for item, pair in ranks.items() if pair[0] != pair[1]}

    def why(self, row: int, item: int, ranks: tuple[int | None, int | None]) -> str:
        """Return the reason for one of the `moves`."""
        return self.reasons.why(row, item, (ranks[1] or np.inf) < (ranks[0] or np.inf))


@dataclass(frozen=True, eq=False)
class Reranked(Message):
    """The draft, what each re-ranker did with it, and the draft that results."""

    route = 11, "procedural_memory", "procedural_memory"
    draft: Draft
    passes: list[Pass]
    result: Draft

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        """For each re-ranker, the items that it raised on the slate, and those that it took off."""
        slate, names = self.result.ranking.items.shape[1], [each.name for each in self.passes]
        content: Content = {}
        for number, each in enumerate(self.passes, 1):
            key = f"{each.name}_{number}" if names.count(each.name) > 1 else each.name
            content |= {f"raised_by_{key}": [], f"removed_by_{key}": []}
            for item, ranks in each.moves(row).items():
                before, after = (rank or np.inf for rank in ranks)
                if min(before, after) <= slate and not before < after <= slate:
                    move = {"from": ranks[0] or "outside", "to": ranks[1] or "outside"}
                    entry = labels.item(item) | move | {"why": each.why(row, item, ranks)}
                    content[f"{'raised' if after < before else 'removed'}_by_{key}"].append(entry)
        return content


@dataclass(frozen=True, eq=False)
class Slate(Message):
    """What each user is shown: (users, slate) items, their scores and their tiers."""

    route = 12, "procedural_memory", "environment"
    ranking: Ranking
    """(users, slate) items, from the top, and what they competed on."""
    tiers: Ints

    @override
    def describe(self, row: int, labels: Labels) -> Content:
        items, scores = self.ranking.items[row], self.ranking.scores[row]
        return {"slate": labels.all_items(items, score=scores, origin=origins(self.tiers[row]))}
