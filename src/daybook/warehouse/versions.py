"""Drafts and versions. Publishing is the flip of one link, and nothing before it is seen."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

from daybook import disk, sql
from daybook.days import now
from daybook.errors import DaybookError, UsageError
from daybook.workspace import Workspace

KEPT_VERSIONS = 3
# Views name their catalog, which DuckDB takes from the file's stem.
_DATABASE, _RECORD = "warehouse.duckdb", "version.json"


# How long an Airflow backfill may go without publishing, and still count as one version.
_BACKFILL_PAUSE = timedelta(days=1)


@dataclass(frozen=True)
class Run:
    id: str
    backfill: str | None = None
    """The Airflow backfill that it is part of."""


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

    @classmethod
    def at(cls, folder: Path) -> "Version":
        return cls(folder, **json.loads((folder / _RECORD).read_bytes()))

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
    """Returns the version that was published, and the one that now is."""
    with writing(workspace):
        undone = current(workspace)
        target = find(workspace, name) if name else previous(workspace, undone)
        if target.was_written_to():
            raise DaybookError(f"Someone has written to version {target.id}, so it is not trusted.")
        _point_at(workspace, target)
    return undone, target


@contextmanager
def writing(workspace: Workspace) -> Iterator[None]:
    with disk.locked(workspace.lock("writer"), waiting_for="another build"):
        yield


@dataclass(frozen=True)
class Draft:
    """The next version, at the path that the `draft` target of profiles.yml names."""

    workspace: Workspace
    database: Path

    @classmethod
    @contextmanager
    def of(cls, workspace: Workspace, base: Version | None) -> Iterator["Draft"]:
        """The caller holds the writer's lock. A draft that is not published is thrown away."""
        with disk.scratch_folder(workspace.data / "draft") as folder:
            if base:
                shutil.copyfile(base.database, folder / _DATABASE)
            yield cls(workspace, folder / _DATABASE)

    def connect(self) -> sql.Connection:
        return sql.connect(self.database, storage_compatibility_version="v1.4.0")

    def publish(self, run: Run, built: str, inputs: dict[date, str]) -> Version:
        self._compact_if_bloated()
        replaced, earlier = published(self.workspace), kept(self.workspace)
        moment, before, backfill = now().isoformat(timespec="seconds"), None, None
        if replaced:
            before, backfill = replaced.id, replaced.last_backfill
        if backfill and now() - datetime.fromisoformat(backfill["at"]) > _BACKFILL_PAUSE:
            backfill = None
        if run.backfill:
            before = backfill["before"] if backfill and backfill["id"] == run.backfill else before
            backfill = {"id": run.backfill, "before": before, "at": moment}
        version = Version(
            folder=self.workspace.data / f"versions/{int(earlier[-1].id) + 1 if earlier else 1:06}",
            published_at=moment,
            run=f"Airflow backfill {run.backfill}" if run.backfill else run.id,
            built=built,
            before=before,
            last_backfill=backfill,
            inputs={str(day): digest for day, digest in sorted(inputs.items())},
            seal=_seal(self.database),
        )
        record = {key: value for key, value in asdict(version).items() if key != "folder"}
        self.database.with_name(_RECORD).write_text(json.dumps(record, indent=2))
        self.database.chmod(self.database.stat().st_mode & 0o444)
        disk.sync([self.database, self.database.with_name(_RECORD)])

        version.folder.parent.mkdir(exist_ok=True)
        shutil.rmtree(version.folder, ignore_errors=True)
        self.database.parent.rename(version.folder)
        disk.sync([version.folder, version.folder.parent])
        _point_at(self.workspace, version)
        _prune(earlier, version, replaced)
        return version

    def _compact_if_bloated(self) -> None:
        """DuckDB reuses the blocks that deleted rows leave, but never gives them back."""
        compact = self.database.with_name("compact.duckdb")
        with self.connect() as db:
            db.execute("checkpoint")
            used, free = db.execute(
                "select used_blocks, free_blocks from pragma_database_size()"
            ).fetchall()[0]
            if free <= used / 2:
                return
            db.execute(f"attach {sql.literal(compact)} as compact")
            db.execute("copy from database warehouse to compact")
        compact.replace(self.database)


def _point_at(workspace: Workspace, version: Version) -> None:
    link = workspace.warehouse.with_name(".warehouse.new")
    link.unlink(missing_ok=True)
    link.symlink_to(version.database.relative_to(workspace.data))
    link.replace(workspace.warehouse)
    disk.sync([workspace.warehouse])


def _prune(earlier: list[Version], newest: Version, replaced: Version | None) -> None:
    """What was rolled back, and what a killed run never published, goes too."""
    befores = {version.id: version.before for version in earlier}
    keep = [newest.before]
    while len(keep) < KEPT_VERSIONS - 1:
        keep.append(befores.get(keep[-1] or ""))
    # The one just replaced stays for now: a reader may be between the link and the file.
    keep += [replaced.id if replaced else None, (newest.last_backfill or {}).get("before")]
    for version in earlier:
        if version.id not in keep and not (version.database.exists() and version.was_written_to()):
            version.database.unlink(missing_ok=True)
            shutil.rmtree(version.folder)


def _seal(database: Path) -> str:
    """DuckDB rewrites these header blocks at every checkpoint."""
    with database.open("rb") as file:
        return hashlib.sha256(file.read(3 * 4096)).hexdigest()
