"""Calling dbt in this process. Importing it takes seconds, so only a build does."""

import json
import logging
import os
import pickle
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field, fields
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from daybook import disk
from daybook.days import ranges_of
from daybook.errors import DaybookError
from daybook.warehouse.engine import engine_of
from daybook.workspace import Workspace

if TYPE_CHECKING:
    from dbt.cli.main import dbtRunnerResult
    from dbt.contracts.graph.manifest import Manifest

log = logging.getLogger(__name__)

TARGET = "draft"
INTERVAL_VARS = ("data_interval_start", "data_interval_end", "data_interval_gaps")

# These would let a build skip tests, or rows, and still be published.
_OVERRULED_SETTINGS = (
    *("FULL_REFRESH", "EMPTY", "SAMPLE", "DEFER", "FAVOR_STATE", "INDIRECT_SELECTION"),
    *("RESOURCE_TYPES", "EXCLUDE_RESOURCE_TYPES", "STORE_FAILURES"),
)


@dataclass(frozen=True)
class Call:
    """One `dbt build` on the draft."""

    workspace: Workspace
    manifest: "Manifest"
    vars: dict[str, Any]
    select: Sequence[str] = ()
    exclude: Sequence[str] = ()

    @property
    def flags(self) -> list[str]:
        """All but the command and its vars."""
        return [
            *_project_flags(self.workspace),
            *("--exclude-resource-type", "unit_test"),
            *(("--select", *self.select) if self.select else ()),
            *(("--exclude", *self.exclude) if self.exclude else ()),
        ]

    def invoke(self, arguments: list[str]) -> "dbtRunnerResult":
        """With the parsed project handed over, new vars do not make dbt parse it again."""
        return _invoke(self.workspace, arguments, self.manifest)


Runner = Callable[[Call], "dbtRunnerResult"]


def run_directly(call: Call) -> "dbtRunnerResult":
    return call.invoke(["build", "--vars", json.dumps(call.vars), *call.flags])


@dataclass(frozen=True)
class Dbt:
    """A way to run dbt, and any vars of the caller's own."""

    runner: Runner = run_directly
    vars: dict[str, Any] = field(default_factory=dict)

    def parse(self, workspace: Workspace, *, reuse: bool = True) -> "Manifest":
        """Without the interval, so that dbt's partial parse serves every run."""
        arguments = ["parse", "--vars", json.dumps(self.vars), *_project_flags(workspace)]
        result = _invoke(workspace, arguments + ([] if reuse else ["--no-partial-parse"]), None)
        if not result.success:
            raise DaybookError(f"dbt cannot parse the project:\n{result.exception}")
        manifest = cast("Manifest", result.result)
        # A parsed seed remembers its folder, which is wrong once the workspace has moved.
        folders = {getattr(node, "root_path", None) for node in manifest.nodes.values()} - {None}
        project = workspace.dbt_project.resolve()
        if reuse and not all(Path(str(each)).resolve().is_relative_to(project) for each in folders):
            return self.parse(workspace, reuse=False)
        return manifest

    def build(
        self,
        workspace: Workspace,
        manifest: "Manifest",
        days: Set[date],
        *,
        select: Sequence[str] = (),
        exclude: Sequence[str] = (),
    ) -> list[Any]:
        """Returns dbt's result for each node. The manifest is spent: dbt compiles into it."""
        result = self.runner(Call(workspace, manifest, self.vars | interval(days), select, exclude))
        if result.exception:
            raise DaybookError(f"dbt failed:\n{result.exception}")
        return list(getattr(result.result, "results", []))


def load_dbt() -> None:
    import dbt.adapters.duckdb
    import dbt.cli.main  # noqa: F401


def freeze(manifest: "Manifest") -> bytes:
    """By the fields' names: a manifest pickled whole comes back with its fields mixed up."""
    names = (each.name for each in fields(manifest) if not each.name.startswith("_"))
    return pickle.dumps({name: getattr(manifest, name) for name in names})


def thaw(frozen: bytes) -> "Manifest":
    from dbt.contracts.graph.manifest import Manifest

    return Manifest(**pickle.loads(frozen))


def write_docs(workspace: Workspace, folder: Path) -> Path:
    """dbt's docs and lineage as one file, from the project alone: no database is opened."""
    flags = [*_project_flags(workspace, "dev", folder), "--write-json"]
    for command in (["parse"], ["docs", "generate", "--static", "--no-compile", "--empty-catalog"]):
        if not (result := _invoke(workspace, command + flags, None)).success:
            raise DaybookError(f"dbt cannot write its docs:\n{result.exception}")
    return folder / "static_index.html"


def interval(days: Set[date]) -> dict[str, Any]:
    """The vars that make `in_interval` true for exactly these days."""
    ranges = ranges_of(days)
    start, end, gaps = INTERVAL_VARS
    between = [[str(earlier.end), str(later.start)] for earlier, later in pairwise(ranges)]
    return {start: str(ranges[0].start), end: str(ranges[-1].end)} | (
        {gaps: between} if between else {}
    )


def _project_flags(workspace: Workspace, target: str = TARGET, to: Path | None = None) -> list[str]:
    project, artifacts = str(workspace.dbt_project), to or workspace.data / "dbt" / target
    profiles = str(engine_of(workspace).profile()[0]) if target == TARGET else project
    return [
        *("--project-dir", project, "--profiles-dir", profiles, "--target", target),
        *("--target-path", str(artifacts), "--log-path", str(artifacts)),
        *("--log-level", "none", "--log-level-file", "info", "--no-use-colors", "--no-write-json"),
        "--no-send-anonymous-usage-stats",
    ]


def _invoke(
    workspace: Workspace, arguments: list[str], manifest: "Manifest | None"
) -> "dbtRunnerResult":
    from dbt.adapters.duckdb.connections import DuckDBConnectionManager
    from dbt.cli.main import dbtRunner

    errors: list[str] = []

    def note_error(event: Any) -> None:
        """An ephemeral model has no result, so its error is nowhere else."""
        if event.info.name == "RunResultError" and event.data.node_info.materialized == "ephemeral":
            errors.append(event.data.msg)

    try:
        # The paths of the draft and of the raw days are relative to the project.
        with chdir(workspace.dbt_project), _with_settings(engine_of(workspace).profile()[1]):
            result = dbtRunner(manifest, callbacks=[_report_progress, note_error]).invoke(arguments)
    finally:
        # dbt-duckdb keeps its connection, and with it the lock on the draft.
        DuckDBConnectionManager.close_all_connections()  # type: ignore[no-untyped-call]
    # dbt catches everything, also Ctrl-C and Airflow's time-outs.
    if result.exception and not isinstance(result.exception, Exception):
        raise result.exception
    disk.check_space(result.exception)
    if errors:
        raise DaybookError("\n".join(errors))
    return result


@contextmanager
def _with_settings(own: dict[str, str]) -> Iterator[None]:
    names = [prefix + name for name in _OVERRULED_SETTINGS for prefix in ("DBT_", "DBT_ENGINE_")]
    hidden = {name: os.environ.pop(name) for name in (*names, *own) if name in os.environ}
    os.environ.update(own)
    try:
        yield
    finally:
        for name in own:
            del os.environ[name]
        os.environ.update(hidden)


def _report_progress(event: Any) -> None:
    if event.info.name == "LogStartLine" and "model" in event.data.description:
        node = event.data.node_info.node_name
        log.debug("Building %s (%d of %d)", node, event.data.index, event.data.total)
    elif event.info.name == "JinjaLogInfo":
        log.info("%s", event.info.msg)
