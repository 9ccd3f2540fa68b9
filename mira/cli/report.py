"""`mira report`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from mira.cli import figures, options
from mira.cli.terminal import data_output, say
from mira.cli.trace import noting_status
from mira.core.errors import MiraError


def report(
    run: options.RunFolder,
    out: Annotated[
        Path | None, Option(help="A new file for the page. [default: RUN/report.html]")
    ] = None,
    figures_folder: figures.Folder = None,
    formats: figures.Formats = None,
    arm: Annotated[
        list[str] | None,
        Option(help="An arm for the figures; may be repeated."),
    ] = None,
    cell: Annotated[int, Option(help="The cell of the sweep for the figures, from 0.")] = 0,
    group: Annotated[str, Option(help="The cohort or group for the figures.")] = "all",
    ids: Annotated[
        bool, Option("--ids", help="Show users' own ids and files' paths, which are left out.")
    ] = False,
    who: Annotated[
        str | None, Option(metavar="PSEUDONYM", help="Print this user's id, and write nothing.")
    ] = None,
) -> None:
    """Write a run's report, and its charts as files."""
    if not figures_folder and (arm or cell or group != "all"):
        raise MiraError("--arm, --cell and --group need --figures DIR. The page has controls.")
    if who is not None and (out or figures_folder or ids):
        raise MiraError("--who writes nothing, so it takes no --out, --figures or --ids.")
    figures.check(figures_folder, formats)

    from mira.report.view import identify
    from mira.runs import Run

    opened = noting_status(Run(run))
    if who is not None:
        print(data_output()(identify(opened, who)))
        return
    charts = None
    if figures_folder:
        charts = opened.charts(arms=arm or (), cell=cell, group=group, ids=ids)
    say(f"Wrote {opened.report(out, ids=ids)}")
    if figures_folder and charts is not None:
        figures.save(charts, figures_folder, formats)
