"""Landing a source of files: copies are ignored, corrections replace, and doubts are refused."""

import logging
from dataclasses import replace
from datetime import date, datetime

from daybook.config import FileSource
from daybook.days import ONE_DAY, DayRange, describe, now, ranges_of
from daybook.errors import counted
from daybook.raw.index import Refusal
from daybook.raw.journal import Entry, FileArrival, Renamed, SavedAgain
from daybook.raw.landing import Landing
from daybook.raw.layers import Span, Stacks, stack_files
from daybook.raw.overlap import Conflict
from daybook.raw.read.archives import MAX_BYTES
from daybook.raw.slices import Part
from daybook.sources.files import InboxFile, inbox, list_files, whole_files

log = logging.getLogger(__name__)

_SET_OVERLAP = 'Set the source\'s `overlap` to "replace" (the later one stands) or "add".'


def land_files(landing: Landing, source: FileSource, asked: DayRange | None) -> None:
    """Land what is new in the inbox. With no `asked` days, only apply the current settings."""
    index = landing.index
    if asked is None:
        _FileLanding(landing, source, set()).run([], index.stamps, index.refusals)
        return
    files = list_files(landing.shelf.workspace.root, source.path)
    folder, _ = inbox(landing.shelf.workspace.root, source.path)
    if not folder.is_dir():
        log.warning("%s: the folder %s does not exist.", landing.shelf.name, folder)
    stamps = {file.name: file.stamp for file in files if index.stamps.get(file.name) == file.stamp}
    unseen = [file for file in files if file.name not in stamps]
    if unseen or index.refusals or not landing.is_current:
        _FileLanding(landing, source, set(asked)).run(whole_files(unseen), stamps, ())


class _FileLanding:
    def __init__(self, landing: Landing, source: FileSource, asked: set[date]) -> None:
        self.landing, self.source, self.asked = landing, source, asked
        self.kept = landing.journal.standing_files()
        self.new: dict[int, FileArrival] = {}
        self.repeats: list[SavedAgain] = []
        self.renamings: list[Renamed] = []
        self.refusals: list[Refusal] = []

    def run(
        self, files: list[InboxFile], stamps: dict[str, str], refusals: tuple[Refusal, ...]
    ) -> None:
        landing = self.landing
        landing.read_kept([(arrival, None) for arrival in self.kept])
        received = self._receive(files)
        self._read_new()
        self._refuse_strangers()
        while self._refuse_conflicts():
            pass
        self._mark_superseded()

        standing = self._standing()
        known = {arrival.original for arrival in [*landing.journal.files(), *self.new.values()]}
        repeats = self._telling_repeats(standing)
        entries: list[Entry] = [*self.new.values(), *repeats, *self.renamings]
        self.refusals += refusals
        refused = {refusal.name for refusal in self.refusals}
        dealt_with = [f for f, original in received if original in known and f.name not in refused]
        stacks = stack_files(standing)
        days = [day for day, layers in stacks.days.items() if layers]
        answered = self._answered(standing, repeats, min(days)) if days else []
        landing.commit(
            entries,
            [(arrival, None) for arrival, _ in standing],
            stacks,
            answered=answered,
            first_day=min(days, default=None),
            stamps=stamps | {file.name: file.stamp for file in dealt_with},
            refusals=self.refusals,
        )
        if slices := [e for arrival in self.new.values() for e in landing.part(arrival).slices]:
            log.info(
                "%s: landed %s from %s, for %s",
                landing.shelf.name,
                counted(sum(each.rows for each in slices), "row"),
                counted(len(self.new), "file"),
                describe(DayRange.covering(each.day for each in slices)),
            )

    def _receive(self, files: list[InboxFile]) -> list[tuple[InboxFile, str]]:
        journal = self.landing.journal
        withdrawn, number = journal.withdrawn(), journal.next_number()
        current = {arrival.identity: arrival.original for arrival in self.kept}
        first_names = journal.first_names()
        folder, _ = inbox(self.landing.shelf.workspace.root, self.source.path)
        owners = {arrival.original: arrival for arrival in journal.files()}
        received = []
        for file in files:
            if file.status.st_size > MAX_BYTES:
                self._refuse(file.name, f"{file.name} is over the limit of {MAX_BYTES >> 30} GB.")
                continue
            try:
                original = self.landing.originals.receive(file.path)
            except OSError as error:
                if error.filename != str(file.path):
                    raise
                self._refuse(file.name, f"{file.name} cannot be opened: {error.strerror}.")
                continue
            if not file.is_unchanged():
                continue
            received.append((file, original))
            owner, identity = owners.get(original), first_names.get(file.name, file.name)
            if owner and owner.number in withdrawn:
                log.info("%s stays withdrawn; `daybook forget --undo` brings it back", file.name)
            elif owner and (owner.identity != identity or current.get(identity) == original):
                self.repeats.append(SavedAgain(original=original, saved_at=file.saved_at))
                is_new_name = identity != owner.identity and identity not in current
                if is_new_name and not (folder / owner.name).exists():
                    self.renamings.append(Renamed(name=file.name, first_name=owner.identity))
            else:
                owners[original] = self.new[number] = FileArrival(
                    number=number,
                    at=now(),
                    name=file.name,
                    original=original,
                    saved_at=file.saved_at,
                    first_name=first_names.get(file.name),
                )
                number += 1
        return received

    def _read_new(self) -> None:
        arrivals = list(self.new.values())
        results = self.landing.read([(arrival, None) for arrival in arrivals])
        for arrival, result in zip(arrivals, results, strict=True):
            if result.error:
                del self.new[arrival.number]
                self._refuse(arrival.name, str(result.error), result.part)
            else:
                self.new[arrival.number] = replace(arrival, assumed=result.part.assumed)

    def _refuse_strangers(self) -> None:
        """A file saved again may be other data under the old name, and must not wipe that out."""
        if self.source.overlap == "replace":
            return
        for number, displaced in self._stacks().displaced.items():
            if arrival := self.new.get(number):
                part = self.landing.part(arrival)
                strangers = self.landing.overlaps.strangers(displaced, part.slices)
                if strangers and self.source.overlap == "add":
                    keeps = {*arrival.keeps, *(layer.arrival for layer in strangers)}
                    self.new[number] = replace(arrival, keeps=tuple(sorted(keeps)))
                elif strangers:
                    del self.new[number]
                    days = describe(layer.slice.day for layer in strangers)
                    self._refuse(
                        arrival.name,
                        f"{arrival.name} was saved again, but shares nothing with what it held "
                        f"for {days}, which it would replace.\n{_SET_OVERLAP}",
                        part,
                    )

    def _refuse_conflicts(self) -> bool:
        """Returns whether it refused any, which changes what the others meet."""
        shared = [day for day in self.landing.changed_days(self._stacks()).values() if day[1:]]
        if self.source.overlap or not shared:
            return False
        refused: set[int] = set()
        conflicts = self.landing.overlaps.conflicts(shared)
        for conflict in conflicts:
            pair = {conflict.older.arrival, conflict.newer.arrival}
            if not pair & refused and (candidates := pair & self.new.keys()):
                refused.add(max(candidates))
                arrival = self.new.pop(max(candidates))
                self._refuse(arrival.name, self._explain(conflict), self.landing.part(arrival))
        if conflicts and not refused:
            [arrival] = (each for each in self.kept if each.number == conflicts[0].newer.arrival)
            raise self.landing.stuck(self._explain(conflicts[0]), arrival)
        return bool(refused)

    def _explain(self, conflict: Conflict) -> str:
        newer, older = conflict.newer.slice, conflict.older.slice
        if conflict.key is None:
            problem = f"has rows for {newer.day} that {older.label} has too, and no id to tell by"
        else:
            key = f'{self.landing.dataset.key[-1]} "{conflict.key}"'
            problem = f"has {key} of {newer.day} with other lines than {older.label} has"
        return f"{newer.label} {problem}.\n{_SET_OVERLAP}"

    def _mark_superseded(self) -> None:
        stacks = self._stacks()
        in_use = {layer.arrival for layers in stacks.days.values() for layer in layers}
        parts = {arrival.number: part for arrival, part in self._standing()}
        for number, arrival in self.new.items():
            if displaced := stacks.displaced.get(number):
                days = Span.of(parts[number]).days
                older = {each.layer.arrival for each in displaced}
                if beyond := [e.day for n in older for e in parts[n].slices if e.day >= days.end]:
                    log.warning(
                        "%s now ends earlier. Its older rows for %s are kept; if they were wrong, "
                        "run `daybook forget --older` on it.",
                        *(arrival.name, describe(beyond)),
                    )
                spent = older - in_use
                covered = (n for n in spent if all(each.day in days for each in parts[n].slices))
                self.new[number] = replace(arrival, supersedes=tuple(sorted(covered)))

    def _telling_repeats(self, standing: list[tuple[FileArrival, Part]]) -> list[SavedAgain]:
        """Only a repeat that shows a day to be whole is worth a line in the journal."""
        saved = self._saved_times(standing, [])
        parts = {arrival.original: part for arrival, part in standing if part.slices}
        return [
            repeat
            for repeat in self.repeats
            if (part := parts.get(repeat.original))
            and self._whole_through(part, repeat.saved_at)
            > self._whole_through(part, saved[repeat.original])
        ]

    def _answered(
        self, standing: list[tuple[FileArrival, Part]], repeats: list[SavedAgain], first: date
    ) -> list[DayRange]:
        saved = self._saved_times(standing, repeats)
        last = max(self._whole_through(p, saved[a.original]) for a, p in standing if p.slices)
        return [DayRange(first, last + ONE_DAY)]

    def _saved_times(
        self, standing: list[tuple[FileArrival, Part]], repeats: list[SavedAgain]
    ) -> dict[str, datetime]:
        entries = [*(arrival for arrival, _ in standing), *self.landing.journal.entries, *repeats]
        saves = [entry for entry in entries if isinstance(entry, FileArrival | SavedAgain)]
        return {save.original: save.saved_at for save in sorted(saves, key=lambda s: s.saved_at)}

    def _whole_through(self, part: Part, saved_at: datetime) -> date:
        """The last day that a file reaches and that was over when it was saved."""
        calendar = self.landing.calendar
        day = calendar.day_of(saved_at)
        is_closed = saved_at >= calendar.end_of(day, self.source.closes_at)
        return min(max(each.day for each in part.slices), day if is_closed else day - ONE_DAY)

    def _standing(self) -> list[tuple[FileArrival, Part]]:
        superseded = {number for arrival in self.new.values() for number in arrival.supersedes}
        arrivals = [*self.kept, *self.new.values()]
        return [(a, self.landing.part(a)) for a in arrivals if a.number not in superseded]

    def _stacks(self) -> Stacks:
        return stack_files(self._standing())

    def _refuse(self, name: str, problem: str, part: Part | None = None) -> None:
        """If no row of it could be read, the days that runs have asked for since are in doubt."""
        earlier = (each for each in self.landing.index.refusals if each.name == name)
        asked = self.asked.union(*(days for each in earlier for days in each.ranges))
        days = {each.day for each in part.slices} if part else set()
        message = (
            f"{self.landing.shelf.name}/{problem}\n"
            "The whole file was left out. Fix it or take it from the inbox, then rerun."
        )
        self.refusals.append(Refusal(name, message, tuple(ranges_of(days or asked))))
