"""One landing of one source: what files and fetches have in common."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import date
from functools import cached_property
from pathlib import Path

from daybook import disk, sql
from daybook.datasets import Dataset
from daybook.days import DayRange
from daybook.errors import DaybookError
from daybook.raw.index import Index, RawDay, Refusal, Shelf, fingerprint
from daybook.raw.journal import Arrival, Entry, FetchArrival, FileArrival, Journal
from daybook.raw.layers import Layer, Stacks
from daybook.raw.mapping import Mapping
from daybook.raw.originals import Originals
from daybook.raw.overlap import Overlaps
from daybook.raw.read.table import Context
from daybook.raw.reading import Reader, Request, Result
from daybook.raw.slices import Part

# Past this, DuckDB spills to the scratch folder, so a file of any size lands in about 2 GB.
_MEMORY_LIMIT = "1200MB"

_READING_KEYS = {
    *("columns", "constants", "drop_columns", "timezone", "date_format", "whole_days"),
    *("decimal", "delimiter", "encoding", "records", "sheet"),
}


def basis_of(shelf: Shelf, dataset: Dataset) -> str:
    """Differs from the index's own when the settings have changed, or a landing was cut short."""
    workspace = shelf.workspace
    journal_size = shelf.journal.stat().st_size if shelf.journal.exists() else 0
    return fingerprint(workspace.sources[shelf.name], dataset, workspace.calendar, journal_size)


class Landing:
    def __init__(self, shelf: Shelf, dataset: Dataset, scratch: Path, cleanup: ExitStack) -> None:
        self.shelf, self.dataset, self.scratch = shelf, dataset, scratch
        self.source = shelf.workspace.sources[shelf.name]
        self.calendar = shelf.workspace.calendar
        self.journal = Journal(shelf.journal)
        self.originals = Originals(shelf.originals, scratch)
        self.index = shelf.read_index()
        self._cleanup = cleanup
        self._reading = fingerprint(
            shelf.name, self.source.model_dump(include=_READING_KEYS), dataset, self.calendar
        )
        self._parts: dict[str, Part] = {}

    @classmethod
    @contextmanager
    def of(cls, shelf: Shelf, dataset: Dataset) -> Iterator["Landing"]:
        lock = shelf.workspace.lock(f"source-{shelf.name}")
        with (
            disk.watching_space(),
            disk.locked(lock, waiting_for=f"another landing of {shelf.name}"),
            disk.scratch_folder(shelf.landed / "scratch") as scratch,
            ExitStack() as cleanup,
        ):
            shelf.workspace.mark_format()
            landing = cls(shelf, dataset, scratch, cleanup)
            yield landing
            shelf.delete_unused(landing.index)

    @property
    def is_current(self) -> bool:
        return self.index.basis == basis_of(self.shelf, self.dataset)

    @cached_property
    def overlaps(self) -> Overlaps:
        return Overlaps(self._db, self.dataset, self.shelf.landed)

    def part(self, arrival: Arrival, days: set[date] | None = None) -> Part:
        return self._parts[self._part_id(arrival, days)]

    def read_kept(self, arrivals: Sequence[tuple[Arrival, set[date] | None]]) -> None:
        """Get the parts of journalled arrivals, reading again what the settings have changed."""
        unread = []
        for arrival, days in arrivals:
            part_id = self._part_id(arrival, days)
            if part := self._parts.get(part_id) or self.index.parts.get(part_id):
                self._parts[part_id] = part
            else:
                unread.append((arrival, days))
        for (arrival, _), result in zip(unread, self.read(unread), strict=True):
            if result.error:
                raise self.stuck(str(result.error), arrival)

    def read(self, arrivals: Sequence[tuple[Arrival, set[date] | None]]) -> list[Result]:
        if not arrivals:
            return []
        requests = [self._request(arrival, days) for arrival, days in arrivals]
        results = self._reader.read(requests, list(self._parts.values()))
        for (arrival, days), result in zip(arrivals, results, strict=True):
            if result.error is None:
                self._parts[self._part_id(arrival, days)] = result.part
        return results

    def stuck(self, problem: str, arrival: Arrival) -> DaybookError:
        """Dropping what was landed would lose sales, so nothing goes on until this is settled."""
        way_out = (
            f", or withdraw it with `daybook forget {self.shelf.name}/{arrival.name}`"
            if isinstance(arrival, FileArrival)
            else ""
        )
        return DaybookError(
            f"{self.shelf.name}: {problem}\n"
            "This was landed before, and does not fit the source's settings as they are now. "
            f"Change them back{way_out}. A new layout needs a source of its own."
        )

    def changed_days(self, stacks: Stacks) -> dict[date, list[Layer]]:
        known = self.index.days
        return {
            day: layers
            for day, layers in stacks.days.items()
            if layers and (day not in known or known[day].recipe != self._recipe(layers))
        }

    def commit(
        self,
        entries: Sequence[Entry],
        standing: Sequence[tuple[Arrival, set[date] | None]],
        stacks: Stacks,
        *,
        answered: Sequence[DayRange],
        first_day: date | None,
        stamps: dict[str, str] | None = None,
        refusals: Sequence[Refusal] = (),
    ) -> None:
        """Originals, then the journal, then the index: a crash in between loses nothing."""
        changed = self.changed_days(stacks)
        whole = {d: one[0].slice for d, one in changed.items() if not (one[1:] or one[0].before)}
        shared = [layers for day, layers in changed.items() if day not in whole]
        overlap = getattr(self.source, "overlap", None)
        slices = [*whole.values(), *(self.overlaps.merge(shared, overlap) if shared else ())]
        days = {day: raw for day, raw in self.index.days.items() if stacks.days.get(day)}
        days |= {each.day: RawDay(self._recipe(changed[each.day]), each) for each in slices}

        arrivals = (entry for entry in entries if isinstance(entry, Arrival))
        self.originals.keep(name for arrival in arrivals for name, _ in _originals(arrival))
        self.journal.append(entries)
        index = Index(
            basis=basis_of(self.shelf, self.dataset),
            parts={self._part_id(*each): self.part(*each) for each in standing},
            days=days,
            answered=tuple(answered),
            first_day=first_day,
            stamps=stamps or {},
            refusals=tuple(refusals),
        )
        self.shelf.write_index(index, self.index)
        self.index = index

    def _recipe(self, layers: list[Layer]) -> str:
        owners = [layer.owner for layer in layers]
        shares = [(e.slice.files, e.before, owners.index(e.owner)) for e in layers]
        return fingerprint(shares, layers[1:] and getattr(self.source, "overlap", None))

    def _part_id(self, arrival: Arrival, days: set[date] | None) -> str:
        asked = (arrival.calendar, sorted(days or ())) if isinstance(arrival, FetchArrival) else ()
        return fingerprint(self._reading, _originals(arrival), asked)

    def _request(self, arrival: Arrival, days: set[date] | None) -> Request:
        request = Request(
            tuple((self.originals.path(name), label) for name, label in _originals(arrival)),
            arrival.assumed,
        )
        if isinstance(arrival, FetchArrival):
            return replace(request, asked=(arrival.calendar, frozenset(days or ())))
        return request

    @cached_property
    def _db(self) -> sql.Connection:
        db = sql.connect(
            memory_limit=_MEMORY_LIMIT,
            temp_directory=str(self.scratch / "spill"),
            enable_external_file_cache=False,
        )
        return self._cleanup.enter_context(db)

    @cached_property
    def _reader(self) -> Reader:
        context = Context(self.source, Mapping(self.source, self.dataset), self._db, self.scratch)
        return Reader(self.shelf.name, self.dataset, self.calendar, context, self.shelf.landed)


def _originals(arrival: Arrival) -> list[tuple[str, str]]:
    """Each original's hash, and the label that its rows and errors carry."""
    if isinstance(arrival, FileArrival):
        return [(arrival.original, arrival.name)]
    return [
        (original, f"the reply for {arrival.asked}" + (f", page {page}" if page > 1 else ""))
        for page, original in enumerate(arrival.originals, start=1)
    ]
