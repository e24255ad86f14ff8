"""Spreadsheets: the sheet that has the mapped columns."""

import csv
import re
import zipfile
from fnmatch import fnmatchcase
from pathlib import Path

from daybook.errors import InputError, suggest
from daybook.raw.mapping import MissingColumnsError
from daybook.raw.read import archives, delimited
from daybook.raw.read.table import MAX_COLUMNS, Context, Table

_XLS = b"\xd0\xcf\x11\xe0"
# A sheet is held in memory while it is read.
MAX_UNPACKED_BYTES = 2**30
MAX_CELLS = 100_000_000


def is_workbook(path: Path, magic: bytes) -> bool:
    if not magic.startswith(archives.ZIP):
        return magic.startswith(_XLS)
    with zipfile.ZipFile(path) as archive:
        return bool({"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & {*archive.namelist()})


def sheet_tables(path: Path, label: str, context: Context) -> list[Table]:
    pattern = getattr(context.source, "sheet", None)
    tables: dict[str, Table] = {}
    refusals: list[MissingColumnsError] = []
    for name, rows in _sheets(path, label, pattern, context).items():
        try:
            tables[name] = delimited.text_table(rows, f"{label}/{name}", context, sheet=True)
        except MissingColumnsError as refusal:
            refusals.append(refusal)
    if not tables:
        raise max(refusals, key=lambda refusal: refusal.matches)
    if len(tables) > 1 and pattern is None:
        raise InputError(
            f"{label} has the mapped columns on several sheets: {', '.join(tables)}.\n"
            'Set the source\'s `sheet` to one of them, or to "*" for all.'
        )
    return list(tables.values())


def _sheets(path: Path, label: str, pattern: str | None, context: Context) -> dict[str, Path]:
    """Each sheet that the pattern allows, written out as CSV."""
    from python_calamine import CalamineError, CalamineWorkbook

    _check_size(path, label)
    sheets = {}
    try:
        with (
            path.open("rb") as file,
            CalamineWorkbook.from_filelike(file) as workbook,
        ):
            for name in workbook.sheet_names:
                if pattern in (None, name) or fnmatchcase(name.lower(), str(pattern).lower()):
                    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                    rows = sheet.to_python(skip_empty_area=False)
                    sheets[name] = context.new_file()
                    with sheets[name].open("w", encoding="utf-8", newline="") as text:
                        csv.writer(text, lineterminator="\n").writerows(rows)
            if not sheets:
                hint = suggest(str(pattern), workbook.sheet_names)
                raise InputError(f'{label} has no sheet "{pattern}". {hint}')
    except CalamineError as error:
        raise InputError(f"{label} cannot be opened as a workbook: {error}") from None
    return sheets


def _check_size(path: Path, label: str) -> None:
    archives.check_size(label, path.stat().st_size, MAX_UNPACKED_BYTES)
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        limit = min(archives.unpacked_limit(path), MAX_UNPACKED_BYTES)
        archives.check_size(label, sum(each.file_size for each in archive.infolist()), limit)
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                corner = re.search(rb'dimension ref="(?:\w+:)?([A-Z]+)(\d+)"', sheet.read(4096))
            if corner:
                columns = sum(26**at * (code - 64) for at, code in enumerate(corner[1][::-1]))
                if columns > MAX_COLUMNS and columns * int(corner[2]) > MAX_CELLS:
                    raise InputError(
                        f"{label} has a sheet that reaches to {corner[1].decode()}"
                        f"{corner[2].decode()}. The limit is {MAX_COLUMNS:,} columns."
                    )
