"""Which days an Airflow run is for. The answer is the same on every retry."""

from typing import TYPE_CHECKING

from daybook.days import Calendar, DayRange, now, parse_day
from daybook.errors import UsageError

if TYPE_CHECKING:
    from airflow.sdk.types import DagRunProtocol


def run_days(calendar: Calendar, run: "DagRunProtocol") -> DayRange:
    """Empty for a scheduled run in whose interval no day ends, as for most of an hourly one's."""
    start, end = run.data_interval_start, run.data_interval_end
    if run.run_type in ("scheduled", "backfill") and start and end and start < end:
        return calendar.ending_within(start, min(end, now()))

    # A manual run's interval is never used: the CLI and REST infer different ones.
    due = min(run.run_after, now())
    if run.run_type in ("manual", "operator_triggered"):
        params = run.conf or {}
        if params.get("start") or params.get("end"):
            if not (params.get("start") and params.get("end")):
                raise UsageError("Give both `start` and `end`, or neither.")
            first, last = (parse_day(params[name], f"`{name}`") for name in ("start", "end"))
            return calendar.ended_part(DayRange.inclusive(first, last), due)
        if run.logical_date:
            return DayRange.single(min(calendar.day_of(run.logical_date), calendar.last_ended(due)))
    return DayRange.single(calendar.last_ended(due))


def is_newest_scheduled(calendar: Calendar, run: "DagRunProtocol") -> bool:
    """Whether the run heals: it is scheduled, and no later run is due with a new day."""
    if run.run_type != "scheduled":
        return False
    start, end = run.data_interval_start, run.data_interval_end
    is_within_interval = bool(start and end and now() < end + (end - start))
    return is_within_interval or run_days(calendar, run).end > calendar.last_ended()
