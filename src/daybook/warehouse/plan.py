"""What a build is to do: which models, on which days. Each step is one dbt call."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from datetime import date

from daybook.days import DayRange
from daybook.warehouse.ledger import Ledger
from daybook.warehouse.project import Model, with_dependents


@dataclass(frozen=True)
class Step:
    days: frozenset[date]
    models: frozenset[Model]


@dataclass(frozen=True)
class Scope:
    """What the user or the schedule asked for."""

    days: Iterable[date] = ()
    """Rebuilt with every model, whatever the ledger says."""
    heal_before: date = date.min
    """Earlier days are rebuilt if their input is not what was built."""
    stale_within: DayRange | None = None
    """On these days, only the models whose logic has changed are rebuilt."""


def plan(
    days: Set[date],
    stale_within: DayRange | None,
    late: Set[date],
    models: list[Model],
    ledger: Ledger,
) -> list[Step]:
    by_models: dict[frozenset[Model], set[date]] = {frozenset(models): set(days)}
    if stale_within:
        tables = ledger.changed_tables(models)
        for day, stale in ledger.stale_models(models).items():
            if day in stale_within and day not in days:
                # Part of a late day cannot be rebuilt: its tables would come from different input.
                needed = with_dependents(models if day in late else stale | tables, models)
                by_models.setdefault(needed, set()).add(day)
        is_any_gone = ledger.day_columns().keys() - {model.place for model in models}
        if (tables or is_any_gone) and not any(by_models.values()):
            # A table needs no day, but its tests need an interval.
            whole = frozenset(
                each for each in with_dependents(tables, models) if not each.day_column
            )
            by_models[whole] = set(sorted(ledger.days())[-1:])
    return [Step(frozenset(on), needed) for needed, on in by_models.items() if on]


def days_of(steps: Iterable[Step]) -> set[date]:
    """The days on which a day model is built."""
    return {day for step in steps if any(m.day_column for m in step.models) for day in step.days}


def in_order(models: Iterable[Model]) -> list[Model]:
    return sorted(models, key=lambda model: (len(model.upstream), model.name))
