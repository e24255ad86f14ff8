"""Telling the user why dbt failed: the model, and the rows that broke the test."""

import json
import logging
from collections.abc import Set
from datetime import date
from typing import Any

from daybook import disk
from daybook.errors import DaybookError, counted
from daybook.warehouse.engine import Engine
from daybook.warehouse.versions import Draft
from daybook.workspace import Workspace

log = logging.getLogger(__name__)

_ROWS_SHOWN = 5
_FAILED = ("error", "fail", "runtime error", "partial success")


class BuildError(DaybookError):
    """dbt could not build a model, or a test failed."""


def failed_days(workspace: Workspace) -> dict[date, str]:
    """The days whose last build was refused, and why. They are in no version, so kept beside."""
    path = workspace.data / "versions" / "failures.json"
    failures = json.loads(path.read_bytes()) if path.exists() else {}
    return {date.fromisoformat(day): why for why, days in failures.items() for day in days}


def record_attempt(workspace: Workspace, days: Set[date], failure: str | None) -> None:
    """The caller holds the writer's lock."""
    before = failed_days(workspace)
    after = {day: why for day, why in before.items() if day not in days}
    after |= dict.fromkeys(days, failure) if failure else {}
    if after != before:
        by_reason: dict[str, list[str]] = {}
        for day, why in sorted(after.items()):
            by_reason.setdefault(why, []).append(str(day))
        (folder := workspace.data / "versions").mkdir(exist_ok=True)
        disk.replace_file(folder / "failures.json", json.dumps(by_reason, indent=1).encode())


def succeeded(results: list[Any]) -> bool:
    return not any(result.status in (*_FAILED, "skipped") for result in results)


def check(results: list[Any], draft: Draft, engine: Engine) -> None:
    for result in results:
        disk.check_space(result.message)
        if result.status == "warn":
            log.warning("The test %s warns: %s", result.node.name, result.message)
    if not succeeded(results):
        problems = [
            _explain(result, draft, engine) for result in results if result.status in _FAILED
        ]
        raise BuildError("\n\n".join(problems) or "dbt skipped part of the build.")


def _explain(result: Any, draft: Draft, engine: Engine) -> str:
    node = result.node
    if result.status != "fail":
        return f"{node.name} ({node.original_file_path}) failed:\n{result.message}"
    tested = [node.attached_node] if getattr(node, "attached_node", None) else node.depends_on.nodes
    names = ", ".join(key.split(".", 2)[2] for key in tested)
    return (
        f"The test {node.name} on {names} failed, with {counted(result.failures, 'row')} "
        f"({node.original_file_path}):\n{_failing_rows(node.compiled_code, draft, engine)}"
    )


def _failing_rows(query: str, draft: Draft, engine: Engine) -> str:
    try:
        [answer] = engine.ask(draft, [f"select * from (\n{query}\n) limit {_ROWS_SHOWN}"])
    except DaybookError as error:
        return f"  Its rows cannot be shown: {error}"
    described = (
        ", ".join(
            f"{n}={'NULL' if v is None else v}" for n, v in zip(answer.types, row, strict=False)
        )
        for row in answer.rows
    )
    return "\n".join(f"  {row}" for row in described)
