"""Reading the published version."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from daybook import sql
from daybook.errors import DaybookError
from daybook.workspace import Workspace

TABLES = """
    select if(schema_name = 'main', '', schema_name || '.') || table_name as "table", description
    from daybook.models order by 1
"""


@contextmanager
def reading(workspace: Workspace) -> Iterator[sql.Connection]:
    """A read-only connection. It keeps its version, whatever is published meanwhile."""
    if not workspace.warehouse.exists():
        raise DaybookError("Nothing has been published yet. Run `daybook backfill` first.")
    try:
        with sql.connect(workspace.warehouse.resolve(), read_only=True) as db:
            yield db
    except duckdb.Error as error:
        raise DaybookError(str(error)) from None
