"""One draft's way through dbt.

Usually that is one call. A day model that is new, has other columns, or has lost rows of other days
is *widened*: built in a last call for all published days, with all that depends on it.
"""

import logging
from collections.abc import Iterable, Set
from datetime import date
from functools import partial
from typing import Any

from daybook import sql
from daybook.days import first_day
from daybook.errors import counted
from daybook.raw.partitions import DayInput
from daybook.warehouse import failures
from daybook.warehouse.dbt import Dbt
from daybook.warehouse.engine import Engine
from daybook.warehouse.ledger import Ledger, among
from daybook.warehouse.parsed import Project
from daybook.warehouse.plan import Step, days_of, in_order
from daybook.warehouse.project import Model, with_dependents
from daybook.warehouse.versions import Draft, Pins, Run

log = logging.getLogger(__name__)


class Attempt:
    def __init__(
        self,
        draft: Draft,
        engine: Engine,
        dbt: Dbt,
        project: Project,
        steps: list[Step],
        history: Set[date],
        late: Set[date],
    ) -> None:
        """`history` is the published days, and `late` those whose input has changed."""
        self._draft, self._dbt, self._models = draft, dbt, project.models
        self._engine, self._project = engine, project
        self._history, self._late = history, late & history
        self._all_days = frozenset({*history, *days_of(steps)})
        self._widened: frozenset[Model] = frozenset()
        self._outdated: Set[Model] = set()
        """Period models that start without a table."""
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
            self._engine.drop(self._draft, [m.place for m in self._widened if m.period])
            failures.check(self._call(self._all_days, self._widened), self._draft, self._engine)

    def record(self, ledger: Ledger, inputs: dict[date, DayInput], run: Run) -> None:
        everything = frozenset(self._models)
        ledger.record_days(days_of(s for s in self.steps if s.models == everything), inputs)
        ledger.record_models(self._models)
        day_models = [model for model in self.built if model.day_column]
        answers = self._engine.ask(self._draft, list(map(self._rows_by_day, day_models)))
        counts = {model: answer.rows for model, answer in zip(day_models, answers, strict=True)}
        for model in self.built:
            rows = "all days"
            if model.day_column:
                ledger.record_build(model, self._days_built(model), run, counts[model])
                rows = counted(sum(int(count or 0) for _, count in counts[model]), "row")
            log.info("  %-24s %16s %6.2f s", model.name, rows, self._seconds.get(model.id, 0))

    def finish(self) -> Pins | None:
        return self._engine.finish(self._draft, {m: self._days_built(m) for m in self._models})

    def _days_built(self, model: Model) -> Set[date]:
        if model in self._widened:
            return self._all_days
        return {day for step in self.steps if model in step.models for day in step.days}

    def _rows_by_day(self, model: Model) -> str:
        return f"""
            select cast({model.day_column} as date) as day, count(*) as row_count
            from {self._engine.relation(model)}
            where {among(str(model.day_column), self._days_built(model))} group by 1
        """

    def _take(self, step: Step) -> None:
        while models := step.models - self._widened:
            before = self._other_days(models, step.days)
            results = self._call(step.days, models)
            after = self._other_days(models, step.days)
            cut = [model for model in before if after[model] != before[model]]
            self._widen(cut)
            # A test may have failed only because the model had no history at that moment.
            if not cut or failures.succeeded(results):
                failures.check(results, self._draft, self._engine)
                return

    def _call(self, days: Set[date], models: Set[Model]) -> list[Any]:
        """The tests of a widened model wait for its own call, so they are excluded with it."""
        workspace = self._draft.workspace
        waiting = self._widened - models
        is_all = len(models | waiting) == len(self._models)
        run_dbt = partial(
            self._dbt.build,
            workspace,
            days=days,
            select=[] if is_all else sorted(model.selector for model in models),
            exclude=sorted(model.selector for model in waiting),
        )
        results = self._engine.build(self._draft, self._project.manifest(), run_dbt)
        self._seconds |= {result.node.unique_id: result.execution_time for result in results}
        return results

    def _widen(self, models: Iterable[Model]) -> None:
        self._widened |= with_dependents(models, self._models)
        # Otherwise it would be built from newer input than the tables beside it.
        if self._widened and (late := frozenset(self._late - days_of(self.steps))):
            self.steps.append(Step(late, frozenset(self._models)))

    def _drop_what_cannot_be_kept(self) -> list[Model]:
        """Returns the day models that are new as such."""
        ledger, first = Ledger(self._draft.db), self.steps[0]
        before = ledger.day_columns()
        deleted = before.keys() - {model.place for model in self._models}
        new = [m for m in self._models if m.day_column and before.get(m.place) != m.day_column]
        self._outdated = {model for model in ledger.changed_tables(self.built) if model.period}
        dropped = [*new, *self._outdated]
        if first.days >= self._history:
            # Deleting every row would leave the file half empty, and in need of compacting.
            day_models = {model for model in first.models.difference(dropped) if model.day_column}
            shapes = self._shapes(day_models, first.days)
            dropped += [model for model, (_, others) in shapes.items() if not others]
        self._engine.drop(self._draft, [*deleted, *(model.place for model in dropped)])
        return new

    def _other_days(self, models: Set[Model], days: Set[date]) -> dict[Model, tuple[object, int]]:
        return self._shapes(models - self._outdated, days) if self._history - days else {}

    def _shapes(self, models: Set[Model], days: Set[date]) -> dict[Model, tuple[object, int]]:
        """Of each day or period model, its columns and its rows that these days have no part in."""
        dated, queries = [model for model in models if model.day_column or model.period], []
        for model in dated:
            dates = {first_day(model.period, day) for day in days} if model.period else days
            table, built = (
                self._engine.relation(model),
                among(str(model.day_column or model.period), dates),
            )
            queries += [
                f"select * from {table} limit 0",
                f"select count(*) from {table} where not {built}",
            ]
        answers = self._engine.ask(self._draft, queries)
        return {
            model: (
                [(name, sql.is_number(kind) or kind) for name, kind in columns.types.items()],
                int(count.rows[0][0] or 0),
            )
            for model, columns, count in zip(dated, answers[::2], answers[1::2], strict=True)
        }
