"""The page and dbt's docs inside Airflow, for whoever may see Daybook's DAG."""

import subprocess
import sys
import threading
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException
from fastapi.responses import HTMLResponse, PlainTextResponse, Response

from daybook.orchestration.assets import TAG
from daybook.orchestration.login import user_of

app = FastAPI(openapi_url=None)

_one_at_a_time = threading.Lock()
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'unsafe-inline' 'unsafe-eval' data:",
}


def _dag_file(user: Annotated[Any, Depends(user_of)]) -> str:
    """A DAG's file tells where its workspace is, also in an Airflow that is not Daybook's."""
    from airflow.api_fastapi.app import get_auth_manager
    from airflow.models import DagModel
    from airflow.utils.session import create_session
    from sqlalchemy import select

    query = select(DagModel.fileloc).where(
        DagModel.tags.any(name=TAG),
        DagModel.dag_id.in_(get_auth_manager().get_authorized_dag_ids(user=user)),
        ~DagModel.is_stale,
    )
    with create_session() as session:
        if path := session.scalar(query.order_by(DagModel.dag_id)):
            return path
    raise HTTPException(404, f'You can see no DAG with the tag "{TAG}".')


@app.get("/page")
def page(dag_file: Annotated[str, Depends(_dag_file)]) -> Response:
    return _written_by_command(dag_file)


@app.get("/models")
def models(dag_file: Annotated[str, Depends(_dag_file)]) -> Response:
    return _written_by_command(dag_file, "--dbt-docs")


def _written_by_command(dag_file: str, *options: str) -> Response:
    """In a process of its own: dbt changes the current folder, and memory is given back."""
    command = [sys.executable, "-m", "daybook", "-C", dag_file, "page", "--output", "-", *options]
    with _one_at_a_time:
        done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode:
        return PlainTextResponse(done.stderr, 500, _HEADERS)
    return HTMLResponse(done.stdout, headers=_HEADERS)
