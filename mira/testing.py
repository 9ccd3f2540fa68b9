"""The checks that every back end must pass, in every cycle, for the abilities that it declares."""

import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mira.core.arrays import NOTHING, Floats, Ints, Rows
from mira.core.catalogue import Catalogue
from mira.core.errors import PluginError
from mira.core.events import Taken
from mira.core.guard import Guarded
from mira.core.native.kernels import using_threads
from mira.core.ratings import Ratings
from mira.core.scale import CLICKS, FIVE_STARS, Scale
from mira.core.state import export_state, restore_state
from mira.core.streams import Streams
from mira.learn.factorization.factors import Factors
from mira.learn.ranking.tie_break import TieBreak
from mira.learn.ranking.top_k import Ranker, Ranking
from mira.modules import backends
from mira.modules.backends.checks import BackendChecks
from mira.modules.cycle import Cycle
from mira.modules.presets import CYCLES, RecommenderSettings

USERS, ITEMS, SLATE = 40, 70, 6
NEWCOMER, COMPLETIST, NEARLY_DONE, MONOTONE = range(4)
"""Users with no ratings, with all items rated, with two left, and with all ratings equal."""
EVERYONE = np.arange(USERS, dtype=np.int32)


class ContractError(AssertionError):
    pass


@dataclass(frozen=True)
class _FixedPreferences:
    factors: Factors

    def affinity(self, users: Ints, items: Ints) -> Floats:
        return self.factors.score(users, items)

    interest = affinity

    def best(
        self, users: Ints, among: Ints, excluded: Rows, count: int, tie_break: TieBreak
    ) -> Ranking:
        return Ranker(self.factors, tie_break).among(among).best(users, excluded, count)


@dataclass(frozen=True)
class Trial:
    """A small world with awkward users, in which one back end serves one cycle."""

    settings: RecommenderSettings
    scale: Scale = FIVE_STARS
    density: float = 0.3

    def untrained(self) -> Cycle:
        rng = np.random.default_rng(0)
        users, items = (rng.standard_normal((n, 2), np.float32) for n in (USERS, ITEMS))
        shares = 0.5 + users @ items.T / 4
        rated = rng.random((USERS, ITEMS)) < self.density
        if self.density:
            rated[NEWCOMER], rated[COMPLETIST], shares[MONOTONE] = False, True, 1
            rated[NEARLY_DONE] = np.arange(ITEMS) >= 2
        (raters, columns), values = np.nonzero(rated), self.scale.from_unit(shares[rated])
        ratings = Ratings.collect(raters, columns, values, (USERS, ITEMS), self.scale)
        ids, genres = [f"i{item}" for item in range(ITEMS)], np.hstack([items > 0.5, items < -0.5])
        catalogue, truth = Catalogue(ids, ids, list("abcd"), genres), Factors.unbiased(users, items)
        names = [f"u{user}" for user in range(USERS)]
        context = backends.Context(
            catalogue, USERS, self.scale, Streams(), _FixedPreferences(truth), names
        )
        return Cycle(self.settings, context, ratings)

    def trained(self) -> Cycle:
        cycle = self.untrained()
        cycle.retrain()
        return cycle

    def play(self, cycle: Cycle, steps: range) -> Ranking:
        """Everyone takes their first item, and the cycle retrains at every second step."""
        for step in steps:
            if step % 2 == 0:
                cycle.retrain()
            slates = cycle.serve(EVERYONE, SLATE, step)
            _check_slates(cycle, slates)
            takers = EVERYONE[slates.items[:, 0] != NOTHING]
            ratings = self.scale.from_unit((takers + step) % 3 / 2)
            taken = Taken(takers, slates.items[takers, 0], ratings, np.zeros_like(takers))
            cycle.log.append(step, taken)
            cycle.receive(takers, taken.items, ratings, EVERYONE, slates.items)
        return slates


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ContractError(fault)


def _check_slates(cycle: Cycle, slates: Ranking) -> None:
    rated = cycle.declarative_memory.histories.rows
    for user, (items, scores) in enumerate(zip(*slates, strict=True)):
        seen = rated.columns[rated.span(user)]
        shown = items[: min(SLATE, ITEMS - len(seen))]
        _require((shown != NOTHING).all(), f"user {user} has a short slate though items are left")
        _require(len(set(shown)) == len(shown), f"user {user} is shown an item twice")
        _require(not np.isin(items, seen).any(), f"user {user} is shown an item that they rated")
        _require(
            np.isfinite(scores[: len(shown)]).all(), f"user {user} has a score that is not finite"
        )


def _same(a: Ranking, b: Ranking) -> bool:
    return np.array_equal(a.items, b.items) and np.array_equal(a.scores, b.scores)


def serves_awkward_users_on_any_scale(trial: Trial) -> None:
    clicks = [] if getattr(trial.settings.backend.factory, "needs_ratings", False) else [CLICKS]
    for scale in FIVE_STARS, Scale(-10, 10), Scale(0, 1, 1), *clicks:
        own = replace(trial, scale=scale)
        own.play(own.trained(), range(1, 3))


def starts_from_no_ratings(trial: Trial) -> None:
    own = replace(trial, density=0)
    cycle = own.trained()
    _require(cycle.serve(EVERYONE[:0], SLATE).items.shape == (0, SLATE), "nobody gets a slate")
    own.play(cycle, range(1, 3))


def ignores_batches_and_threads(trial: Trial) -> None:
    with using_threads(1):
        together = trial.trained().serve(EVERYONE, SLATE)
    with using_threads(2):
        cycle = trial.trained()
        cycle.block = 1
        alone = cycle.serve(EVERYONE[::-1].copy(), SLATE)
    fault = "a user alone, or after another fit of the same ratings, gets another slate"
    _require(_same(together, Ranking(alone.items[::-1], alone.scores[::-1])), fault)


def continues_from_saved_state(trial: Trial) -> None:
    cycle, twin = trial.trained(), trial.untrained()
    if hasattr(cycle.declarative_memory.backend, "STATE"):
        trial.play(cycle, range(1, 3))
        restore_state(twin.log, export_state(cycle.log))
        restore_state(twin, export_state(cycle))
        fault = "a restored copy gives other slates; STATE must name all that learning changes"
        _require(_same(trial.play(cycle, range(3, 5)), trial.play(twin, range(3, 5))), fault)


def _guarded_backend(trial: Trial) -> tuple[Any, Rows]:
    """A trained back end behind its checks, even if it is MIRA's own, and what users have rated."""
    cycle = trial.untrained()
    memory = cycle.declarative_memory
    memory.retrain()
    memory.begin(1)
    checks = BackendChecks(trial.settings.backend.culprit, cycle.context)
    return Guarded(memory.backend, checks), memory.histories.rows


def gives_well_formed_lists(trial: Trial) -> None:
    backend, seen = _guarded_backend(trial)
    best, shorter = backend.best(EVERYONE, seen, SLATE), backend.best(EVERYONE, seen, 2)
    _require(np.array_equal(best.items[:, :2], shorter.items), "a short list starts no longer one")


def shows_only_items_on_offer(trial: Trial) -> None:
    cycle = trial.trained()
    cycle.offer(np.arange(ITEMS) % 2 == 0)
    shown = cycle.serve(EVERYONE, SLATE).items
    fault = "an item in `seen` is shown; it also holds those that are not on offer"
    _require((shown[shown != NOTHING] % 2 == 0).all(), fault)


def keeps_its_declared_abilities(trial: Trial) -> None:
    backend, seen = _guarded_backend(trial)
    every_item = np.tile(np.arange(ITEMS, dtype=np.int32), (USERS, 1))
    for name in "score", "predict", "uncertainty", "like_probability", "likeliest":
        if method := getattr(backend, name, None):
            rows, pairs = method(EVERYONE, every_item), method(EVERYONE, every_item[:, 5].copy())
            _require(np.array_equal(pairs, rows[:, 5]), f"`{name}` differs between pairs and rows")
    if isinstance(backend, backends.Scores):
        best = backend.best(EVERYONE, seen, SLATE)  # type: ignore[attr-defined]
        scores, real = backend.score(EVERYONE, best.items), best.items != NOTHING
        _require(np.allclose(scores[real], best.scores[real], atol=1e-4), "`score` is not `best`'s")
    for name in "user_vectors", "item_vectors":
        if method := getattr(backend, name, None):
            method()


CHECKS: tuple[Callable[[Trial], None], ...] = (
    gives_well_formed_lists,
    keeps_its_declared_abilities,
    serves_awkward_users_on_any_scale,
    shows_only_items_on_offer,
    starts_from_no_ratings,
    ignores_batches_and_threads,
    continues_from_saved_state,
)


class Verdict(NamedTuple):
    cycle: str
    check: str
    fault: ContractError | None


def verdicts(backend: str | Mapping[str, Any], cycle: str | None = None) -> Iterator[Verdict]:
    """Up to the first fault, since a cycle's kernels trust what the earlier checks establish."""
    for name in [cycle] if cycle else sorted(CYCLES.entries, key=lambda name: name != "direct"):
        values = {"cycle": name, "backend": backend, "retrain_every": 2}
        trial = Trial(RecommenderSettings.parse(values))
        for check in CHECKS:
            yield (verdict := Verdict(name, check.__name__, _fault(check, trial)))
            if verdict.fault:
                return


def _fault(check: Callable[[Trial], None], trial: Trial) -> ContractError | None:
    try:
        check(trial)
    except ContractError as error:
        return error
    except PluginError as error:
        culprit = trial.settings.backend.culprit
        return ContractError(str(error).removeprefix(culprit).strip(",. "))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = getattr(sys.modules.get(trial.settings.backend.origin), "__file__", None)
        frame = ([frame for frame in frames if frame.filename == own] or frames)[-1]
        where = f"line {frame.lineno} of {Path(frame.filename).name}"
        fault = ContractError(f"{where} raised {type(error).__name__}: {str(error).rstrip('.')}")
        fault.__cause__ = error
        return fault
    return None


def check_backend(backend: str | Mapping[str, Any], cycle: str | None = None) -> None:
    """Raise ContractError at the first check that a registered back end fails, in any cycle."""
    for where, check, fault in verdicts(backend, cycle):
        if fault:
            name = backend if isinstance(backend, str) else backend["name"]
            message = f"'{name}' in the {where} cycle fails {check}: {fault}."
            raise ContractError(message) from fault.__cause__
