"""The ledger: the schema `daybook`, published in the same file as the tables that it describes."""

import json
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from datetime import UTC, date, datetime

from daybook.days import now, ranges_of
from daybook.raw.partitions import DayInput
from daybook.sql import Connection, insert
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
    create table if not exists daybook.logic (logic_hash varchar, parts varchar);
    create table if not exists daybook.states (day date, state varchar);
"""


@dataclass(frozen=True)
class Build:
    """One day model on one day."""

    model: str
    rows: int
    at: datetime
    run: str
    logic: dict[str, str]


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

    def days(self) -> dict[date, tuple[str, str | None]]:
        """Each published day's state when it was built, and what it lacked."""
        rows = self._db.execute("select day, state, lacking from daybook.days").fetchall()
        return {day: (state, lacking) for day, state, lacking in rows}

    def stale_models(self, models: Iterable[Model]) -> dict[date, frozenset[Model]]:
        """For each day that has any, the day models that were not built with their logic of now."""
        by_name = {model.name: model for model in models if model.day_column}
        rows = self._db.execute(
            """
            select day, list(model) from daybook.days
            cross join (
                select unnest($names::varchar[]) as model, unnest($hashes::varchar[]) as logic_hash
            )
            anti join daybook.ledger using (day, model, logic_hash)
            group by day
            """,
            {"names": list(by_name), "hashes": [model.logic_hash for model in by_name.values()]},
        ).fetchall()
        return {day: frozenset(by_name[name] for name in names) for day, names in rows}

    def changed_tables(self, models: Iterable[Model]) -> frozenset[Model]:
        """The models that are not day models, and are new or changed."""
        built = dict(self._db.execute("select model, logic_hash from daybook.models").fetchall())
        return frozenset(
            each
            for each in models
            if not each.day_column and built.get(each.name) != each.logic_hash
        )

    def builds(self) -> dict[date, list[Build]]:
        parts = self._db.execute("select logic_hash, parts from daybook.logic").fetchall()
        logic = {digest: json.loads(text) for digest, text in parts}
        rows = self._db.execute("""
            select day, model, rows, epoch(built_at), run_id, logic_hash
            from daybook.ledger order by model
        """).fetchall()
        builds: dict[date, list[Build]] = {}
        for day, model, count, at, run, digest in rows:
            build = Build(model, count, datetime.fromtimestamp(at, UTC), run, logic[digest])
            builds.setdefault(day, []).append(build)
        return builds

    def record_states(self, states: dict[date, str]) -> None:
        self._db.execute("delete from daybook.states")
        insert(self._db, "daybook.states", [{"day": str(d), "state": s} for d, s in states.items()])

    def record_days(self, days: Set[date], inputs: dict[date, DayInput]) -> None:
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
        insert(self._db, "daybook.days", rows)

    def record_models(self, models: list[Model]) -> None:
        logic = [
            {"logic_hash": each.logic_hash, "parts": json.dumps(each.logic)} for each in models
        ]
        insert(self._db, "daybook.logic", logic)
        self._db.execute(
            """
            create or replace table daybook.logic as select distinct * from daybook.logic
            where logic_hash in (select logic_hash from daybook.ledger) or logic_hash in ?
            """,
            [[model.logic_hash for model in models]],
        )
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
        insert(self._db, "daybook.models", rows)
        self._db.execute("""
            delete from daybook.ledger where model not in (
                select model from daybook.models where day_column is not null
            )
        """)

    def record_build(
        self, model: Model, days: Set[date], run: Run, counts: Iterable[Sequence[str | None]]
    ) -> None:
        """Note that a day model was built for these days, and its number of rows on each."""
        entries = f"daybook.ledger where model = $model and {among('day', days)}"
        self._db.execute(f"delete from {entries}", {"model": model.name})
        self._db.execute(
            f"""
            insert into daybook.ledger
            select day, $model, input_hash, $logic, coalesce(pair[2]::bigint, 0), $at, $run
            from daybook.days
            left join unnest(from_json($counts, '[["varchar"]]')) as counts (pair)
                on day = pair[1]::date
            where {among("day", days)}
            """,
            {"model": model.name, "logic": model.logic_hash, "at": now(), "run": run.id}
            | {"counts": json.dumps(list(counts))},
        )


def among(column: str, days: Set[date]) -> str:
    """SQL that is true for these days."""
    bounds = (
        f"{column} >= date '{r.start}' and {column} < date '{r.end}'" for r in ranges_of(days)
    )
    return f"({' or '.join(bounds) or 'false'})"
