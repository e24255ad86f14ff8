"""What the report and watch DAGs do, and what a failed run calls."""

from collections.abc import Callable
from typing import Any

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowSkipException

from daybook.orchestration.plugin import BACKFILL_KEY
from daybook.workspace import Workspace


def write_report(workspace: Workspace) -> dict[str, Any]:
    from daybook.report import daily

    if report := daily.write_report(workspace):
        return vars(report)
    raise AirflowSkipException("daily_sales has no day to report on.")


def send_report(workspace: Workspace, written: dict[str, Any], run: Any) -> None:
    from daybook.report import daily

    report = daily.Report(**written)
    if not workspace.config.notify.url:
        raise AirflowSkipException("daybook.toml has no [notify] url.")
    # Loading history makes each of its days the latest for a moment. That is no news.
    if run.run_type != "manual" and report.day < str(workspace.calendar.last_ended(run.run_after)):
        raise AirflowSkipException(f"{report.day} is not yesterday.")
    daily.send_report(workspace, report)


def watch(workspace: Workspace) -> None:
    from daybook.report import alerts, daily

    try:
        alerts.send_due_alerts(workspace)
    finally:
        daily.send_if_overdue(workspace)


def alert_on_failure(workspace: Workspace) -> Callable[[Context], None] | None:
    """A DAG's callback. The failures of one backfill make one alert."""

    def alert(context: Context) -> None:
        from daybook.report import alerts

        run = context["dag_run"]
        backfill = (run.conf or {}).get(BACKFILL_KEY)
        key = f"{run.dag_id} {backfill or (run.run_id, run.clear_number)}"
        alerts.failure(workspace, run.run_id, key).send(workspace)

    return alert if workspace.config.notify.url else None
