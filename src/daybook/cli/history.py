"""Commands that tell how the warehouse stands, what changed it, and take a change back."""

import json
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from daybook.cli import options
from daybook.cli.console import progress, say, show
from daybook.cli.options import workspace_of


def status(
    context: typer.Context,
    day: Annotated[str | None, typer.Argument(help="Say why this day has its state.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="A list of dates and states.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 unless the last day due is ok or empty.")
    ] = False,
) -> None:
    """Show each day's state, and the command that would mend it.

    Example: daybook status 2026-10-01
    """
    from rich.console import Console

    from daybook.days import DayRange
    from daybook.report import text
    from daybook.warehouse.states import Status

    workspace, only = workspace_of(context), options.day(day, "DAY")
    due = only or workspace.calendar.last_ended()
    workspace.calendar.ended_part(DayRange.single(due))
    with Status.of(workspace) as found:
        state = found.states.get(due, "missing")
        reasons = found.reasons(only) + found.builds(only) if only else []
        if as_json and only:
            show(json.dumps([{"date": day, "state": state, "reasons": reasons}]))
        elif as_json:
            print(json.dumps([{"date": str(d), "state": s} for d, s in found.states.items()]))
        else:
            if only:
                show("\n".join([f"{only} is {state}.", *reasons]))
            else:
                Console(highlight=False, soft_wrap=True).print(text.state_calendar(found.states))
            if remedies := found.remedies(only):
                show("\n".join(["\nTo mend:", *(f"  {how}  # {why}" for how, why in remedies)]))
    if check and state not in ("ok", "empty"):
        say(f"{due} is {state}.")
        raise typer.Exit(1)


def diff(
    context: typer.Context,
    old: Annotated[
        str | None, typer.Argument(help="By default, the one before the last change.")
    ] = None,
    new: Annotated[str | None, typer.Argument(help="By default, the published one.")] = None,
) -> None:
    """Compare two versions, table by table.

    Example: daybook diff 41 42
    """
    from daybook.report import text
    from daybook.warehouse import versions
    from daybook.warehouse.diff import compare

    workspace = workspace_of(context)
    after = versions.find(workspace, new) if new else versions.current(workspace)
    before = versions.find(workspace, old) if old else None
    if before is None and after.before:
        before = versions.previous(workspace, after)
    say(f"From {f'version {before.id}' if before else 'nothing'} to version {after.id}:")
    show(text.changes([] if before == after else compare(before, after.database)))


def versions(context: typer.Context) -> None:
    """List the versions that are kept. The published one has a star.

    Example: daybook versions
    """
    from daybook.report.results import aligned
    from daybook.warehouse.versions import current, kept

    workspace = workspace_of(context)
    published = current(workspace)
    rows = [
        [
            f"{version.id}{' *' * (version == published)}",
            workspace.calendar.clock(datetime.fromisoformat(version.published_at)),
            version.run,
            "SOMEONE HAS WRITTEN TO IT" if version.was_written_to() else version.built,
        ]
        for version in kept(workspace)
    ]
    show("\n".join(aligned([["version", "published", "by", "last built"], *rows], [False] * 4)))


def rollback(
    context: typer.Context,
    version: Annotated[str | None, typer.Argument(help="By default, the one before.")] = None,
) -> None:
    """Publish an earlier version again. A whole Airflow backfill is one step back.

    Example: daybook rollback
    """
    from daybook.days import describe
    from daybook.raw.partitions import current_inputs, hashes
    from daybook.warehouse.build import roll_back

    workspace = workspace_of(context)
    with progress():
        undone, target = roll_back(workspace, version)
        say(
            f"Version {target.id} is published again. Until the next build, "
            f"`daybook rollback {undone.id}` returns to the one from {undone.run}.\n"
            "The models are as they were: runs go on using them unless you revert them."
        )
        late = target.late_days(hashes(current_inputs(workspace)))
    if late:
        say(
            f"The next daily run would heal {describe(late)} again, from newer input.\n"
            "`daybook status DAY` names what changed. To stop that:\n"
            "  daybook forget --latest FILE            # a file that came, or was saved again\n"
            "  daybook forget --undo FILE              # a file that was withdrawn\n"
            "  daybook airflow dags pause daily_sales  # until an API or a database is corrected"
        )
    else:
        say("The next daily run would heal no day.")


def backup(
    context: typer.Context,
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="Best on another disk.")],
) -> None:
    """Copy what cannot be made again, and the published version. Runs can go on meanwhile.

    Example: daybook backup /mnt/backups/my-shop
    """
    from daybook.backup import back_up

    with progress():
        copy = back_up(workspace_of(context), directory)
    say(f"Backed up to {copy.root}. To restore, copy that folder: it is a workspace.")
