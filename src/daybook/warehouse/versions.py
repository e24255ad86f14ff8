"""Drafts and versions. Publishing is the flip of one link, and nothing before it is seen."""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path

from daybook import disk, sql
from daybook.days import now
from daybook.workspace import Workspace

log = logging.getLogger(__name__)

KEPT_VERSIONS = 3
# Views name their catalog, which DuckDB takes from the file's stem.
_DATABASE, _RECORD = "warehouse.duckdb", "version.json"


@dataclass(frozen=True)
class Run:
    id: str
    group: str | None = None
    """Runs of one group, such as an Airflow backfill, count as one version."""


@dataclass(frozen=True)
class Version:
    folder: Path
    published_at: str
    run: str
    group: str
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

    def publish(self, run: Run, inputs: dict[date, str]) -> Version:
        self._compact_if_bloated()
        before = published(self.workspace)
        earlier = kept(self.workspace)
        number = int(earlier[-1].id) + 1 if earlier else 1
        version = Version(
            folder=self.workspace.data / "versions" / f"{number:06}",
            published_at=now().isoformat(timespec="seconds"),
            run=run.id,
            group=run.group or f"{number:06}",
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
        _prune([each for each in earlier if not before or each.id <= before.id], earlier, version)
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


def _prune(history: list[Version], earlier: list[Version], newest: Version) -> None:
    """Keep the last of each of the last groups. What a killed run never published goes too."""
    line = [*history, newest]
    ends = [a for a, b in zip(line, [*line[1:], None], strict=True) if not b or a.group != b.group]
    # The one just replaced stays for now: a reader may be between the link and the file.
    keep = [*ends[-KEPT_VERSIONS:], *history[-1:]]
    for version in earlier:
        if version not in keep and not (version.database.exists() and version.was_written_to()):
            version.database.unlink(missing_ok=True)
            shutil.rmtree(version.folder)


def _seal(database: Path) -> str:
    """DuckDB rewrites these header blocks at every checkpoint."""
    with database.open("rb") as file:
        return hashlib.sha256(file.read(3 * 4096)).hexdigest()
