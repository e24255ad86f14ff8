"""The journal: what arrived from a source, in order. With the originals, it is the whole record."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from daybook import disk
from daybook.days import Calendar, DayRange
from daybook.errors import DaybookError
from daybook.raw.spelling import Spelling

Saves = Literal["all", "older", "latest"]


@dataclass(frozen=True, kw_only=True)
class FileArrival:
    kind: Literal["file"] = "file"
    number: int
    at: datetime
    name: str
    original: str
    saved_at: datetime
    assumed: Spelling = Spelling()
    """What the source's other files settled for this one, so that it always reads the same."""
    keeps: tuple[int, ...] = ()
    """Older arrivals of this name that it adds to, where it would otherwise replace them."""
    supersedes: tuple[int, ...] = ()
    """Older arrivals of which it left nothing, and which are never read again."""
    first_name: str | None = None

    @property
    def identity(self) -> str:
        """What its older selves have in common with it, also if the file was renamed."""
        return self.first_name or self.name


@dataclass(frozen=True, kw_only=True)
class Renamed:
    """Known bytes under a new name, while the old name has left the inbox."""

    kind: Literal["renamed"] = "renamed"
    name: str
    first_name: str


@dataclass(frozen=True, kw_only=True)
class SavedAgain:
    """Known bytes with a later date, which shows that their last day had nothing more to come."""

    kind: Literal["saved_again"] = "saved_again"
    original: str
    saved_at: datetime


@dataclass(frozen=True, kw_only=True)
class Forget:
    """Withdraws the earlier arrivals of a name, or, with `undo`, brings them back."""

    kind: Literal["forget"] = "forget"
    at: datetime
    name: str
    undo: bool = False
    saves: Saves = "all"


@dataclass(frozen=True, kw_only=True)
class FetchArrival:
    kind: Literal["fetch"] = "fetch"
    number: int
    at: datetime
    asked: DayRange
    ranges: tuple[DayRange, ...]
    """The asked days that it stands for: not those that it repeated, or was refused for."""
    calendar: Calendar
    """The day rule that gave the request its bounds."""
    originals: tuple[str, ...]
    assumed: Spelling = Spelling()

    @property
    def days(self) -> set[date]:
        return {day for days in self.ranges for day in days}


@dataclass(frozen=True, kw_only=True)
class Unanswered:
    """A source was asked for a day before its first, and failed. It is expected from then on."""

    kind: Literal["unanswered"] = "unanswered"
    day: date


Arrival = FileArrival | FetchArrival
Entry = Arrival | SavedAgain | Renamed | Forget | Unanswered


@cache
def _codec() -> TypeAdapter[Entry]:
    by_kind: Any = Annotated[Entry, Field(discriminator="kind")]
    return TypeAdapter(by_kind)


class Journal:
    """One JSON object a line. The caller holds the source's lock."""

    def __init__(self, path: Path) -> None:
        self._path = path
        content = path.read_bytes() if path.exists() else b""
        # A last line without its end was cut short by a crash, and never counted.
        self._size = content.rfind(b"\n") + 1
        self.entries: list[Entry] = []
        for number, line in enumerate(content[: self._size].splitlines(), start=1):
            try:
                self.entries.append(_codec().validate_json(line))
            except ValidationError:
                raise DaybookError(
                    f"Line {number} of {path} is damaged. Restore the file from a backup."
                ) from None

    def append(self, entries: Sequence[Entry]) -> None:
        if not entries:
            return
        lines = b"".join(_codec().dump_json(entry) + b"\n" for entry in entries)
        with self._path.open("ab") as file:
            os.truncate(file.fileno(), self._size)
            file.write(lines)
        disk.sync([self._path, self._path.parent, self._path.parent.parent])
        self._size += len(lines)
        self.entries += entries

    def next_number(self) -> int:
        return 1 + max((e.number for e in self.entries if isinstance(e, Arrival)), default=0)

    def fetches(self) -> list[FetchArrival]:
        return [entry for entry in self.entries if isinstance(entry, FetchArrival)]

    def files(self) -> list[FileArrival]:
        """Every file that has arrived, whatever became of it."""
        return [entry for entry in self.entries if isinstance(entry, FileArrival)]

    def first_names(self) -> dict[str, str]:
        return {e.name: e.first_name for e in self.entries if isinstance(e, Renamed)}

    def withdrawn(self) -> set[int]:
        arrived: dict[str, set[int]] = {}
        withdrawn: set[int] = set()
        for entry in self.entries:
            if isinstance(entry, FileArrival):
                arrived.setdefault(entry.identity, set()).add(entry.number)
            elif isinstance(entry, Forget):
                numbers = arrived[entry.name]
                latest = set(sorted(numbers - withdrawn)[-1:])
                numbers = {"all": numbers, "older": numbers - latest, "latest": latest}[entry.saves]
                withdrawn = withdrawn - numbers if entry.undo else withdrawn | numbers
        return withdrawn

    def standing_files(self) -> list[FileArrival]:
        """The files that may still have rows in a raw day."""
        withdrawn = self.withdrawn()
        files = [file for file in self.files() if file.number not in withdrawn]
        gone = {number for file in files for number in file.supersedes}
        return [file for file in files if file.number not in gone]
