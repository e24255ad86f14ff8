"""Writes that survive a crash, and locks that do not."""

import errno
import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from daybook.errors import DiskFullError

log = logging.getLogger(__name__)


def sync(paths: Iterable[Path]) -> None:
    """Flush files, and the folder entries that name them, to the disk."""
    files = list(paths)
    for path in [*files, *{file.parent for file in files}]:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def replace_file(path: Path, content: bytes) -> None:
    """Readers see the old content or the new, never a part. The caller holds the file's lock."""
    staged = path.with_name(f".{path.name}.new")
    staged.write_bytes(content)
    sync([staged])
    staged.replace(path)
    sync([path])


def copy_file(source: Path, path: Path) -> None:
    """The same for a copy, which keeps the permissions."""
    staged = path.with_name(".copy.new")
    path.parent.mkdir(parents=True, exist_ok=True)
    staged.unlink(missing_ok=True)
    shutil.copy(source, staged)
    sync([staged])
    staged.replace(path)
    sync([path])


def clone(source: Path, path: Path) -> None:
    """A copy that takes no time and no room on file systems that share blocks, as XFS and Btrfs."""
    if not hasattr(os, "copy_file_range"):
        shutil.copyfile(source, path)
        return
    with source.open("rb") as original, path.open("wb") as copy:
        while os.copy_file_range(original.fileno(), copy.fileno(), 2**30):
            pass


def check_space(problem: object) -> None:
    """DuckDB and dbt tell a full disk from their other errors only by the system's words."""
    words = [os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT)]
    if isinstance(problem, DiskFullError) or any(each in str(problem) for each in words):
        raise DiskFullError from None


@contextmanager
def watching_space() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        check_space(error)
        raise


@contextmanager
def scratch_folder(path: Path) -> Iterator[Path]:
    """An empty folder at a fixed path, so that what a killed process left there goes too."""
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


@contextmanager
def locked(path: Path, waiting_for: str | None = None) -> Iterator[None]:
    """Hold a lock that dies with its process, waiting for it as long as it takes."""
    from filelock import FileLock, Timeout  # slow to import, and `query` takes no lock

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if waiting_for:
            log.info("Waiting for %s to finish", waiting_for)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
