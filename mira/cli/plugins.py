"""`--plugin`, on every command that names components, and the commands that check one"""

import inspect
import sys
import warnings
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from mira.cli import options
from mira.cli.terminal import console, noting_compilation, print_json, say, table, text

Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE.py", help="Load components from a file; may be repeated."),
]
ComponentSettings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A setting of the component; may be repeated."),
]


def accept_plugins(app: Typer) -> None:
    """Add the option `--plugin` to the program, and to each command that it has so far."""
    app.callback()(_load)
    for command in app.registered_commands:
        if command.callback and command.callback.__name__ != "init":
            command.callback = _with_plugins(command.callback)


def plugin_flags() -> list[str]:
    """Return the `--plugin` options that a suggested command needs to load the same files."""
    from mira.core.loader import LOADED

    return [f"--plugin={plugin.path}" for plugin in LOADED.values() if plugin.path]


def _with_plugins(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def loading(plugins: Plugins = None, **arguments: Any) -> None:
        _load_installed()
        _load(plugins)
        command(**arguments)

    own = inspect.signature(command)
    added = inspect.signature(_load).parameters["plugins"]
    parameters = [*own.parameters.values(), added.replace(kind=added.KEYWORD_ONLY)]
    vars(loading)["__signature__"] = own.replace(parameters=parameters)
    return loading


def _load(plugins: Plugins = None) -> None:
    for path in plugins or ():
        from mira.core.loader import load_plugin

        _load_installed()
        load_plugin(path)


def _load_installed() -> None:
    from mira.core.loader import PluginWarning, load_installed

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PluginWarning)
        load_installed()
    for warning in caught:
        say(f"Warning: {warning.message}")


def check_component(
    name: Annotated[str, Argument(help="The component's name.")],
    kind: Annotated[
        str | None, Option(help="Its kind in `mira list`, if several have this name.")
    ] = None,
    sets: ComponentSettings = None,
    scenario: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="A scenario key that it needs; may be repeated."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Check a component of any kind against its contract."""
    from mira.core.overrides import nest, parse_overrides, split_key
    from mira.testing import verdicts

    settings = nest({split_key(key): value for key, value in parse_overrides(sets).items()})
    with noting_compilation():
        found = list(verdicts(kind, settings | {"name": name}, scenario))
    if as_json:
        print_json([it._asdict() | {"fault": it.fault and str(it.fault)} for it in found])
    else:
        rows = []
        for cycle, check, fault, skipped in found:
            passed = text(f"skipped: {skipped}", "yellow") if skipped else text("yes", "green")
            rows.append([cycle, check.replace("_", " "), text(fault, "red") if fault else passed])
        console().print(table(["Cycle", "Check", "Passed"], rows))
    if found[-1].fault:
        sys.exit(1)


def check_backend(
    backend: Annotated[str, Argument(help="The back end's name.")],
    cycle: options.CycleName = None,
    sets: ComponentSettings = None,
    as_json: options.Json = False,
) -> None:
    """Check a back end against the contract, by default in every cycle."""
    own = [key.strip().removeprefix("recommender.").removeprefix("backend.") for key in sets or ()]
    scenario = [f"recommender.cycle={cycle}"] if cycle else None
    check_component(backend, "backends", own, scenario, as_json)
