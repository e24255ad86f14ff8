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


def command(*arguments: object) -> int:
    """Run a program to its end. Returns its peak memory in MB."""
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([str(each) for each in arguments], stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {arguments}")
    return usage.ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)


def workspace_with(folder: Path, source: str) -> Workspace:
    config = f'[days]\ntimezone = "Europe/London"\n[sources.shop]\ndataset = "sales"\n{source}'
    return scaffold.create(folder, config)


def files_in(path: Path) -> str:
    return f'type = "files"\npath = "{path}"\n{RETAIL_COLUMNS}'


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
