"""Alert if yesterday is late, slow or incomplete, also when its run never starts."""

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
    def watch() -> None:
        reporting.watch(workspace)

    watch()
