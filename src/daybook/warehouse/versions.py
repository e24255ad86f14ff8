"""Drafts and versions. Publishing is the flip of one link, and nothing before it is seen."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from daybook import disk, sql
from daybook.days import now
from daybook.errors import DaybookError, UsageError
from daybook.workspace import Workspace

KEPT_VERSIONS = 3
# Views name their catalog, which DuckDB takes from the file's stem.
_DATABASE, _RECORD = "warehouse.duckdb", "version.json"
# Of the used blocks. Below this, free ones are left for the next backfill to fill.
_MOST_FREE = 0.8
# How long an Airflow backfill may go without publishing, and still count as one version.
_BACKFILL_PAUSE = timedelta(days=1)


@dataclass(frozen=True)
class Run:
    id: str
    backfill: str | None = None
    """The Airflow backfill that it is part of."""

    def __str__(self) -> str:
        return f"Airflow backfill {self.backfill}" if self.backfill else self.id


@dataclass(frozen=True)
class Pin:
    """A table that is stored outside of the version's file, as the version has it."""

    schema: str
    table: str
    day_column: str | None
    snapshot: int


@dataclass(frozen=True)
class Pins:
    home: str
    tables: list[Pin]


@dataclass(frozen=True)
class Version:
    folder: Path
    published_at: str
    run: str
    built: str
    """The days that its run built, in words."""
    before: str | None
    """The version that a rollback goes to: for a backfill's, the one before the whole backfill."""
    last_backfill: dict[str, Any] | None
    """Its `id`, its `before` and when it last published, handed on through any runs in between."""
    inputs: dict[str, str]
    """Each day's input hash, as in the ledger, for when the file cannot be opened or trusted."""
    seal: str
    pins: Pins | None

    @classmethod
    def at(cls, folder: Path) -> "Version":
        record = json.loads((folder / _RECORD).read_bytes())
        if pins := record.pop("pins", None):
            pins = Pins(pins["home"], [Pin(**each) for each in pins["tables"]])
        return cls(folder, **record, pins=pins)

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def database(self) -> Path:
        return self.folder / _DATABASE

    @property
    def days(self) -> set[date]:
        return set(map(date.fromisoformat, self.inputs))

    def late_days(self, inputs: dict[date, str]) -> set[date]:
        """Days, from its first on, whose input hash is not the one that it was built from."""
        built = {date.fromisoformat(day): digest for day, digest in self.inputs.items()}
        first = min(built, default=date.max)
        return {d for d in built.keys() | inputs if d >= first and built.get(d) != inputs.get(d)}

    def was_written_to(self) -> bool:
        """The file is read-only, but that does not stop root."""
        log_file = self.database.with_suffix(".duckdb.wal")
        has_log = log_file.exists() and log_file.stat().st_size > 0
        return has_log or not self.database.exists() or _seal(self.database) != self.seal


def published(workspace: Workspace) -> Version | None:
    link = workspace.warehouse
    folder = (link.parent / link.readlink()).parent if link.is_symlink() else None
    return Version.at(folder) if folder and (folder / _RECORD).exists() else None


def kept(workspace: Workspace) -> list[Version]:
    """Oldest first."""
    records = sorted(workspace.data.glob(f"versions/[0-9]*/{_RECORD}"))
    return [Version.at(record.parent) for record in records]


def find(workspace: Workspace, name: str) -> Version:
    for version in kept(workspace):
        if version.id.lstrip("0") == name.lstrip("0"):
            return version
    raise UsageError(f"There is no version {name}. `daybook versions` lists those that are kept.")


def current(workspace: Workspace) -> Version:
    if version := published(workspace):
        return version
    raise DaybookError("Nothing has been published yet. Run `daybook backfill` first.")


def previous(workspace: Workspace, version: Version) -> Version:
    for each in kept(workspace):
        if each.id == version.before:
            return each
    raise DaybookError(f"No version from before {version.id} is kept.")


def roll_back(workspace: Workspace, name: str | None) -> tuple[Version, Version]:
    """Returns the version that was published, and the one that now is. Needs the writer's lock."""
    undone = current(workspace)
    target = find(workspace, name) if name else previous(workspace, undone)
    if target.was_written_to():
        raise DaybookError(f"Someone has written to version {target.id}, so it is not trusted.")
    _point_at(workspace, target)
    return undone, target


def copy_version(version: Version, to: Workspace) -> None:
    """Make it the only version of another workspace, whose writer's lock the caller holds."""
    there = published(to)
    if there is None or (there.id, there.seal) != (version.id, version.seal):
        with disk.scratch_folder(to.data / "draft") as folder:
            for name in (_RECORD, _DATABASE):
                shutil.copy(version.folder / name, folder / name)
            _install(to, folder, version.id)
    _delete_all_but(to, {version.id})


@contextmanager
def writing(workspace: Workspace) -> Iterator[None]:
    with disk.watching_space(), disk.locked(workspace.lock("writer"), waiting_for="another build"):
        workspace.mark_format()
        yield


@dataclass
class Draft:
    """The next version, at the path that the `draft` target of profiles.yml names."""

    workspace: Workspace
    database: Path
    _copied: Future[None]
    _flushed: Future[None]
    _db: sql.Connection | None = None

    @classmethod
    @contextmanager
    def of(cls, workspace: Workspace, base: Version | None) -> Iterator["Draft"]:
        """The caller holds the writer's lock. A draft that is not published is thrown away."""

        def copy() -> None:
            if base:
                disk.clone(base.database, folder / _DATABASE)

        # The copy is made, and then flushed, while dbt is imported and parses.
        with (
            disk.scratch_folder(workspace.data / "draft") as folder,
            ThreadPoolExecutor(1) as aside,
        ):
            copied = aside.submit(copy)
            flushed = aside.submit(disk.sync, [folder / _DATABASE] if base else [])
            with closing(cls(workspace, folder / _DATABASE, copied, flushed)) as draft:
                yield draft

    @property
    def db(self) -> sql.Connection:
        """Open until `close`, which must come before dbt's turn."""
        self._copied.result()
        self._db = self._db or sql.connect(
            self.database, storage_compatibility_version="v1.4.0", memory_limit=sql.memory_limit()
        )
        return self._db

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    @cached_property
    def id(self) -> str:
        """The one that it will have as a version."""
        return f"{max((int(each.id) for each in kept(self.workspace)), default=0) + 1:06}"

    def publish(
        self, run: Run, built: str, inputs: dict[date, str], pins: Pins | None = None
    ) -> Version:
        replaced, earlier = published(self.workspace), kept(self.workspace)
        moment, before, backfill = now().isoformat(timespec="seconds"), None, None
        self._flushed.result()  # the system reports a failed write only once
        self._finish(run, moment)
        if replaced:
            before, backfill = replaced.id, replaced.last_backfill
        if backfill and now() - datetime.fromisoformat(backfill["at"]) > _BACKFILL_PAUSE:
            backfill = None
        if run.backfill:
            before = backfill["before"] if backfill and backfill["id"] == run.backfill else before
            backfill = {"id": run.backfill, "before": before, "at": moment}
        version = Version(
            folder=self.workspace.data / "versions" / self.id,
            published_at=moment,
            run=str(run),
            built=built,
            before=before,
            last_backfill=backfill,
            inputs={str(day): digest for day, digest in sorted(inputs.items())},
            seal=_seal(self.database),
            pins=pins,
        )
        record = {key: value for key, value in asdict(version).items() if key != "folder"}
        self.database.with_name(_RECORD).write_text(json.dumps(record, indent=2))
        self.database.chmod(self.database.stat().st_mode & 0o444)
        _install(self.workspace, self.database.parent, self.id)
        _prune(self.workspace, earlier, version, replaced)
        return version

    def _finish(self, run: Run, moment: str) -> None:
        """Name the version inside its file, for a reader who wonders which one is open."""
        compact = self.database.with_name("compact.duckdb")
        db = self.db
        db.execute(
            "create or replace table daybook.version as "
            "select ? as version, cast(? as timestamptz) as published_at, ? as run",
            [self.id, moment, str(run)],
        )
        db.execute("checkpoint")
        # DuckDB reuses the blocks that deleted rows leave, but never gives them back.
        used, free = db.execute(
            "select used_blocks, free_blocks from pragma_database_size()"
        ).fetchall()[0]
        if free > used * _MOST_FREE:
            db.execute(f"attach {sql.literal(compact)} as compact")
            db.execute("copy from database warehouse to compact")
        self.close()
        if compact.exists():
            compact.replace(self.database)


def _install(workspace: Workspace, draft: Path, name: str) -> None:
    """The link moves last, when all that it leads to would survive a power cut."""
    folder = workspace.data / "versions" / name
    disk.sync([draft / _DATABASE, draft / _RECORD])
    folder.parent.mkdir(exist_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)
    disk.sync([folder, folder.parent])
    _point_at(workspace, Version.at(folder))


def _point_at(workspace: Workspace, version: Version) -> None:
    link = workspace.warehouse.with_name(".warehouse.new")
    link.unlink(missing_ok=True)
    link.symlink_to(version.database.relative_to(workspace.data))
    link.replace(workspace.warehouse)
    disk.sync([workspace.warehouse])


def _prune(
    workspace: Workspace, earlier: list[Version], newest: Version, replaced: Version | None
) -> None:
    """What was rolled back, and what a killed run never published, goes too."""
    befores = {version.id: version.before for version in earlier}
    keep = [newest.before]
    while len(keep) < KEPT_VERSIONS - 1:
        keep.append(befores.get(keep[-1] or ""))
    # The one just replaced stays for now: a reader may be between the link and the file.
    keep += [replaced.id if replaced else None, (newest.last_backfill or {}).get("before")]
    keep += [each.id for each in earlier if each.database.exists() and each.was_written_to()]
    _delete_all_but(workspace, {newest.id, *filter(None, keep)})


def _delete_all_but(workspace: Workspace, names: set[str]) -> None:
    for folder in workspace.data.glob("versions/[0-9]*/"):
        if folder.name not in names:
            # The record first, so that a kill leaves nothing that looks like a version.
            (folder / _RECORD).unlink(missing_ok=True)
            shutil.rmtree(folder)


def _seal(database: Path) -> str:
    """DuckDB rewrites these header blocks at every checkpoint."""
    with database.open("rb") as file:
        return hashlib.sha256(file.read(3 * 4096)).hexdigest()
