"""Settling each table's spelling: by the configuration, its own values, or the source's others."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import timedelta

from daybook.config import Source
from daybook.datasets import Column
from daybook.days import EARLIEST_DAY, now
from daybook.errors import InputError
from daybook.raw import numbers, times
from daybook.raw.spelling import Spelling, UnsettledError
from daybook.raw.stage import Stage
from daybook.raw.times import Clock, Pattern
from daybook.sql import value

_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass(frozen=True)
class Doubt:
    """A value that reads in more than one way."""

    column: Column
    example: str
    readings: frozenset[str]


@dataclass
class Evidence:
    """What one table's own values show."""

    orders: dict[Column, str] = field(default_factory=dict)
    order_doubts: list[Doubt] = field(default_factory=list)
    decimals: dict[str, tuple[Column, str]] = field(default_factory=dict)
    """For each mark that the table is seen to use, a value that shows it."""
    decimal_doubts: list[Doubt] = field(default_factory=list)
    midnight: str | None = None
    """A time that would move to another date, where all times are at midnight."""
    proved: Spelling = field(default_factory=Spelling)


@dataclass(frozen=True)
class Settled:
    orders: tuple[tuple[Column, str], ...]
    decimal: str | None
    assumed: Spelling = field(compare=False)


def find_patterns(stage: Stage, column: Column, source: Source) -> list[Pattern]:
    """The configured formats, and those of the values that they do not read."""
    patterns = [times.from_format(each) for each in source.date_format]
    given_orders = {times.order_of(each) for each in source.date_format}
    if given_orders - set(times.ORDERS):
        return patterns
    text = stage.texts[column]
    # The first rows give the usual patterns, so that the pass over all rows has little to do.
    for rows in ("(from cells limit 100)", "cells"):
        examples = stage.db.execute(rf"""
            select example, {times.tidied("example")} from (
                select min({text}) as example from {rows}
                where {text} is not null and {first_of(patterns, text)} is null
                group by regexp_replace({text}, '\d', '9', 'g'), suffix({text}, '.0')
                order by example limit 2000
            )
        """).fetchall()
        found = {p for raw, tidy in examples for p in times.patterns_like(tidy, tidy=tidy != raw)}
        if given_orders:
            found = {replace(p, order="") for p in found if p.order in ("", *given_orders)}
        patterns += sorted(found - set(patterns))[:50]
    return patterns


def first_of(patterns: list[Pattern], text: str) -> str:
    """SQL for the time as it is written, by the first pattern that reads it."""
    readings = [times.written(pattern, text) for pattern in patterns]
    return f"coalesce({', '.join([*readings, 'cast(null as timestamp)'])})"


def gather_evidence(
    stage: Stage, patterns: dict[Column, list[Pattern]], clock: Clock
) -> dict[int, Evidence]:
    evidence: dict[int, Evidence] = defaultdict(Evidence)
    for column, choices in patterns.items():
        _weigh_orders(stage, column, choices, evidence)
    _weigh_midnight(stage, patterns[stage.time_column], clock, evidence)
    _weigh_numbers(stage, evidence)
    return evidence


def settle(
    stage: Stage, table: int, seen: Evidence, source: Source, pinned: Spelling, others: Spelling
) -> Settled:
    """`pinned` is what was assumed for this table before; `others` is what the source has shown."""
    label = stage.tables[table].label

    def at(column: Column, example: str) -> str:
        return f'{label}, column "{stage.headers[column]}": "{example}"'

    orders = dict(seen.orders)
    assumed_orders: set[str] = set()
    for doubt in seen.order_doubts:
        known = doubt.readings & pinned.orders or doubt.readings & others.orders
        if len(known) != 1:
            names = " or ".join(_ORDER_NAMES[order] for order in sorted(doubt.readings))
            raise UnsettledError(
                f"{at(doubt.column, doubt.example)} may be {names}, and no other date settles it.\n"
                f'Set the source\'s `date_format`, such as "{_day_first(doubt.example)}".'
            )
        [orders[doubt.column]] = known
        assumed_orders |= known

    relies_on_times = seen.midnight is not None and source.whole_days is None
    if relies_on_times and not (pinned.has_times or others.has_times):
        raise UnsettledError(
            f"{at(stage.time_column, str(seen.midnight))} belongs to another business day than "
            "its date, but every time is midnight, so it may just mean that date.\n"
            "If it does, set `whole_days = true` for the source; if not, `whole_days = false`."
        )

    signs = seen.proved.currency_signs
    if signs and "currency" not in {c.name for c in stage.texts if c.name not in source.constants}:
        _check_one_currency(label, signs | others.currency_signs)

    is_typed = stage.tables[table].layout.typed
    if source.decimal and not is_typed:
        for mark, place in seen.decimals.items():
            if mark != source.decimal:
                raise InputError(f'{at(*place)} does not fit `decimal = "{source.decimal}"`.')

    marks, assumed_marks = frozenset(source.decimal or seen.decimals), frozenset[str]()
    doubts = seen.decimal_doubts
    if is_typed and "," not in seen.decimals and all(_is_bare(doubt.example) for doubt in doubts):
        marks = frozenset(".")
    elif doubts and not marks:
        marks = assumed_marks = pinned.decimals or others.decimals
    if doubts and len(marks) != 1:
        raise UnsettledError(
            f"{at(doubts[0].column, doubts[0].example)} may have a decimal mark or a thousands "
            "mark, and the other numbers do not settle it.\n"
            'Set the source\'s `decimal` to "." or ",".'
        )
    assumed = Spelling(frozenset(assumed_orders), assumed_marks, has_times=relies_on_times)
    return Settled(tuple(sorted(orders.items(), key=str)), min(marks) if doubts else None, assumed)


def _weigh_orders(
    stage: Stage, column: Column, patterns: list[Pattern], evidence: dict[int, Evidence]
) -> None:
    orders = sorted({pattern.order for pattern in patterns} - {""})
    if not orders:
        return
    text = stage.texts[column]
    readings = {o: first_of([p for p in patterns if p.order == o], "text") for o in orders}
    # A two-digit year reads in nearly any position, but seldom as a year in which anything sold.
    plausible = f"between '{EARLIEST_DAY}' and '{(now() + timedelta(days=366)).date()}'"
    tallies = [
        f"[count({order}), count(*) filter (where {order} {plausible}), sum(hash({order}))]"
        for order in orders
    ]
    found = stage.db.execute(f"""
        select _table, min(text), {", ".join(tallies)}
        from (
            select _table, text, {", ".join(f"{sql} as {o}" for o, sql in readings.items())}
            from (select distinct _table, {text} as text from cells)
        )
        where coalesce({", ".join(orders)}) is not null
        group by _table
    """).fetchall()
    for table, example, *counts in found:
        by_order = dict(zip(orders, counts, strict=True))
        most = max(count[:2] for count in counts)
        best = frozenset(order for order, count in by_order.items() if count[:2] == most)
        seen = evidence[table]
        if len({by_order[order][2] for order in best}) > 1:
            seen.order_doubts.append(Doubt(column, example, best))
        else:
            seen.orders[column] = min(best)
        if len(best) == 1:
            seen.proved = replace(seen.proved, orders=seen.proved.orders | best)


def _weigh_midnight(
    stage: Stage, patterns: list[Pattern], clock: Clock, evidence: dict[int, Evidence]
) -> None:
    text = stage.texts[stage.time_column]
    timed = [pattern for pattern in patterns if pattern.has_clock]
    if not timed or clock.whole_days:
        return
    written = first_of(timed, text)
    if value(stage.db, f"select 1 from cells where cast({written} as time) > '00:00' limit 1"):
        for table in range(len(stage.tables)):
            evidence[table].proved = replace(evidence[table].proved, has_times=True)
        return
    day = clock.day(f"coalesce({', '.join(clock.local(pattern, text) for pattern in timed)})")
    moved = (
        f"select _table, min({text}) from cells where {day} <> cast({written} as date) group by 1"
    )
    for table, example in stage.db.execute(moved).fetchall():
        evidence[table].midnight = example


def _weigh_numbers(stage: Stage, evidence: dict[int, Evidence]) -> None:
    """Also makes the table `numbers`, for every text that is not plain."""
    columns = stage.columns("number")
    if not columns:
        return
    # One plain value with a point stands for all of them.
    samples = " union all ".join(
        f"""
        select _table, {position} as position, min(text) as text
        from (select _table, {stage.texts[column]} as text from cells)
        group by _table, if(
            regexp_full_match(text, {numbers.plain_for(column)}), if('.' in text, '', null), text
        )
        """
        for position, column in enumerate(columns)
    )
    stage.db.execute(f"create or replace temp table number_texts as {samples}")
    numbers.spell_out(stage.db, "from number_texts")
    found = stage.db.execute(r"""
        select _table, position, currency, min(text),
            case
                when with_point <> with_comma then '?'
                when with_comma is null and with_point is not null then '.'
                when with_point is null and with_comma is not null then ','
            end as mark
        from number_texts join numbers using (text)
        group by _table, position, currency, mark, regexp_full_match(text, '[-\d.]+')
        order by all
    """).fetchall()
    for table, position, currency, example, mark in found:
        seen, column = evidence[table], columns[position]
        if mark == "?":
            seen.decimal_doubts.append(Doubt(column, example, frozenset(".,")))
        # A format's own numbers say nothing of how its text, or another file, is written.
        elif mark and not (stage.tables[table].layout.typed and _is_bare(example)):
            seen.decimals[mark] = (column, example)
        signs = seen.proved.currency_signs | {currency} - {"", None}
        seen.proved = replace(seen.proved, decimals=frozenset(seen.decimals), currency_signs=signs)


def _is_bare(number: str) -> bool:
    return bool(re.fullmatch(r"-?\d+\.\d+([eE][-+]?\d+)?", number))


def _check_one_currency(label: str, signs: frozenset[str]) -> None:
    """A sign and a code, such as $ and USD, may be one currency. Two of either kind are not."""
    codes = {sign for sign in signs if sign.isupper() and sign.isalpha()}
    symbols = {
        sign.rstrip(".")[-1].translate(str.maketrans("원円", "₩¥")) for sign in signs - codes
    }
    if len(codes) > 1 or len(symbols) > 1:
        raise InputError(
            f"{label}: the source has amounts in {' and '.join(sorted(signs))}, which must not be "
            "added together.\nMap a `currency` column, or give each currency a source of its own."
        )


def _day_first(example: str) -> str:
    parts = re.match(r"\d+(\D+)\d+(\D+)(\d+)", example)
    year = "%y" if parts and len(parts[3]) == 2 else "%Y"
    return f"%d{parts[1]}%m{parts[2]}{year}" if parts else "%d/%m/%Y"
