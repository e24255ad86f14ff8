"""Commands that land and build."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from daybook.cli import options
from daybook.cli.console import progress, say, show
from daybook.cli.options import workspace_of
from daybook.errors import UsageError
from daybook.workspace import Workspace

if TYPE_CHECKING:
    from daybook.raw.journal import Saves
    from daybook.sources.secrets import Connections


def run(
    context: typer.Context,
    day: Annotated[
        str | None, typer.Argument(help="YYYY-MM-DD. By default, the last day that has ended.")
    ] = None,
) -> None:
    """Do a day's scheduled run now, without Airflow.

    It also fills any gap before that day, and rebuilds earlier days whose input has changed.

    Example: daybook run 2026-10-01
    """
    from daybook import runs

    with _sources_of(context) as (workspace, connections):
        runs.run(workspace, options.day(day, "DAY"), connections)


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
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="Believe a source that has emptied a day.")
    ] = False,
    stale: Annotated[
        bool, typer.Option("--stale", help="Only changed models, on the days that need it.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the days and models, and do nothing.")
    ] = False,
    preview: Annotated[
        bool, typer.Option("--preview", help="Build, test and show the difference, unpublished.")
    ] = False,
) -> None:
    """Land and rebuild a range of days as one version. By default, every day with input.

    Example: daybook backfill --stale --from 2026-10-01 --to 2026-10-31 --preview
    """
    from daybook import runs
    from daybook.report import text

    days = options.day(first, "--from"), options.day(last, "--to")
    with _sources_of(context) as (workspace, connections):
        job = runs.Backfill(workspace, *days, only_stale=stale)
        if dry_run:
            show(text.steps(job.steps()))
            return
        problems = [] if no_fetch or stale else job.land(connections, allow_empty=allow_empty)
        outcome = job.build(problems, preview=preview)
    if preview:
        show(text.changes(outcome.changes))
        runs.check(outcome, problems)
        say("This was a preview. Nothing was published.")


def forget(
    context: typer.Context,
    file: Annotated[str, typer.Argument(help="Its path, or its name if no other file has it.")],
    undo: Annotated[bool, typer.Option("--undo", help="Bring it back.")] = False,
    older: Annotated[bool, typer.Option("--older", help="Only its earlier saves.")] = False,
    latest: Annotated[bool, typer.Option("--latest", help="Only its latest save.")] = False,
) -> None:
    """Withdraw a landed file, and rebuild its days without it.

    Example: daybook forget data/inbox/shop/test-orders.csv
    """
    from daybook import runs

    if undo + older + latest > 1:
        raise UsageError("Give only one of --undo, --older and --latest.")
    saves: Saves = "older" if older else "latest" if latest else "all"
    with progress():
        runs.forget(workspace_of(context), file, undo=undo, saves=saves)


@contextmanager
def _sources_of(context: typer.Context) -> Iterator[tuple[Workspace, "Connections"]]:
    from daybook.demo import events_api
    from daybook.orchestration.instance import connections

    workspace = workspace_of(context)
    with progress(), events_api(workspace):
        yield workspace, connections(workspace)
