"""Which days are wrong, and why."""

import logging
from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import Literal

from daybook import sql
from daybook.days import DayRange
from daybook.errors import DaybookError
from daybook.raw.changes import arrivals_since, unlanded_files
from daybook.raw.coverage import coverages
from daybook.raw.partitions import DayInput, current_inputs
from daybook.warehouse import failures, versions
from daybook.warehouse.ledger import Ledger
from daybook.warehouse.project import Model, current_models
from daybook.warehouse.query import reading
from daybook.workspace import Workspace

log = logging.getLogger(__name__)

State = Literal["failed", "missing", "late", "stale", "partial", "empty", "ok"]


def day_states(
    ledger: Ledger,
    models: list[Model],
    inputs: dict[date, DayInput],
    failed: Set[date],
    until: date | None = None,
) -> dict[date, State]:
    """From the first day that anything is known of. A day has the first state that applies."""
    built, stale = ledger.input_hashes(), ledger.stale_models(models)

    def state(day: date) -> State:
        if day in failed:
            return "failed"
        if day not in built:
            return "missing"
        if day not in inputs or inputs[day].hash != built[day]:
            return "late"
        return "stale" if day in stale else inputs[day].state

    known = {*built, *inputs, *failed, *([until] if until else ())}
    return {day: state(day) for day in DayRange.covering(known)} if known else {}


@dataclass(frozen=True)
class Status:
    """The published version, held against the input and the models as they are now."""

    workspace: Workspace
    ledger: Ledger
    models: list[Model]
    inputs: dict[date, DayInput]
    failed: dict[date, str]
    states: dict[date, State]

    @classmethod
    @contextmanager
    def of(cls, workspace: Workspace) -> Iterator["Status"]:
        inputs, failed = current_inputs(workspace), failures.failed_days(workspace)
        version = versions.published(workspace)
        try:
            models = current_models(workspace)
        except DaybookError as error:
            log.warning("Stale days cannot be told, as %s", error)
            models = []
        with reading(workspace, version) if version else sql.connect() as db:
            ledger = Ledger(db)
            if not version:
                ledger.create()
            states = day_states(
                ledger, models, inputs, failed.keys(), workspace.calendar.last_ended()
            )
            yield cls(workspace, ledger, models, inputs, failed, states)

    def days_that_are(self, *states: State) -> list[date]:
        return [day for day, state in self.states.items() if state in states]

    def reasons(self, day: date) -> list[str]:
        """All that is to be said of a day, not only what gave it its state."""
        reasons = [f"Its last build failed, in {self.failed[day]}"] if day in self.failed else []
        builds, built = self.ledger.builds_of(day), self.ledger.input_hashes().get(day)
        if built is None and day in self.inputs:
            reasons.append("It has input, but has not been built.")
        elif built and (day not in self.inputs or self.inputs[day].hash != built):
            since = min((build.at for build in builds), default=None)
            changes = arrivals_since(self.workspace, day, since) or ["a setting or another day"]
            reasons.append(f"Its input has changed since it was built: {', '.join(changes)}.")

        stale = self.ledger.stale_models(self.models).get(day, frozenset())
        if stale:
            used = {build.model: build.logic for build in builds}
            changed = {
                part
                for model in stale
                if model.name in used
                for part in model.logic.keys() | used[model.name].keys()
                if model.logic.get(part) != used[model.name].get(part)
            } | {f"{model.name} (new)" for model in stale if model.name not in used}
            reasons.append(f"Changed since it was built: {', '.join(sorted(changed))}.")
            reasons.append(f"To rebuild: {', '.join(sorted(model.name for model in stale))}.")

        lacking = (source.lacks(day) for source in coverages(self.workspace))
        reasons += [f"{reason}." for reason in lacking if reason]
        for run, at in sorted({b.run: b.at for b in builds}.items(), key=lambda pair: pair[1]):
            rows = ", ".join(f"{b.model} {b.rows:,}" for b in builds if b.run == run)
            reasons.append(f"Built by {run} at {self.workspace.calendar.clock(at)}. Rows: {rows}.")
        return reasons

    def remedies(self, only: date | None = None) -> list[tuple[str, str]]:
        """Commands that would mend what is wrong, each with what it is for, in the order to run."""

        def among(*states: State) -> list[date]:
            return [day for day in self.days_that_are(*states) if only in (None, day)]

        def backfill(days: list[date]) -> str:
            return f"daybook backfill --from {days[0]} --to {days[-1]}"

        remedies = []
        first = min(self.ledger.input_hashes(), default=date.max)
        if failed := among("failed"):
            remedies.append(
                (backfill(failed), f"once the cause is fixed: daybook status {failed[0]}")
            )
        if unbuilt := [day for day in among("missing") if day < first and day in self.inputs]:
            remedies.append((backfill(unbuilt), "builds the days before the first published one"))
        files = unlanded_files(self.workspace)
        if (
            files
            or not self.inputs
            or any(day >= first for day in among("missing", "late", "partial"))
        ):
            command = "daybook backfill" if first == date.max else "daybook run"
            landing = f"lands {', '.join(files[:3])}{', ...' * bool(files[3:])}" if files else ""
            remedies.append((command, landing or "asks the sources again, and heals"))
        stale = self.ledger.stale_models(self.models)
        tables = first != date.max and self.ledger.changed_tables(self.models)
        if (only in stale) if only else (stale or tables):
            bounds = f" --from {only} --to {only}" if only else ""
            remedies.append((f"daybook backfill --stale{bounds}", "applies the changed models"))
        return remedies
