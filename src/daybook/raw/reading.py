"""Reading arrivals into parts, many tables to a query."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from pathlib import Path

import duckdb

from daybook.datasets import Dataset
from daybook.days import Calendar
from daybook.errors import InputError, counted
from daybook.raw import settle, stage
from daybook.raw.cast import Cast
from daybook.raw.read import find_tables, unreadable
from daybook.raw.read.table import Context, Layout, Table
from daybook.raw.slices import Part, Slice, write_slices
from daybook.raw.spelling import Spelling, UnsettledError
from daybook.raw.times import Clock

log = logging.getLogger(__name__)

# Of input in one query, so that its text stays in memory. A larger file spills to disk.
_BATCH_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Request:
    """The originals of one arrival, each with its label."""

    originals: tuple[tuple[Path, str], ...]
    pinned: Spelling
    asked: tuple[Calendar, frozenset[date]] | None = None
    """For a fetch: the only days to keep, by the rule that it asked with."""


@dataclass
class Result:
    """An arrival's part. With an error, it only shows which days the arrival is about."""

    part: Part = field(default_factory=Part)
    error: InputError | None = None
    extremes: list[datetime] = field(default_factory=list)
    """For a fetch: its earliest and latest times, on whatever days they are."""

    def add(self, slices: Sequence[Slice], proved: Spelling, assumed: Spelling) -> None:
        self.part = replace(
            self.part,
            slices=(*self.part.slices, *slices),
            proved=Spelling.of_all([self.part.proved, proved]),
            assumed=Spelling.of_all([self.part.assumed, assumed]),
        )


@dataclass(frozen=True)
class _Job:
    table: Table
    request: Request
    result: Result


class Reader:
    def __init__(
        self, name: str, dataset: Dataset, calendar: Calendar, context: Context, folder: Path
    ) -> None:
        self._name, self._dataset, self._context, self._folder = name, dataset, context, folder
        source = context.source
        self._clock = Clock(calendar, source.timezone, bool(source.whole_days))
        self._shown = Spelling()

    def read(self, requests: Sequence[Request], known: Sequence[Part]) -> list[Result]:
        """`known` are the source's other parts, which may settle what these cannot."""
        self._shown = Spelling.of_all([self._shown, *(part.proved for part in known)])
        results = [Result() for _ in requests]
        jobs = [job for pair in zip(requests, results, strict=True) for job in self._open(*pair)]
        self._check_fields(jobs, {name for part in known for name in part.fields})

        headers = {job.table.layout.header for job in jobs}
        for name in self._context.mapping.unseen_drops(headers) if jobs else ():
            log.warning('%s: drop_columns names "%s", which the input lacks.', self._name, name)

        unsettled = []
        for batch in _batches([job for job in jobs if job.result.error is None]):
            unsettled += [(job, self._shown) for job in self._read_batch(batch)]
        # A later batch may have shown what an earlier one lacked.
        again = [job for job, shown in unsettled if shown != self._shown]
        for job in again:
            if isinstance(job.result.error, UnsettledError):
                job.result.error = None
        for batch in _batches(again):
            self._read_batch(batch)
        return results

    def _open(self, request: Request, result: Result) -> list[_Job]:
        try:
            found = [find_tables(path, label, self._context) for path, label in request.originals]
        except InputError as error:
            result.error = error
            return []
        return [_Job(table, request, result) for tables in found for table in tables]

    def _check_fields(self, jobs: list[_Job], seen: set[str]) -> None:
        """JSON may leave out a field that has no value. One that it never has is a wrong name."""
        mapping = self._context.mapping
        missing = {
            layout: mapping.missing(layout.header) for layout in {j.table.layout for j in jobs}
        }
        for job in jobs:
            lacking = missing[job.table.layout]
            fields = {name for name, headers in mapping.wanted.items() if headers[0] not in lacking}
            job.result.part = replace(job.result.part, fields=job.result.part.fields | fields)
            seen |= fields
        if never := set(mapping.wanted) - seen:
            for job in jobs:
                job.result.error = mapping.refusal(
                    job.table.label,
                    job.table.layout.header,
                    missing=[mapping.wanted[name][0] for name in sorted(never)],
                )

    def _read_batch(self, jobs: list[_Job]) -> list[_Job]:
        """Returns the jobs that are ambiguous so far."""
        size = sum(job.table.path.stat().st_size for job in jobs)
        if size > 2**24:
            log.info("%s: reading %s, %d MB", self._name, counted(len(jobs), "file"), size >> 20)
        try:
            staged = stage.load([job.table for job in jobs], self._dataset, self._context)
            return self._cast(staged, jobs)
        except InputError as error:
            problem = error
        except duckdb.Error as error:
            problem = unreadable(jobs[0].table.label, jobs[0].table.path, error)
        if len(jobs) == 1:
            jobs[0].result.error = problem
            return []
        half = len(jobs) // 2
        return self._read_batch(jobs[:half]) + self._read_batch(jobs[half:])

    def _cast(self, staged: stage.Stage, jobs: list[_Job]) -> list[_Job]:
        source, db = self._context.source, staged.db
        patterns = {c: settle.find_patterns(staged, c, source) for c in staged.columns("time")}
        time = staged.time_column
        staged.drop_rows_that_are_not_data(
            f"({settle.first_of(patterns[time], staged.texts[time])} is null)"
        )
        evidence = settle.gather_evidence(staged, patterns, self._clock)
        # One file's currency sign is no reason to refuse the others of its batch.
        shown_here = (replace(e.proved, currency_signs=frozenset()) for e in evidence.values())
        self._shown = Spelling.of_all([self._shown, *shown_here])

        groups: dict[settle.Settled, list[int]] = defaultdict(list)
        unsettled = []
        for table, job in enumerate(jobs):
            seen = evidence[table]
            try:
                settled = settle.settle(
                    staged, table, seen, source, job.request.pinned, self._shown
                )
            except InputError as error:
                job.result.error = error
                unsettled += [job] if isinstance(error, UnsettledError) else []
            else:
                groups[settled].append(table)
                job.result.add((), seen.proved, settled.assumed)
                self._shown = Spelling.of_all([self._shown, seen.proved])

        asked_by = self._note_asked_days(jobs)
        labels = [job.table.label for job in jobs]
        written: dict[int, list[Slice]] = {}
        for settled, tables in groups.items():
            cast = Cast(staged, tables, self._name, patterns, settled, self._clock, asked_by)
            slices, undated = write_slices(db, cast.rows(), self._dataset, self._folder, labels)
            written |= slices
            spans = cast.spans() if asked_by else {}
            for table in tables:
                result = jobs[table].result
                result.extremes += spans.get(table, ())
                if table in undated:
                    result.error = result.error or cast.refusal(table)
        # Last, since a batch that fails is read again in halves, and no slice may count twice.
        for table, own in written.items():
            jobs[table].result.add(own, Spelling(), Spelling())
        return unsettled

    def _note_asked_days(self, jobs: list[_Job]) -> Clock | None:
        asked = [job.request.asked for job in jobs if job.request.asked]
        if not asked:
            return None
        self._context.db.execute(
            """
            create or replace temp table asked as
            select cast(place - 1 as integer) as _table, unnest(days) as day
            from unnest(cast($days as date[][])) with ordinality as each_table (days, place)
            """,
            {"days": [sorted(days) for _, days in asked]},
        )
        return replace(self._clock, calendar=asked[0][0])


def _batches(jobs: list[_Job]) -> Iterator[list[_Job]]:
    alike: dict[tuple[Layout, Calendar | None], list[_Job]] = defaultdict(list)
    for job in jobs:
        alike[job.table.layout, job.request.asked[0] if job.request.asked else None].append(job)
    for group in alike.values():
        batch: list[_Job] = []
        size = 0
        for job in group:
            job_size = job.table.path.stat().st_size
            if batch and (size + job_size > _BATCH_BYTES or len(batch) == 500):
                yield batch
                batch, size = [], 0
            batch.append(job)
            size += job_size
        yield batch
