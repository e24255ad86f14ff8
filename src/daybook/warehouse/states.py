"""Which days are wrong, and why."""

import logging
from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Literal

from daybook import sql
from daybook.days import DayRange
from daybook.errors import DaybookError
from daybook.raw.changes import Arrivals, unlanded_files
from daybook.raw.coverage import Coverage, coverages
from daybook.raw.partitions import DayInput, current_inputs
from daybook.warehouse import failures, versions
from daybook.warehouse.ledger import Build, Ledger
from daybook.warehouse.parsed import current_models
from daybook.warehouse.project import Model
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
    version: versions.Version | None
    db: sql.Connection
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
            yield cls(workspace, version, db, models, inputs, failed, states)

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.db)

    def days_that_are(self, *states: State) -> list[date]:
        return [day for day, state in self.states.items() if state in states]

    def reasons(self, day: date) -> list[str]:
        """All that is wrong with a day, not only what gave it its state."""
        reasons = [f"Its last build failed, in {self.failed[day]}"] if day in self.failed else []
        built = self._built.get(day)
        if built is None and day in self.inputs:
            reasons.append("It has input, but has not been built.")
        elif built and (day not in self.inputs or self.inputs[day].hash != built):
            since = min((build.at for build in self._builds.get(day, ())), default=None)
            changes = self._arrivals.since(day, since) or ["a setting or another day"]
            reasons.append(f"Its input has changed since it was built: {', '.join(changes)}.")

        if stale := self._stale.get(day):
            used = {build.model: build.logic for build in self._builds.get(day, ())}
            changed = {
                part
                for model in stale
                if model.name in used
                for part, _ in model.logic.items() ^ used[model.name].items()
            } | {f"{model.name} (new)" for model in stale if model.name not in used}
            reasons.append(f"Changed since it was built: {', '.join(sorted(changed))}.")
            reasons.append(f"To rebuild: {', '.join(sorted(model.name for model in stale))}.")

        lacking = (source.lacks(day) for source in self._coverages)
        return reasons + [f"{reason}." for reason in lacking if reason]

    def builds(self, day: date) -> list[str]:
        builds, clock = self._builds.get(day, []), self.workspace.calendar.clock
        return [
            f"Built by {run} at {clock(at)}. Rows: "
            + ", ".join(f"{build.model} {build.rows:,}" for build in builds if build.run == run)
            + "."
            for run, at in sorted({b.run: b.at for b in builds}.items(), key=lambda pair: pair[1])
        ]

    def remedies(self, only: date | None = None) -> list[tuple[str, str]]:
        """Commands that would mend what is wrong, each with what it is for, in the order to run."""

        def among(*states: State) -> list[date]:
            return [d for d in ([only] if only else self.states) if self.states.get(d) in states]

        def backfill(days: list[date]) -> str:
            return f"daybook backfill --from {days[0]} --to {days[-1]}"

        remedies, first, files = [], self._first_built, self._unlanded
        if failed := among("failed"):
            remedies.append(
                (backfill(failed), f"once the cause is fixed: daybook status {failed[0]}")
            )
        if unbuilt := [day for day in among("missing") if day < first and day in self.inputs]:
            remedies.append((backfill(unbuilt), "builds the days before the first published one"))
        if (
            files
            or not self.inputs
            or any(day >= first for day in among("missing", "late", "partial"))
        ):
            command = "daybook backfill" if first == date.max else "daybook run"
            landing = f"lands {', '.join(files[:3])}{', ...' * bool(files[3:])}" if files else ""
            if any(source.index.refusals for source in self._coverages):
                landing = f"{landing or 'heals'}, once what was refused is corrected"
            remedies.append((command, landing or "asks the sources again, and heals"))
        if only:
            is_stale = only in self._stale
        else:
            is_stale = bool(
                self._stale or (self._built and self.ledger.changed_tables(self.models))
            )
        if is_stale:
            bounds = f" --from {only} --to {only}" if only else ""
            remedies.append((f"daybook backfill --stale{bounds}", "applies the changed models"))
        return remedies

    # The page asks about every day, so what they share is worked out once.

    @cached_property
    def _built(self) -> dict[date, str]:
        return self.ledger.input_hashes()

    @cached_property
    def _first_built(self) -> date:
        return min(self._built, default=date.max)

    @cached_property
    def _builds(self) -> dict[date, list[Build]]:
        return self.ledger.builds()

    @cached_property
    def _stale(self) -> dict[date, frozenset[Model]]:
        return self.ledger.stale_models(self.models)

    @cached_property
    def _coverages(self) -> list[Coverage]:
        return coverages(self.workspace)

    @cached_property
    def _arrivals(self) -> Arrivals:
        return Arrivals(self.workspace)

    @cached_property
    def _unlanded(self) -> list[str]:
        return unlanded_files(self.workspace)
