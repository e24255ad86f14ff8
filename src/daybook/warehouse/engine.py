"""Where dbt builds. All that differs between DuckDB and Trino is behind `Engine`.

On either, a version is a DuckDB file with the ledger in it, so reading one is the same on both.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import chdir
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import duckdb

from daybook import sql
from daybook.errors import DaybookError
from daybook.warehouse.project import Model
from daybook.warehouse.versions import Draft, Pins, Version
from daybook.workspace import Workspace

if TYPE_CHECKING:
    from dbt.contracts.graph.manifest import Manifest

Place = tuple[str, str]
RunDbt = Callable[["Manifest"], list[Any]]


@dataclass(frozen=True)
class Answer:
    types: dict[str, str]
    """By column, in order."""
    rows: Sequence[Sequence[str | None]]


class Engine(Protocol):
    """In the order in which a build calls them. It holds the writer's lock throughout."""

    def profile(self) -> tuple[Path, dict[str, str]]:
        """The folder of the profiles.yml to use, and the variables that it reads."""

    def begin(self, base: Version | None) -> bool:
        """Offer the raw days, and start from the base's tables. False if it has none here."""

    def adopt(self, draft: Draft, places: Iterable[Place]) -> None:
        """Having no base, start from these tables, which are in the draft's file."""

    def drop(self, draft: Draft, places: Iterable[Place]) -> None:
        """These tables are gone, or are to be built as if for the first time."""

    def build(self, draft: Draft, manifest: "Manifest", run_dbt: RunDbt) -> list[Any]: ...

    def relation(self, model: Model) -> str: ...

    def ask(self, draft: Draft, queries: Sequence[str]) -> list[Answer]:
        """About the draft's tables, in SQL that both engines have."""

    def finish(self, draft: Draft, built: Mapping[Model, Set[date]]) -> Pins | None:
        """Given the days that were built of every model. Returns what the file does not hold."""

    def show(self, version: Version) -> None:
        """The link now leads to this version."""

    def query(self, db: sql.Connection, text: str) -> duckdb.DuckDBPyRelation:
        """A user's query on published tables that the file does not hold."""


def engine_of(workspace: Workspace) -> Engine:
    if workspace.config.warehouse.engine == "duckdb":
        return DuckDb(workspace)
    try:
        from daybook.warehouse.trino.engine import Trino
    except ModuleNotFoundError as error:
        raise DaybookError(f"Trino needs Daybook's extra `trino` installed: {error}.") from None
    return Trino(workspace)


@dataclass(frozen=True)
class DuckDb:
    """The draft's file is the whole of it."""

    workspace: Workspace

    def profile(self) -> tuple[Path, dict[str, str]]:
        return self.workspace.dbt_project, {sql.MEMORY_VARIABLE: sql.memory_limit()}

    def begin(self, base: Version | None) -> bool:
        return base is not None and base.pins is None

    def adopt(self, draft: Draft, places: Iterable[Place]) -> None:
        """They are where dbt builds."""

    def drop(self, draft: Draft, places: Iterable[Place]) -> None:
        relations = "select (table_schema, table_name), table_type from information_schema.tables"
        kinds = dict(draft.db.execute(relations).fetchall())
        for place in kinds.keys() & places:
            kind = "view" if kinds[place] == "VIEW" else "table"
            draft.db.execute(f"drop {kind} {sql.identifier(*place)}")

    def build(self, draft: Draft, manifest: "Manifest", run_dbt: RunDbt) -> list[Any]:
        draft.close()
        return run_dbt(manifest)

    def relation(self, model: Model) -> str:
        return sql.identifier(*model.place)

    def ask(self, draft: Draft, queries: Sequence[str]) -> list[Answer]:
        def answer(query: str) -> Answer:
            found = draft.db.sql(query)
            types = dict(zip(found.columns, map(str, found.types), strict=True))
            return Answer(types, [*found.project("cast(columns(*) as varchar)").fetchall()])

        try:
            with chdir(self.workspace.dbt_project):  # the raw days' paths are relative to it
                return list(map(answer, queries))
        except duckdb.Error as error:
            raise DaybookError(str(error)) from None

    def finish(self, draft: Draft, built: Mapping[Model, Set[date]]) -> None:
        return None

    def show(self, version: Version) -> None:
        """The link is all that readers go by."""

    def query(self, db: sql.Connection, text: str) -> duckdb.DuckDBPyRelation:
        raise DaybookError(
            "The published version was built on Trino, which has this table. "
            "`daybook backfill --no-fetch` builds it here."
        )
