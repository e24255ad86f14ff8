"""The one build: raw days into a draft, and the draft published if every test passes."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

from daybook import sql
from daybook.days import describe
from daybook.errors import counted
from daybook.raw.partitions import DayInput, lay_out
from daybook.warehouse import failures, versions
from daybook.warehouse.dbt import Dbt
from daybook.warehouse.failures import BuildError
from daybook.warehouse.ledger import Ledger, among
from daybook.warehouse.project import Model, read_project
from daybook.warehouse.versions import Draft, Run, Version
from daybook.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    version: Version | None
    """None if there was nothing to build."""
    days: set[date]
    models: list[str]
    healing_error: BuildError | None = None


def build(
    workspace: Workspace, days: Iterable[date], dbt: Dbt, run: Run, *, heal_before: date = date.min
) -> Outcome:
    """Rebuild these days, and any before `heal_before` whose input is not what was built."""
    with versions.writing(workspace):
        inputs = lay_out(workspace)
        base, own = versions.published(workspace), set(days)
        if base and base.was_written_to():
            log.warning(
                "Someone has written to %s. It is kept, but not built upon: all days are rebuilt.",
                base.database,
            )
            own |= base.days
            base = None

        late = _late_days(base, inputs)
        healed = {day for day in late if day < heal_before} - own
        if healed:
            log.info("Healing %s", describe(healed))
        try:
            outcome = _attempt(workspace, base, inputs, own | healed, late, dbt, run)
        except BuildError as error:
            if not (own and healed):
                raise
            log.warning("The build failed. Trying again without the days to heal.")
            outcome = _attempt(workspace, base, inputs, own, late, dbt, run)
            outcome = Outcome(outcome.version, outcome.days, outcome.models, error)
    _report(outcome, inputs)
    return outcome


def _late_days(base: Version | None, inputs: dict[date, DayInput]) -> set[date]:
    """Days, from the first published one on, whose input is not what was built."""
    if base is None:
        return set()
    built = {date.fromisoformat(day): digest for day, digest in base.inputs.items()}
    current = {day: given.hash for day, given in inputs.items()}
    first = min(built, default=date.max)
    return {d for d in built.keys() | current if d >= first and built.get(d) != current.get(d)}


def _attempt(
    workspace: Workspace,
    base: Version | None,
    inputs: dict[date, DayInput],
    days: set[date],
    late: set[date],
    dbt: Dbt,
    run: Run,
) -> Outcome:
    if not days:
        return Outcome(None, days, [])
    log.info("Building %s", describe(days))
    with Draft.of(workspace, base) as draft:
        attempt = _Attempt(draft, dbt, days, late, base.days if base else set())
        attempt.run_dbt()
        version = draft.publish(run, attempt.record(inputs, run))
    return Outcome(version, attempt.days, [model.name for model in attempt.models])


class _Attempt:
    """One draft's way through dbt.

    Usually that is one call. A day model that is new, has other columns, or has lost rows of other
    days is *widened*: built in a second call for all published days, with all that depends on it.
    """

    def __init__(
        self, draft: Draft, dbt: Dbt, days: set[date], late: set[date], history: set[date]
    ) -> None:
        self._draft, self._dbt, self._late, self._history = draft, dbt, late, history
        project = read_project(draft.workspace, dbt)
        self._manifest: Any = project.manifest
        self.models = project.models
        self.days = days
        self._widened: set[Model] = set()
        self._seconds: dict[str, float] = {}

    def run_dbt(self) -> None:
        self._widen(self._drop_what_is_gone())
        while True:
            days, before = self.days, self._histories()
            results = self._call(days, exclude=self._selectors())
            after = self._histories()
            cut = {model for model in before if after.get(model) != before[model]}
            self._widen(cut)
            # A test may have failed only because the model had no history at that moment.
            if not cut or (self.days == days and failures.succeeded(results)):
                break
        failures.check(results, self._draft)
        if self._widened:
            names = ", ".join(sorted(model.name for model in self._widened))
            log.info("Building all published days of: %s", names)
            results = self._call(self._history | self.days, select=self._selectors())
            failures.check(results, self._draft)

    def record(self, inputs: dict[date, DayInput], run: Run) -> dict[date, str]:
        """Write the ledger. Returns the input hash of every day that the draft holds."""
        with self._draft.connect() as db:
            ledger = Ledger(db)
            db.begin()
            ledger.record_days(self.days, inputs)
            ledger.record_models(self.models)
            for model in sorted(self.models, key=lambda each: (len(each.upstream), each.name)):
                if model.day_column:
                    days = self._history | self.days if model in self._widened else self.days
                    rows = counted(ledger.record_build(model, days, run), "row")
                else:
                    rows = "all days"
                log.info("  %-24s %16s %6.2f s", model.name, rows, self._seconds.get(model.id, 0))
            db.commit()
            return ledger.input_hashes()

    def _call(self, days: set[date], **selection: list[str]) -> list[Any]:
        manifest, self._manifest = self._manifest or self._dbt.parse(self._draft.workspace), None
        results = self._dbt.build(self._draft.workspace, manifest, days, **selection)
        self._seconds |= {result.node.unique_id: result.execution_time for result in results}
        return results

    def _selectors(self) -> list[str]:
        return sorted(f"{model.selector}+" for model in self._widened)

    def _widen(self, models: set[Model]) -> None:
        if models and self._history - self.days:
            ids = {model.id for model in models}
            self._widened |= {m for m in self.models if m.id in ids or m.upstream & ids}
            # Otherwise it would be built from newer input than the tables beside it.
            self.days = self.days | (self._late & self._history)

    def _drop_what_is_gone(self) -> set[Model]:
        """Drop the tables of deleted models. Returns the day models that are new as such."""
        with self._draft.connect() as db:
            ledger = Ledger(db)
            ledger.create()
            before = ledger.day_columns()
            current = {(model.schema, model.table): model for model in self.models}
            new = {
                place
                for place, model in current.items()
                if model.day_column and before.get(place) != model.day_column
            }
            relations = "select table_schema, table_name, table_type from information_schema.tables"
            for schema, name, kind in db.execute(relations).fetchall():
                if (schema, name) in new | (before.keys() - current):
                    kind = "view" if kind == "VIEW" else "table"
                    db.execute(f"drop {kind} {sql.identifier(schema, name)}")
        return {current[place] for place in new}

    def _histories(self) -> dict[Model, object]:
        """Each day model's columns, and its number of rows on the days that are not being built."""
        if not self._history - self.days:
            return {}
        found: dict[Model, object] = {}
        with self._draft.connect() as db:
            for model in self.models:
                if model.day_column and model not in self._widened:
                    columns = db.execute(f"from {model.relation} limit 0").description
                    others = f"{model.relation} where not {among(model.day_column, self.days)}"
                    found[model] = str(columns), sql.value(db, f"select count(*) from {others}")
        return found


def _report(outcome: Outcome, inputs: dict[date, DayInput]) -> None:
    if outcome.version is None:
        log.info("There is nothing to build.")
        return
    if missing := outcome.days - inputs.keys():
        log.warning("No source has answered for %s.", describe(missing))
    lacking: dict[str, set[date]] = {}
    for day in outcome.days - missing:
        for reason in inputs[day].lacking:
            lacking.setdefault(reason, set()).add(day)
    for reason, days in lacking.items():
        log.warning("Partial: %s, as %s.", describe(days), reason)
    log.info("Published version %s.", outcome.version.id)
