"""`mira data describe` and `mira data fetch`"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from mira.cli import options
from mira.cli.terminal import console, print_json, say, table
from mira.core.errors import MiraError

app = Typer(help="Inspect and download ratings.", no_args_is_help=True)


@app.command()
def describe(
    path: Annotated[str, Argument(help="A file, folder or zip of ratings, or a name.")],
    catalogue: options.Catalogue = None,
    columns: options.Columns = None,
    scale: options.Scale = None,
    missing: options.Missing = None,
    events: options.Events = None,
    encoding: options.Encoding = None,
    sets: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Show what is in a data set, and how its files were understood."""
    from mira import data
    from mira.data.read import read_dataset

    reading, rest = options.offline_settings(
        sets,
        catalogue=catalogue,
        columns=columns,
        scale=scale,
        missing=missing,
        events=events,
        encoding=encoding,
    )
    if rest:
        raise MiraError(f"{next(iter(rest))}: has no effect on how data is read.")
    facts = data.describe(read_dataset(path, data.Reading.parse(reading)))
    if as_json:
        print_json(facts)
        return
    if facts["feedback"] == "clicks":
        unrated = {"ratings", "mean", "low", "high", "step"}
        kept = {key: value for key, value in facts.items() if key not in unrated}
        facts = kept | {"feedback": f"{facts['ratings']:,} clicks: a click log, with no ratings"}
    console().print(table(["Data", path], _lines(facts)))


@app.command()
def fetch(
    name: Annotated[str, Argument(help="ml-100k, ml-1m, ml-latest-small or jester.")],
    folder: Annotated[
        Path | None, Option(help="Where to keep it. [default: $MIRA_DATA, or your cache]")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Download a published data set from its owner, and verify its checksum."""
    from mira import data

    path, known = data.fetch(name, folder), data.KNOWN[name]
    if as_json:
        print_json({"path": path, "credit": known.credit, "licence": known.licence})
        return
    say(f"{known.title}\nPlease cite: {known.credit}\nTerms: {known.licence}")
    print(path)


def _lines(facts: dict[str, Any], indent: str = "") -> Iterator[tuple[str, str]]:
    for key, value in facts.items():
        name = indent + key.replace("_", " ")
        if isinstance(value, dict):
            yield name, ""
            yield from _lines(value, indent + "  ")
        elif key == "separator":
            yield name, {"\t": "tab", " ": "space"}.get(value, value)
        elif isinstance(value, list):
            yield name, ", ".join(map(str, value)) or "none"
        elif isinstance(value, bool) or value is None:
            yield name, "yes" if value else "no"
        else:
            yield name, value if isinstance(value, str) else f"{round(value, 4):,.12g}"
