"""Slices: typed rows of one business day, as Parquet files that never change."""

import secrets
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

from daybook import disk
from daybook.datasets import Dataset
from daybook.raw.spelling import Spelling
from daybook.sql import Connection, identifier, literal


@dataclass(frozen=True)
class Slice:
    day: date
    label: str
    """The table that the rows came from."""
    files: tuple[str, ...]
    rows: int
    digest: str
    """Of the rows, whatever their order."""
    content: str
    """The same, without the files and row numbers that they came from."""
    first: datetime
    last: datetime
    stores: tuple[str, ...]
    currencies: tuple[str, ...]


@dataclass(frozen=True)
class Part:
    """One arrival, read."""

    slices: tuple[Slice, ...] = ()
    proved: Spelling = Spelling()
    assumed: Spelling = Spelling()
    fields: frozenset[str] = frozenset()
    """The dataset's columns that it had."""


def write_slices(
    db: Connection, rows: str, dataset: Dataset, folder: Path, labels: list[str]
) -> tuple[dict[int, list[Slice]], set[int]]:
    """Write a query's rows, split by its columns `_table` and `_day`.

    Returns each table's slices, and the tables that had rows with no day.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with disk.scratch_folder(folder / "writing") as scratch:
        written = db.execute(
            f"copy ({rows}) to {literal(scratch)} "
            "(format parquet, partition_by (_table, _day), return_files)"
        ).fetchall()[0][1]
        places: dict[tuple[int, date], list[str]] = {}
        undated = set()
        for path in map(Path, sorted(written)):
            table, day = (part.partition("=")[2] for part in path.parts[-3:-1])
            if day[0].isdigit():
                name = path.replace(folder / f"{secrets.token_hex(12)}.parquet").name
                places.setdefault((int(table), date.fromisoformat(day)), []).append(name)
            else:
                undated.add(int(table))

    summaries = _summarise(db, dataset, folder, [n for names in places.values() for n in names])
    slices: dict[int, list[Slice]] = {}
    for (number, on), names in sorted(places.items()):
        counts, hashes, contents, firsts, lasts, stores, currencies = zip(
            *(summaries[name] for name in names), strict=True
        )
        slices.setdefault(number, []).append(
            Slice(
                day=on,
                label=labels[number],
                files=tuple(names),
                rows=sum(counts),
                digest=f"{sum(hashes) % 2**64:016x}",
                content=f"{sum(contents) % 2**64:016x}",
                first=min(firsts),
                last=max(lasts),
                stores=_distinct(stores),
                currencies=_distinct(currencies),
            )
        )
    return slices, undated


def row_hash(columns: list[str]) -> str:
    # Hashed twice, since sums of DuckDB's combined hashes can cancel out between rows.
    return f"hash(hash({', '.join(map(identifier, columns))}))"


def scan(folder: Path, files: list[str]) -> str:
    paths = ", ".join(literal(folder / name) for name in files)
    return f"read_parquet([{paths}], hive_partitioning = false)"


def _summarise(
    db: Connection, dataset: Dataset, folder: Path, files: list[str]
) -> dict[str, list[Any]]:
    if not files:
        return {}
    time = f"cast({identifier(dataset.time_column)} as timestamp)"
    stores, currencies = (
        f"list(distinct cast({name} as varchar))" if name in dataset.names else "[]"
        for name in ("store", "currency")
    )
    found = db.execute(f"""
        select file_index, count(*), sum(hash(hash(_line, source_name, source_file, source_row))),
            sum(_line),
            min({time}), max({time}), {stores}, {currencies}
        from (
            select *, file_index, {row_hash([*dataset.names, "unmapped"])} as _line
            from {scan(folder, files)}
        )
        group by file_index
    """).fetchall()
    return {files[index]: summary for index, *summary in found}


def _distinct(lists: tuple[list[str | None], ...]) -> tuple[str, ...]:
    return tuple(sorted({item for items in lists for item in items if item is not None}))
