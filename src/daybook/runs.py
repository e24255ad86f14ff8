"""Runs without Airflow: land every source, then build."""

from datetime import date

from daybook.days import EARLIEST_DAY, DayRange, describe, now
from daybook.errors import DaybookError
from daybook.raw.land import days_with_input, land
from daybook.warehouse import versions
from daybook.warehouse.build import Outcome, build
from daybook.warehouse.dbt import Dbt
from daybook.warehouse.versions import Run
from daybook.workspace import Workspace


def run(workspace: Workspace, day: date | None = None) -> Outcome:
    """What the scheduled run for a day does, without waiting for late sources."""
    calendar = workspace.calendar
    days = calendar.ended_part(DayRange.single(day or calendar.last_ended()))
    problems = [problem for name in workspace.sources for problem in land(workspace, name, days)]
    return _publish(workspace, days, "run", problems, heal=True)


def backfill(
    workspace: Workspace, first: date | None = None, last: date | None = None, *, fetch: bool = True
) -> Outcome:
    """Rebuild a range in one version. An end that is left open is where the input ends."""
    calendar = workspace.calendar
    bounds = calendar.ended_part(
        DayRange.inclusive(
            first or EARLIEST_DAY, last or max(first or date.min, calendar.last_ended())
        )
    )
    sources = workspace.sources if fetch else ()
    problems = [problem for name in sources for problem in land(workspace, name, bounds)]

    version = versions.published(workspace)
    known = days_with_input(workspace) | (version.days if version else set())
    known = {day for day in known if day in bounds}
    if not known:
        raise DaybookError("\n\n".join([*problems, _no_input(workspace, bounds, first or last)]))
    days = DayRange.inclusive(first or min(known), bounds.last if last else max(known))
    return _publish(workspace, days, "backfill", problems, heal=False)


def check(outcome: Outcome, problems: list[str]) -> None:
    """A run fails if a source or the healing did, even though the rest was published."""
    if outcome.healing_error:
        problems = [*problems, f"Earlier days could not be healed:\n{outcome.healing_error}"]
    if problems:
        published = (
            f"The rest was published: {describe(outcome.days)}, as version {outcome.version.id}."
            if outcome.version
            else "Nothing was published."
        )
        raise DaybookError("\n\n".join([*problems, published]))


def _publish(
    workspace: Workspace, days: DayRange, command: str, problems: list[str], *, heal: bool
) -> Outcome:
    try:
        outcome = build(workspace, days, Dbt(), Run(f"{command}__{now():%FT%T}Z"), heal=heal)
    except DaybookError as error:
        raise type(error)("\n\n".join([*problems, str(error), "Nothing was published."])) from None
    check(outcome, problems)
    return outcome


def _no_input(workspace: Workspace, bounds: DayRange, is_bounded: object) -> str:
    if not workspace.sources:
        return "There is nothing to build: daybook.toml has no source yet."
    days = bounds if is_bounded else "a day that has ended"
    places = "".join(
        f"\n  {name}: {source.path}"
        for name, source in workspace.sources.items()
        if source.type == "files"
    )
    looked = f" Files are looked for in:{places}" if places else ""
    return f"Nothing was published: no source has input for {days}.{looked}"
