"""Withdrawing a file. Its original and its place in the journal stay, so it can be undone."""

import logging
from dataclasses import replace
from datetime import date
from pathlib import Path

from daybook.config import FileSource
from daybook.datasets import load_datasets
from daybook.days import now
from daybook.errors import DaybookError, UsageError, suggest
from daybook.raw.index import Shelf
from daybook.raw.journal import Forget, Journal, Saves
from daybook.raw.land_files import land_files
from daybook.raw.landing import Landing
from daybook.sources.files import inbox
from daybook.workspace import Workspace

log = logging.getLogger(__name__)


def forget(
    workspace: Workspace, file: str, *, undo: bool = False, saves: Saves = "all"
) -> set[date]:
    """Returns the days whose rows this changed."""
    shelf, source, name = _find(workspace, file)
    with Landing.of(shelf, load_datasets(workspace)[source.dataset]) as landing:
        before = landing.index.days
        landing.journal.append([Forget(at=now(), name=name, undo=undo, saves=saves)])
        # What is in the inbox may count, or stop counting, without having changed.
        landing.index = replace(landing.index, stamps={})
        try:
            land_files(landing, source, None)
        except DaybookError:
            if undo:
                landing.journal.append([Forget(at=now(), name=name)])
            raise
        after = landing.index.days
    which = {"all": "", "older": "the older saves of ", "latest": "the latest save of "}[saves]
    log.info("%s %s%s/%s.", "Brought back" if undo else "Withdrew", which, shelf.name, name)
    return {day for day in before.keys() | after if before.get(day) != after.get(day)}


def _find(workspace: Workspace, file: str) -> tuple[Shelf, FileSource, str]:
    """By its path, by the name in messages (source/name), or by the end of that name."""
    landed, by_path = {}, []
    for source_name, source in workspace.sources.items():
        if isinstance(source, FileSource):
            shelf, (folder, _) = Shelf(workspace, source_name), inbox(workspace.root, source.path)
            paths = {Path(file).resolve(), (workspace.root / file).resolve()}
            journal = Journal(shelf.journal)
            identities = {each.name: each.identity for each in journal.files()}
            for name, identity in (identities | journal.first_names()).items():
                landed[f"{source_name}/{name}"] = shelf, source, identity
                by_path += [f"{source_name}/{name}"] if (folder / name).resolve() in paths else []
    found = by_path or sorted(each for each in landed if f"/{each}".endswith(f"/{file}"))
    if file in landed or len(found) == 1:
        return landed[file if file in landed else found[0]]
    if found:
        raise UsageError(f"{file} could be any of: {', '.join(found)}. Name one of those.")
    hint = suggest(file, landed) if landed else ""
    raise UsageError(
        f"No file named {file} has been landed. {hint if hint.startswith('Did') else ''}".strip()
    )
