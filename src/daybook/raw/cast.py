"""From staged text to a dataset's types. A row with a value that cannot be read gets no day."""

from dataclasses import dataclass, replace
from datetime import datetime

from daybook.datasets import ADDED_COLUMNS, Column
from daybook.days import EARLIEST_DAY
from daybook.errors import InputError, counted
from daybook.raw import numbers
from daybook.raw.read.delimited import true_row
from daybook.raw.settle import Settled
from daybook.raw.stage import Stage
from daybook.raw.times import Clock, Pattern
from daybook.sql import identifier, literal, value

_LATEST_DAY = "2199-12-31"


@dataclass(frozen=True)
class Cast:
    """The SQL that reads some of a stage's tables, all settled alike."""

    stage: Stage
    tables: list[int]
    source_name: str
    patterns: dict[Column, list[Pattern]]
    settled: Settled
    clock: Clock
    asked_by: Clock | None
    """For a fetch: the day rule of the table `asked`. Rows on days that it lacks are left out."""

    def rows(self) -> str:
        dataset = self.stage.dataset
        is_sound = " and ".join(f"not ({check})" for check, _, _ in self._checks())
        columns = ", ".join(map(identifier, [*dataset.names, *ADDED_COLUMNS]))
        rows = f"""
            select _table, if({is_sound}, {self.clock.day("_local")}, null) as _day, {columns}
            {", _asked_day" if self.asked_by else ""}
            from ({self._typed()})
        """
        if self.asked_by is None:
            return rows
        return f"""
            select * exclude (_asked_day) from ({rows})
            where _day is null or (_table, _asked_day) in (select (_table, day) from asked)
        """

    def spans(self) -> dict[int, tuple[datetime, datetime]]:
        """Each table's first and last time, rows outside the asked days included."""
        query = f"select _table, min(_local), max(_local) from ({self._typed()}) group by 1"
        found = self.stage.db.execute(f"{query} having count(_local) > 0").fetchall()
        return {table: (first, last) for table, first, last in found}

    def refusal(self, table: int) -> InputError | None:
        """Why a table has rows with no day, or None if the one such row is its closing total."""
        stage, checks = self.stage, self._checks()
        typed = replace(self, tables=[table])._typed()
        first_failed = " ".join(f"when {check} then {n}" for n, (check, _, _) in enumerate(checks))
        texts = ", ".join(text for _, text, _ in checks)
        row, failed, text, total = stage.db.execute(f"""
            select min(source_row), arg_min(failed, source_row),
                arg_min_null([{texts}][failed + 1], source_row), count(*)
            from (select *, case {first_failed} end as failed from ({typed}))
            where failed is not null
        """).fetchall()[0]
        if total == 1 and self._is_closing_total(typed, row):
            return None
        problem = checks[failed][2].replace("«value»", f'"{str(text)[:60]}"')
        others = f" {counted(total - 1, 'more row')} cannot be read either." if total > 1 else ""
        where = f"{stage.tables[table].label}, row {true_row(stage.tables[table], row)}"
        return InputError(f"{where}{problem}{others}")

    def _typed(self) -> str:
        stage = self.stage
        values, joins = [], []
        for position, column in enumerate(stage.dataset.columns):
            text = stage.texts.get(column, "null")
            sql = self._value(column, f"_text{position}") if column in stage.texts else "null"
            values.append(f"cast({sql} as {column.type}) as {identifier(column.name)}")
            if column.kind == "number" and column in stage.texts:
                exact = numbers.read_as(column, self.settled.decimal)
                joins.append(
                    f"left join (select text, {exact} as _text{position}_number from numbers) "
                    f"as n{position} on n{position}.text = {text}"
                )
        texts = (f"{text} as {self._text(column)}" for column, text in stage.texts.items())
        asked_day = self.asked_by.day(self._local(self.asked_by)) if self.asked_by else "null"
        keys, cells = ", ".join(map(literal, stage.unmapped)), ", ".join(stage.unmapped.values())
        return f"""
            select *, {", ".join(values)} from (
                select _table, overflow as _overflow, {", ".join(texts)},
                    {self._local(self.clock)} as _local, {asked_day} as _asked_day,
                    {literal(self.source_name)} as source_name,
                    label as source_file,
                    cells.rowid - row_zero as source_row,
                    cast({f"map([{keys}], [{cells}])" if keys else "null"}
                        as {ADDED_COLUMNS["unmapped"]}) as unmapped
                    {", columns('_number$')" if joins else ""}
                from cells join tables using (_table) {" ".join(joins)}
                where _table in ({", ".join(map(str, self.tables))})
            )
        """

    def _text(self, column: Column) -> str:
        return f"_text{self.stage.dataset.columns.index(column)}"

    def _local(self, clock: Clock) -> str:
        column = self.stage.time_column
        return self._time(column, self.stage.texts[column], clock)

    def _time(self, column: Column, text: str, clock: Clock) -> str:
        order = dict(self.settled.orders).get(column)
        readings = [clock.local(p, text) for p in self.patterns[column] if p.order in ("", order)]
        return f"coalesce({', '.join([*readings, 'cast(null as timestamp)'])})"

    def _value(self, column: Column, text: str) -> str:
        if column.kind == "time":
            is_own = column == self.stage.time_column
            local = "_local" if is_own else self._time(column, text, self.clock)
            return self.clock.day(local) if column.type == "date" else local
        if column.kind == "number":
            is_plain = f"regexp_full_match({text}, {numbers.plain_for(column)})"
            return f"if({is_plain}, try_cast({text} as {column.type}), {text}_number)"
        if column.kind == "boolean":
            return f"try_cast({text} as boolean)"
        if column.name.endswith("_id"):
            # A tool that took the id for a number wrote 17850.0, or lost digits in 1.23457E+11.
            return rf"""case
                when '.' not in {text} then {text}
                when regexp_full_match({text}, '\d+\.0') then {text}[:-3]
                when not regexp_full_match({text}, '\d\.\d+[eE]\+\d+') then {text}
            end"""
        return text

    def _checks(self) -> list[tuple[str, str, str]]:
        """For each way that a row can be wrong: the SQL test, the text at fault, and the words."""
        stage = self.stage
        checks = [
            (
                "coalesce(trim(_overflow), '') <> ''",
                "_overflow",
                " does not fit the header: «value» belongs to no column.",
            )
        ]
        for column in stage.texts:
            if column.kind != "text" or column.name.endswith("_id"):
                text = self._text(column)
                failed = f"{text} is not null and {identifier(column.name)} is null"
                words = f', column "{stage.headers[column]}": «value» {_expectation(column)}'
                checks.append((failed, text, words))
        for group in stage.dataset.required:
            filled = [column for column in stage.texts if column.name in group]
            headers = " or ".join(f'"{stage.headers[column]}"' for column in filled)
            values = ", ".join(identifier(column.name) for column in filled)
            checks.append(
                (f"coalesce({values}) is null", "''", f", column {headers}: it is empty.")
            )
        checks.append(
            (
                f"_local not between '{EARLIEST_DAY}' and '{_LATEST_DAY}'",
                self._text(stage.time_column),
                f', column "{stage.headers[stage.time_column]}": «value» is not from 1980 to 2199.',
            )
        )
        return checks

    def _is_closing_total(self, typed: str, row: int) -> bool:
        """A last row with no label and no time is a total if it is the sum of a column above it."""
        sums = [
            f"nullif(sum({name}) filter (where source_row = {row}), 0) "
            f"= sum({name}) filter (where source_row < {row})"
            for name in (identifier(column.name) for column in self.stage.columns("number"))
        ]
        is_total = f"""
            select max(source_row) = {row} and count(*) > 2
                and count({self._text(self.stage.time_column)}) = count(*) - 1
                and ({" or ".join(sums) or "false"})
            from ({typed})
        """
        return bool(value(self.stage.db, is_total))


def _expectation(column: Column) -> str:
    if column.kind == "number":
        return f"is not a number that fits {column.type}."
    if column.kind == "time":
        return "is not a date. If it is one, set the source's `date_format`."
    if column.kind == "boolean":
        return "is not true or false."
    return "is an id that a spreadsheet has rounded. Export it as text."
