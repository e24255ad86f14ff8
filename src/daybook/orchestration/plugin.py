"""What Daybook adds to Airflow itself, which loads it from the package's entry point."""

import re
from datetime import datetime, timedelta
from typing import Any

from airflow.listeners import hookimpl
from airflow.plugins_manager import AirflowPlugin
from airflow.task.priority_strategy import PriorityWeightStrategy

from daybook.days import now
from daybook.orchestration import pages
from daybook.orchestration.assets import TAG

BACKFILL_KEY = "daybook_backfill"


class TodayFirst(PriorityWeightStrategy):
    """Of equal tasks Airflow runs the oldest first, which puts today's behind a whole backfill."""

    def get_weight(self, ti: Any) -> int:
        # A backfill that reruns an old scheduled run keeps that run's id, so its age counts too.
        due = re.match(r"scheduled__([\d-]{10}T[\d:]{8}[+-][\d:]{5})", ti.run_id)
        is_old = due and now() - datetime.fromisoformat(due[1]) > timedelta(days=1)
        return 1 if is_old or ti.run_id.startswith("backfill__") else 100


class BackfillNamer:
    """A task is not told which backfill it is part of, and versions are grouped by that."""

    @hookimpl
    def on_dag_run_running(self, dag_run: Any, msg: str) -> None:
        if dag_run.backfill_id and TAG in {tag.name for tag in dag_run.dag_model.tags}:
            dag_run.conf = {**(dag_run.conf or {}), BACKFILL_KEY: dag_run.backfill_id}


class DaybookPlugin(AirflowPlugin):
    name = "daybook"
    priority_weight_strategies = [TodayFirst]
    listeners = [BackfillNamer()]
    fastapi_apps = [{"name": "daybook", "app": pages.app, "url_prefix": "/daybook"}]
    external_views = [
        {"name": "Sales", "href": "daybook/page", "url_route": "sales", "nav_top_level": True},
        {"name": "Models", "href": "daybook/models", "url_route": "models", "nav_top_level": True},
    ]
