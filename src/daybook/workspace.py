"""A workspace, and where its parts are."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from daybook import disk
from daybook.errors import UsageError

if TYPE_CHECKING:
    from daybook.config import AnySource, Config
    from daybook.days import Calendar

CONFIG_FILE = "daybook.toml"
DOCKER_FILES = ("docker-compose.yaml", "Dockerfile", ".dockerignore")
# Of the stored data. A release that stores it in another way raises this, and migrates.
FORMAT = 1


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls, start: Path | str) -> "Workspace":
        """The workspace that is, or that holds, the given file or folder."""
        path = Path(start).resolve()
        if not path.exists():
            raise UsageError(f"{start} does not exist.")
        for folder in (path, *path.parents):
            if (folder / CONFIG_FILE).is_file():
                return cls(folder).of_known_format()
        raise UsageError(
            f"There is no {CONFIG_FILE} in {path} or above it.\n"
            "Name a workspace with `daybook -C DIR ...`, or make one with `daybook init DIR`."
        )

    def of_known_format(self) -> "Workspace":
        marker = self._format_file
        if marker.exists() and (found := marker.read_text().strip()) != str(FORMAT):
            raise UsageError(
                f"{self.data} is in format {found}, and this Daybook reads format {FORMAT}. "
                "Nothing was touched. Upgrade Daybook."
            )
        return self

    def mark_format(self) -> None:
        """Before anything is stored."""
        if not self._format_file.exists():
            with disk.locked(self.lock("format")):
                disk.replace_file(self._format_file, f"{FORMAT}\n".encode())
                disk.sync([self.data])

    @property
    def _format_file(self) -> Path:
        return self.data / "format"

    @cached_property
    def config(self) -> "Config":
        # Loaded on first use: `query` starts sooner, and works while the file is being edited.
        from daybook.config import load_config

        return load_config(self.root / CONFIG_FILE)

    @property
    def calendar(self) -> "Calendar":
        return self.config.calendar

    @property
    def timezone(self) -> str:
        return self.calendar.timezone

    @property
    def sources(self) -> "dict[str, AnySource]":
        return self.config.sources

    @property
    def dags(self) -> Path:
        return self.root / "dags"

    @property
    def dbt_project(self) -> Path:
        return self.root / "dbt_project"

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def warehouse(self) -> Path:
        """The link to the published version."""
        return self.data / "warehouse.duckdb"

    def lock(self, name: str) -> Path:
        return self.data / "locks" / f"{name}.lock"
