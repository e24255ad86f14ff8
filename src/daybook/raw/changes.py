"""What has happened to the input lately, in words."""

from datetime import date, datetime

from daybook.config import FileSource
from daybook.raw.index import Shelf
from daybook.raw.journal import FetchArrival, FileArrival, Forget, Journal
from daybook.sources.files import list_files
from daybook.workspace import Workspace


def arrivals_since(workspace: Workspace, day: date, since: datetime | None) -> list[str]:
    changes = []
    for name in workspace.sources:
        shelf = Shelf(workspace, name)
        parts = shelf.read_index().parts.values()
        labels = {f"{each.label}/" for part in parts for each in part.slices if each.day == day}
        for entry in Journal(shelf.journal).entries:
            if since and getattr(entry, "at", since) <= since:
                continue
            match entry:
                case FileArrival() if any(each.startswith(f"{entry.name}/") for each in labels):
                    changes.append(f"{name}/{entry.name}")
                case FetchArrival() if day in entry.days:
                    changes.append(f"a new answer from {name}")
                case Forget():
                    changes.append(f"{name}/{entry.name} ({'back' if entry.undo else 'withdrawn'})")
    return list(dict.fromkeys(changes))


def unlanded_files(workspace: Workspace) -> list[str]:
    """Inbox files that are new, saved again or refused."""
    return [
        f"{name}/{file.name}"
        for name, source in workspace.sources.items()
        if isinstance(source, FileSource)
        for stamps in [Shelf(workspace, name).read_index().stamps]
        for file in list_files(workspace.root, source.path)
        if stamps.get(file.name) != file.stamp
    ]
