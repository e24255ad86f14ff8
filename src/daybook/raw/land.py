"""What the rest of Daybook asks of landing."""

from datetime import date

from daybook.config import FileSource
from daybook.datasets import Dataset, load_datasets
from daybook.errors import DaybookError, InputError, UsageError
from daybook.raw.coverage import Coverage, coverages
from daybook.raw.index import Shelf
from daybook.raw.land_fetches import Ask, land_fetches
from daybook.raw.land_files import land_files
from daybook.raw.landing import Landing, basis_of
from daybook.workspace import CONFIG_FILE, Workspace


def land(workspace: Workspace, name: str, ask: Ask) -> list[DaybookError]:
    """Take in what a source has. Returns what failed or was refused; the rest is landed."""
    _check_no_source_is_lost(workspace)
    dataset = load_datasets(workspace)[workspace.sources[name].dataset]
    return _land(Shelf(workspace, name), dataset, ask)


def refresh(workspace: Workspace, datasets: dict[str, Dataset]) -> None:
    """Bring the landed days in line with the settings and the journals. No source is asked."""
    _check_no_source_is_lost(workspace)
    for name, source in workspace.sources.items():
        shelf, dataset = Shelf(workspace, name), datasets[source.dataset]
        if shelf.read_index().basis != basis_of(shelf, dataset):
            _land(shelf, dataset, None)


def awaited(workspace: Workspace, name: str, day: date) -> str | None:
    """What may yet arrive from a source for a day, in words."""
    return Coverage(name, workspace.sources[name], Shelf(workspace, name).read_index()).awaits(day)


def days_with_input(workspace: Workspace) -> dict[str, set[date]]:
    refresh(workspace, load_datasets(workspace))
    return {source.name: source.days for source in coverages(workspace)}


def _land(shelf: Shelf, dataset: Dataset, ask: Ask | None) -> list[DaybookError]:
    with Landing.of(shelf, dataset) as landing:
        if not isinstance(landing.source, FileSource):
            return land_fetches(landing, landing.source, ask)
        land_files(landing, landing.source, ask.days if ask else None)
        return [InputError(refusal.message) for refusal in landing.index.refusals]


def _check_no_source_is_lost(workspace: Workspace) -> None:
    """Going on without a source would take its history out of the tables."""
    for journal in workspace.data.glob("originals/*/journal.jsonl"):
        has_originals = any(path != journal for path in journal.parent.iterdir())
        if has_originals and (name := journal.parent.name) not in workspace.sources:
            raise UsageError(
                f'The source "{name}" has landed data, but is not in {CONFIG_FILE}.\n'
                "If it has closed, put it back with `last_day = YYYY-MM-DD`. If you renamed it, "
                f"rename data/originals/{name} too. To withdraw it, move that folder out of data/."
            )
