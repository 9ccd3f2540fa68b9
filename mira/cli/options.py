"""Options that mean the same in every command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Threads = Annotated[int | None, Option(help="Threads to compute on. [default: every core]")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override a scenario key; may be repeated."),
]
ScenarioName = Annotated[
    str | None, Argument(help="A scenario file, or a shipped scenario's name. [default: demo]")
]

Data = Annotated[str, Option(help="A file, folder or zip of ratings, or a name such as ml-1m.")]
Catalogue = Annotated[Path | None, Option(help="A file of items' titles, genres and attributes.")]
Columns = Annotated[str | None, Option(help="Which is which, as user=A,item=B,rating=C or none.")]
Scale = Annotated[str | None, Option(help="The rating scale, as LOW,HIGH or LOW,HIGH,STEP.")]
Missing = Annotated[str | None, Option(help="Rating codes that mean not rated, as 0 or 0,NA.")]
Events = Annotated[
    str | None, Option(help="What each kind of event means, as click=taken,impression=shown.")
]
Encoding = Annotated[
    str | None, Option(help="The files' text encoding; --set catalogue_encoding=E for the items'.")
]
CycleName = Annotated[str | None, Option("--cycle", help="A cycle from `mira list`.")]

RunFolder = Annotated[Path, Argument(metavar="RUN", help="A run folder.")]
User = Annotated[str, Option(help="The user's id.")]
Step = Annotated[int, Option(help="The step, from 1.")]
Arm = Annotated[str | None, Option(help="The arm. [default: the control]")]
Replicate = Annotated[int, Option(help="The replicate, from 0.")]
Cell = Annotated[int, Option(help="The cell of the sweep, from 0.")]
Module = Annotated[str | None, Option(help="Only the messages to and from this module.")]
Timing = Annotated[bool, Option("--timing", help="Show the time that each module takes.")]
Full = Annotated[bool, Option("--full", help="Show long lists whole.")]


def offline_settings(
    sets: list[str] | None, **flags: object
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split --set, for a command without a scenario, into how to read data and the rest.

    The `world.` and `recommender.` of a key may be left out. `flags` are settings for reading.
    """
    from mira.core.overrides import nest, parse_overrides, split_key
    from mira.data import Reading

    reading, rest = {}, {}
    for key, value in parse_overrides(sets).items():
        parts = split_key(key.strip().removeprefix("world."))
        if parts[0] in Reading.model_fields or key.startswith("world."):
            reading[parts] = value
        else:
            rest[key.strip().removeprefix("recommender.")] = value
    return {key: value for key, value in flags.items() if value is not None} | nest(reading), rest
