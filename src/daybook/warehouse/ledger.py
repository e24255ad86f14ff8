"""The ledger: the schema `daybook`, published in the same file as the tables that it describes."""

import json
from datetime import date

from daybook.days import now, ranges_of
from daybook.raw.partitions import DayInput
from daybook.sql import Connection, value
from daybook.warehouse.project import Model
from daybook.warehouse.versions import Run

_SCHEMA = """
    create schema if not exists daybook;
    create table if not exists daybook.days (
        day date, state varchar, lacking varchar, input_hash varchar
    );
    create table if not exists daybook.ledger (
        day date, model varchar, input_hash varchar, logic_hash varchar,
        rows bigint, built_at timestamptz, run_id varchar
    );
    create table if not exists daybook.models (
        model varchar, schema_name varchar, table_name varchar, day_column varchar,
        description varchar, logic_hash varchar
    );
"""


class Ledger:
    def __init__(self, db: Connection) -> None:
        self._db = db

    def create(self) -> None:
        self._db.execute(_SCHEMA)

    def input_hashes(self) -> dict[date, str]:
        """Every published day, with the hash of the input that it was built from."""
        return dict(self._db.execute("select day, input_hash from daybook.days").fetchall())

    def day_columns(self) -> dict[tuple[str, str], str | None]:
        """By schema and table, for all that the last build made."""
        rows = self._db.execute("select schema_name, table_name, day_column from daybook.models")
        return {(schema, table): column for schema, table, column in rows.fetchall()}

    def record_days(self, days: set[date], inputs: dict[date, DayInput]) -> None:
        """A built day that has no input is not, or is no longer, a published day."""
        rows = [
            {
                "day": str(day),
                "state": given.state,
                "lacking": "; ".join(given.lacking) or None,
                "input_hash": given.hash,
            }
            for day in sorted(days)
            if (given := inputs.get(day))
        ]
        self._db.execute(f"delete from daybook.days where {among('day', days)}")
        self._insert("daybook.days", rows)

    def record_models(self, models: list[Model]) -> None:
        self._db.execute("delete from daybook.models")
        rows = [
            {
                "model": model.name,
                "schema_name": model.schema,
                "table_name": model.table,
                "day_column": model.day_column,
                "description": model.description,
                "logic_hash": model.logic_hash,
            }
            for model in models
        ]
        self._insert("daybook.models", rows)
        self._db.execute("""
            delete from daybook.ledger where model not in (
                select model from daybook.models where day_column is not null
            )
        """)

    def record_build(self, model: Model, days: set[date], run: Run) -> int:
        """Note that a day model was built for these days. Returns its rows on them."""
        entries = f"daybook.ledger where model = $model and {among('day', days)}"
        self._db.execute(f"delete from {entries}", {"model": model.name})
        self._db.execute(
            f"""
            insert into daybook.ledger
            select day, $model, input_hash, $logic, coalesce(rows, 0), $at, $run
            from daybook.days
            left join (
                select cast({model.day_column} as date) as day, count(*) as rows
                from {model.relation} where {among(str(model.day_column), days)} group by 1
            ) using (day)
            where {among("day", days)}
            """,
            {"model": model.name, "logic": model.logic_hash, "at": now(), "run": run.id},
        )
        return int(value(self._db, f"select sum(rows) from {entries}", {"model": model.name}) or 0)

    def _insert(self, table: str, rows: list[dict[str, str | None]]) -> None:
        """As one JSON value: binding rows one at a time is slow."""
        if rows:
            shape = json.dumps([dict.fromkeys(rows[0], "varchar")])
            self._db.execute(
                f"insert into {table} by name "
                f"select unnest(from_json($rows, '{shape}'), recursive := true)",
                {"rows": json.dumps(rows)},
            )


def among(column: str, days: set[date]) -> str:
    """SQL that is true for these days."""
    bounds = (f"{column} >= '{r.start}' and {column} < '{r.end}'" for r in ranges_of(days))
    return f"({' or '.join(bounds) or 'false'})"
