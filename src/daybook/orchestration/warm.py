"""Tasks are forks of the scheduler. What it has loaded once, none of them loads again."""

import logging
import sys
from importlib import import_module
from typing import Any

from airflow.configuration import conf
from airflow.listeners import hookimpl
from airflow.plugins_manager import AirflowPlugin

from daybook.workspace import Workspace

log = logging.getLogger(__name__)

_USED_BY_TASKS = (
    "airflow.providers.standard.decorators.python",
    "airflow.providers.standard.operators.empty",
    "airflow.sdk.execution_time.task_runner",
    "daybook.orchestration.operators",
    "daybook.orchestration.reporting",
    "daybook.report.alerts",
    "daybook.report.daily",
    "daybook.runs",
)


class Warmer:
    @hookimpl
    def on_starting(self, component: Any) -> None:
        # A task calls this hook too, and its process has the scheduler's arguments.
        if type(component).__name__ != "Job" or sys.argv[1:2] != ["scheduler"]:
            return
        from daybook.warehouse.dbt import Dbt

        for name in _USED_BY_TASKS:
            import_module(name)
        try:
            # dbt generates much of its code on first use. Each build still parses for itself.
            Dbt().parse(Workspace.find(conf.get("core", "dags_folder")))
        except Exception as error:
            log.warning("Builds will start more slowly: %s", error)


class WarmPlugin(AirflowPlugin):
    name = "daybook_warm"
    listeners = [Warmer()]
