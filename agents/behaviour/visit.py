"""The two halves of a step for some users of one cohort: the visit, and what it changes."""

from collections.abc import Callable

import numpy as np

from mira.agents.behaviour.rules import Rules
from mira.core.arrays import NOTHING, Floats, Ints, native
from mira.core.settings import FITTED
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
    own = native(users)
    visitors = users[(visits.visiting[own] & people.present[own]) > visits.acted[own]]
    own = native(visitors)
    visits.acted[own], is_organic = True, visits.organic[own]
    tipped = visitors[is_organic & (visits.tips[own] != NOTHING)]
    visits.add(tipped, visits.tips[tipped])
    _read_slates(rules, visitors[~is_organic], choose)
    # A refusal ends a visit. One as long as the log's only loses an item by it, and browses on.
    left = visits.wants[own] - visits.counts[own]
    _browse(
        rules, visitors, np.where(is_organic, left, (left - 1) * (rules.settings.picks == FITTED))
    )
    rows = native(visits.rows_of(visitors))
    takers, items = visits.takers[rows], visits.items[rows]
    visits.affinities[rows] = people.affinity(takers, items)
    visits.ratings[rows] = rate(takers, items)


def advance(rules: Rules, users: Ints) -> None:
    """Let the step change `users`: hardening, drift, boredom, mood and churn."""
    visits = rules.people.visits
    visitors = users[visits.visiting.take(users)]
    readers = visitors[~visits.organic.take(visitors)]
    rules.update_extremity(readers)
    rules.anchor_tastes(users)
    rules.react_to_slates(readers)
    rules.update_tastes(visitors)
    rules.update_fatigue(users)
    rules.update_mood(visitors)


def _browse(rules: Rules, users: Ints, wants: Ints) -> None:
    """A pick that meets only items of the same visit is tried again, while any others are left."""
    visits, turn = rules.people.visits, 0
    goals = visits.counts.take(users) + np.minimum(wants, len(rules.people.items.offered))
    while (seeking := goals > (before := visits.counts.take(users))).any():
        users, goals, before = users[seeking], goals[seeking], before[seeking]
        seekers = np.repeat(users, goals - before)
        items = rules.browse(seekers, turn)
        visits.add(seekers[items != NOTHING], items[items != NOTHING])
        goals, turn = goals * (visits.counts[users] > before), turn + 1


def _read_slates(rules: Rules, users: Ints, choose: Chooser) -> None:
    """After each pick the rest of the slate moves up, until the user takes nothing."""
    visits = rules.people.visits
    slates = visits.slates.take(users, axis=0)
    positions = np.broadcast_to(np.arange(slates.shape[1], dtype=np.int32), slates.shape)
    for pick in range(slates.shape[1]):
        places = choose(users, slates, pick)[:, None]
        took = places[:, 0] != NOTHING
        where = places if pick == 0 else gather(positions, places)
        visits.add(users[took], gather(slates, places).ravel()[took], where.ravel()[took])
        if not (goes_on := took & (visits.wants.take(users) > pick + 1)).any():
            break
        users, left = users[goes_on], (np.arange(slates.shape[1]) != places) & goes_on[:, None]
        slates, positions = (table[left].reshape(len(users), -1) for table in (slates, positions))
