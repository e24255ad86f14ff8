"""Opening DuckDB, and quoting what cannot be a bound parameter."""

from pathlib import Path
from typing import Any

import duckdb

Connection = duckdb.DuckDBPyConnection


def connect(path: Path | None = None, *, read_only: bool = False, **settings: Any) -> Connection:
    """A connection whose results do not depend on the machine, and that downloads nothing."""
    config = {"autoinstall_known_extensions": False, **settings}
    db = duckdb.connect(path or ":memory:", read_only=read_only, config=config)
    db.execute("set timezone = 'UTC'; set enable_progress_bar = false")
    return db


def value(db: Connection, query: str, parameters: object = None) -> Any:
    """The first column of the first row, or None if there is no row."""
    rows = db.execute(query, parameters).fetchall()
    return rows[0][0] if rows else None


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def identifier(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)
