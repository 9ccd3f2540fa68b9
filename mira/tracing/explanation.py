"""Why one user was shown each item, or not shown one, read off the messages of their cycle."""

from dataclasses import dataclass

import numpy as np

from mira.core.arrays import NOTHING, Array
from mira.core.errors import MiraError
from mira.core.message import Content, Labels, Message, plain
from mira.modules.messages import Broadcast, Draft, Nominations, Slate, origins
from mira.modules.proposal import Proposal

_REASONS = 3


class Explainer:
    """A listener. `explanation` is set once the user has been served."""

    def __init__(self, user: int, item: object, labels: Labels) -> None:
        self.user, self.labels, catalogue = user, labels, labels.catalogue
        self.item = None if item is None else catalogue.index.get(str(item))
        if item is not None and self.item is None:
            examples = ", ".join(map(repr, catalogue.ids[:3]))
            raise MiraError(f"Unknown item '{item}'. Items have ids such as {examples}.")
        self.explanation: Content | None = None
        self._broadcast: Broadcast | None = None
        self._draft: Draft | None = None

    def __call__(self, message: Message) -> None:
        if isinstance(message, Broadcast):
            self._broadcast = message
        elif isinstance(message, Draft):
            self._draft = message
        elif isinstance(message, Slate) and self._broadcast and self.user in message.users:
            row = _place(message.users, self.user)
            decision = _Decision(self._broadcast, message, row, self.labels)
            selection = self._draft.selection if self._draft else None
            self.explanation = {
                "user": self.labels.user_ids[self.user],
                "scheme": selection.describe(row) if selection else None,
                "slate": decision.shown(),
            }
            if self.item is not None:
                self.explanation["asked"] = decision.fate(self.item)


def _place(values: Array, value: int) -> int:
    places = np.flatnonzero(values == value)
    return int(places[0]) if len(places) else NOTHING


@dataclass(frozen=True)
class _Decision:
    broadcast: Broadcast
    slate: Slate
    row: int
    labels: Labels

    @property
    def nominations(self) -> Nominations:
        return self.broadcast.nominations

    def shown(self) -> list[Content]:
        items, scores = (part[self.row] for part in self.slate.ranking)
        columns = {"activation": scores, "origin": origins(self.slate.tiers[self.row])}
        entries = self.labels.all_items(items, rank=np.arange(1, len(items) + 1), **columns)
        for entry, item in zip(entries, items.tolist(), strict=False):
            entry |= self._grounds(item)
            if entry["origin"] == "fallback: popularity":
                entry["contributions"] = {"fallback": entry["activation"]}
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
        coalition = {} if place == NOTHING else self.broadcast.coalition(self.row, place)
        backers = [name for name, part in coalition.items() if part > 0 or len(proposals) == 1]
        return {
            "nominated_by": [name for name, p in proposals.items() if item in p.items[self.row]],
            "contributions": coalition,
            "neighbours": self._neighbours(item),
            "past_ratings": [
                p for name in backers[:_REASONS] for p in self._past_ratings(name, item)
            ],
        }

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
        if not (sources := nominations.proposals[codelet].sources):
            return []
        span = rated.span(self.row)
        rating_of = dict(zip(rated.columns[span].tolist(), plain(rated.values[span]), strict=True))
        items, parts = sources(self.row, item)
        parts = parts * nominations.weights[list(nominations.proposals).index(codelet)]
        order = np.argsort(-parts, kind="stable")[:_REASONS]
        return [
            self.labels.item(source) | {"rating": rating_of[source], "codelet": codelet}
            for source in items[order[parts[order] > 0]].tolist()
        ]

    def _drop_out(self, item: int) -> tuple[str | None, str, float | None]:
        row, percept = self.row, self.nominations.scene.percept
        items, scores = (part[row] for part in self.slate.ranking)
        if item in items:
            return None, f"It was shown, at rank {_place(items, item) + 1}.", None
        if item in percept.rated.columns[percept.rated.span(row)]:
            return "declarative_memory", "The user had already rated it.", None
        if item in percept.barred.columns[percept.barred.span(row)]:
            return "declarative_memory", "It was not on offer.", None
        if (place := _place(self.nominations.items[row], item)) == NOTHING:
            return self._overlooked(item)
        winners, activations = (part[row] for part in self.broadcast.winners)
        if item in winners:
            margin = scores[items != NOTHING].min() - activations[_place(winners, item)]
            won = f"It won place {_place(winners, item) + 1} of the competition"
            if margin < 0:
                return "procedural_memory", f"{won}, but the scheme chose weaker winners.", margin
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
                return "declarative_memory", "No neighbour had rated it.", None
            votes, cluster = nominations.votes[row], scene.clusters.labels[row, place]
            reason = (
                f"It is in cluster {cluster}, which is nearest to {votes[cluster]} of the user's "
                f"items; cluster {votes.argmax()} is nearest to {votes.max()}."
            )
            return "attention", reason, votes.max() - votes[cluster]
        shortfalls = {}
        for number, (name, proposal) in enumerate(nominations.proposals.items()):
            unit = 1 if nominations.standards is None else nominations.standards[1, number, row]
            if unit and (shortfall := self._shortfall(proposal, item)) is not None:
                shortfalls[name] = shortfall * unit
        if not shortfalls:
            return "attention", "No codelet nominated it.", None
        nearest = min(shortfalls, key=shortfalls.__getitem__)
        reason = f"No codelet nominated it. It came nearest to the last nominee of '{nearest}'."
        return "attention", reason, shortfalls[nearest]

    def _shortfall(self, proposal: Proposal, item: int) -> float | None:
        """How far an item's evidence is below that of a codelet's weakest nominee, if it is."""
        nominated = proposal.items[self.row] != NOTHING
        if proposal.appraise is None or not nominated.any():
            return None
        both = np.hstack([np.full((len(proposal.items), 1), item, np.int32), proposal.items])
        own, *others = proposal.appraise(both)[self.row]
        shortfall = float(np.array(others)[nominated].min() - own)
        return shortfall if shortfall > 0 else None
