"""Telling the user why dbt failed: the model, and the rows that broke the test."""

import logging
from contextlib import chdir
from typing import Any

import duckdb

from daybook.errors import DaybookError, counted
from daybook.warehouse.versions import Draft

log = logging.getLogger(__name__)

_ROWS_SHOWN = 5
_FAILED = ("error", "fail", "runtime error", "partial success")


class BuildError(DaybookError):
    """dbt could not build a model, or a test failed."""


def succeeded(results: list[Any]) -> bool:
    return not any(result.status in (*_FAILED, "skipped") for result in results)


def check(results: list[Any], draft: Draft) -> None:
    for result in results:
        if result.status == "warn":
            log.warning("The test %s warns: %s", result.node.name, result.message)
    if not succeeded(results):
        problems = [_explain(result, draft) for result in results if result.status in _FAILED]
        raise BuildError("\n\n".join(problems) or "dbt skipped part of the build.")


def _explain(result: Any, draft: Draft) -> str:
    node = result.node
    if result.status != "fail":
        return f"{node.name} ({node.original_file_path}) failed:\n{result.message}"
    tested = [node.attached_node] if getattr(node, "attached_node", None) else node.depends_on.nodes
    names = ", ".join(key.split(".", 2)[2] for key in tested)
    return (
        f"The test {node.name} on {names} failed, with {counted(result.failures, 'row')} "
        f"({node.original_file_path}):\n{_failing_rows(node.compiled_code, draft)}"
    )


def _failing_rows(query: str, draft: Draft) -> str:
    # The raw days' paths are relative to the dbt project.
    with chdir(draft.workspace.dbt_project), draft.connect() as db:
        try:
            rows = db.sql(query).limit(_ROWS_SHOWN).project("cast(columns(*) as varchar)")
            names, found = rows.columns, rows.fetchall()
        except duckdb.Error as error:
            return f"  Its rows cannot be shown: {error}"
    described = (
        ", ".join(f"{n}={'NULL' if v is None else v}" for n, v in zip(names, row, strict=True))
        for row in found
    )
    return "\n".join(f"  {row}" for row in described)
