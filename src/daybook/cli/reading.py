"""Commands that read the published version."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from daybook import disk
from daybook.cli.console import progress, say, show
from daybook.cli.options import workspace_of
from daybook.errors import UsageError
from daybook.report.results import Format, Result, write
from daybook.workspace import Workspace


def query(
    context: typer.Context,
    sql: Annotated[str | None, typer.Argument(help="Without it, the tables are listed.")] = None,
    style: Annotated[Format | None, typer.Option("--format", help="[default: table]")] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save as .csv, .json, .parquet or .xlsx.")
    ] = None,
) -> None:
    """Query the published warehouse. This never blocks a run, nor waits for one.

    Example: daybook query "select * from daily_sales order by sales_date desc limit 7"
    """
    if sql and sql.startswith("-") and "\n" not in sql:
        raise UsageError(f"No such option: {sql}")
    if output and style and output.suffix.lower() != f".{style}":
        raise UsageError(f"{output.name} is not a name for --format {style}. Leave that out.")
    show_query(workspace_of(context), sql, output or style or Format.TABLE)


def page(
    context: typer.Context,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="By default in data/reports/. For stdout, write -."),
    ] = None,
    dbt_docs: Annotated[
        bool, typer.Option("--dbt-docs", help="Write dbt's docs and lineage instead.")
    ] = False,
) -> None:
    """Write the sales and every day's state as one HTML file, which needs no network.

    Example: daybook page --output sales.html
    """
    from daybook.report.page import page as render_page
    from daybook.warehouse.parsed import current_docs

    workspace = workspace_of(context)
    if output is None:
        output = workspace.data / "reports" / ("models.html" if dbt_docs else "page.html")
        output.parent.mkdir(parents=True, exist_ok=True)
    elif str(output) != "-" and output.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{output} is not a name for a page. End it in .html.")
    elif not output.parent.is_dir():
        raise UsageError(f"There is no folder {output.parent}.")
    with progress():
        html = current_docs(workspace) if dbt_docs else render_page(workspace).encode()
    if str(output) == "-":
        sys.stdout.buffer.write(html)
    else:
        with disk.locked(workspace.lock("page")):
            disk.replace_file(output, html)
        show(str(output))


def show_query(workspace: Workspace, sql: str | None, to: Format | Path = Format.TABLE) -> None:
    from daybook.sql import insert
    from daybook.warehouse.query import answer, overview, reading

    live = _live_states(workspace) if re.search(r"(?i)\bday_states\b", sql or "") else None
    with reading(workspace) as db:
        if live:
            db.execute("create temp table day_states as from daybook.states limit 0")
            insert(db, "day_states", live)
        relation = answer(workspace, db, sql or overview(db))
        if isinstance(to, Path):
            from daybook.report.export import export

            if relation is None:
                raise UsageError("This statement has no result to save.")
            export(db, relation, to)
            say(f"Saved {to}.")
        elif relation is not None:
            write(Result(db, relation), to, sys.stdout)


def _live_states(workspace: Workspace) -> list[dict[str, str]]:
    from daybook.warehouse.states import Status

    with Status.of(workspace) as status:
        return [{"day": str(day), "state": state} for day, state in status.states.items()]
