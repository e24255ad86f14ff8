"""Backups. Each is a workspace, whole at every moment, and runs need not stop for one."""

import shutil
from pathlib import Path

from daybook import disk
from daybook.datasets import load_datasets
from daybook.errors import DaybookError, UsageError
from daybook.raw.index import Shelf
from daybook.raw.journal import Journal
from daybook.raw.originals import Originals
from daybook.warehouse import versions
from daybook.workspace import CONFIG_FILE, DOCKER_FILES, Workspace

FOLDER = "daybook-backup"
_NOT_COPIED = ("dbt_project/target", "dbt_project/logs", "dags/__pycache__")


def back_up(workspace: Workspace, destination: Path) -> Workspace:
    """Copies only what the last backup there lacks."""
    backup = Workspace(destination.resolve() / FOLDER).of_known_format()
    if any(backup.root.is_relative_to(each) for each in (workspace.dags, workspace.dbt_project)):
        raise UsageError(f"{destination} is itself backed up. Choose a folder outside of it.")
    if backup.root == workspace.root:
        raise UsageError(f"{workspace.root} cannot be its own backup. Choose another folder.")
    backup.root.mkdir(mode=0o700, parents=True, exist_ok=True)

    with versions.writing(backup):
        # Each of these names only what was stored before it, so they are read newest first.
        version, journals = versions.published(workspace), _journals(workspace)
        _check_is_earlier_state(backup, journals)
        _check_is_sound(workspace, version, backup)
        if version:
            versions.copy_version(version, backup)
        for name, journal in journals.items():
            _copy_source(Shelf(workspace, name), Shelf(backup, name), journal)
        _copy_project(workspace, backup)
    return backup


def _journals(workspace: Workspace) -> dict[str, bytes]:
    """Whole lines only: a landing may be writing the last."""
    found = {
        p.parent.name: p.read_bytes() for p in workspace.data.glob("originals/*/journal.jsonl")
    }
    return {name: text[: text.rfind(b"\n") + 1] for name, text in found.items()}


def _check_is_earlier_state(backup: Workspace, journals: dict[str, bytes]) -> None:
    """A workspace that has just lost its data must not be copied over the one good backup."""
    for name, journal in _journals(backup).items():
        if not journals.get(name, b"").startswith(journal):
            raise UsageError(
                f'{backup.root} has arrivals of the source "{name}" that this workspace lacks, so '
                "it was left as it is.\nRestore from it, or back up to another folder."
            )


def _check_is_sound(
    workspace: Workspace, version: versions.Version | None, backup: Workspace
) -> None:
    load_datasets(workspace)
    if version and version.was_written_to():
        raise DaybookError(
            f"Someone has written to version {version.id}, so nothing was backed up. "
            "`daybook backfill --no-fetch` builds a sound one."
        )
    for path in workspace.data.glob("originals/*/journal.jsonl"):
        journal, copies = Journal(path), Shelf(backup, path.parent.name).originals
        needed = {file.original for file in journal.standing_files()}
        for name in needed.union(*(fetch.originals for fetch in journal.fetches())):
            if not (copies / name).exists():
                Originals(path.parent, path.parent).path(name)  # which checks its hash


def _copy_source(shelf: Shelf, copy: Shelf, journal: bytes) -> None:
    copy.originals.mkdir(parents=True, exist_ok=True)
    for original in shelf.originals.iterdir():
        if original != shelf.journal and not (copy.originals / original.name).exists():
            disk.copy_file(original, copy.originals / original.name)
    disk.replace_file(copy.journal, journal)
    disk.sync([copy.originals, copy.originals.parent])


def _copy_project(workspace: Workspace, backup: Workspace) -> None:
    def left_out(folder: str, names: list[str]) -> list[str]:
        inside = Path(folder).relative_to(workspace.root)
        # An editor's lock is a link to nothing.
        return [n for n in names if str(inside / n) in _NOT_COPIED or not Path(folder, n).exists()]

    for folder in (workspace.dags, workspace.dbt_project):
        with disk.scratch_folder(backup.data / "copying") as scratch:
            shutil.copytree(folder, scratch / "new", ignore=left_out)
            disk.sync(scratch.rglob("*"))
            if (backup.root / folder.name).exists():
                (backup.root / folder.name).rename(scratch / "old")
            (scratch / "new").rename(backup.root / folder.name)
    for name in (*DOCKER_FILES, ".gitignore", CONFIG_FILE):
        if (workspace.root / name).exists():
            disk.copy_file(workspace.root / name, backup.root / name)
