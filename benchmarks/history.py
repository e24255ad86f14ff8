"""`status` and `diff` on ten years of days. Usage: python -m benchmarks.history"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb

from benchmarks.timing import DAYBOOK, command, in_turn, row, workspace_with
from daybook.workspace import Workspace


def ten_years(scratch: Path, products: int = 997) -> Workspace:
    """Published, with 1,000 lines a day."""
    duckdb.execute(f"""
        copy (
            select current_date - cast(n // 1000 + 1 as integer) as sold_at, n // 3 as order_id,
                n % 5003 as customer_id, n % {products} as product_id,
                'Product no. ' || product_id as product_name, 'Store ' || n // 3 % 20 as store,
                n % 89 + 0.99 as amount
            from range(3653 * 1000) as lines (n)
        ) to '{scratch}/sales.csv'
    """)
    workspace = workspace_with(scratch / "shop", f'type = "files"\npath = "{scratch}/sales.csv"')
    command(DAYBOOK, "-C", workspace.root, "backfill")
    return workspace


def main(scratch: Path) -> None:
    workspace = ten_years(scratch)
    daybook = partial(command, DAYBOOK, "-C", workspace.root)
    model = workspace.dbt_project / "models/marts/daily_sales.sql"

    def after_an_edit(*arguments: object) -> Callable[[], int]:
        model.write_text(
            f"{model.read_text()}and true\n".replace("summaries\nand", "summaries\nwhere")
        )
        return partial(daybook, *arguments)

    daybook("status")
    importing = partial(command, sys.executable, "-c", "import dbt.cli.main")
    cases: dict[str, Callable[[], Callable[[], int]]] = {
        "`status`": lambda: partial(daybook, "status"),
        "`status` just after an edit": partial(after_an_edit, "status"),
        "`dbt parse` just after an edit": partial(after_an_edit, "dbt", "parse"),
        "`run`, one day": lambda: partial(daybook, "run"),
        "`diff`, one day rebuilt": lambda: partial(daybook, "diff"),
    }
    row("command", "time", "times importing dbt")
    row(*["---"] * 3)
    for name, case in cases.items():
        own, floor = in_turn(case, lambda: importing)
        row(name, own, f"{own.median / floor.median:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
