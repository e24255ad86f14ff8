"""Plans, differences and day states for the terminal. None of it relies on colour."""

import calendar
from collections import Counter
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from itertools import groupby

from daybook.days import describe
from daybook.errors import counted
from daybook.report.results import aligned, as_money
from daybook.warehouse.diff import Move, Number, TableChange
from daybook.warehouse.plan import Step, days_of, in_order
from daybook.warehouse.states import State

# Each state's mark, and the colour that a terminal adds to it.
MARKS: dict[State, tuple[str, str]] = {
    "ok": ("·", "green"),
    "empty": ("0", "green"),
    "partial": ("P", "yellow"),
    "stale": ("S", "cyan"),
    "late": ("L", "magenta"),
    "missing": ("M", "red"),
    "failed": ("F", "bold red"),
}


def steps(plan: Sequence[Step]) -> str:
    paragraphs = [
        "\n".join(
            [
                describe(days_of([step])) or "All days",
                *(f"  {m.name}" for m in in_order(step.models)),
            ]
        )
        for step in plan
    ]
    return "\n\n".join(paragraphs) or "There is nothing to build."


def changes(tables: Sequence[TableChange]) -> str:
    return "\n\n".join(map(_change, tables)) or "No table differs."


def state_calendar(states: dict[date, State]) -> str:
    """A line for each month, in rich's markup. Months that are all alike share one."""

    def mark(state: State | None) -> str:
        return "  " if state is None else " [{1}]{0}[/]".format(*MARKS[state])

    def days(month: tuple[int, int]) -> list[State | None]:
        length = calendar.monthrange(*month)[1]
        return [states.get(date(*month, day)) for day in range(1, length + 1)]

    def sole_state(month: tuple[int, int]) -> State | None:
        return found.pop() if len(found := set(days(month))) == 1 else None

    lines = ["         1       5         10        15        20        25        30"]
    for state, alike in groupby(sorted({(day.year, day.month) for day in states}), sole_state):
        months = list(alike)
        names = [f"{year}-{month:02}" for year, month in months]
        if state and len(months) > 3:
            lines.append(f"{names[0]} {mark(state)} every day, to the end of {names[-1]}")
        else:
            rows = ("".join(map(mark, days(month))).rstrip() for month in months)
            lines += [f"{name} {row}" for name, row in zip(names, rows, strict=True)]
    counts = Counter(states.values())
    legend = (f"{mark(state)} {state} ({counts[state]:,})" for state in MARKS if counts[state])
    return "\n".join([*lines, "", "  ".join(legend).strip()])


def _change(table: TableChange) -> str:
    facts = [*table.notes, describe(table.days)]
    if table.added or table.removed:
        facts.append(f"{counted(table.added, 'row')} added, {table.removed:,} removed")
    lines = [f"{table.name}: {'; '.join(filter(None, facts))}"]
    if moves := [*table.totals, *table.movers]:
        rows = [["", "before", "after", "change"], *_moves(moves)]
        lines += [f"  {line}" for line in aligned(rows, [False, True, True, True])]
    return "\n".join(lines)


def _moves(moves: Sequence[Move]) -> list[list[str]]:
    pairs = [(_exact(move.before), _exact(move.after)) for move in moves]
    texts = as_money([f"{n.normalize():f}" for old, new in pairs for n in (old, new, new - old)])
    return [
        [
            f"{move.measure} {move.currency or ''}".strip() + (f", {move.day}" if move.day else ""),
            *(before, after, change if change.startswith("-") else f"+{change}"),
        ]
        for move, before, after, change in zip(moves, *[iter(texts)] * 3, strict=True)
    ]


def _exact(number: Number) -> Decimal:
    return Decimal(str(round(number, 6)))
