"""`daybook up` is closed by default, and looks after its processes."""

import socket
from contextlib import suppress

import httpx
import psutil
import pytest

from tests.servers import Airflow, eventually


def test_a_port_that_is_taken_is_named(shop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} cannot be used" in shop.cli("up", "--port", port, status=1).err


@pytest.mark.slow
def test_up_needs_a_login_restarts_what_dies_and_stops_cleanly(new_shop):
    shop = new_shop(files=False)
    with Airflow(shop) as airflow:
        supervisor = psutil.Process(airflow.process.pid)

        def schedulers():
            with suppress(psutil.Error):
                shells = [each for each in supervisor.children() if "scheduler" in each.cmdline()]
                return [child for shell in shells for child in shell.children()]
            return []

        assert "already running" in shop.cli("up", status=1).err
        assert httpx.get(f"{airflow.client.base_url}/api/v2/dags", timeout=120).status_code == 401
        assert not any(dag["is_paused"] for dag in airflow.call("GET", "dags")["dags"])
        assert (shop.root / "data/airflow").stat().st_mode & 0o077 == 0

        airflow.finished()
        processes = [supervisor, *supervisor.children(recursive=True)]
        pids = {each.pid for each in processes}
        listening = [c for c in psutil.net_connections() if c.pid in pids and c.status == "LISTEN"]
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}

        [scheduler] = schedulers()
        workers = scheduler.children(recursive=True)
        scheduler.kill()
        eventually(lambda: schedulers() not in ([], [scheduler]))
        airflow.call("POST", "dags/daily_sales/dagRuns", logical_date=None)
        assert airflow.finished(kind="manual")[0]["state"] == "success"
        processes = [*workers, *supervisor.children(recursive=True)]

    assert airflow.process.returncode == 0

    def living():
        return [each for each in processes if each.is_running() and each.status() != "zombie"]

    try:
        eventually(lambda: not living(), 30, "every process to end")
    finally:
        for process in living():
            process.kill()
