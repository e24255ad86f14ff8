"""What the rest of Daybook asks of landing."""

from datetime import date

from daybook.datasets import Dataset, load_datasets
from daybook.days import DayRange
from daybook.errors import UsageError
from daybook.raw.coverage import Coverage, coverages
from daybook.raw.index import Shelf
from daybook.raw.land_files import land_files
from daybook.raw.landing import Landing, basis_of
from daybook.workspace import CONFIG_FILE, Workspace


def land(workspace: Workspace, name: str, days: DayRange) -> list[str]:
    """Take in what a source has for these days. Returns what was refused, in words."""
    shelf = Shelf(workspace, name)
    with Landing.of(shelf, load_datasets(workspace)[workspace.sources[name].dataset]) as landing:
        land_files(landing, landing.source, days)
        return [refusal.message for refusal in landing.index.refusals]


def awaited(workspace: Workspace, name: str, day: date) -> str | None:
    """What may yet arrive from a source for a day, in words."""
    return Coverage(name, workspace.sources[name], Shelf(workspace, name).read_index()).awaits(day)


def days_with_input(workspace: Workspace) -> set[date]:
    refresh(workspace, load_datasets(workspace))
    return {day for source in coverages(workspace) for day in source.days}


def refresh(workspace: Workspace, datasets: dict[str, Dataset]) -> None:
    """Bring the landed days in line with the settings and the journals. No source is asked."""
    _check_no_source_is_lost(workspace)
    for name, source in workspace.sources.items():
        shelf, dataset = Shelf(workspace, name), datasets[source.dataset]
        if shelf.read_index().basis != basis_of(shelf, dataset):
            with Landing.of(shelf, dataset) as landing:
                land_files(landing, landing.source, None)


def _check_no_source_is_lost(workspace: Workspace) -> None:
    """Going on without a source would take its history out of the tables."""
    for journal in workspace.data.glob("originals/*/journal.jsonl"):
        if (name := journal.parent.name) not in workspace.sources:
            raise UsageError(
                f'The source "{name}" has landed data, but is not in {CONFIG_FILE}.\n'
                "If it has closed, put it back with `last_day = YYYY-MM-DD`. If you renamed it, "
                f"rename data/originals/{name} too. To withdraw it, move that folder out of data/."
            )
