"""Tables of one layout, loaded as text into the DuckDB table `cells`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import duckdb

from daybook.datasets import Column, Dataset
from daybook.errors import InputError
from daybook.raw.read import unreadable
from daybook.raw.read.table import Context, Table
from daybook.sql import Connection, literal

# How databases and scripts write "no value". "NA" stays a region, and "n/a" is no price.
_NULL_WORDS = ("", "NULL", "null", r"\N")
_NO_ID_WORDS = (*_NULL_WORDS, "NaN", "nan", "None", "NA", "N/A", "n/a", "#N/A", "<NA>")

_TOTAL = (
    r"(?i)^\W*((grand|sub|report|daily|net)[ -]?)?"
    r"(totals?|totale|totaal|sum|summe|gesamt\w*|suma|итого|합계|소계|총계|合計|合计|总计)([^\pL]|$)"
    r"|(?i)\btotals?:?$"
)
# A remark below the table, such as "Exported on 3 May" or "(120 rows)".
_REMARK = r"^[^\d].*[ :]|^-{3}|^\d+ (rows|records)"


@dataclass(frozen=True)
class Stage:
    db: Connection
    dataset: Dataset
    tables: Sequence[Table]
    """`cells._table` is a position in this list."""
    texts: dict[Column, str]
    """SQL for the text of each column that the tables or the constants fill."""
    headers: dict[Column, str]
    unmapped: dict[str, str]

    @property
    def time_column(self) -> Column:
        return next(column for column in self.texts if column.name == self.dataset.time_column)

    def columns(self, kind: str) -> list[Column]:
        return [column for column in self.texts if column.kind == kind]

    def drop_rows_that_are_not_data(self, has_no_time: str) -> None:
        """Blank rows, totals, repeated headers and closing remarks. None has a readable time."""
        layout = self.tables[0].layout
        cells = ", ".join(f"c{index}" for index in range(len(layout.header)))
        filled = f"list_filter([{cells}], lambda cell: trim(cell) <> '')"
        is_layout = f"len({filled}) = 0"
        if not layout.sparse:
            is_layout += f"""
                or regexp_matches({filled}[1], '{_TOTAL}')
                or {self.texts[self.time_column]} = {literal(self.headers[self.time_column])}
                or len({filled}) = 1 and regexp_matches({filled}[1], '{_REMARK}') and is_below_data
            """
        # A table of their own, since a delete that joins `cells` to itself holds every rowid.
        self.db.execute(f"""
            create or replace temp table not_data as
            select _rowid from (
                select *,
                    row_number() over (partition by _table order by _rowid desc)
                        = last_rowid - _rowid + 1
                    and count(*) over (partition by _table) < row_count as is_below_data
                from (select rowid as _rowid, * from cells where {has_no_time})
                join tables using (_table)
            )
            where {is_layout};

            delete from cells where rowid in (from not_data)
        """)


def load(tables: Sequence[Table], dataset: Dataset, context: Context) -> Stage:
    """Also makes `tables`: each one's label, extent, and what turns a rowid into a row number."""
    layout, db = tables[0].layout, context.db
    bound = context.mapping.bind(tables[0].label, layout.header)
    columns = {column: bound[column.name] for column in dataset.columns if column.name in bound}
    readers = {at: column for column, positions in columns.items() for at in positions}

    _scan(
        db,
        tables,
        trimmed=[f"trim({c})" if at in readers else c for at, c in enumerate(layout.cells)],
        kept=[_or_null(f"c{at}", readers.get(at)) for at in range(len(layout.cells))],
    )
    db.execute(
        f"""
        create or replace temp table tables as
        select _table, $labels[_table + 1] as label, min(rowid) - {layout.first_row} as row_zero,
            max(rowid) as last_rowid, count(*) as row_count
        from cells group by _table
        """,
        {"labels": [table.label for table in tables]},
    )

    texts = {
        column: " || ' ' || ".join(f"c{at}" for at in positions).join("()")
        for column, positions in columns.items()
    }
    headers = {
        column: " ".join(layout.header[at].strip() for at in positions)
        for column, positions in columns.items()
    }
    for column in dataset.columns:
        if constant := context.source.constants.get(column.name):
            texts[column], headers[column] = literal(constant), f"constants.{column.name}"

    unmapped: dict[str, str] = {}
    for at, header in enumerate(layout.header):
        if at not in readers and header.strip() and not context.mapping.drops(header):
            name = header.strip()
            unmapped[f"{name} ({at + 1})" if name in unmapped else name] = f"c{at}"
    return Stage(db, dataset, tables, texts, headers, unmapped)


def _or_null(cell: str, column: Column | None) -> str:
    if column is None:
        return cell
    words = _NO_ID_WORDS if column.name.endswith("_id") else _NULL_WORDS
    # Not IN: DuckDB makes a join of it, which reorders rows, and the rowid is the row's number.
    is_word = f"list_contains([{', '.join(map(literal, words))}], {cell})"
    return f"if(strlen({cell}) <= 4 and {cell} not between '0' and ':' and {is_word}, null, {cell})"


def _scan(db: Connection, tables: Sequence[Table], trimmed: list[str], kept: list[str]) -> None:
    def numbered(cells: list[str]) -> str:
        return ", ".join(f"{cell} as c{at}" for at, cell in enumerate(cells))

    layout = tables[0].layout
    query = f"""
        create or replace temp table cells as
        select _table, {numbered(kept)}, overflow
        from (
            select cast(file_index as integer) as _table, {numbered(trimmed)},
                cast({layout.overflow} as varchar) as overflow
            from {layout.scan} as scan
        )
    """
    paths = {"paths": [str(table.path) for table in tables]}
    try:
        try:
            db.execute(query.replace("$parallel", "true"), paths)
        except duckdb.Error as error:
            if "parallel" not in str(error).split("\n\n")[0].lower():
                raise
            # DuckDB cannot split a file between threads if its cells hold line breaks.
            db.execute(query.replace("$parallel", "false"), paths)
    except duckdb.Error as error:
        raise _malformed(tables[0], error) from None


def _malformed(table: Table, error: Exception) -> InputError:
    message = str(error)
    line = re.search(r"CSV Error on Line: (\d+)", message)
    if not line:
        return unreadable(table.label, table.path, error)
    if "Expected Number of Columns" in message:
        cause = "it has more cells than the header. A value with a separator in it needs quotes"
    elif "unicode" in message.lower():
        cause = "it is not in the file's encoding. Set the source's `encoding`"
    elif "line size" in message.lower():
        cause = "it is longer than the limit of 2 MB, or a quotation mark is not closed"
    else:
        cause = "a quotation mark is not closed, or is not doubled inside a quoted value"
    return InputError(f"{table.label}, row {line[1]}: {cause}.")
