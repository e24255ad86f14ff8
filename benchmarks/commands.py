"""Each command from a cold start, on the real year. Usage: python -m benchmarks.commands"""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.timing import DAYBOOK, RETAIL, command, files_in, in_turn, row, workspace_with


def main(scratch: Path) -> None:
    def fresh() -> Path:
        return workspace_with(Path(tempfile.mkdtemp(dir=scratch)), files_in(RETAIL)).root

    loaded = fresh()
    command(DAYBOOK, "-C", loaded, "backfill")
    command(DAYBOOK, "-C", loaded, "airflow", "version")
    november = ("--from", "2011-11-01", "--to", "2011-11-30")
    params = json.dumps({"start": "2011-11-01", "end": "2011-11-30"})
    cases: dict[str, Callable[[], tuple[object, ...]]] = {
        "`--help`": lambda: (loaded, "--help"),
        "`query`": lambda: (loaded, "query", "select * from monthly_sales"),
        "`status`": lambda: (loaded, "status"),
        "`page`": lambda: (loaded, "page"),
        "`backup`, a new one": lambda: (loaded, "backup", tempfile.mkdtemp(dir=scratch)),
        "`run`, one day": lambda: (loaded, "run", "2011-11-14"),
        "`backfill --no-fetch`, November": lambda: (loaded, "backfill", "--no-fetch", *november),
        "`backfill`, the year, new workspace": lambda: (fresh(), "backfill"),
        "the DAG, November (`dags test`)": lambda: (
            *(loaded, "airflow", "dags", "test", "daily_sales", "--conf", params),
        ),
        "`demo`, new folder": lambda: (tempfile.mkdtemp(dir=scratch), "demo"),
    }
    row("command", "time", "peak memory", "times importing dbt")
    row(*["---"] * 4)
    for name, arguments in cases.items():
        peaks: list[int] = []

        def case(
            arguments: Callable[[], tuple[object, ...]] = arguments, peaks: list[int] = peaks
        ) -> Callable[[], None]:
            ready = arguments()
            return lambda: peaks.append(command(DAYBOOK, "-C", *ready))

        own, floor = in_turn(
            case, lambda: lambda: command(sys.executable, "-c", "import dbt.cli.main")
        )
        row(name, own, f"{max(peaks):,} MB", f"{own.median / floor.median:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
