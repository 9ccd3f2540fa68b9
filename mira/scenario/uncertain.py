"""`[uncertain]`: settings for which each replicate draws a value of its own."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

from mira.core.arrays import Array
from mira.core.errors import MiraError
from mira.core.native.result_cache import cached_on_disk
from mira.core.overrides import Key, Leaves, dotted, nest, overlaid, split_key
from mira.core.streams import Streams
from mira.scenario.schedule import unscheduled
from mira.scenario.shared import for_cohort, is_in, is_shared

UNCERTAIN, INCLUDE = "uncertain", "include"
MOST_UNCERTAIN, MOST_VALUES = 100, 100
Kind = Literal["range", "log", "values"]
KINDS: tuple[Kind, ...] = "range", "log", "values"
_POINTS = 2**14
"""More than a run has replicates. An episode's number may be any, and the sequence then repeats."""
_BLOCK = 2**8
_DIGITS = 4
_FORMS = (
    "should be a range such as [0, 0.2], a list of values, { log = [0.01, 1] } or "
    "{ values = [1, 2] }."
)


@dataclass(frozen=True)
class Uncertain:
    """A setting, and the values that it may take.

    Attributes:
        options: The settings that each listed value, or each end of a range, gives.
        cohorts: For a key under `cohorts.all`, the only cohorts to which it applies.
        is_whole: Whether a range is of whole numbers.
    """

    key: Key
    kind: Kind
    options: tuple[Leaves, ...]
    cohorts: tuple[str, ...] | None = None
    is_whole: bool = False

    @property
    def values(self) -> list[Any]:
        """The listed values, or the ends of the range, as a scenario writes them."""
        return [value_at(self.key, leaves) for leaves in self.options]

    @property
    def leaves(self) -> Leaves:
        """Every key that some value sets, with the last such value."""
        return {key: value for option in self.options for key, value in option.items()}

    def at(self, place: float) -> Leaves:
        """Return the settings at a `place` from 0 up to 1, in which all places are as likely."""
        if self.kind == "values":
            return self.options[int(place * len(self.options))]
        low, high = self.values
        top = high + self.is_whole
        value = low * (top / low) ** place if self.kind == "log" else low + place * (top - low)
        # Few digits, so that a value can be read and typed again.
        size = value if self.kind == "log" else high - low
        digits = _DIGITS - 1 - math.floor(math.log10(size))
        value = math.floor(value) if self.is_whole else round(value, digits)
        return {self.key: min(max(value, low), high)}

    def spelled(self, leaves: Leaves) -> Leaves:
        """Return some of its settings as they apply, which may be to some cohorts only."""
        if self.cohorts is None:
            return leaves
        return {for_cohort(k, name): v for name in self.cohorts for k, v in leaves.items()}

    def table(self) -> Any:
        """Return what a scenario writes under its key."""
        is_plain = self.kind == ("range" if _is_range(self.values) else "values")
        if is_plain and self.cohorts is None:
            return self.values
        return {self.kind: self.values} | ({"cohorts": list(self.cohorts)} if self.cohorts else {})

    def words(self, labels: Sequence[str] = ()) -> str:
        """Return its values as text, such as "0 to 0.2", with any `labels` in their places."""
        labels = labels or [str(label_at(self.key, leaves)) for leaves in self.options]
        text = (" or " if self.kind == "values" else " to ").join(labels)
        text += ", on a log scale" if self.kind == "log" else ""
        return f"{text}, for {', '.join(self.cohorts)}" if self.cohorts else text


def entries_in(leaves: Leaves) -> dict[Key, dict[str, Any]]:
    """Return each key's table of `range`, `log` or `values` and perhaps `cohorts`.

    Args:
        leaves: Those of the table `uncertain`. A key may be quoted whole, or not at all.
    """
    entries: dict[Key, dict[str, Any]] = {}
    for parts, value in leaves.items():
        key = (*split_key(parts[0]), *parts[1:])
        if len(parts) > 1 and key[-1] in (*KINDS, "cohorts"):
            entries.setdefault(key[:-1], {})[key[-1]] = value
        else:
            entries[key] = {"range" if _is_range(value) else "values": value}
    return entries


def parse_entry(
    key: Key, table: Mapping[str, Any], leaves_at: Callable[[Key, Any], Leaves]
) -> Uncertain:
    """Return the setting that an entry describes. `leaves_at` gives the settings of one value."""

    def error(reason: str) -> MiraError:
        return MiraError(f"{UNCERTAIN}.{dotted(key)}: {reason}")

    kinds, cohorts = [kind for kind in KINDS if kind in table], table.get("cohorts")
    if len(kinds) != 1 or not isinstance(values := table[kinds[0]], list | tuple):
        raise error(_FORMS)
    if (kind := kinds[0]) == "values":
        if not 2 <= len(values) <= MOST_VALUES or all(value == values[0] for value in values):
            raise error(f"should list 2 to {MOST_VALUES} values. Set a single one as usual.")
    elif not _is_range(values) or not 0 < values[1] - values[0] < 1e300:
        raise error("a range is two finite numbers, the lower first.")
    elif kind == "log" and values[0] <= 0:
        raise error("a log range must lie above 0.")
    if cohorts is not None:
        is_list = isinstance(cohorts, list) and all(isinstance(name, str) for name in cohorts)
        if not (is_list and cohorts and is_shared(key)):
            raise error("`cohorts` should list names of cohorts, for a key under cohorts.all.")
    options = tuple(leaves_at(key, value) for value in values)
    return Uncertain(key, kind, options, cohorts and tuple(cohorts))


def left_open(
    settings: Mapping[Key, Uncertain], overrides: Leaves, cohorts: Sequence[str]
) -> dict[Key, Uncertain]:
    """Return the settings that `overrides` do not fix, each for the `cohorts` that are left."""
    fixed = {for_cohort(key, name) for key in overrides if is_shared(key) for name in cohorts}
    fixed, left = fixed | set(overrides), {}
    for key, one in settings.items():
        if fixed & one.leaves.keys() or one.leaves.keys() - overlaid(one.leaves, overrides):
            continue
        names = one.cohorts or tuple(cohorts) if is_shared(key) else ()
        free = tuple(n for n in names if not fixed & {for_cohort(k, n) for k in one.leaves})
        if free or not names:
            left[key] = one if free == names else replace(one, cohorts=free)
    return left


def corners(settings: Mapping[Key, Uncertain]) -> list[Leaves]:
    """Return a few draws in which every setting takes each listed value, or end of its range.

    A component's setting does so with each component that is listed for its place.
    """
    ones = list(settings.values())
    count = max((len(one.options) for one in ones), default=0)
    picks = [tuple(at % len(one.options) for one in ones) for at in range(count)]
    for number, outer in enumerate(ones):
        place = outer.key[:-1] if outer.key[-1] == "name" else outer.key
        inner = (
            len(one.options)
            for one in ones
            if one is not outer and is_in(one.key, unscheduled(place))
        )
        picks += [
            (*pick[:number], at, *pick[number + 1 :])
            for pick in picks[: max(inner, default=0)]
            for at in range(len(outer.options))
        ]
    return [
        {
            key: value
            for one, at in zip(ones, pick, strict=True)
            for key, value in one.spelled(one.options[at]).items()
        }
        for pick in dict.fromkeys(picks)
    ]


def places(seed: int, replicate: int, count: int) -> list[float]:
    """Return a replicate's point of a scrambled Sobol' sequence in `count` dimensions.

    The first points fill the space evenly however many follow, so replicates can be added.
    """
    block, row = divmod(replicate % _POINTS, _BLOCK)
    return list(map(float, _block(seed, count, block)["points"][row])) if count else []


def value_at(key: Key, leaves: Leaves) -> Any:
    """Return the value or the table that `leaves`, which all lie under `key`, give it."""
    return nest({("value", *inner[len(key) :]): value for inner, value in leaves.items()})["value"]


def label_at(key: Key, leaves: Leaves) -> Any:
    """Return the value of `key` for a column, with a component as its name and any settings."""
    own = {k[len(key) :]: v for k, v in leaves.items() if k[: len(key)] == key}
    words = [v if k in ((), ("name",)) else f"{dotted(k)}={v}" for k, v in own.items()]
    return words[0] if len(words) == 1 else " ".join(map(str, words))


@lru_cache(maxsize=4)
@cached_on_disk("scipy")
def _block(seed: int, count: int, block: int) -> dict[str, Array]:
    from scipy.stats import qmc

    # SciPy 1.15 gave `seed` the new name `rng`, and takes both.
    points = qmc.Sobol(count, seed=Streams(seed)(UNCERTAIN).generator()).random(_POINTS)
    return {"points": points.reshape(-1, _BLOCK, count)[block]}


def _is_range(value: object) -> bool:
    is_pair = isinstance(value, Sequence) and len(value) == 2
    return is_pair and all(isinstance(v, int | float) and not isinstance(v, bool) for v in value)  # type: ignore[attr-defined]
