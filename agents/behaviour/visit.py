"""The two halves of a step for some users of one cohort: the visit, and what it changes."""

from collections.abc import Callable

import numpy as np

from mira.agents.behaviour.organic import browse
from mira.agents.behaviour.rules import Rules
from mira.core.arrays import NOTHING, Floats, Ints
from mira.learn.ranking.candidates import gather

Chooser = Callable[[Ints, Ints, int], Ints]
"""As `Rules.choose`."""
Rater = Callable[[Ints, Ints], Floats]
"""As `Rules.rate`."""


def visit(rules: Rules, users: Ints, choose: Chooser, rate: Rater) -> None:
    """Let those of `users` who are visiting, and have yet to act, take items and rate them.

    Args:
        rules: Their cohort's behaviour. What they do is written to `rules.people.visits`.
        users: (rows,) indices.
        choose: Picks positions in slates.
        rate: Rates the items taken.
    """
    people, visits = rules.people, rules.people.visits
    visitors = users[(visits.visiting[users] & people.present[users]) > visits.acted[users]]
    visits.acted[visitors] = True
    is_organic = visits.organic[visitors]
    _browse(rules, visitors[is_organic])
    _read_slates(rules, visitors[~is_organic], choose)
    for pick, picks in enumerate(visits.items.T):
        takers = visitors[picks[visitors] != NOTHING]
        visits.affinities[takers, pick] = people.affinity(takers, picks[takers])
        visits.ratings[takers, pick] = rate(takers, picks[takers])


def advance(rules: Rules, users: Ints) -> None:
    """Let the step change `users`: hardening, drift, boredom, mood and churn."""
    visits = rules.people.visits
    visitors = users[visits.visiting[users]]
    rules.update_extremity(visitors[~visits.organic[visitors]])
    rules.update_tastes(visitors)
    rules.update_fatigue(users)
    rules.update_mood(visitors)


def _browse(rules: Rules, users: Ints) -> None:
    """A friend's tip is the first pick."""
    visits = rules.people.visits
    for pick in range(rules.settings.picks):
        items = visits.tips[users] if pick == 0 else np.full_like(users, NOTHING)
        seeking = users[items == NOTHING]
        earlier, stream = visits.items[seeking, :pick], rules.stream("browse", pick)
        items[items == NOTHING] = browse(rules.people, seeking, stream, earlier)
        if not len(users := users[items != NOTHING]):
            break
        visits.add(users, pick, items[items != NOTHING])


def _read_slates(rules: Rules, users: Ints, choose: Chooser) -> None:
    """After each pick the rest of the slate moves up, until the user takes nothing."""
    visits = rules.people.visits
    slates = visits.slates.take(users, axis=0)
    positions = np.broadcast_to(np.arange(slates.shape[1], dtype=np.int32), slates.shape)
    for pick in range(picks := min(rules.settings.picks, slates.shape[1])):
        places = choose(users, slates, pick)[:, None]
        took = places[:, 0] != NOTHING
        if not took.any():
            break
        where = places if pick == 0 else gather(positions, places)
        visits.add(users[took], pick, gather(slates, places)[took, 0], where[took, 0])
        if pick + 1 < picks:
            users, left = users[took], (np.arange(slates.shape[1]) != places) & took[:, None]
            slates, positions = (
                table[left].reshape(len(users), -1) for table in (slates, positions)
            )
