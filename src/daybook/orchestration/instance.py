"""The workspace's own Airflow: its settings, and its database."""

import json
import logging
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from daybook import disk
from daybook.errors import DaybookError, UsageError
from daybook.sources.secrets import Connections, Credentials
from daybook.workspace import Workspace

log = logging.getLogger(__name__)

AIRFLOW = (sys.executable, "-m", "airflow")


def home(workspace: Workspace) -> Path:
    return workspace.data / "airflow"


def environment(workspace: Workspace) -> dict[str, str]:
    """Paths are set here, not in airflow.cfg, so that the workspace can move."""
    folder = home(workspace)
    own = {
        "AIRFLOW_HOME": str(folder),
        "AIRFLOW_CONFIG": str(folder / "airflow.cfg"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(workspace.dags),
        "AIRFLOW__CORE__PLUGINS_FOLDER": str(folder / "plugins"),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{folder / 'airflow.db'}",
        "AIRFLOW__LOGGING__BASE_LOG_FOLDER": str(folder / "logs"),
        "AIRFLOW__LOGGING__DAG_PROCESSOR_CHILD_PROCESS_LOG_DIRECTORY": str(folder / "logs/parsing"),
        # Airflow reads a bare date on its command line in this zone.
        "AIRFLOW__CORE__DEFAULT_TIMEZONE": workspace.timezone,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
    }
    defaults = {
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__COSMOS__ENABLE_TELEMETRY": "False",
        "DO_NOT_TRACK": "1",
        # Each worker holds a copy of Airflow in memory, and builds run one at a time.
        "AIRFLOW__CORE__PARALLELISM": "4",
        # Parsing costs seconds. A DAG file that is saved is still parsed at the next refresh.
        "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "120",
        "AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL": "10",
        "AIRFLOW__DAG_PROCESSOR__PARSING_PROCESSES": "1",
    }
    return defaults | dict(os.environ) | own


def prepare(workspace: Workspace) -> None:
    """Create the database and register the DAGs, once for each version of Airflow."""
    marker = home(workspace) / f"prepared-{version('apache-airflow-core')}"
    with disk.locked(workspace.lock("airflow")):
        if marker.exists():
            return
        log.info("Setting up Airflow in %s", home(workspace))
        home(workspace).mkdir(mode=0o700, exist_ok=True)
        (config := home(workspace) / "config").mkdir(exist_ok=True)
        if not (settings := config / "airflow_local_settings.py").exists():
            settings.write_text("import daybook.orchestration.local_settings\n")
        call(workspace, "db", "migrate")
        call(workspace, "dags", "reserialize")
        marker.touch()


def connections(workspace: Workspace) -> Connections:
    """Airflow's connections, from wherever it finds them, for runs outside of it."""

    def find(name: str) -> Credentials:
        prepare(workspace)
        answer = subprocess.run(
            [*AIRFLOW, "connections", "get", "--output", "json", "--", name],
            env=environment(workspace),
            capture_output=True,
            check=False,
        )
        if answer.returncode:
            raise UsageError(
                f'Airflow has no connection "{name}". See `daybook airflow connections add`.'
            )
        [found] = json.loads(answer.stdout.splitlines()[-1])
        port = int(found["port"]) if found["port"] else None
        address = found["conn_type"], found["host"], port, found["schema"]
        return Credentials(*address, found["login"], found["password"], found["extra_dejson"] or {})

    return find


def call(workspace: Workspace, *arguments: str) -> None:
    """Run an Airflow command with its output in a log file. Someone waits, so retries do not."""
    settings = environment(workspace) | {"AIRFLOW__CORE__MAX_TASK_RETRY_DELAY": "0"}
    output = home(workspace) / f"{'-'.join(arguments[:2])}.log"
    with output.open("wb") as file:
        status = subprocess.run(
            [*AIRFLOW, *arguments], env=settings, stdout=file, stderr=file, check=False
        ).returncode
    if status:
        raise DaybookError(
            f"`airflow {' '.join(arguments[:2])}` failed. Its output is in {output}."
        )
