"""A build drops and replaces what it finds in its schemas, so they must be this workspace's."""

import secrets
from contextlib import suppress
from pathlib import Path

from daybook import disk
from daybook.errors import DaybookError, UsageError
from daybook.raw.index import fingerprint
from daybook.sql import identifier, literal
from daybook.warehouse.trino.cluster import Cluster


def claim(cluster: Cluster, token_file: Path) -> bool:
    """Returns whether the schemas were not its own until now.

    The mark there is made of the token and its path, so neither a backup nor a copy has it.
    """
    marker, found = cluster.table("main", "daybook_owner"), None
    token = token_file.read_text().strip() if token_file.exists() else secrets.token_hex(8)
    mark = fingerprint(token, str(token_file))
    with suppress(DaybookError):
        [[found]] = cluster.run(f"select mark from {marker}")
    if found == mark:
        return False
    if found and found != token:
        raise UsageError(
            f"The schema {cluster.schema} belongs to a workspace in another folder. Name another "
            f"in warehouse.url.\nIf this one is to take its place, put {found} in {token_file}."
        )
    if not found:
        _check_is_unused(cluster)
    token_file.parent.mkdir(exist_ok=True)
    disk.replace_file(token_file, f"{token}\n".encode())
    cluster.run(
        f"create schema if not exists {identifier(cluster.schema_of('main', is_draft=True))}"
    )
    cluster.run(f"create or replace view {marker} as select {literal(mark)} as mark")
    return True


def _check_is_unused(cluster: Cluster) -> None:
    draft = cluster.schema_of("main", is_draft=True)
    schemas = [(cluster.catalog, cluster.schema), (cluster.catalog, draft), cluster.raw_schema]
    for catalog, schema in schemas:
        tables = identifier(catalog, "information_schema", "tables")
        if cluster.run(f"select 1 from {tables} where table_schema = {literal(schema)} limit 1"):
            raise UsageError(
                f"{catalog}.{schema} has tables that are not Daybook's. "
                "Name another schema in warehouse.url."
            )
