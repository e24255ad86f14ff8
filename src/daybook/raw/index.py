"""What has been landed from one source. It can always be worked out again from the originals."""

import hashlib
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from daybook import disk
from daybook.days import DayRange
from daybook.raw.slices import Part, Slice
from daybook.workspace import Workspace


@dataclass(frozen=True)
class RawDay:
    recipe: str
    """A hash of the layers that it was made from."""
    slice: Slice


@dataclass(frozen=True)
class Refusal:
    name: str
    message: str
    ranges: tuple[DayRange, ...]
    """The days that it leaves in doubt."""


@dataclass(frozen=True)
class Index:
    basis: str = ""
    """A hash of the settings and the journal that it was made from."""
    parts: dict[str, Part] = field(default_factory=dict)
    days: dict[date, RawDay] = field(default_factory=dict)
    answered: tuple[DayRange, ...] = ()
    """The days for which the source has no more to give."""
    first_day: date | None = None
    stamps: dict[str, str] = field(default_factory=dict)
    """Inbox files that need no second look while their stamp is this."""
    refusals: tuple[Refusal, ...] = ()


@dataclass(frozen=True)
class Shelf:
    """Where one source's things are kept."""

    workspace: Workspace
    name: str

    @property
    def originals(self) -> Path:
        return self.workspace.data / "originals" / self.name

    @property
    def journal(self) -> Path:
        return self.originals / "journal.jsonl"

    @property
    def landed(self) -> Path:
        return self.workspace.data / "landed" / self.name

    def read_index(self) -> Index:
        try:
            return _codec().validate_json((self.landed / "index.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return Index()

    def write_index(self, index: Index, previous: Index) -> None:
        """The one step at which a landing takes effect."""
        disk.sync(self.landed / name for name in _files(index) - _files(previous))
        with disk.locked(self.workspace.lock("raw")):
            disk.replace_file(self.landed / "index.json", _codec().dump_json(index))

    def delete_unused(self, index: Index) -> None:
        """What the written index has no use for, also if a killed landing left it."""
        for name in {path.name for path in self.landed.glob("*.parquet")} - _files(index):
            (self.landed / name).unlink()


def fingerprint(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:24]


def _files(index: Index) -> set[str]:
    slices = [each for part in index.parts.values() for each in part.slices]
    slices += [day.slice for day in index.days.values()]
    return {name for each in slices for name in each.files}


@cache
def _codec() -> TypeAdapter[Index]:
    return TypeAdapter(Index)
