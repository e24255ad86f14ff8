"""Commands that read the published version."""

import re
import sys
from typing import Annotated

import typer

from daybook.cli.options import workspace_of
from daybook.report.results import Format, Result, write
from daybook.workspace import Workspace


def query(
    context: typer.Context,
    sql: Annotated[str | None, typer.Argument(help="Without it, the tables are listed.")] = None,
    style: Annotated[Format, typer.Option("--format")] = Format.TABLE,
) -> None:
    """Query the published warehouse. This never blocks a run, nor waits for one.

    Example: daybook query "select * from daily_sales order by sales_date desc limit 7"
    """
    from daybook.warehouse.query import TABLES

    show_query(workspace_of(context), sql or TABLES, style)


def show_query(workspace: Workspace, sql: str, style: Format = Format.TABLE) -> None:
    from daybook.sql import insert
    from daybook.warehouse.query import reading

    live = _live_states(workspace) if re.search(r"\bday_states\b", sql, re.IGNORECASE) else None
    with reading(workspace) as db:
        if live:
            db.execute("create temp table day_states as from daybook.states limit 0")
            insert(db, "day_states", live)
        if (relation := db.sql(sql)) is not None:
            write(Result(db, relation), style, sys.stdout)


def _live_states(workspace: Workspace) -> list[dict[str, str]]:
    from daybook.warehouse.states import Status

    with Status.of(workspace) as status:
        return [{"day": str(day), "state": state} for day, state in status.states.items()]
