"""Airflow's and dbt's own command lines, with this workspace's settings."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from daybook.cli.console import progress
from daybook.cli.options import workspace_of

PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}


def up(
    context: typer.Context,
    port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 8080,
) -> None:
    """Run Airflow for this workspace, in the foreground.

    Example: daybook up --port 8081
    """
    from daybook.demo import events_api
    from daybook.orchestration.serve import serve

    workspace = workspace_of(context)
    with progress(spin=False), events_api(workspace):
        serve(workspace, port)


def airflow(context: typer.Context) -> None:
    """Run an Airflow command on this workspace's instance.

    Example: daybook airflow dags list
    """
    import subprocess

    from daybook.demo import events_api
    from daybook.orchestration import instance

    workspace = workspace_of(context)
    with progress():
        instance.prepare(workspace)
    command = [*instance.AIRFLOW, *context.args]
    if "test" not in context.args[:2]:
        os.execve(command[0], command, instance.environment(workspace))
    with events_api(workspace):  # `dags test` and `tasks test` run the tasks here and now
        raise typer.Exit(subprocess.call(command, env=instance.environment(workspace)))


def dbt(context: typer.Context) -> None:
    """Run a dbt command on the `dev` target, which publishes nothing.

    Example: daybook dbt build --select daily_sales
    """
    from daybook.raw.partitions import lay_out
    from daybook.warehouse.versions import writing

    workspace = workspace_of(context)
    with progress(), writing(workspace):
        lay_out(workspace)
    os.chdir(workspace.dbt_project)
    program = str(Path(sys.executable).with_name("dbt"))
    folders = dict.fromkeys(("DBT_PROJECT_DIR", "DBT_PROFILES_DIR"), str(workspace.dbt_project))
    os.execve(program, [program, *context.args], os.environ | folders | {"DO_NOT_TRACK": "1"})
