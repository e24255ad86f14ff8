"""The raw days as dbt reads them: data/raw/<dataset>/business_date=<day>/*.parquet.

Landing never writes here. A build lays the days out as hard links while it holds the writer's
lock, so it sees one whole state of them, whatever lands meanwhile.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from daybook import disk, sql
from daybook.datasets import ADDED_COLUMNS, Dataset, load_datasets
from daybook.errors import DaybookError
from daybook.raw.coverage import Coverage, coverages
from daybook.raw.index import Shelf, fingerprint
from daybook.raw.land import refresh
from daybook.workspace import Workspace

DAYS_COLUMNS = {
    "dataset": "varchar",
    "business_date": "date",
    "currency": "varchar",
    "is_complete": "boolean",
}


@dataclass(frozen=True)
class DayInput:
    """All that a build has for one day."""

    hash: str
    rows: int
    lacking: tuple[str, ...]

    @property
    def state(self) -> Literal["partial", "empty", "ok"]:
        return "partial" if self.lacking else "ok" if self.rows else "empty"


def day_inputs(sources: list[Coverage], last_ended: date) -> dict[date, DayInput]:
    """Every day that has ended, and that some source has answered for."""
    inputs = {}
    for day in sorted({day for source in sources for day in source.days if day <= last_ended}):
        lacking = tuple(reason for source in sources if (reason := source.lacks(day)))
        slices = [raw.slice for source in sources if (raw := source.index.days.get(day))]
        content = sorted(each.digest for each in slices), _answers(sources, day), not lacking
        inputs[day] = DayInput(fingerprint(content), sum(each.rows for each in slices), lacking)
    return inputs


def current_inputs(workspace: Workspace) -> dict[date, DayInput]:
    """What a build would get now, without laying it out."""
    refresh(workspace, load_datasets(workspace))
    return day_inputs(coverages(workspace), workspace.calendar.last_ended())


def hashes(inputs: dict[date, DayInput]) -> dict[date, str]:
    return {day: given.hash for day, given in inputs.items()}


def lay_out(workspace: Workspace) -> dict[date, DayInput]:
    """The caller holds the writer's lock. Whatever a killed call left is put right."""
    datasets = load_datasets(workspace)
    refresh(workspace, datasets)
    root = workspace.data / "raw"
    with disk.locked(workspace.lock("raw")):
        sources = coverages(workspace)
        inputs = day_inputs(sources, workspace.calendar.last_ended())
        links = {
            f"{source.source.dataset}/business_date={day}/{source.name}-{name}": landed / name
            for source in sources
            for landed in [Shelf(workspace, source.name).landed]
            for day, raw in source.index.days.items()
            if day in inputs
            for name in raw.slice.files
        }
        _link(root, links)

    with sql.connect() as db:
        filled = {path.partition("/")[0] for path in links}
        for dataset in datasets.values():
            if dataset.name not in filled:
                _write_empty(db, root, dataset)
        _write_days(db, root, sources, inputs)
    return inputs


def _answers(sources: Iterable[Coverage], day: date) -> list[tuple[str, str | None]]:
    """The datasets that are answered for, each with its currencies."""
    answers: dict[str, set[str]] = {}
    for source in sources:
        if day in source.days:
            answers.setdefault(source.source.dataset, set()).update(source.currencies[day])
    return [
        (dataset, currency or None)
        for dataset, currencies in sorted(answers.items())
        for currency in sorted(currencies or {""})
    ]


def _link(root: Path, links: dict[str, Path]) -> None:
    present = set()
    for folder, _, names in os.walk(root, topdown=False):
        paths = {f"{folder[len(str(root)) + 1 :]}/{name}" for name in names if folder != str(root)}
        for stale in paths - links.keys():
            (root / stale).unlink()
        present |= paths
        if not paths & links.keys() and not any(Path(folder).iterdir()):
            Path(folder).rmdir()
    root.mkdir(exist_ok=True)
    for path in links.keys() - present:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        try:
            (root / path).hardlink_to(links[path])
        except FileNotFoundError:
            raise DaybookError(
                f"{links[path]} is missing. Delete data/landed, and the next run reads the "
                "originals again."
            ) from None


def _write_empty(db: sql.Connection, root: Path, dataset: Dataset) -> None:
    """A file with no rows, so that a dataset with no source is still a typed table."""
    folder = root / dataset.name / "business_date=1970-01-01"
    folder.mkdir(parents=True)
    types = {column.name: column.type for column in dataset.columns} | ADDED_COLUMNS
    columns = ", ".join(f"cast(null as {t}) as {sql.identifier(n)}" for n, t in types.items())
    db.execute(f"copy (select {columns} limit 0) to {sql.literal(folder / 'empty.parquet')}")


def _write_days(
    db: sql.Connection, root: Path, sources: list[Coverage], inputs: dict[date, DayInput]
) -> None:
    rows = [
        {
            "dataset": dataset,
            "business_date": str(day),
            "currency": currency,
            "is_complete": str(not given.lacking),
        }
        for day, given in inputs.items()
        for dataset, currency in _answers(sources, day)
    ]
    db.execute(f"create table days ({', '.join(map(' '.join, DAYS_COLUMNS.items()))})")
    sql.insert(db, "days", rows)
    db.execute(f"copy days to {sql.literal(root / 'days.parquet')}")
