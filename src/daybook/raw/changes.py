"""What has happened to the input lately, in words."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime
from itertools import accumulate

from daybook.config import FileSource
from daybook.raw.index import Shelf
from daybook.raw.journal import FetchArrival, FileArrival, Forget, Journal
from daybook.sources.files import list_files
from daybook.workspace import Workspace


class Arrivals:
    """The journals' entries, by the days that they bear on."""

    def __init__(self, workspace: Workspace) -> None:
        # A withdrawn file's days are no longer known, so it is kept under None.
        self._by_day: dict[date | None, list[tuple[datetime, str]]] = defaultdict(list)
        for name in workspace.sources:
            self._add(Shelf(workspace, name))

    def since(self, day: date, moment: datetime | None) -> list[str]:
        entries = sorted(self._by_day[day] + self._by_day[None])
        return list(dict.fromkeys(what for at, what in entries if not moment or at > moment))

    def _add(self, shelf: Shelf) -> None:
        days_of = defaultdict(set)
        for part in shelf.read_index().parts.values():
            for each in part.slices:
                # A label may go on to name a sheet, or a file in an archive.
                for name in accumulate(each.label.split("/"), "{}/{}".format):
                    days_of[name].add(each.day)
        for entry in Journal(shelf.journal).entries:
            days: Iterable[date | None]
            match entry:
                case FileArrival():
                    days, what = days_of[entry.name], f"{shelf.name}/{entry.name}"
                case FetchArrival():
                    days, what = entry.days, f"a new answer from {shelf.name}"
                case Forget():
                    how = "back" if entry.undo else "withdrawn"
                    days, what = [None], f"{shelf.name}/{entry.name} ({how})"
                case _:
                    continue
            for day in days:
                self._by_day[day].append((entry.at, what))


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
