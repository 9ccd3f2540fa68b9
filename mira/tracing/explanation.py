"""Why one user was shown each item, or not shown one, read off the messages of their cycle."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mira.core.arrays import NOTHING, Array
from mira.core.errors import MiraError
from mira.core.message import Content, Labels, Message, plain
from mira.modules.messages import (
    INSERTED,
    POPULARITY,
    Arrivals,
    Broadcast,
    Draft,
    Nominations,
    Pass,
    Reasons,
    Reranked,
    Slate,
    origins,
)

_REASONS = 3


class Explainer:
    """A listener. `explanation` is set once the user has been served.

    Args:
        user: The user's index.
        item: The id of an item to account for, or None.
        labels: For ids and titles.
        is_clicks: Whether the log holds clicks, so that nobody is said to have rated anything.
    """

    def __init__(self, user: int, item: object, labels: Labels, is_clicks: bool = False) -> None:
        self.user, self.item, self.labels, self.is_clicks = user, item, labels, is_clicks
        self.explanation: Content | None = None
        self._broadcast: Broadcast | None = None
        self._draft: Draft | None = None
        self._reranked: Reranked | None = None

    def inquiry(self) -> tuple[int, int]:
        """Return the indices of the user and the item, which may have arrived in this very step."""
        catalogue = self.labels.catalogue
        if self.item is not None and str(self.item) not in catalogue.index:
            examples = ", ".join(map(repr, catalogue.ids[:3]))
            raise MiraError(f"Unknown item '{self.item}'. Items have ids such as {examples}.")
        return self.user, NOTHING if self.item is None else catalogue.index[str(self.item)]

    def __call__(self, message: Message) -> None:
        """Keep the latest block's messages, and explain the slate if it is the user's."""
        if isinstance(message, Arrivals):
            self.labels = message.relabel(self.labels)
        elif isinstance(message, Broadcast):
            self._broadcast = message
        elif isinstance(message, Draft):
            self._draft, self._reranked = message, None
        elif isinstance(message, Reranked):
            self._reranked = message
        elif isinstance(message, Slate) and self._broadcast and self.user in message.users:
            row = _place(message.users, self.user)
            selection = self._draft.selection if self._draft else None
            scheme = selection.describe(row) if selection else None
            steps = list(self._steps(self._broadcast, row))
            decision = _Decision(self._broadcast, message, steps, row, self.labels, self.is_clicks)
            user = self.labels.user_ids[self.user]
            self.explanation = {"user": user, "scheme": scheme, "slate": decision.shown()}
            self.explanation["clicks"] = self.is_clicks
            if self.item is not None:
                self.explanation["asked"] = decision.fate(self.inquiry()[1])

    def _steps(self, broadcast: Broadcast, row: int) -> Iterator["_Step"]:
        if self._draft and (selection := self._draft.selection):
            action, drafted = selection.actions[row], self._draft.ranking.items
            chosen = np.where(self._draft.tiers == POPULARITY, NOTHING, drafted)
            reasons = Reasons(None, selection.purposes[action])
            done = Pass(selection.action_names[action], reasons, broadcast.winners.items, chosen)
            # A winner beyond the draft's end was not dropped, but unused.
            moves = {
                item: (before, after)
                for item, (before, after) in done.moves(row).items()
                if after or (before and before <= drafted.shape[1])
            }
            yield _Step(done, True, moves)
        for done in self._reranked.passes if self._reranked else ():
            yield _Step(done, False, done.moves(row))


class _Step(NamedTuple):
    """A scheme or a re-ranker, and its `Pass.moves` for one user."""

    done: Pass
    is_scheme: bool
    moves: dict[int, tuple[int | None, int | None]]


def move_words(move: Content) -> str:
    """Return an entry of an explanation's `reranked` in words."""
    done = f"moved it from rank {move['from']} to {move['to']}"
    if move["from"] is None:
        done = f"put it in at rank {move['to']}"
    elif move["to"] is None:
        done = f"dropped it from rank {move['from']}"
    return f"{move['by']} {done}: {move['why']}"


def tie_words(counts: Content, is_clicks: bool) -> str | None:
    """Return the counts of `Broadcast.tie` as a sentence, or None if there was no tie."""
    if not (others := counts.get("tied_with")):
        return None
    first, alike = "the back end's order", counts["drawn_against"]
    if "raters" in counts:
        first = f"how many neighbours {'took' if is_clicks else 'rated'} it ({counts['raters']})"
    draw = "the user's random draw"
    if alike == others:
        rule = f"{draw}, as they are level on {first}" if "raters" in counts else draw
    else:
        rule = f"{first}, then by {draw} among the {alike + 1} still level" if alike else first
    return f"Tied with {others} other{'s' * (others > 1)}; placed by {rule}."


def _place(values: Array, value: int) -> int:
    places = np.flatnonzero(values == value)
    return int(places[0]) if len(places) else NOTHING


@dataclass(frozen=True)
class _Decision:
    broadcast: Broadcast
    slate: Slate
    steps: list[_Step]
    row: int
    labels: Labels
    is_clicks: bool

    @property
    def nominations(self) -> Nominations:
        return self.broadcast.nominations

    @property
    def rated(self) -> str:
        return "taken" if self.is_clicks else "rated"

    def shown(self) -> list[Content]:
        items, scores = (part[self.row] for part in self.slate.ranking)
        columns = {"activation": scores, "origin": origins(self.slate.tiers[self.row])}
        entries = self.labels.all_items(items, rank=np.arange(1, len(items) + 1), **columns)
        for entry, item in zip(entries, items.tolist(), strict=False):
            entry |= self._grounds(item) | {"tie": self._tie(item)}
            if entry["origin"] == "fallback: popularity":
                entry["contributions"] = {"fallback": entry["activation"]}
            elif entry["origin"] == "inserted":
                entry["contributions"], entry["past_ratings"], entry["tie"] = {}, [], None
        return entries

    def fate(self, item: int) -> Content:
        """`dropped_at` is None for an item that was shown, and `margin` if nothing was compared."""
        module, reason, margin = self._drop_out(item)
        lost_by = None if margin is None else round(float(margin), 6)
        verdict = {"dropped_at": module, "reason": reason, "margin": lost_by}
        return self.labels.item(item) | verdict | self._grounds(item)

    def _grounds(self, item: int) -> Content:
        proposals, place = (
            self.nominations.proposals,
            _place(self.nominations.items[self.row], item),
        )
        coalition = {} if place == NOTHING else self.broadcast.coalitions(self.row, [place])[0]
        backers = [name for name, part in coalition.items() if part > 0 or len(proposals) == 1]
        return {
            "nominated_by": [name for name, p in proposals.items() if item in p.items[self.row]],
            "reranked": [
                {"by": done.name, "from": ranks[0], "to": ranks[1]}
                | {"why": done.why(self.row, item, ranks)}
                for done, _, moves in self.steps
                if (ranks := moves.get(item))
            ],
            "contributions": coalition,
            "neighbours": self._neighbours(item),
            "past_ratings": [
                p for name in backers[:_REASONS] for p in self._past_ratings(name, item)
            ],
        }

    def _tie(self, item: int) -> str | None:
        """What ordered the item among the candidates of the same activation, if there were any."""
        place = _place(self.nominations.items[self.row], item)
        counts = {} if place == NOTHING else self.broadcast.ties(self.row, [place])[0]
        return tie_words(counts, self.is_clicks)

    def _neighbours(self, item: int) -> list[Content]:
        """Those who had rated the item, the most similar first."""
        neighbours, found = self.nominations.scene.neighbours, []
        others, similarities = (part[self.row] for part in neighbours.nearest)
        for other, similarity in zip(others[others != NOTHING], plain(similarities), strict=False):
            span = neighbours.rated.span(other)
            if ratings := plain(
                neighbours.rated.values[span][neighbours.rated.columns[span] == item]
            ):
                user = self.labels.user_ids[other]
                found.append({"user": user, "similarity": similarity, "rating": ratings[0]})
        return found

    def _past_ratings(self, codelet: str, item: int) -> list[Content]:
        """The user's own ratings that did most for the item, if the codelet can say."""
        nominations, rated = self.nominations, self.nominations.scene.percept.rated
        if not (sources := nominations.proposals[codelet].sources.get((self.row, item))):
            return []
        span = rated.span(self.row)
        rating_of = dict(zip(rated.columns[span].tolist(), plain(rated.values[span]), strict=True))
        items, parts = sources
        parts = parts * nominations.weights[list(nominations.proposals).index(codelet)]
        order = np.argsort(-parts, kind="stable")
        strongest = list(dict.fromkeys(items[order[parts[order] > 0]].tolist()))
        return [
            self.labels.item(source) | {"rating": rating_of[source], "codelet": codelet}
            for source in strongest[:_REASONS]
        ]

    def _drop_out(self, item: int) -> tuple[str | None, str, float | None]:
        row, percept = self.row, self.nominations.scene.percept
        items, scores = (part[row] for part in self.slate.ranking)
        if item in items:
            return None, f"It was shown, at rank {_place(items, item) + 1}.", None
        if item in percept.excluded.columns[percept.excluded.span(row)]:
            return "declarative_memory", f"The user had already {self.rated} it.", None
        if not percept.stimulus.offer.available[item]:
            return "declarative_memory", "It was not on offer.", None
        for step in reversed(self.steps):
            before, after = step.moves.get(item, (None, None))
            if not step.is_scheme and before and (before <= len(items) or not after):
                fate = f"moved it to rank {after}" if after else "dropped it"
                reason = f"It had rank {before}, but the re-ranker '{step.done.name}' {fate}."
                return "procedural_memory", reason, None
        if (place := _place(self.nominations.items[row], item)) == NOTHING:
            return self._overlooked(item)
        winners, activations = (part[row] for part in self.broadcast.winners)
        if item in winners:
            won = f"It won place {_place(winners, item) + 1} of the competition"
            competed = (items != NOTHING) & (self.slate.tiers[row] != INSERTED)
            if not competed.any():
                return "procedural_memory", f"{won}, but no winner was shown.", None
            margin = scores[competed].min() - activations[_place(winners, item)]
            if margin < 0:
                by = "the scheme" if all(step.is_scheme for step in self.steps) else "re-ranking"
                return "procedural_memory", f"{won}, but {by} chose weaker winners.", margin
            return (
                "procedural_memory",
                f"{won}, but every item shown was at least as strong.",
                margin,
            )
        if self.broadcast.contributions is None:
            return "global_workspace", "It lost the competition.", None
        activation, threshold = (
            self.broadcast.contributions[:, row, place].sum(),
            self.broadcast.threshold,
        )
        if threshold is not None and activation < threshold:
            return (
                "global_workspace",
                "Its activation was under the threshold.",
                threshold - activation,
            )
        rivals = self.broadcast.places[row][winners != NOTHING]
        tiers = self.nominations.tiers[row]
        level = activations[: len(rivals)][tiers[rivals] == tiers[place]]
        if not len(level):
            return "global_workspace", "Other items took every place before it.", None
        margin = max(level.min() - activation, 0)
        how = "was weaker than the last winner" if margin else "tied, and the tie went against it"
        return "global_workspace", f"It {how}.", margin

    def _overlooked(self, item: int) -> tuple[str, str, float | None]:
        """For an item that was no candidate."""
        nominations, scene, row = self.nominations, self.nominations.scene, self.row
        if nominations.votes is not None and scene.clusters is not None:
            if (place := _place(scene.neighbours.pool.items[row], item)) == NOTHING:
                return "declarative_memory", f"No neighbour had {self.rated} it.", None
            votes, cluster = nominations.votes[row], scene.clusters.labels[row, place]
            reason = (
                f"It is in cluster {cluster}, which is nearest to {votes[cluster]} of the user's "
                f"items; cluster {votes.argmax()} is nearest to {votes.max()}."
            )
            return "attention", reason, votes.max() - votes[cluster]
        shortfalls = {}
        for number, (name, proposal) in enumerate(nominations.proposals.items()):
            unit = 1 if nominations.standards is None else nominations.standards[1, number, row]
            if unit and (shortfall := proposal.shortfalls.get((row, item))) is not None:
                shortfalls[name] = shortfall * unit
        if not shortfalls:
            return "attention", "No codelet nominated it.", None
        nearest = min(shortfalls, key=shortfalls.__getitem__)
        reason = f"No codelet nominated it. It came nearest to the last nominee of '{nearest}'."
        return "attention", reason, shortfalls[nearest]
