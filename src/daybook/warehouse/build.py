"""The one build: raw days into a draft, and the draft published if every test passes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from daybook.days import describe
from daybook.errors import DaybookError
from daybook.raw.partitions import DayInput, hashes, lay_out
from daybook.warehouse import failures, histories, versions
from daybook.warehouse.attempt import Attempt
from daybook.warehouse.dbt import Dbt, load_dbt
from daybook.warehouse.diff import TableChange, compare
from daybook.warehouse.engine import Engine, engine_of
from daybook.warehouse.failures import BuildError
from daybook.warehouse.ledger import Ledger
from daybook.warehouse.parsed import read_project
from daybook.warehouse.plan import Scope, days_of, plan
from daybook.warehouse.states import day_states
from daybook.warehouse.versions import Draft, Run, Version
from daybook.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    version: Version | None = None
    """None if there was nothing to build, or it was a preview."""
    days: set[date] = field(default_factory=set)
    models: Sequence[str] = ()
    changes: Sequence[TableChange] = ()
    """What a preview would change."""
    problems: Sequence[DaybookError] = ()
    """What went wrong without keeping the rest from being published."""


def build(
    workspace: Workspace, scope: Scope, dbt: Dbt, run: Run, *, preview: bool = False
) -> Outcome:
    with versions.writing(workspace):
        inputs = lay_out(workspace)
        base, own = versions.published(workspace), set(scope.days)
        if base and base.was_written_to():
            log.warning(
                "Someone has written to %s. It is kept, but not built upon: all days are rebuilt.",
                base.database,
            )
            own |= base.days
            base = None
        engine = engine_of(workspace)
        if not engine.begin(base) and base:
            log.warning("The tables of version %s are not here: all days are rebuilt.", base.id)
            own |= base.days
            base = None

        late = base.late_days(hashes(inputs)) if base else set()
        if healed := {day for day in late if day < scope.heal_before} - own:
            log.info("Healing %s", describe(healed))
        builder = _Builder(workspace, engine, scope, dbt, run, preview, base, inputs, late)
        try:
            outcome = builder.attempt(own | healed)
        except BuildError as error:
            if not (own and healed):
                raise
            log.warning("The build failed. Trying again without the days to heal.")
            engine.begin(base)
            unhealed = DaybookError(f"Earlier days could not be healed:\n{error}")
            outcome = replace(replace(builder, late=set()).attempt(own), problems=[unhealed])
        try:
            if outcome.version:
                engine.show(outcome.version)
        except DaybookError as error:
            behind = DaybookError(f"Some views show the old version until the next run. {error}")
            outcome = replace(outcome, problems=[*outcome.problems, behind])
    _report(outcome, inputs)
    return outcome


def roll_back(workspace: Workspace, name: str | None) -> tuple[Version, Version]:
    with versions.writing(workspace):
        engine = engine_of(workspace)
        undone, target = versions.roll_back(workspace, name)
        try:
            engine.show(target)
        except DaybookError as error:
            raise DaybookError(
                f"{error}\nThe link has moved, but not every view. To finish: "
                f"daybook rollback {target.id}"
            ) from None
    return undone, target


@dataclass(frozen=True)
class _Builder:
    workspace: Workspace
    engine: Engine
    scope: Scope
    dbt: Dbt
    run: Run
    preview: bool
    base: Version | None
    inputs: dict[date, DayInput]
    late: set[date]

    def attempt(self, days: set[date]) -> Outcome:
        if not days and not self.scope.stale_within:
            return Outcome()
        tried = set(days)
        try:
            with Draft.of(self.workspace, self.base) as draft:
                return self._build(draft, days, tried)
        except DaybookError as error:
            if not self.preview:
                failures.record_attempt(self.workspace, tried, f"{self.run.id}: {error}")
            raise

    def _build(self, draft: Draft, days: set[date], tried: set[date]) -> Outcome:
        project = read_project(self.workspace, self.dbt)
        history = self.base.days if self.base else set()
        load_dbt()  # the draft is being copied meanwhile
        ledger = Ledger(draft.db)
        ledger.create()
        steps = plan(days, self.scope.stale_within, self.late, project.models, ledger)
        if within := self.scope.stale_within:
            # A day that failed by a model which has since been put back is right as it is.
            sound = {day for day in history - self.late - days_of(steps) if day in within}
            failures.record_attempt(self.workspace, set() if self.preview else sound, None)
        if not steps:
            return Outcome()
        tried |= days_of(steps)
        log.info("Building %s", describe(tried) or "the changed tables")

        if not self.base and (earlier := versions.published(self.workspace)):
            inherited = histories.inherit(draft, earlier, project.models)
            self.engine.adopt(draft, [model.place for model in inherited])
        attempt = Attempt(draft, self.engine, self.dbt, project, steps, history, self.late)
        attempt.run_dbt()
        pins = attempt.finish()
        outcome = Outcome(None, attempt.touched_days, [model.name for model in attempt.built])
        db = draft.db
        ledger = Ledger(db)
        db.begin()
        attempt.record(ledger, self.inputs, self.run)
        failed = failures.failed_days(self.workspace).keys() - tried
        ledger.record_states(dict(day_states(ledger, project.models, self.inputs, failed)))
        db.commit()
        built_from = ledger.input_hashes()

        if self.preview:
            draft.close()
            return replace(outcome, changes=compare(self.base, draft.database))
        version = draft.publish(self.run, describe(outcome.days), built_from, pins)
        failures.record_attempt(self.workspace, tried, None)
        return replace(outcome, version=version)


def _report(outcome: Outcome, inputs: dict[date, DayInput]) -> None:
    if missing := outcome.days - inputs.keys():
        log.warning("No source has answered for %s.", describe(missing))
    lacking: dict[str, set[date]] = {}
    for day in outcome.days - missing:
        for reason in inputs[day].lacking:
            lacking.setdefault(reason, set()).add(day)
    for reason, days in lacking.items():
        log.warning("Partial: %s, as %s.", describe(days), reason)
    if outcome.version:
        log.info("Published version %s.", outcome.version.id)
    elif not outcome.models:
        log.info("There is nothing to build.")
