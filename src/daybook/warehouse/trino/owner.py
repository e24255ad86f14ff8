"""A build drops and replaces what it finds in its schemas, so they must be this workspace's."""

import secrets
from contextlib import suppress
from pathlib import Path

from daybook import disk
from daybook.errors import DaybookError, UsageError
from daybook.sql import identifier, literal
from daybook.warehouse.trino.cluster import Cluster


def claim(cluster: Cluster, token_file: Path) -> bool:
    """Returns whether the schemas were unused until now. A backup has no token."""
    marker, owner = cluster.table("main", "daybook_owner"), None
    token = token_file.read_text().strip() if token_file.exists() else secrets.token_hex(8)
    with suppress(DaybookError):
        [[owner]] = cluster.run(f"select token from {marker}")
    if owner == token:
        return False
    if owner:
        raise UsageError(
            f"The schema {cluster.schema} belongs to another workspace. Name another in "
            f"warehouse.url.\nIf this one is to take its place, put {owner} in {token_file}."
        )

    draft = cluster.schema_of("main", is_draft=True)
    schemas = [(cluster.catalog, cluster.schema), (cluster.catalog, draft), cluster.raw_schema]
    for catalog, schema in schemas:
        tables = identifier(catalog, "information_schema", "tables")
        if cluster.run(f"select 1 from {tables} where table_schema = {literal(schema)} limit 1"):
            raise UsageError(
                f"{catalog}.{schema} has tables that are not Daybook's. "
                "Name another schema in warehouse.url."
            )
    token_file.parent.mkdir(exist_ok=True)
    disk.replace_file(token_file, f"{token}\n".encode())
    cluster.run(f"create schema if not exists {identifier(draft)}")
    cluster.run(f"create view {marker} as select {literal(token)} as token")
    return True
