"""Commands that make a workspace."""

import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from daybook.cli.console import progress, say
from daybook.cli.options import folder_of
from daybook.cli.reading import show_query
from daybook.errors import DaybookError
from daybook.report.results import Format, Result, write
from daybook.workspace import Workspace

_DEMO_STATS = {
    "The last seven days": """
        select strftime(sales_date, '%a %Y-%m-%d') as day, orders, customers, units, gross_sales,
            discounts, returns, net_sales, round(average_order_value, 2) as average_order
        from daily_sales order by sales_date desc limit 7
    """,
    "The best products": """
        select product_name, sum(units) as units, sum(net_sales) as net_sales
        from daily_product_sales group by 1 order by 3 desc limit 5
    """,
}


def init(
    context: typer.Context,
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="Where to make it.")],
    files: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="PATH", help="Propose a source from a file, folder or glob."
        ),
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(help="The shop's time zone. By default, this machine's.")
    ] = None,
) -> None:
    """Make a workspace of your own, with no sample data.

    Example: daybook init my-shop --from ~/exports --timezone Europe/London
    """
    from daybook import scaffold

    zone = scaffold.choose_timezone(timezone)
    folder = folder_of(context) / directory
    steps = [f"Check the time zone ({zone}) and the columns in daybook.toml."]
    if files is None:
        workspace = scaffold.create(folder, scaffold.starter_config(zone))
        (workspace.data / "inbox" / "shop").mkdir(exist_ok=True)
        steps.append("Put your files in data/inbox/shop/.")
    else:
        workspace = _init_from(folder, zone, files)
    steps.append(f"{_own_command()} -C {shlex.quote(str(workspace.root))} backfill")
    say(f"\nMade a workspace in {workspace.root}. Next:")
    for number, step in enumerate(steps, start=1):
        say(f"  {number}. {step}")


def _init_from(folder: Path, zone: str, files: str) -> Workspace:
    from daybook import propose, scaffold, sql

    pattern = Path(files).expanduser().resolve()
    proposal, sample = propose.propose(str(pattern))
    inside = pattern.is_relative_to(folder.resolve())
    source = proposal.as_toml(str(pattern.relative_to(folder.resolve()) if inside else pattern))
    workspace = scaffold.create(folder, scaffold.starter_config(zone, source))
    say(source)
    for name, (header, condition) in proposal.doubts.items():
        say(f'"{header}" is left unmapped. As {name}, it is {condition}.')
    try:
        with propose.sample_rows(workspace, sample) as rows, sql.connect() as db:
            say(f"\nThe first rows of {sample.name}, as they would be read:\n")
            write(Result(db, db.sql(rows)), Format.TABLE, sys.stdout)
    except DaybookError as error:
        say(f"\nThis must be settled before the files can be read:\n{error}")
    return workspace


def demo(context: typer.Context) -> None:
    """Run a sample shop through the real DAG, and show its stats.

    Example: daybook -C /tmp/try demo
    """
    from daybook.demo import demo_workspace, run_demo

    with progress():
        workspace = demo_workspace(folder_of(context))
        run_demo(workspace)
    for title, query in _DEMO_STATS.items():
        print(f"\n{title}\n")
        show_query(workspace, query)

    is_here = workspace.root == Path.cwd()
    daybook = _own_command() + ("" if is_here else f" -C {shlex.quote(str(workspace.root))}")
    say(
        "\nTry next:\n"
        f"  {daybook} page\n"
        f"  {daybook} query\n"
        f'  {daybook} query "select * from weekly_sales order by week"\n'
        f"  {daybook} backfill    # after editing a model; it replaces the days\n"
        f"  {_own_command()} init ../my-shop"
    )


def _own_command() -> str:
    """How to call this program again, also when its environment is not activated."""
    program = Path(sys.executable).with_name("daybook")
    return "daybook" if shutil.which("daybook") else shlex.quote(os.path.relpath(program))
