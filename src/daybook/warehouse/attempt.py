"""One draft's way through dbt.

Usually that is one call. A day model that is new, has other columns, or has lost rows of other days
is *widened*: built in a last call for all published days, with all that depends on it.
"""

import logging
from collections.abc import Iterable, Set
from datetime import date
from typing import Any

from daybook import sql
from daybook.errors import counted
from daybook.raw.partitions import DayInput
from daybook.warehouse import failures
from daybook.warehouse.dbt import Dbt
from daybook.warehouse.ledger import Ledger, among
from daybook.warehouse.parsed import Project
from daybook.warehouse.plan import Step, days_of, in_order
from daybook.warehouse.project import Model, with_dependents
from daybook.warehouse.versions import Draft, Run

log = logging.getLogger(__name__)


class Attempt:
    def __init__(
        self,
        draft: Draft,
        dbt: Dbt,
        project: Project,
        steps: list[Step],
        history: Set[date],
        late: Set[date],
    ) -> None:
        """`history` is the published days, and `late` those whose input has changed."""
        self._draft, self._dbt, self._models = draft, dbt, project.models
        self._project = project
        self._history, self._late = history, late & history
        self._all_days = frozenset({*history, *days_of(steps)})
        self._widened: frozenset[Model] = frozenset()
        self._seconds: dict[str, float] = {}
        self.steps = list(steps)

    @property
    def built(self) -> list[Model]:
        return in_order(self._widened.union(*(step.models for step in self.steps)))

    @property
    def touched_days(self) -> set[date]:
        return set(self._all_days) if self._widened else days_of(self.steps)

    def run_dbt(self) -> None:
        new = self._drop_what_cannot_be_kept()
        if self._history - self.steps[0].days:
            self._widen(new)
        for step in self.steps:  # widening may add one
            self._take(step)
        if self._widened:
            names = ", ".join(model.name for model in in_order(self._widened))
            log.info("Building all published days of: %s", names)
            _drop(self._draft.db, (model.place for model in self._widened if model.is_period_model))
            failures.check(self._call(self._all_days, self._widened), self._draft)

    def record(self, ledger: Ledger, inputs: dict[date, DayInput], run: Run) -> None:
        everything = frozenset(self._models)
        ledger.record_days(days_of(s for s in self.steps if s.models == everything), inputs)
        ledger.record_models(self._models)
        for model in self.built:
            rows = "all days"
            if model.day_column:
                own = days_of(step for step in self.steps if model in step.models)
                days = self._all_days if model in self._widened else own
                rows = counted(ledger.record_build(model, days, run), "row")
            log.info("  %-24s %16s %6.2f s", model.name, rows, self._seconds.get(model.id, 0))

    def _take(self, step: Step) -> None:
        while models := step.models - self._widened:
            before = self._other_days(models, step.days)
            results = self._call(step.days, models)
            after = self._other_days(models, step.days)
            cut = [model for model in before if after[model] != before[model]]
            self._widen(cut)
            # A test may have failed only because the model had no history at that moment.
            if not cut or failures.succeeded(results):
                failures.check(results, self._draft)
                return

    def _call(self, days: Set[date], models: Set[Model]) -> list[Any]:
        """The tests of a widened model wait for its own call, so they are excluded with it."""
        workspace = self._draft.workspace
        waiting = self._widened - models
        is_all = len(models | waiting) == len(self._models)
        self._draft.close()
        results = self._dbt.build(
            workspace,
            self._project.manifest(),
            days,
            select=[] if is_all else sorted(model.selector for model in models),
            exclude=sorted(model.selector for model in waiting),
        )
        self._seconds |= {result.node.unique_id: result.execution_time for result in results}
        return results

    def _widen(self, models: Iterable[Model]) -> None:
        self._widened |= with_dependents(models, self._models)
        # Otherwise it would be built from newer input than the tables beside it.
        if self._widened and (late := frozenset(self._late - days_of(self.steps))):
            self.steps.append(Step(late, frozenset(self._models)))

    def _drop_what_cannot_be_kept(self) -> list[Model]:
        """Returns the day models that are new as such."""
        day_models = [model for model in self._models if model.day_column]
        db = self._draft.db
        ledger = Ledger(db)
        before = ledger.day_columns()
        deleted = before.keys() - {model.place for model in self._models}
        new = [model for model in day_models if before.get(model.place) != model.day_column]
        outdated = [m for m in ledger.changed_tables(self.built) if m.is_period_model]
        # Deleting every row would leave the file half empty, and in need of compacting.
        first = self.steps[0]
        emptied = first.models.intersection(day_models) if first.days >= self._history else ()
        _drop(db, [*deleted, *(model.place for model in (*new, *outdated, *emptied))])
        return new

    def _other_days(self, models: Iterable[Model], days: Set[date]) -> dict[Model, object]:
        """Each day model's columns, and its number of rows on the days that are not being built."""
        if not self._history - days:
            return {}
        found: dict[Model, object] = {}
        db = self._draft.db
        for model in models:
            if model.day_column:
                columns = [
                    (name, "number" if sql.is_number(kind) else kind)
                    for name, kind, *_ in db.execute(f"describe {model.relation}").fetchall()
                ]
                others = f"{model.relation} where not {among(model.day_column, days)}"
                found[model] = columns, sql.value(db, f"select count(*) from {others}")
        return found


def _drop(db: sql.Connection, places: Iterable[tuple[str, str]]) -> None:
    relations = "select (table_schema, table_name), table_type from information_schema.tables"
    kinds = dict(db.execute(relations).fetchall())
    for place in kinds.keys() & places:
        db.execute(f"drop {'view' if kinds[place] == 'VIEW' else 'table'} {sql.identifier(*place)}")
