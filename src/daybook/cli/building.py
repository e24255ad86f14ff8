"""Commands that land and build."""

from typing import Annotated

import typer

from daybook.cli import options
from daybook.cli.console import progress
from daybook.cli.options import workspace_of


def run(
    context: typer.Context,
    day: Annotated[
        str | None, typer.Argument(help="YYYY-MM-DD. By default, the last day that has ended.")
    ] = None,
) -> None:
    """Do what the scheduled run for a day does, without Airflow and without waiting.

    It also fills any gap before that day, and rebuilds earlier days whose input has changed.

    Example: daybook run 2026-10-01
    """
    from daybook import runs

    with progress():
        runs.run(workspace_of(context), options.day(day, "DAY"))


def backfill(
    context: typer.Context,
    first: Annotated[
        str | None, typer.Option("--from", metavar="DAY", help="The first day.")
    ] = None,
    last: Annotated[
        str | None, typer.Option("--to", metavar="DAY", help="The last day, included.")
    ] = None,
    no_fetch: Annotated[
        bool, typer.Option("--no-fetch", help="Ask no source: rebuild from what is kept.")
    ] = False,
) -> None:
    """Land and rebuild a range of days as one version. By default, every day with input.

    Example: daybook backfill --from 2026-10-01 --to 2026-10-31
    """
    from daybook import runs

    days = options.day(first, "--from"), options.day(last, "--to")
    with progress():
        runs.backfill(workspace_of(context), *days, fetch=not no_fetch)
