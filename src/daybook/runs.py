"""Whole runs: land, then build. The command line calls these, and the DAG calls their halves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from daybook.config import FetchedSource
from daybook.days import EARLIEST_DAY, DayRange, describe, now
from daybook.errors import DaybookError, UsageError
from daybook.raw.forget import forget as withdraw
from daybook.raw.journal import Saves
from daybook.raw.land import days_with_input, land
from daybook.raw.land_fetches import Ask, oldest_day
from daybook.sources.secrets import Connections
from daybook.warehouse import versions
from daybook.warehouse.build import Outcome, build
from daybook.warehouse.dbt import Dbt
from daybook.warehouse.failures import failed_days
from daybook.warehouse.parsed import current_models
from daybook.warehouse.plan import Scope, Step, plan
from daybook.warehouse.states import Status
from daybook.warehouse.versions import Run
from daybook.workspace import Workspace


def run(workspace: Workspace, day: date | None, connections: Connections) -> Outcome:
    """What the scheduled run for a day does, without waiting for late sources."""
    calendar = workspace.calendar
    days = calendar.ended_part(DayRange.single(day or calendar.last_ended()))
    ask = healing(workspace, Ask(days, connections))
    problems = [problem for name in workspace.sources for problem in land(workspace, name, ask)]
    return _publish(workspace, Scope(days, heal_before=days.end), "run", problems)


@dataclass(frozen=True)
class Backfill:
    """A range to rebuild in one version. An end that is left open is where the input ends."""

    workspace: Workspace
    first: date | None = None
    last: date | None = None
    only_stale: bool = False

    def land(self, connections: Connections, *, allow_empty: bool) -> list[DaybookError]:
        ask = Ask(self._bounds(), connections, allow_empty=allow_empty)
        return _land_range(self.workspace, ask, has_start=self.first is not None)

    def build(self, problems: Sequence[DaybookError] = (), *, preview: bool = False) -> Outcome:
        """A preview's caller shows its changes, and then calls `check`."""
        return _publish(
            self.workspace, self._scope(problems), "backfill", problems, preview=preview
        )

    def steps(self) -> list[Step]:
        """What `build` would do with the input that is landed now."""
        scope, models = self._scope(()), current_models(self.workspace)
        with Status.of(self.workspace) as status:
            late = set(status.days_that_are("late"))
            return plan(set(scope.days), scope.stale_within, late, models, status.ledger)

    def _bounds(self) -> DayRange:
        calendar, start = self.workspace.calendar, self.first or EARLIEST_DAY
        end = self.last or max(start, calendar.last_ended())
        return calendar.ended_part(DayRange.inclusive(start, end))

    def _scope(self, problems: Sequence[DaybookError]) -> Scope:
        workspace, bounds = self.workspace, self._bounds()
        if self.only_stale:
            return Scope(stale_within=bounds)
        known = published_days(workspace).union(*days_with_input(workspace).values())
        known = {day for day in known | failed_days(workspace).keys() if day in bounds}
        if not known:
            raise _failure(
                problems, _no_input(workspace, bounds if self.first or self.last else None)
            )
        last = bounds.last if self.last else max(known)
        return Scope(DayRange.inclusive(self.first or min(known), last))


def forget(workspace: Workspace, file: str, *, undo: bool, saves: Saves) -> Outcome:
    """Withdraw a file or bring it back, and rebuild the published days that this changes."""
    changed = withdraw(workspace, file, undo=undo, saves=saves)
    last = workspace.calendar.last_ended()
    days = {day for day in changed if day <= last} if undo else changed & published_days(workspace)
    return _publish(workspace, Scope(days, heal_before=date.max), "forget", [])


def published_days(workspace: Workspace) -> set[date]:
    version = versions.published(workspace)
    return version.days if version else set()


def healing(workspace: Workspace, ask: Ask) -> Ask:
    days = published_days(workspace)
    return replace(ask, published=DayRange.covering(days)) if days else ask


def check(outcome: Outcome, problems: Sequence[DaybookError] = ()) -> None:
    """A run fails if a source or the healing did, even though the rest was published."""
    problems = [*problems, *outcome.problems]
    if problems and outcome.version:
        days, version = describe(outcome.days), outcome.version.id
        raise _failure(problems, f"The rest was published: {days}, as version {version}.")
    if problems:
        raise _failure(problems, "Nothing was published.")


def _land_range(workspace: Workspace, ask: Ask, *, has_start: bool) -> list[DaybookError]:
    """Files first: with no start given, they may tell how far back the others are asked."""
    problems = []
    for name, source in sorted(workspace.sources.items(), key=lambda pair: pair[1].type != "files"):
        days = ask.days
        if isinstance(source, FetchedSource) and not has_start:
            if not (start := oldest_day(source, workspace.calendar)):
                known = days_with_input(workspace)
                start = min(known[name] or set().union(*known.values()), default=days.last)
            days = DayRange(start, days.end)
        problems += land(workspace, name, replace(ask, days=days))
    return problems


def _publish(
    workspace: Workspace,
    scope: Scope,
    command: str,
    problems: Sequence[DaybookError],
    *,
    preview: bool = False,
) -> Outcome:
    try:
        outcome = build(
            workspace,
            scope,
            Dbt(),
            Run(f"{command}__{now().isoformat(timespec='milliseconds')[:-6]}Z"),
            preview=preview,
        )
    except DaybookError as error:
        raise _failure([*problems, error], "Nothing was published.") from None
    if not preview:
        check(outcome, problems)
    return outcome


def _failure(problems: Sequence[DaybookError], ending: str) -> DaybookError:
    is_usage = problems and all(isinstance(problem, UsageError) for problem in problems)
    return (UsageError if is_usage else DaybookError)("\n\n".join([*map(str, problems), ending]))


def _no_input(workspace: Workspace, days: DayRange | None) -> str:
    if not workspace.sources:
        return "There is nothing to build: daybook.toml has no source yet."
    places = "".join(
        f"\n  {name}: {source.path}"
        for name, source in workspace.sources.items()
        if source.type == "files"
    )
    looked = f" Files are looked for in:{places}" if places else ""
    return f"Nothing was published: there is no input for {days or 'a day that has ended'}.{looked}"
