"""The feedback loop on real ratings: popularity, coverage and the shift of users' genre mix."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from mira.core.arrays import NOTHING, Array, Floats, Ints, Rows
from mira.core.dataset import Dataset
from mira.core.errors import MiraError
from mira.core.ratings import Ratings
from mira.core.streams import Stream, Streams
from mira.evaluation.recommender import Recommender
from mira.evaluation.runner import Progress
from mira.learn.items.genres import genre_shares, genre_sums, with_genres
from mira.learn.ranking.candidates import count_items, gather, without
from mira.metrics import lists
from mira.modules.codelets import STANDARD_CODELETS
from mira.report.plots import Plot
from mira.reproduce.findings import (
    REPRODUCTIONS,
    Claim,
    Findings,
    OnRatings,
    exceeds,
    pivot_means,
    with_margin,
)
from mira.reproduce.stepping import PLAIN_MF

_NEIGHBOURS_ALONE = {
    "name": "lida",
    "neighbours": 50,
    "codelets": dict.fromkeys(STANDARD_CODELETS, False) | {"neighbours": {"weight": 1}},
    "learning": {"holdout": 0, "outcomes": False},
    **dict.fromkeys(["pam", "episodic", "schemes"], False),
}
_LIKE_BPR = {"name": "implicit-mf", "rank": 50, "non_clicks": 1, "epochs": 10, **PLAIN_MF}
"""BPR too learns from who rated what, against one unrated item for each rating."""
Name = Literal["random", "popular", "neighbours", "implicit-mf"]
RECOMMENDERS: dict[Name, dict[str, Any]] = {
    "random": {"cycle": "direct", "backend": "random"},
    "popular": {"cycle": "direct", "backend": "popular"},
    "neighbours": {"cycle": _NEIGHBOURS_ALONE, "backend": "cosine"},
    "implicit-mf": {"cycle": "direct", "backend": _LIKE_BPR},
}
_SLATE, _TRAINING_SHARE = 10, 0.8
_DIRECTIONS = {
    "popularity": ("Recommended items grow more popular", 1),
    "coverage": ("Fewer items are recommended", -1),
    "genre shift": ("Users' genre mix moves away from its start", 1),
}
_PLOT = Plot(
    "The feedback loop, round by round",
    "rounds",
    "step",
    colour="recommender",
    panels="metric",
    words={"step": "Round"} | {metric: metric.capitalize() for metric in _DIRECTIONS},
    caption="Means over repeats, with 95% intervals.",
)


class MansourySettings(OnRatings):
    """The settings of `mira reproduce mansoury`."""

    data: str | Path = "ml-1m"
    """Ratings, best with genres."""
    users: int | None = Field(None, ge=2)
    """A sample of so many users. By default, all."""
    steps: int = Field(20, ge=2, le=1000)
    """Rounds of training, recommending and rating."""
    repeats: int = Field(3, ge=1, le=1000)
    """Runs of each recommender, each with its own random draws."""
    seed: int = Field(0, ge=0)
    """Fixes the sample and the random draws."""
    recommenders: tuple[Name, ...] = Field(tuple(RECOMMENDERS), min_length=1)
    """Which to run."""
    alpha: float = Field(-0.5, ge=-100, le=0)
    """A listed item is accepted with odds exp(alpha x rank). The published value is not known."""
    item_mean: Literal["centred", "literal"] = "centred"
    """A rating is user mean + user deviation x item mean + noise. The literal item mean makes
    nearly every rating the highest; the centred one is less the mean of all ratings."""
    feedback: bool = True
    """If false (ours, a control), users ignore their lists, and pick an item with odds in
    proportion to its starting number of ratings."""


@REPRODUCTIONS.register("mansoury", MansourySettings)
def mansoury(settings: MansourySettings, progress: Progress) -> Findings:
    """Mansoury et al. 2020: the feedback loop amplifies popularity bias."""
    data, rows = _start(settings), []
    for name in dict.fromkeys(settings.recommenders):
        for repeat in range(settings.repeats):
            progress(f"{name}, repeat {repeat + 1} of {settings.repeats}")
            rounds = _rounds(data, name, settings, Streams(settings.seed, repeat))
            rows += [(name, repeat, *row) for row in rounds]
    frame = pd.DataFrame(rows, columns=["recommender", "repeat", "step", "metric", "value"])
    ends = frame[frame["step"].isin([1, settings.steps])]
    picks = f"accepts one with odds exp({settings.alpha:g} x rank)"
    return Findings(
        list(
            _claims(pivot_means(ends, "repeat", ["step", "metric", "recommender"]), settings.steps)
        ),
        {"rounds": frame},
        {"In the first and the last round": pivot_means(ends, ["metric", "step"], "recommender")},
        [
            "In each round the recommender is trained on a fresh 80% of the ratings. Everyone is "
            f"shown ten items, and {picks if settings.feedback else 'ignores them'}. Only "
            f"directions are checked. Repeats: {settings.repeats}.",
            "Popularity is the share of users who had rated a recommended item, and genre shift "
            "the Kullback-Leibler divergence, in bits, of a history's genres from its start.",
            "Ours: `neighbours` and `implicit-mf` stand in for UserKNN and BPR. A list "
            "may hold an item rated outside the 80%, and accepting that adds nothing.",
            "Ours: `random` is a control. Any new item moves a genre mix, with or without a loop.",
        ],
        [_PLOT],
    )


def accept(slates: Ints, alpha: float, stream: Stream) -> Ints:
    """Return (users, 1) items of (users, k) slates, drawn with odds exp(alpha x rank)."""
    ranks = np.arange(slates.shape[1])
    draws = alpha * ranks + stream.gumbel(np.arange(len(slates)), ranks[None])
    places = np.where(slates == NOTHING, -np.inf, draws).argmax(axis=1)
    return gather(slates, places[:, None].astype(np.int32))


def rate(ratings: Ratings, users: Ints, items: Ints, centred: bool, stream: Stream) -> Floats:
    """Return user mean + user deviation x item mean + standard normal noise, on the scale."""

    def means(owners: Ints, size: int, values: Array, default: float) -> Array:
        counts, sums = np.bincount(owners, minlength=size), np.bincount(owners, values, size)
        return np.where(counts, sums / np.maximum(counts, 1), default)

    own = means(ratings.users, ratings.n_users, ratings.values, ratings.mean)
    variances = means(ratings.users, ratings.n_users, (ratings.values - own[ratings.users]) ** 2, 0)
    theirs = means(ratings.items, ratings.n_items, ratings.values, ratings.mean)
    pull = np.sqrt(variances[users]) * (theirs[items] - centred * ratings.mean)
    return ratings.scale.from_unit(ratings.scale.to_unit(own[users] + pull + stream.normal(users)))


def genre_mixes(rated: Rows, shares: Floats) -> Array:
    """Each history's shares of genres, where an item divides one vote among its own."""
    votes = genre_sums(rated, shares, weighted=False)
    return np.asarray(votes / np.maximum(votes.sum(axis=1, keepdims=True, dtype=float), 1e-9))


def _start(settings: MansourySettings) -> Dataset:
    data = settings.read()
    n_users, n_items = data.ratings.n_users, data.ratings.n_items
    if settings.users:
        if settings.users > n_users:
            raise MiraError(f"The data has only {n_users:,} users. Lower users, or leave it out.")
        order = Streams(settings.seed)("user sample").generator().permutation(n_users)
        data = data.take(np.sort(order[: settings.users]), np.arange(n_items))
    return replace(data, catalogue=with_genres(data.catalogue, data.ratings))


def _rounds(
    data: Dataset, name: Name, settings: MansourySettings, streams: Streams
) -> Iterator[tuple[int, str, float]]:
    """The published users have no tastes, only these two rules, so no simulation is needed."""
    from scipy.special import rel_entr

    ratings, shares = data.ratings, genre_shares(data.catalogue)
    start, odds = genre_mixes(ratings.by_user, shares), ratings.item_counts / len(ratings)
    for step in range(1, settings.steps + 1):
        slates = _recommend(replace(data, ratings=ratings), name, streams("training", step))
        shown = count_items(slates, ratings.n_items)
        if shown.any():
            yield step, "popularity", np.average(ratings.item_counts, weights=shown) / len(slates)
        yield step, "coverage", lists.coverage(shown)
        stream = streams("acceptance", step)
        if settings.feedback:
            picks = accept(slates, settings.alpha, stream)
        else:
            picks = stream.generator().choice(len(odds), (len(slates), 1), p=odds).astype(np.int32)
        ratings = _with_picks(ratings, picks, settings, streams("rating", step))
        shifts = rel_entr(start, genre_mixes(ratings.by_user, shares)).sum(axis=1)
        yield step, "genre shift", float(shifts.mean() / np.log(2))


def _recommend(data: Dataset, name: Name, stream: Stream) -> Ints:
    """(users, 10) items from a new recommender, which knows only a random part of the ratings."""
    rng = stream.generator()
    known = data.ratings.where(rng.random(len(data.ratings)) < _TRAINING_SHARE)
    recommender = Recommender(
        replace(data, ratings=known), **RECOMMENDERS[name], seed=int(rng.integers(2**63))
    )
    return recommender.cycle.serve(np.arange(known.n_users, dtype=np.int32), _SLATE).items


def _with_picks(old: Ratings, picks: Ints, settings: MansourySettings, stream: Stream) -> Ratings:
    picks = without(picks, old.by_user, old.n_items)[:, 0]
    users = np.flatnonzero(picks != NOTHING).astype(np.int32)
    values = rate(old, users, picks[users], settings.item_mean == "centred", stream)
    ends = old.by_user.ends[users]
    return replace(
        old,
        users=np.insert(old.users, ends, users),
        items=np.insert(old.items, ends, picks[users]),
        values=np.insert(old.values, ends, values),
        times=None,
    )


def _claims(values: pd.DataFrame, last: int) -> Iterator[Claim]:
    learners = [name for name in RECOMMENDERS if name != "random"]
    for metric, (claim, sign) in _DIRECTIONS.items():
        for name in learners:
            if (last, metric, name) in values:
                before, after = (np.asarray(values[step, metric, name]) for step in (1, last))
                ours = f"{before.mean():.4f} to {after.mean():.4f} ({with_margin(after - before)})"
                published = "rises" if sign > 0 else "falls"
                yield Claim(f"{claim}: {name}", published, ours, exceeds(sign * (after - before)))
    shifts = pd.DataFrame(values[last]["genre shift"])
    for name in learners:
        if {name, "random"} <= set(shifts):
            gaps = np.asarray(shifts[name] - shifts["random"])
            claim = f"Ours: the mix moves further than under random slates: {name}"
            yield Claim(claim, "not claimed", with_margin(gaps), exceeds(gaps))
