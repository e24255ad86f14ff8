"""Commands that read the published version."""

import sys
from typing import Annotated

import typer

from daybook.cli.options import workspace_of
from daybook.cli.results import Format, Result, write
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

    show(workspace_of(context), sql or TABLES, style)


def show(workspace: Workspace, sql: str, style: Format = Format.TABLE) -> None:
    from daybook.warehouse.query import reading

    with reading(workspace) as db:
        if (relation := db.sql(sql)) is not None:
            write(Result(db, relation), style, sys.stdout)
