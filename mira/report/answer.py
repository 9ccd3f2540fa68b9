"""The answer in sentences and in a table. What is clear is decided by `Run.headlines` alone."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mira.metrics.definitions import METRICS
from mira.report.scope import Scope, cell_name
from mira.report.view import RunView
from mira.report.wording import Entry, counted, listed, lowered, window

_MOST_SENTENCES, _MOST_NAMED, _MOST_DECIMALS = 8, 8, 6


class Sentence(NamedTuple):
    """Some arms, and the words that follow their names."""

    arms: list[str]
    words: str

    def pieces(self) -> list[str]:
        """The words, of which every second piece is an aside in brackets."""
        return re.split(r"(\([^()]*\))", self.words)


class Answer(NamedTuple):
    """The main finding, a sentence about each arm or metric, and how they were decided."""

    lead: str
    sentences: Sequence[Sentence] = ()
    basis: str = ""


def answer(run: RunView, scope: Scope) -> Answer:
    """Return which arms differ clearly from the control or, with no test, what happened."""
    rows, (control, *others) = run.headlines, run.manifest["design"]["arms"]
    if rows.empty:
        return Answer("There is no result yet, as no simulation has finished with one.")
    steps = window(run.manifest["design"], {m: scope.metrics[m] for m in scope.headlines}) + "."
    tests = int(rows["p_value"].count())
    if not tests:
        lead = "There is one arm, so this describes what happened and compares nothing."
        if others:
            lead = "No clear difference can be shown: that takes two replicates of both arms."
        return Answer(lead, list(_descriptions(run, scope)), steps)
    clear = set(rows["arm"][rows["clear"]])
    tested = set(rows["arm"][rows["p_value"].notna()])
    differing = [arm for arm in scope.palette.names if arm in clear]
    if len(differing) > _MOST_SENTENCES:
        differing = [arm for arm in differing if arm in scope.featured]
    sentences = [Sentence([arm], _contrast(rows[rows["arm"] == arm], scope)) for arm in differing]
    alike = [arm for arm in others if arm in tested - clear]
    if rest := [arm for arm in others if arm in clear and arm not in differing]:
        sentences.append(_together(rest, "differs clearly too.", "differ clearly too."))
    if alike:
        words = "no clear difference. More replicates might yet find one."
        sentences.append(_together(alike, f"shows {words}", f"show {words}"))
    if untested := [arm for arm in others if arm not in tested]:
        words = "too few finished replicates to compare."
        sentences.append(_together(untested, f"has {words}", f"have {words}"))
    basis = (
        f"{steps} A difference is clear if it passes a paired test at the 5% level, "
        f"after allowing for {counted(tests, 'comparison')} by Holm's method."
    )
    return Answer(_lead(control, others, clear), sentences, basis)


def table(run: RunView, scope: Scope, cell: int) -> Iterator[tuple[str, list[Entry | None]]]:
    """Yield each arm's name and its headline metrics in one cell, with None for a missing one."""
    rows = run.headlines[run.headlines["cell"] == cell]
    found = {(row["arm"], row["metric"]): Entry.of(row) for row in rows.to_dict("records")}
    for arm in scope.palette.names:
        yield arm, [found.get((arm, metric)) for metric in scope.headlines]


def meaning_of(metric: str) -> str:
    """Return a metric's description, or "" if it is not registered."""
    return METRICS.entries[metric].summary if metric in METRICS.entries else ""


def _lead(control: str, others: list[str], clear: set[str]) -> str:
    if not clear:
        return f"There is no clear difference from the control, {control}."
    if len(others) == 1:
        return f"There is a clear difference between {others[0]} and the control, {control}."
    who = f"{len(clear):,} of the {len(others):,} other arms"
    if len(clear) == len(others):
        who = "every other arm"
    return f"There is a clear difference from the control, {control}, in {who}."


def _together(arms: list[str], of_one: str, of_several: str) -> Sentence:
    if len(arms) > _MOST_NAMED:
        return Sentence([], f"Another {len(arms):,} arms {of_several}")
    return Sentence(arms, of_several if len(arms) > 1 else of_one)


def _contrast(rows: pd.DataFrame, scope: Scope) -> str:
    """One arm's clear differences: with figures, or in a sweep with how often they occur."""
    sides = []
    for word, sign in ("higher", 1), ("lower", -1):
        parts = []
        for metric in scope.headlines:
            own = rows[(rows["metric"] == metric) & rows["p_value"].notna()]
            found = own[own["clear"] & (np.sign(own["diff"]) == sign)]
            if found.empty:
                continue
            mean, gap = found.iloc[0][["mean", "diff"]]
            aside = " against ".join(_apart(mean, mean - gap))
            if rows["cell"].nunique() > 1:
                aside = f"in {len(found):,} of {counted(len(own), 'cell')}"
            parts.append(f"{lowered(scope.metrics[metric])} ({aside})")
        if parts:
            sides.append(f"{word} {listed(parts)}")
    return f"has {'; and '.join(sides)}."


def _descriptions(run: RunView, scope: Scope) -> Iterator[Sentence]:
    """Without a test: where each metric began and ended, or else its lowest and highest end."""
    for metric in scope.headlines:
        rows = run.headlines[run.headlines["metric"] == metric].sort_values("mean", kind="stable")
        label, least, most = scope.metrics[metric], rows.iloc[0], rows.iloc[-1]
        if len(rows) == 1 and abs(least["start"] - least["mean"]) > 1e-6:
            words = "went from {} to {}".format(*_apart(least["start"], least["mean"]))
        elif most["mean"] - least["mean"] > 1e-6:
            low, high = _apart(least["mean"], most["mean"])
            words = f"ranged from {low} ({_place(run, least)}) to {high} ({_place(run, most)})"
        else:
            words = f"was {least['mean']:z.2f}"
        yield Sentence([], f"{label} {words}.")


def _place(run: RunView, row: "pd.Series[Any]") -> str:
    arm = row["arm"] if len(run.manifest["design"]["arms"]) > 1 else ""
    return ", ".join(filter(None, [arm, cell_name(run, row["cell"])]))


def _apart(one: float, other: float) -> tuple[str, str]:
    """Two numbers, with enough decimals to tell them apart."""
    places = 2
    while places < _MOST_DECIMALS and abs(one - other) < 2 * 10**-places:
        places += 1
    return f"{one:z.{places}f}", f"{other:z.{places}f}"
