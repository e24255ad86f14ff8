"""The commands, and how an error becomes a message and an exit status."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from daybook.cli import building, history, reading, starting, tools
from daybook.cli.console import say
from daybook.errors import DaybookError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def daybook(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Option("-C", metavar="DIR", help="The workspace.", show_default=False)
    ] = Path(),
) -> None:
    """A daily sales warehouse. A rerun replaces a day, and never doubles it."""
    context.obj = folder


for command in (
    starting.init,
    starting.demo,
    building.run,
    building.backfill,
    building.forget,
    reading.page,
    history.status,
    history.diff,
    history.versions,
    history.rollback,
    history.backup,
    tools.up,
):
    app.command()(command)
# SQL may begin with a comment, which looks like an option.
app.command(context_settings={"ignore_unknown_options": True})(reading.query)
for command in (tools.airflow, tools.dbt):
    app.command(context_settings=tools.PASS_THROUGH)(command)


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments, prog_name="daybook")
    except DaybookError as error:
        say(str(error))
        sys.exit(error.exit_status)
    except OSError as error:
        say(f"{error.filename or 'daybook'}: {error.strerror or error}")
        sys.exit(1)
