"""Reading the published version."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from daybook import sql
from daybook.errors import DaybookError
from daybook.warehouse.versions import Version, current
from daybook.workspace import Workspace

TABLES = """
    select if(schema_name = 'main', '', schema_name || '.') || table_name as "table", description
    from daybook.models order by 1
"""


@contextmanager
def reading(workspace: Workspace, version: Version | None = None) -> Iterator[sql.Connection]:
    """A read-only connection. It keeps its version, whatever is published meanwhile."""
    version = version or current(workspace)
    try:
        with sql.connect(version.database, read_only=True) as db:
            yield db
    except duckdb.Error as error:
        raise DaybookError(str(error)) from None
