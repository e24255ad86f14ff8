"""Landing a source that is asked for days. What it once gave stands until it gives better."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, timedelta

import pendulum

from daybook.config import FetchedSource, HttpSource, SqlSource
from daybook.days import ONE_DAY, Calendar, DayRange, describe, now, ranges_of
from daybook.errors import DaybookError, InputError, counted
from daybook.raw.coverage import Coverage
from daybook.raw.journal import Entry, FetchArrival, Unanswered
from daybook.raw.landing import Landing
from daybook.raw.layers import day_rules, stack_fetches, standing_days
from daybook.raw.reading import Result
from daybook.raw.slices import Slice
from daybook.sources.secrets import Connections, Secrets
from daybook.sources.window import Answer, Window

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ask:
    """What a run wants from its sources."""

    days: DayRange
    connections: Connections
    published: DayRange | None = None
    """Given by a run that heals: it also asks for the gap, the lookback and what once failed."""
    allow_empty: bool = False


def land_fetches(
    landing: Landing, source: HttpSource | SqlSource, ask: Ask | None
) -> list[DaybookError]:
    """With no `ask`, only apply the current settings. Returns what went wrong."""
    fetching = _Fetching(landing, source)
    if not landing.is_current:
        fetching.commit([])
    if ask and (days := fetching.days_to_ask(ask)):
        fetching.fetch(days, ask)
    return fetching.problems


def oldest_day(source: FetchedSource, calendar: Calendar) -> date | None:
    """The first that a source with a retention still has whole."""
    if not source.retention_days:
        return None
    return calendar.day_of(now() - timedelta(source.retention_days)) + ONE_DAY


class _Fetching:
    def __init__(self, landing: Landing, source: HttpSource | SqlSource) -> None:
        self.landing, self.source, self.name = landing, source, landing.shelf.name
        self.problems: list[DaybookError] = []
        landing.read_kept(self._standing(landing.journal.fetches()))

    def days_to_ask(self, ask: Ask) -> list[date]:
        """The run's own days first, so that a failure on the others does not hold them back."""
        index = self.landing.index
        coverage = Coverage(self.name, self.source, index)
        earlier: set[date] = set()
        if published := ask.published:
            since = min(published.end, self.source.first_day or index.first_day or date.max)
            earlier = {day for day in DayRange(since, ask.days.start) if day not in coverage.days}
            if ask.days:
                lookback = ONE_DAY * self.source.lookback_days
                earlier |= set(DayRange(ask.days.start - lookback, ask.days.start))
            earlier = {day for day in earlier if day >= published.start}

        days = [*ask.days, *sorted(earlier, reverse=True)]
        first, last = self.source.first_day or date.min, self.source.last_day or date.max
        days = [day for day in days if first <= day <= last]
        oldest = oldest_day(self.source, self.landing.calendar) or date.min
        forgotten = {day for day in days if day < oldest}
        # Older losses were told by the run that found them.
        untold = min(ask.days.start, published.end if published else date.max)
        if lost := {day for day in forgotten - coverage.days if day >= untold}:
            log.warning(
                "%s keeps %s, and nothing was kept for %s.",
                *(self.name, counted(self.source.retention_days or 0, "day"), describe(lost)),
            )
        return [day for day in days if day not in forgotten]

    def fetch(self, days: list[date], ask: Ask) -> None:
        landing = self.landing
        secrets = Secrets(landing.shelf.workspace.root, ask.connections)
        log.info("%s: asking for %s", self.name, describe(days))
        answers: list[tuple[FetchArrival, Answer]] = []
        first_number = landing.journal.next_number()
        try:
            for number, answer in enumerate(self._answers(days, secrets), start=first_number):
                log.debug("%s: fetched %s", self.name, answer.days)
                arrival = FetchArrival(
                    number=number,
                    at=now(),
                    asked=answer.days,
                    ranges=(answer.days,),
                    calendar=landing.calendar,
                    originals=tuple(map(landing.originals.adopt, answer.files)),
                )
                answers.append((arrival, answer))
        except DaybookError as error:
            self.problems.append(error)

        results = landing.read([(arrival, set(arrival.asked)) for arrival, _ in answers])
        rules = day_rules(landing.journal.fetches())
        known = {day for day, rule in rules.items() if rule == landing.calendar}
        entries: list[Entry] = []
        for (arrival, answer), result in zip(answers, results, strict=True):
            if (
                refusal := result.error
                or _other_days(answer, result)
                or self._zone_doubt(answer, result)
            ):
                self.problems.append(refusal)
            elif news := self._news(arrival.asked, result, known, ask.allow_empty):
                ranges = tuple(ranges_of(news))
                entries.append(replace(arrival, ranges=ranges, assumed=result.part.assumed))
        if self.problems and min(days) < (landing.index.first_day or date.max):
            entries.append(Unanswered(day=min(days)))
        self.commit(entries)
        self.problems = self._summarised(secrets)

    def commit(self, entries: list[Entry]) -> None:
        landing = self.landing
        journal = [*landing.journal.entries, *entries]
        fetches = [entry for entry in journal if isinstance(entry, FetchArrival)]
        standing, rules = self._standing(fetches), day_rules(fetches)
        landing.read_kept(standing)
        # By another day rule, a day reaches into the fetches on either side of it.
        answered = [
            day
            for day, rule in rules.items()
            if rule == landing.calendar or {day - ONE_DAY, day + ONE_DAY} <= rules.keys()
        ]
        failed = (entry.day for entry in journal if isinstance(entry, Unanswered))
        landing.commit(
            entries,
            standing,
            stack_fetches([(f, landing.part(f, days)) for f, days in standing], landing.calendar),
            answered=ranges_of(answered),
            first_day=min([*rules, *failed], default=None),
        )

    def _standing(self, fetches: list[FetchArrival]) -> list[tuple[FetchArrival, set[date]]]:
        """The fetches that still count, each with the days to read it for."""
        days = standing_days(fetches)
        return [
            (each, set(each.asked) if each.calendar == self.landing.calendar else days[each.number])
            for each in fetches
            if each.number in days
        ]

    def _answers(self, days: list[date], secrets: Secrets) -> Iterator[Answer]:
        landing = self.landing
        if isinstance(self.source, HttpSource):
            from daybook.sources import http

            return http.fetch(self.source, days, landing.calendar, secrets, landing.scratch)
        from daybook.sources import database

        root = landing.shelf.workspace.root
        return database.fetch(self.source, days, landing.calendar, secrets, landing.scratch, root)

    def _news(
        self, asked: DayRange, result: Result, known: set[date], allow_empty: bool
    ) -> list[date]:
        """The asked days for which the reply is to be believed, and says something new."""
        news, emptied = [], []
        for day in asked:
            slices = [each for each in result.part.slices if each.day == day]
            kept = [raw.slice] if (raw := self.landing.index.days.get(day)) else []
            if kept and not slices and not allow_empty:
                emptied.append(day)
            elif day not in known or _content(slices) != _content(kept):
                news.append(day)
        if emptied:
            self.problems.append(
                InputError(
                    f"it had rows for {describe(emptied)}, and now gives none. The kept rows stand."
                    "\nIf the source forgets old days, set `retention_days`. If the rows are "
                    "really gone, backfill with --allow-empty."
                )
            )
        return news

    def _zone_doubt(self, answer: Answer, result: Result) -> InputError | None:
        """A source that takes dates for UTC's would lose some hours of every day, unnoticed."""
        calendar = self.landing.calendar
        if not answer.by_date or self.source.timezone or self.source.whole_days:
            return None
        window, zone = Window.of(answer.days, calendar, None), pendulum.timezone(calendar.timezone)
        dates = DayRange(window.start_date, window.end_date)
        times = [each for each in result.extremes if each.time() != calendar.starts_at]
        if all(each.date() in dates for each in times) or not all(
            each.replace(tzinfo=zone).astimezone(UTC).date() in dates for each in result.extremes
        ):
            return None
        return InputError(
            f"the reply for {answer.days} covers those dates in UTC, not in {calendar.timezone}.\n"
            'Set the source\'s `timezone` to the zone of its dates, such as "UTC".'
        )

    def _summarised(self, secrets: Secrets) -> list[DaybookError]:
        """One cause often fails every day of a range, and need not be told each time."""
        shown = self.problems[:3]
        for error in shown:
            error.args = (f"{self.name}: {secrets.redact(str(error))}",)
        if more := self.problems[3:]:
            shown.append(InputError(f"{self.name}: {counted(len(more), 'more request')} failed."))
        return shown


def _other_days(answer: Answer, result: Result) -> InputError | None:
    """A source that ignores the dates and gives its latest rows has said nothing of these days."""
    dates = [each.date() for each in result.extremes]
    if dates and (
        min(dates) > answer.days.end + ONE_DAY or max(dates) < answer.days.start - 2 * ONE_DAY
    ):
        return InputError(
            f"asked for {answer.days}, it gave only rows of {DayRange.covering(dates)}.\n"
            "Check that the request passes the dates under the names that the source knows."
        )
    return None


def _content(slices: list[Slice]) -> int:
    return sum(int(each.content, 16) for each in slices) % 2**64
