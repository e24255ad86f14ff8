"""Tables that no input can make again, such as dbt's snapshots, outlive a fresh start."""

import logging
from collections.abc import Iterable

import duckdb

from daybook import sql
from daybook.errors import DaybookError
from daybook.warehouse.project import Model
from daybook.warehouse.versions import Draft, Version, previous

log = logging.getLogger(__name__)


def inherit(draft: Draft, version: Version, models: Iterable[Model]) -> list[Model]:
    """Copy them into a draft that is not built upon this version. Returns those that it had."""
    wanted, db = [model for model in models if model.is_history], draft.db
    if not wanted:
        return []
    if not version.database.exists():
        if not version.before:
            return []
        version = previous(draft.workspace, version)
    tables = "select schema_name, table_name from duckdb_tables() where database_name = 'earlier'"
    try:
        db.execute(f"attach {sql.literal(version.database)} as earlier (read_only)")
        present = set(db.execute(tables).fetchall())
        found = [model for model in wanted if model.place in present]
        for model in found:
            log.info("The rows of %s are carried over from version %s.", model.name, version.id)
            table = sql.identifier(*model.place)
            db.execute(f"create schema if not exists {sql.identifier(model.schema)}")
            db.execute(f"create table {table} as from earlier.{table}")
        db.execute("detach earlier")
    except duckdb.Error as error:
        raise DaybookError(
            f"Version {version.id} has rows that no input holds, and cannot be read: {error}\n"
            "If it is damaged, `daybook rollback` goes on from the one before."
        ) from None
    return found
