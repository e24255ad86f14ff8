"""What a source has given for a day, and what is still to come."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

from daybook.config import Source
from daybook.raw.index import Index, Shelf
from daybook.workspace import Workspace


@dataclass(frozen=True)
class Coverage:
    name: str
    source: Source
    index: Index

    @cached_property
    def days(self) -> set[date]:
        """The days that have rows, or are known to have none."""
        return self.index.days.keys() | (self._answered - self._refused.keys())

    def lacks(self, day: date) -> str | None:
        """Why the day is not complete, as far as this source goes."""
        if refused := self._refused.get(day):
            return f"{self.name}/{refused} was refused"
        return self.awaits(day)

    def awaits(self, day: date) -> str | None:
        """What may yet arrive. A source is not awaited before its first day or after its last."""
        first = self.source.first_day or self.index.first_day or date.min
        if not first <= day <= (self.source.last_day or date.max):
            return None
        raw = self.index.days.get(day)
        if day not in self._answered:
            if raw and hasattr(self.source, "closes_at"):
                return (
                    f"{self.name} has only files saved before the day ended, which may hold part "
                    "of it (if they are saved after closing, set `closes_at`)"
                )
            return f"{self.name} has not answered"
        absent = [
            store
            for store in (self.source.expected_stores if raw else ())
            if raw
            and store not in raw.slice.stores
            and self._openings.get(store, date.min) <= day
            and day <= self.source.closed_stores.get(store, date.max)
        ]
        if absent:
            return (
                f"{self.name} has no rows of {', '.join(absent)} "
                "(if a store has closed, give its last day in `closed_stores`)"
            )
        return None

    @cached_property
    def currencies(self) -> dict[date, tuple[str, ...]]:
        """Each day's currencies. A day with no rows has those of the day before it."""
        days = self.index.days
        constant = self.source.constants.get("currency")
        current = days[min(days)].slice.currencies if days else (constant,) if constant else ()
        by_day = {}
        for day in sorted(self.days):
            current = by_day[day] = days[day].slice.currencies if day in days else current
        return by_day

    @cached_property
    def _answered(self) -> set[date]:
        return {day for days in self.index.answered for day in days}

    @cached_property
    def _refused(self) -> dict[date, str]:
        return {day: r.name for r in self.index.refusals for days in r.ranges for day in days}

    @cached_property
    def _openings(self) -> dict[str, date]:
        latest_first = sorted(self.index.days.items(), reverse=True)
        return {store: day for day, raw in latest_first for store in raw.slice.stores}


def coverages(workspace: Workspace) -> list[Coverage]:
    return [
        Coverage(name, source, Shelf(workspace, name).read_index())
        for name, source in workspace.sources.items()
    ]
