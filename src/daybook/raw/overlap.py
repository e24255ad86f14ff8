"""Days that several files share: what is counted once, what adds up, and what is refused."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from daybook.datasets import ADDED_COLUMNS, Dataset
from daybook.raw.layers import Displaced, Layer
from daybook.raw.slices import Slice, row_hash, scan, write_slices
from daybook.sql import Connection, identifier


@dataclass(frozen=True)
class Conflict:
    older: Layer
    newer: Layer
    key: str | None
    """The order that they disagree on, or None if they share rows that have no key."""


@dataclass(frozen=True)
class Overlaps:
    db: Connection
    dataset: Dataset
    folder: Path

    def conflicts(self, days: Iterable[Sequence[Layer]]) -> list[Conflict]:
        """One for each pair of layers that cannot both stand unless `overlap` says how."""
        layers = [layer for day in days if len({e.owner for e in day}) > 1 for layer in day]
        if not layers:
            return []
        self._load(layers)
        found = self.db.execute("""
            select older, newer, min(key) from (
                select min(place) over (partition by _day, _key) as older, place as newer, key
                from (
                    select _day, _key, min(_place) as place, min(key) as key
                    from orders group by _day, _key, lines
                )
                union all
                select min(_place) over (partition by _day, _line), _place, null from loose_lines
            )
            where older < newer group by 1, 2 order by 2, 1
        """).fetchall()
        return [Conflict(layers[older], layers[newer], key) for older, newer, key in found]

    def strangers(self, displaced: Sequence[Displaced], newer: Sequence[Slice]) -> list[Layer]:
        """The layers that would lose rows to a file that shares none of those rows' orders."""
        days = {each.layer.slice.day for each in displaced}
        own = [Layer(each, 0, (0, "")) for each in newer if each.day in days]
        older = [each.layer for each in displaced]
        self._load(older + own, [each.since for each in displaced])
        found = self.db.execute(f"""
            select older._layer
            from (from layered where _layer < {len(older)}) as older
            left join (
                select distinct _day, coalesce(_key, _line) as shared
                from layered where _layer >= {len(older)}
            ) as own on own._day = older._day and own.shared = coalesce(older._key, older._line)
            group by 1 having count(own.shared) = 0 order by 1
        """).fetchall()
        return [older[place] for (place,) in found]

    def merge(self, days: Iterable[Sequence[Layer]], overlap: str | None) -> list[Slice]:
        """One slice for each day. An order that two files agree on comes from the first."""
        layers = [layer for day in days for layer in day]
        if not layers:
            return []
        self._load(layers)
        if overlap == "replace":
            standing = "qualify max(max(_place)) over (partition by _day, _key) = max(_place)"
            beaten = """
                select _place from loose_lines
                qualify _place < max(_place) over (partition by _day, _line)
            """
        else:
            standing, beaten = "", "select -1"
        columns = ", ".join(map(identifier, [*self.dataset.names, *ADDED_COLUMNS]))
        rows = f"""
            select 0 as _table, _day, * exclude (_day, _label) replace (_label as source_file)
            from (
                select _day, _label, {columns} from layered
                anti join (
                    select _day, _key, _place from orders
                    except
                    (select _day, _key, min(_place) from orders
                    group by _day, _key, lines {standing})
                ) using (_day, _key, _place)
                where _key is not null or _place not in ({beaten})
            )
        """
        return write_slices(self.db, rows, self.dataset, self.folder, [""])[0].get(0, [])

    def _load(self, layers: Sequence[Layer], since: Sequence[datetime | None] = ()) -> None:
        """Make the views `layered`, `orders` and `loose_lines`. `_place` orders a day's owners."""
        places: dict[tuple[date, tuple[int, str]], int] = {}
        for position, layer in enumerate(layers):
            places.setdefault((layer.slice.day, layer.owner), position)
        namesakes = Counter((layer.slice.day, layer.slice.label) for layer in layers)
        files: list[str] = []
        described = []
        for position, layer in enumerate(layers):
            day, label = layer.slice.day, layer.slice.label
            namesakes[day, label] -= 1
            files += layer.slice.files
            described += len(layer.slice.files) * [
                {
                    "_layer": position,
                    "_place": places[day, layer.owner],
                    "_day": day,
                    # Row numbers are those of the older self, so its rows must be told apart.
                    "_label": f"{label} (arrival {layer.arrival})"
                    if namesakes[day, label]
                    else label,
                    "_since": since[position] if position < len(since) else None,
                    "_before": layer.before,
                }
            ]
        self.db.execute(
            """
            create or replace temp table layers as
            select place - 1 as _file, unnest(layer) from unnest(from_json($layers, '[{
                "_layer": "integer", "_place": "integer", "_day": "date", "_label": "varchar",
                "_since": "timestamp", "_before": "timestamp"
            }]')) with ordinality as each_file (layer, place)
            """,
            {"layers": json.dumps(described, default=str)},
        )
        key, time = list(self.dataset.key), identifier(self.dataset.time_column)
        key_name = identifier(key[-1]) if key else "null"
        self.db.execute(f"""
            create or replace temp view layered as
            select *, {row_hash(self.dataset.names)} as _line,
                if({key_name} is null, null, {row_hash(key) if key else 0}) as _key
            from (select *, file_index as _file from {scan(self.folder, files)})
            join layers using (_file)
            where coalesce({time} >= _since, true) and coalesce({time} < _before, true);

            create or replace temp view orders as
            select _day, _key, _place, sum(_line) as lines, min(cast({key_name} as varchar)) as key
            from layered where _key is not null group by all;

            create or replace temp view loose_lines as
            select distinct _day, _line, _place from layered where _key is null;
        """)
