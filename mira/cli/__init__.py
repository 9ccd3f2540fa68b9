"""The `mira` command. Each command imports what it needs when it runs, so that help is instant."""

import io
import sys
import traceback
from collections.abc import Sequence

import typer

from mira.cli import (
    backtest,
    dashboard,
    data,
    evaluate,
    explain,
    plugins,
    power,
    recommend,
    report,
    reproduce,
    run,
    scenarios,
    trace,
)
from mira.cli.terminal import printing_notices, say
from mira.core.errors import MiraError
from mira.core.system.garbage import collect_seldom
from mira.core.system.home import provide_home

app = typer.Typer(
    help="Show what a recommender does to its users over time, and why.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(run.run)
app.command()(report.report)
app.command()(power.power)
app.command()(trace.trace)
app.command()(explain.explain)
app.command()(dashboard.dashboard)
app.command()(recommend.recommend)
app.command()(evaluate.evaluate)
app.command()(backtest.backtest)
app.command()(reproduce.reproduce)
app.command()(scenarios.init)
app.command()(scenarios.check)
app.command("list")(scenarios.list_components)
app.command()(plugins.check_component)
app.command()(plugins.check_backend)
plugins.accept_plugins(app)
app.add_typer(data.app, name="data")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command that `arguments` name, by default those of this process, and exit.

    A user's mistake gets one message and status 2; a fault of the machine gets status 1.
    """
    if arguments is None:
        collect_seldom()
    provide_home()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with printing_notices():
            app(arguments, prog_name="mira")
    except (MiraError, PermissionError, NotADirectoryError, IsADirectoryError) as error:
        say(f"Error: {error}")
        sys.exit(2)
    except (OSError, MemoryError) as error:
        say(f"Error: {str(error) or 'out of memory.'}")
        sys.exit(1)
    except Exception:
        if arguments is not None:
            raise
        say(traceback.format_exc().rstrip())  # An exception's words may quote a user's file.
        sys.exit(1)
