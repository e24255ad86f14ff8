"""Which slices make up each raw day. This needs only the journal and the parts' summaries."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime

from daybook.days import Calendar, DayRange
from daybook.raw.journal import FetchArrival, FileArrival
from daybook.raw.slices import Part, Slice


@dataclass(frozen=True)
class Layer:
    """A slice's share of its day."""

    slice: Slice
    arrival: int
    owner: tuple[int, str]
    """Layers of one owner are one file, whose identical lines are all real."""
    before: datetime | None = None
    """Only rows earlier than this count: a rolling export has taken over the rest."""


@dataclass(frozen=True)
class Displaced:
    """Rows that a file saved again takes away from its older self."""

    layer: Layer
    since: datetime | None


@dataclass
class Stacks:
    days: dict[date, list[Layer]] = field(default_factory=lambda: defaultdict(list))
    displaced: dict[int, list[Displaced]] = field(default_factory=lambda: defaultdict(list))
    """By the number of the arrival that did it."""


@dataclass(frozen=True)
class Span:
    first: datetime
    last: datetime
    days: DayRange

    @classmethod
    def of(cls, part: Part) -> "Span":
        return cls(
            min(each.first for each in part.slices),
            max(each.last for each in part.slices),
            DayRange.covering(each.day for each in part.slices),
        )


def stack_files(arrivals: Sequence[tuple[FileArrival, Part]]) -> Stacks:
    """Each save pushes out earlier saves of its name, from its first day to its last."""
    stacks = Stacks()
    spans_by_name: dict[str, dict[int, Span]] = defaultdict(dict)
    for arrival, part in arrivals:
        if not part.slices:
            continue
        span, older_selves = Span.of(part), spans_by_name[arrival.identity]
        for day in span.days if older_selves else ():
            kept = []
            for layer in stacks.days.get(day, ()):
                older = older_selves.get(layer.arrival)
                if older is None or layer.arrival in arrival.keeps:
                    kept.append(layer)
                    continue
                # A rolling export ends no later than before if nothing has been sold since.
                moves_on = span.last > older.last or span.days.start > older.days.start
                is_rolling = span.first > older.first and moves_on
                since = span.first if is_rolling else None
                stacks.displaced[arrival.number].append(Displaced(layer, since))
                if since and layer.slice.first < since:
                    owner = (arrival.number, layer.slice.label)
                    kept.append(
                        replace(layer, owner=owner, before=min(layer.before or since, since))
                    )
            stacks.days[day] = kept
        for each in part.slices:
            stacks.days[each.day].append(Layer(each, arrival.number, (arrival.number, each.label)))
        older_selves[arrival.number] = span
    return stacks


def standing_days(fetches: Sequence[FetchArrival]) -> dict[int, set[date]]:
    """For each fetch, the days that no later one asked for again by the same day rule."""
    latest = {(fetch.calendar, day): fetch.number for fetch in fetches for day in fetch.days}
    standing = defaultdict(set)
    for (_, day), number in latest.items():
        standing[number].add(day)
    return dict(standing)


def day_rules(fetches: Sequence[FetchArrival]) -> dict[date, Calendar]:
    """The day rule by which each day was last fetched."""
    return {day: fetch.calendar for fetch in fetches for day in fetch.days}


def stack_fetches(arrivals: Sequence[tuple[FetchArrival, Part]], calendar: Calendar) -> Stacks:
    """A day is what its last fetch brought. After a change of day rule, two fetches share one."""
    fetches = [fetch for fetch, _ in arrivals]
    standing, rules = standing_days(fetches), day_rules(fetches)
    stacks = Stacks()
    for fetch, part in arrivals:
        for each in part.slices:
            is_standing = fetch.calendar != calendar or each.day in standing[fetch.number]
            if is_standing and rules.get(each.day) == fetch.calendar:
                stacks.days[each.day].append(Layer(each, fetch.number, owner=(0, "")))
    return stacks
