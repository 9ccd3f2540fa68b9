"""`mira recommend`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mira.cli import options
from mira.cli.explain import Item, print_explanation
from mira.cli.terminal import (
    PSEUDO_GENRES,
    console,
    data_output,
    noting_compilation,
    print_json,
    say,
    table,
)
from mira.cli.trace import print_timings, print_trace
from mira.core.errors import MiraError
from mira.core.system.files import require_new, saving_text

if TYPE_CHECKING:
    from mira.core.dataset import Dataset
    from mira.data import Newcomer


def recommend(
    data: options.Data,
    user: Annotated[str | None, Option(help="The user's id.")] = None,
    everyone: Annotated[bool, Option("--all", help="Recommend to every user, as CSV.")] = False,
    ratings: Annotated[
        Path | None,
        Option(help="Recommend to a new person, from this file of their items' ids or titles."),
    ] = None,
    ratings_encoding: Annotated[str | None, Option(help="That file's text encoding.")] = None,
    count: Annotated[
        int | None, Option("-n", min=1, max=1000, help="Items per user. [default: 10]")
    ] = None,
    cycle: options.CycleName = None,
    backend: Annotated[str | None, Option(help="A back end from `mira list`.")] = None,
    out: Annotated[Path | None, Option(help="Write the lists to this new CSV file.")] = None,
    trace: Annotated[bool, Option("--trace", help="Show every message of the cycle.")] = False,
    module: options.Module = None,
    full: options.Full = False,
    explain: Annotated[bool, Option("--explain", help="Say why each item is there.")] = False,
    item: Item = None,
    timing: options.Timing = False,
    catalogue: options.Catalogue = None,
    columns: options.Columns = None,
    scale: options.Scale = None,
    missing: options.Missing = None,
    events: options.Events = None,
    encoding: options.Encoding = None,
    sets: options.Set = None,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Recommend items from real ratings or clicks."""
    if everyone + (user is not None) + (ratings is not None) != 1:
        raise MiraError("Give either --user ID or --all, or --ratings FILE for a new person.")
    if ratings_encoding and not ratings:
        raise MiraError("--ratings-encoding has no effect without --ratings.")
    trace = trace or full or module is not None
    explain = explain or item is not None
    if trace + explain + timing > 1:
        raise MiraError("Give only one of --trace, --explain and --timing.")
    if (trace or explain) and everyone:
        raise MiraError(
            "A trace or explanation follows one user: give --user ID in place of --all."
        )
    if out:
        require_new(out)

    from mira.cli.lists import rows_of, write_lists
    from mira.data import read_newcomer, read_ratings
    from mira.evaluation.recommender import COLUMNS, Recommender, recommender_settings

    reading, changes = options.offline_settings(
        sets,
        catalogue=catalogue,
        columns=columns,
        scale=scale,
        missing=missing,
        events=events,
        encoding=encoding,
    )
    if "retrain_every" in changes:
        raise MiraError("retrain_every has no effect outside a simulation.")
    settings = recommender_settings({"cycle": cycle, "backend": backend}, changes, {"slate": count})
    dataset = read_ratings(data, **reading)
    dataset.find_users([] if user is None else [user])
    newcomer = read_newcomer(ratings, dataset, ratings_encoding) if ratings else None
    if newcomer:
        user = newcomer.id
        _report_matches(newcomer, dataset)
    with noting_compilation():
        recommender = Recommender(dataset, ratings=newcomer, settings=settings, threads=threads)
        dataset = recommender.data
        timings = recommender.timings(user) if timing else None
        lists = recommender.lists(user)
    if recommender.cycle.catalogue.pseudo_genres:
        say(PSEUDO_GENRES)
    is_clicks = dataset.ratings.scale.is_clicks
    title = f"User {user}, cycle {settings.cycle.name}, back end {settings.backend.name}"
    if timings is not None:
        print_timings(timings, as_json)
    elif explain:
        print_explanation(recommender.explain(user, item), title, as_json)
    elif trace:
        messages = recommender.trace(user, full=full).involving(module)
        print_trace(messages, title, as_json, is_clicks)
    elif as_json:
        print_json([dict(zip(COLUMNS, row, strict=True)) for row in rows_of(lists, dataset)])
    elif everyone and not out:
        write_lists(sys.stdout, lists, dataset, data_output())
    elif not out and len(lists.items):
        rows = [(r, i, f"{s:.3f}", t) for _, r, i, s, t in rows_of(lists, dataset)]
        console().print(table(["Rank", "Item", "Score", "Title"], rows, numeric=(0, 2)))
    if out:
        with saving_text(out) as stream:
            write_lists(stream, lists, dataset)
        say(f"Wrote {len(lists.items):,} recommendations to {out}")
    if not len(lists.items):
        used = "taken" if is_clicks else "rated"
        say(f"There is nothing to recommend: every item has been {used}.")


def _report_matches(newcomer: "Newcomer", data: "Dataset") -> None:
    matched, unmatched, scale = len(newcomer.ratings), newcomer.unmatched, data.ratings.scale
    say(f"Items matched: {matched:,}. Not matched, and left out: {len(unmatched):,}.")
    for name, reason in unmatched:
        say(f"  {name!r:.200}: {reason}")
    if not newcomer.gave_ratings and not scale.is_clicks:
        say(f"You gave no ratings, so each item counts as rated {scale.high:g}, the highest.")
