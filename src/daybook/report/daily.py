"""The daily report: the last published day against the same weekday a week before."""

import json
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from io import StringIO
from pathlib import Path
from typing import Any

import jinja2

from daybook import disk, sql
from daybook.report import notify
from daybook.report.results import Format, Result, write
from daybook.warehouse import versions
from daybook.warehouse.query import reading
from daybook.workspace import Workspace

_FIGURES = {
    "net_sales": "Net sales",
    "orders": "Orders",
    "average_order_value": "Average order",
    "customers": "Customers",
    "returns": "Returns",
}
_TOP_PRODUCTS, _MOVED_DAYS = 5, 20

# Net sales, as text, by "day currency".
Totals = dict[str, str]


@dataclass(frozen=True)
class Report:
    day: str
    is_complete: bool

    @property
    def key(self) -> str:
        """A partial day is reported once more when it is complete."""
        return f"report {self.day} {'complete' if self.is_complete else 'partial'}"

    @property
    def title(self) -> str:
        day = date.fromisoformat(self.day)
        return f"Sales for {day:%A}, {day}{'' if self.is_complete else ' (partial)'}"

    def file(self, workspace: Workspace, suffix: str) -> Path:
        return workspace.data / "reports" / f"{self.day}.{suffix}"


def write_report(workspace: Workspace) -> Report | None:
    """Writes data/reports/<day>.html and .csv. Returns None if there is no day of sales."""
    with disk.locked(workspace.lock("report")), reading(workspace) as db:
        tables = {name for (name,) in db.execute("show tables").fetchall()}
        day = "daily_sales" in tables and sql.value(db, "select max(sales_date) from daily_sales")
        if not day:
            return None
        lacking = sql.value(db, "select lacking from daybook.days where day = ?", [day])
        report = Report(str(day), is_complete=not lacking)
        report.file(workspace, "html").parent.mkdir(exist_ok=True)
        html = _template().render(
            title=report.title,
            lacking=lacking,
            week_before=day - timedelta(days=7),
            currencies=_comparison(db, day),
            products=_top_products(db, day) if "daily_product_sales" in tables else [],
            moved=_moved_days(workspace, db, report),
            moved_shown=_MOVED_DAYS,
        )
        stats = db.sql(f"from daily_sales where sales_date = '{day}' order by currency")
        write(Result(db, stats), Format.CSV, csv := StringIO())
        disk.replace_file(report.file(workspace, "csv"), csv.getvalue().encode())
        disk.replace_file(report.file(workspace, "html"), html.encode())
    return report


def send_report(workspace: Workspace, report: Report) -> None:
    html = report.file(workspace, "html").read_text(encoding="utf-8")
    notify.send_once(workspace, report.key, report.title, html, report.file(workspace, "csv"))


def send_if_overdue(workspace: Workspace) -> None:
    """For a yesterday that no DAG run announced, as when it was built from the command line."""
    yesterday, version = workspace.calendar.last_ended(), versions.published(workspace)
    is_due = version and yesterday in version.days
    if is_due and not notify.was_sent(workspace, Report(str(yesterday), is_complete=True).key):
        report = write_report(workspace)
        if report and report.day == str(yesterday):
            send_report(workspace, report)


def _comparison(db: sql.Connection, day: date) -> dict[str, list[tuple[str, Any, Any]]]:
    """For each currency, each figure on the day and a week before."""
    found = db.execute("from daily_sales where sales_date in ($day, $day - 7)", {"day": day})
    names = [column[0] for column in found.description]
    rows = [dict(zip(names, row, strict=True)) for row in found.fetchall()]
    by_day = {(row["sales_date"] == day, row["currency"] or ""): row for row in rows}
    return {
        currency: [
            (label, row[name], by_day.get((False, currency), {}).get(name))
            for name, label in _FIGURES.items()
            if name in row
        ]
        for (is_today, currency), row in sorted(by_day.items())
        if is_today
    }


def _top_products(db: sql.Connection, day: date) -> list[tuple[Any, ...]]:
    query = f"""
        select coalesce(product_name, product_id) as name, currency, net_sales
        from daily_product_sales where sales_date = ? and name is not null
        qualify row_number() over (partition by currency order by net_sales desc) <= {_TOP_PRODUCTS}
        order by currency, net_sales desc
    """
    return db.execute(query, [day]).fetchall()


def _moved_days(
    workspace: Workspace, db: sql.Connection, report: Report
) -> list[tuple[str, Decimal | None, Decimal | None]]:
    """Earlier days whose net sales are not what they were at the previous day's report."""
    query = "select concat_ws(' ', sales_date, currency), net_sales::varchar from daily_sales"
    totals: Totals = dict(db.execute(query).fetchall())
    path = workspace.data / "reports" / "totals.json"
    state: dict[str, Any] = {"day": "", "before": {}, "until": "", "told": {}}
    state |= json.loads(path.read_bytes()) if path.exists() else {}
    if state["day"] != report.day:
        # A report that was written but never sent has told nobody.
        keys = (Report(state["day"], is_complete).key for is_complete in (True, False))
        if not workspace.config.notify.url or any(notify.was_sent(workspace, key) for key in keys):
            state |= {"before": state["told"], "until": state["day"]}
        state["day"] = report.day
    # What moves after the day's message has gone out is for the next day's to tell.
    if not notify.was_sent(workspace, report.key):
        state["told"] = totals
    disk.replace_file(path, json.dumps(state).encode())

    before: Totals = state["before"]
    known = sorted(key for key in before.keys() | totals if key[:10] <= state["until"])

    def total(among: Totals, key: str) -> Decimal | None:
        return Decimal(among[key]) if key in among else None

    pairs = [
        (key, total(before, key), total(totals, key)) for key in known if key[:10] < report.day
    ]
    return [(key, old, new) for key, old, new in pairs if old != new]


def _template() -> jinja2.Template:
    def number(value: Decimal | int | None) -> str:
        return "–" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"

    def change(now: Decimal | None, before: Decimal | None) -> str:
        return f"{(now - before) / abs(before):+.1%}" if now is not None and before else "–"

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("daybook.report"), autoescape=True, trim_blocks=True
    )
    environment.filters |= {"number": number, "change": change}
    return environment.get_template("daily.html")
