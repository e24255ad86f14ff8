"""What the benchmarks share. Rivals take turns in one run, so that their ratio means something."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from daybook import scaffold
from daybook.workspace import Workspace

DAYBOOK = str(Path(sys.executable).with_name("daybook"))
RETAIL = Path(
    os.environ.get("DAYBOOK_RETAIL_DATA", Path(__file__).parents[2] / "shared/data/online-retail")
)
RETAIL_COLUMNS = """
constants = { currency = "GBP" }
[sources.shop.columns]
sold_at = "InvoiceDate"
order_id = "InvoiceNo"
product_id = "StockCode"
product_name = "Description"
quantity = "Quantity"
unit_price = "UnitPrice"
customer_id = "CustomerID"
region = "Country"
"""
_MEASURE = """
import os, sys
to_stderr = [(os.POSIX_SPAWN_DUP2, 2, 1)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=to_stderr)
_, status, usage = os.wait4(child, 0)
print(usage.ru_maxrss)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Timing:
    seconds: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def __str__(self) -> str:
        return f"{self.median:.2f} s ({min(self.seconds):.2f} to {max(self.seconds):.2f})"


def in_turn(*rivals: Callable[[], Callable[[], object]], rounds: int = 3) -> list[Timing]:
    """Each rival sets itself up, untimed, and returns the work to time."""
    timings = [Timing([]) for _ in rivals]
    for _ in range(rounds):
        for rival, timing in zip(rivals, timings, strict=True):
            work, start = rival(), time.perf_counter()
            work()
            timing.seconds.append(time.perf_counter() - start)
    return timings


def command(*arguments: object, cwd: Path | None = None, **settings: str) -> int:
    """Run a program to its end. Returns the peak memory of its largest process, in MB."""
    # A child starts out as large as its parent, so a small process in between takes the reading.
    done = subprocess.run(
        [sys.executable, "-ISc", _MEASURE, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | settings,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise SystemExit(f"Failed: {arguments}\n{done.stderr[-3000:]}")
    return int(done.stdout) // (2**20 if sys.platform == "darwin" else 2**10)


def workspace_with(folder: Path, source: str) -> Workspace:
    config = f'[days]\ntimezone = "Europe/London"\n[sources.shop]\ndataset = "sales"\n{source}'
    return scaffold.create(folder, config)


def files_in(path: Path) -> str:
    return f'type = "files"\npath = "{path}"\n{RETAIL_COLUMNS}'


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
