"""JSON and Parquet: records whose nested fields are named with dots, as in `customer.id`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from duckdb.sqltypes import DuckDBPyType

from daybook.errors import InputError
from daybook.raw.mapping import plain
from daybook.raw.read.table import Context, Layout, Table, check_width
from daybook.sql import identifier, literal, value

MAX_NESTING = 50
# One JSON value is held in memory while it is read. A list, or JSON Lines, may be any size.
MAX_OBJECT_BYTES = 256 * 2**20

# An object's fields, a list's one element, or a type's name.
Shape = dict[str, Any] | list[Any] | str
FieldPath = tuple[str, ...]


def parquet_table(path: Path, label: str, context: Context) -> Table:
    scan = "read_parquet($paths, hive_partitioning = false)"
    empty = context.db.execute(f"from {scan} limit 0", {"paths": [str(path)]})
    shape = {column[0]: _parquet_shape(column[1]) for column in empty.description}
    fields = list(_fields(shape, context))
    # The types are part of the layout, or files of one query would be cast to the first one's.
    layout = _layout(fields, label, f"{scan} /* {hash(str(empty.description))} */", sparse=False)
    if context.mapping.missing(layout.header):
        raise context.mapping.refusal(label, layout.header)
    return Table(label, path, layout)


def json_tables(path: Path, label: str, context: Context) -> list[Table]:
    _check_nesting(path, label)
    shape = _json_shape(path, context)
    if inside := _records_path(shape, label, context):
        path = _unwrap(path, inside, context)
        shape = _json_shape(path, context)
    if shape is None:
        return []
    if not isinstance(shape, dict):
        raise InputError(f"{label} must hold JSON objects, one for each row.")
    fields = sorted(_fields(shape, context))
    columns = ", ".join(f"{literal(key)}: {literal(kind)}" for key, kind in _types(fields).items())
    scan = f"read_json($paths, {_json_options(path)}, records = true, columns = {{{columns}}})"
    layout = _layout(fields, label, scan, sparse=True)
    if context.mapping.missing(layout.header, required_only=True):
        raise context.mapping.refusal(label, layout.header)
    return [Table(label, path, layout)]


def _layout(fields: list[FieldPath], label: str, scan: str, *, sparse: bool) -> Layout:
    check_width(label, len(fields))
    return Layout(
        header=tuple(".".join(field) for field in fields),
        cells=tuple(f"cast(scan.{identifier(*field)} as varchar)" for field in fields),
        scan=scan,
        typed=True,
        sparse=sparse,
    )


def _fields(shape: dict[str, Any], context: Context, at: FieldPath = ()) -> Iterator[FieldPath]:
    """An object is opened if the configuration names a field in it. Otherwise it is one value."""
    for key, inner in shape.items():
        path = (*at, key)
        is_named = any(
            list(map(plain, name.split(".")[:-1][: len(path)])) == list(map(plain, path))
            for name in context.mapping.names
        )
        if isinstance(inner, dict) and inner and is_named:
            yield from _fields(inner, context, path)
        elif key:
            yield path


def _types(fields: list[FieldPath]) -> dict[str, str]:
    """DuckDB types that read each field as text."""
    types = {}
    for key in dict.fromkeys(field[0] for field in fields):
        inner = _types([field[1:] for field in fields if field[0] == key and field[1:]])
        members = ", ".join(f"{identifier(name)} {kind}" for name, kind in inner.items())
        types[key] = f"struct({members})" if inner else "varchar"
    return types


def _parquet_shape(kind: DuckDBPyType) -> Shape:
    if kind.id != "struct":
        return kind.id
    children: Any = kind.children
    return {name: _parquet_shape(child) for name, child in children}


def _json_options(path: Path) -> str:
    size = MAX_OBJECT_BYTES if path.stat().st_size > 2**24 else 2**24
    return f"format = 'auto', maximum_object_size = {size}, hive_partitioning = false"


def _json_shape(path: Path, context: Context) -> Shape | None:
    """The fields that any of the file's values has, or None if it has no values."""
    shape, values = context.db.execute(
        "select json_group_structure(json), count(*) "
        f"from read_json_objects($path, {_json_options(path)})",
        {"path": str(path)},
    ).fetchall()[0]
    return json.loads(shape) if values else None


def _records_path(shape: Shape | None, label: str, context: Context) -> FieldPath:
    """Where the list of records is, if the file wraps it in an object."""
    if not isinstance(shape, dict):
        return ()
    lists = dict(_lists(shape))
    if named := context.source.records:
        if (path := tuple(named.split("."))) not in lists:
            raise InputError(f'{label} has no list at "{named}". Check the source\'s `records`.')
        return path

    def has_rows(shape: Shape) -> bool:
        fields = _fields(shape, context) if isinstance(shape, dict) else ()
        return not context.mapping.missing([".".join(f) for f in fields], required_only=True)

    if has_rows(shape):
        return ()
    found = [path for path, element in lists.items() if has_rows(element)]
    if len(found) > 1:
        names = ", ".join(".".join(path) for path in found)
        raise InputError(f"{label} has several lists of records: {names}. Set `records` to one.")
    return next(iter(found or (lists if len(lists) == 1 else ())), ())


def _lists(shape: dict[str, Any], at: FieldPath = ()) -> Iterator[tuple[FieldPath, Shape]]:
    for key, inner in shape.items():
        if isinstance(inner, list):
            yield (*at, key), inner[0]
        elif isinstance(inner, dict):
            yield from _lists(inner, (*at, key))


def _unwrap(path: Path, inside: FieldPath, context: Context) -> Path:
    """The wrapped records as JSON Lines."""
    lines = context.new_file()
    elements = "$." + ".".join(map(json.dumps, inside)) + "[*]"
    value(
        context.db,
        f"copy (select unnest(json_extract(json, {literal(elements)})) "
        f"from read_json_objects({literal(path)}, {_json_options(path)})) "
        f"to {literal(lines)} (format csv, header false, quote '', escape '', delimiter '\x1f')",
    )
    return lines


def _check_nesting(path: Path, label: str) -> None:
    with path.open("rb") as file:
        brackets = re.sub(rb'"(?:[^"\\]|\\.)*"?|[^\[\]{}"]+', b"", file.read(1 << 14))
    if re.search(rb"[\[{]{%d}" % (MAX_NESTING + 1), brackets):
        raise InputError(f"{label} is nested more than {MAX_NESTING} levels deep.")
