"""Alert if yesterday is late, slow or incomplete. Apart from its run, which may never start."""

from airflow.sdk import DAG, task

from daybook.orchestration import reporting
from daybook.workspace import Workspace

workspace = Workspace.find(__file__)

with DAG(
    "daily_watch",
    schedule="*/5 * * * *" if workspace.config.notify.url else None,
    catchup=False,
    max_active_runs=1,
    is_paused_upon_creation=False,
    doc_md=__doc__,
):

    @task(priority_weight=100)
    def alert() -> None:
        reporting.send_due_alerts(workspace)

    alert()
