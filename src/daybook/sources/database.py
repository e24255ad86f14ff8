"""An SQL source: the user's query for a range of days, streamed to Parquet."""

import csv
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path

import sqlalchemy
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from daybook import sql
from daybook.config import SqlSource
from daybook.days import ONE_DAY, Calendar, DayRange, ranges_of
from daybook.errors import InputError, SourceError, UsageError
from daybook.sources.secrets import Secrets
from daybook.sources.window import Answer, Window

_DAYS_PER_QUERY = 31
_ROWS_PER_BATCH = 10_000


def fetch(
    source: SqlSource,
    days: Iterable[date],
    calendar: Calendar,
    secrets: Secrets,
    scratch: Path,
    root: Path,
) -> Iterator[Answer]:
    engine = _engine(source, secrets, root)
    is_sqlite = engine.dialect.name == "sqlite"
    try:
        for asked in _queries(days):
            path = scratch / f"result-{asked.start}"
            window = Window.of(asked, calendar, source.timezone)
            try:
                with engine.connect() as connection:
                    _set_timezone(connection, source.timezone or calendar.timezone)
                    result = connection.execute(
                        sqlalchemy.text(source.query),
                        _bounds(window, as_text=is_sqlite),
                        execution_options={"stream_results": True},
                    )
                    if not _save(result, path) and is_sqlite:
                        _check_compares_text(connection, source.query)
            except SQLAlchemyError as error:
                cause = error.orig if isinstance(error, DBAPIError) else error.args[0]
                raise SourceError(f"the query for {asked} failed: {cause}") from None
            yield Answer(asked, [path], by_date=not is_sqlite and ":start_date" in source.query)
    finally:
        engine.dispose()


def _queries(days: Iterable[date]) -> Iterator[DayRange]:
    """The latest first: those are the run's own days."""
    for whole in reversed(ranges_of(days)):
        for start in reversed(list(whole)[::_DAYS_PER_QUERY]):
            yield DayRange(start, min(start + ONE_DAY * _DAYS_PER_QUERY, whole.end))


def _engine(source: SqlSource, secrets: Secrets, root: Path) -> sqlalchemy.Engine:
    try:
        url = _url(source, secrets)
        secrets.hide(url.password)
        if "@" in (url.host or ""):
            raise UsageError("the password in `url` has an @. Write it as %40.")
        options = {}
        if url.drivername == "postgres":
            url = url.set(drivername="postgresql")
        if url.get_backend_name() == "postgresql" and "connect_timeout" not in url.query:
            options["connect_timeout"] = 30
        if url.get_backend_name() == "sqlite" and "uri" not in url.query:
            # SQLite would make an empty file, and then report a missing table.
            if not (path := root / (url.database or "")).is_file():
                raise SourceError(f"there is no database at {path}.")
            url = url.set(database=str(path))
        return sqlalchemy.create_engine(url, connect_args=options, hide_parameters=True)
    except (ArgumentError, ValueError):
        raise UsageError("`url` is not an SQLAlchemy URL, such as postgresql://host/db.") from None
    except ImportError as error:
        raise UsageError(
            f"the database's driver, {error.name}, is not installed. "
            "For PostgreSQL, install Daybook with its extra `postgres`."
        ) from None


def _url(source: SqlSource, secrets: Secrets) -> sqlalchemy.URL:
    if source.connection is None:
        return sqlalchemy.make_url(secrets.expand(source.url or ""))
    found = secrets.connection(source.connection)
    if found.conn_type == "sqlite":
        return sqlalchemy.URL.create("sqlite", database=found.host or found.schema)
    return sqlalchemy.URL.create(
        found.conn_type or "",
        *(found.login, found.password, found.host, found.port, found.schema),
        query={name: str(value) for name, value in found.extra.items()},
    )


def _set_timezone(connection: sqlalchemy.Connection, zone: str) -> None:
    """Then one pair of bounds is right for columns both with and without a zone."""
    if connection.dialect.name == "postgresql":
        connection.execute(sqlalchemy.select(sqlalchemy.func.set_config("TimeZone", zone, True)))


def _bounds(window: Window, *, as_text: bool) -> dict[str, object]:
    unix = {"start_unix": int(window.start.timestamp()), "end_unix": int(window.end.timestamp())}
    if as_text:
        # SQLite compares times as text. Whole dates, with a day to spare, take in every ISO
        # spelling in every zone, and landing leaves out the rows of other days.
        first, end = str(window.start_date - ONE_DAY), str(window.end_date + ONE_DAY)
        return {"start": first, "end": end, "start_date": first, "end_date": end, **unix}
    return {
        "start": window.start.replace(tzinfo=None),
        "end": window.end.replace(tzinfo=None),
        "start_date": window.start_date,
        "end_date": window.end_date,
        **unix,
    }


def _check_compares_text(connection: sqlalchemy.Connection, query: str) -> None:
    """In SQLite no number is as large as any text, so every day would seem to be empty."""

    def has_rows(start: object, end: object) -> bool:
        bounds = {"start": start, "start_date": start, "end": end, "end_date": end}
        unused = {"start_unix": 0, "end_unix": 0}
        return connection.execute(sqlalchemy.text(query), bounds | unused).first() is not None

    if not has_rows("1900-01-01", "2999-12-31") and has_rows(0, 9 * 10**18):
        raise UsageError(
            "the query compares dates with a column that does not hold ISO dates. "
            "If it holds Unix seconds, use :start_unix and :end_unix."
        )


def _save(result: sqlalchemy.CursorResult[tuple[object, ...]], path: Path) -> int:
    """As text, which keeps every digit, whatever types the driver chose. Returns the row count."""
    names = list(result.keys())
    if len({name.lower() for name in names}) < len(names):
        raise InputError("the query gives two columns the same name.")
    rows = path.with_suffix(".csv")
    with rows.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
        writer.writerow(names)
        for batch in result.partitions(_ROWS_PER_BATCH):
            writer.writerows(batch)
    columns = ", ".join(f"{sql.literal(name)}: varchar" for name in names)
    with sql.connect(memory_limit="1GB", temp_directory=str(path.with_suffix(".spill"))) as db:
        [(count,)] = db.execute(f"""
            copy (
                from read_csv({sql.literal(rows)}, auto_detect = false, header = true, delim = ',',
                    quote = '"', escape = '"', columns = {{{columns}}}, hive_partitioning = false)
            ) to {sql.literal(path)} (format parquet)
        """).fetchall()
    rows.unlink()
    return int(count)
