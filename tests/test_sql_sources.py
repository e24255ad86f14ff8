import sqlite3
from contextlib import closing
from datetime import datetime
from decimal import Decimal

import psycopg
import pytest

from daybook.days import DayRange
from tests.harness import october
from tests.servers import postgresql

PASSWORD = "pa55w0rd-s3cr3t"
BOUNDED = "select * from {} where sold_at >= :start and sold_at < :end"


@pytest.fixture
def erp(new_shop):
    def make(url, query, *settings, **days):
        source = ("[sources.erp]", 'type = "sql"', 'dataset = "sales"', f'url = "{url}"')
        return new_shop(*source, f'query = "{query}"', *settings, files=False, **days)

    return make


@pytest.fixture(scope="module")
def postgres():
    with postgresql(PASSWORD) as port:
        yield f"postgresql://postgres:{PASSWORD}@127.0.0.1:{port}/postgres"


def execute(url, statements):
    with psycopg.connect(url) as db:
        db.execute(statements)


@pytest.mark.parametrize("starts_at", ["00:00", "09:00"])
def test_sqlite_times_arrive_in_every_iso_spelling(erp, starts_at):
    shop = erp("sqlite:///erp.db", BOUNDED.format("lines"), starts_at=starts_at)
    times = ["2026-09-30 08:00", "2026-10-01", "2026-10-01 09:00:00", "2026-10-01T23:59:59.5"]
    with closing(sqlite3.connect(shop.root / "erp.db")) as db, db:
        db.execute("create table lines (sold_at text, amount real, note text)")
        db.executemany(
            "insert into lines values (?, 1.125, 'a,\"b\"\n')", [[each] for each in times]
        )
    assert shop.land(DayRange.inclusive(october(1), october(2))) == ""
    assert shop.amounts() == {1: Decimal("3.375")}
    assert shop.raw("distinct unmapped['note']") == [('a,"b"\n',)]
    assert shop.states() == {october(1): "ok", october(2): "empty"}


@pytest.mark.parametrize("kind", ["integer", "timestamp", "text", ""])
def test_sqlite_numbers_are_not_compared_with_dates(erp, kind):
    shop = erp("sqlite:///erp.db", BOUNDED.format("lines"))
    with closing(sqlite3.connect(shop.root / "erp.db")) as db, db:
        db.execute(f"create table lines (sold_at {kind}, amount real)")
        db.execute("insert into lines values (unixepoch('2026-10-01 12:00'), 5)")
    assert "use :start_unix" in shop.land(DayRange.single(october(1)))
    assert shop.states() == {}
    shop.edit("daybook.toml", ":start and sold_at < :end", ":start_unix and sold_at < :end_unix")
    assert shop.land(DayRange.single(october(9))) == ""
    assert shop.land(DayRange.single(october(1))) == ""
    assert shop.amounts() == {1: 5}


@pytest.mark.parametrize("kind", ["text", "timestamp", ""])
@pytest.mark.parametrize("query", [BOUNDED, "select * from {} where sold_at >= :start"])
def test_a_day_with_no_rows_in_sqlite_is_empty(erp, kind, query):
    shop = erp("sqlite:///erp.db", query.format("lines"))
    with closing(sqlite3.connect(shop.root / "erp.db")) as db, db:
        db.execute(f"create table lines (sold_at {kind}, amount real)")
        db.execute("insert into lines values ('2026-10-01 12:00', 5), ('0001-01-01', 0)")
    assert shop.land(DayRange.single(october(9))) == ""
    assert shop.states() == {october(9): "empty"}


def test_a_missing_sqlite_file_is_named_and_not_made(erp):
    shop = erp("sqlite:///erp.db", "select 1")
    assert "there is no database at" in shop.land(DayRange.single(october(1)))
    assert not (shop.root / "erp.db").exists()


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "offset"), [("timestamptz", "+09"), ("timestamp", "")])
def test_postgres_numerics_and_timestamps_arrive_exactly(erp, postgres, kind, offset):
    execute(
        postgres,
        f"""
        create table as_{kind} (sold_at {kind}, amount numeric, customer_id bigint);
        insert into as_{kind} values
            ('2026-10-24 23:59:59.999999{offset}', 1, 1),
            ('2026-10-25 00:00:00{offset}', 999999999999.999999, 9007199254740993),
            ('2026-10-25 23:59:59.999999{offset}', 1.234, null),
            ('2026-10-26 00:00:00{offset}', 1, 1)
        """,
    )
    shop = erp(postgres, BOUNDED.format(f"as_{kind}"), timezone="Asia/Seoul")
    assert shop.land(DayRange.single(october(25))) == ""
    assert shop.raw("sold_at, amount, customer_id") == [
        (datetime(2026, 10, 25), Decimal("999999999999.999999"), "9007199254740993"),
        (datetime(2026, 10, 25, 23, 59, 59, 999_999), Decimal("1.234"), None),
    ]


@pytest.mark.slow
def test_postgres_is_streamed_over_months_and_corrections_are_healed(erp, postgres, monkeypatch):
    execute(
        postgres,
        """create table many as select n as order_id, 1.5 as amount,
            timestamp '2026-08-01' + n * interval '1 minute' as sold_at
        from generate_series(0, 70 * 1440 - 1) as n""",
    )
    monkeypatch.setenv("ERP_URL", postgres)
    shop = erp("${ERP_URL}", BOUNDED.format("many"))
    shop.cli("backfill", "--from", "2026-08-01", "--to", october(8))
    assert list(shop.net_sales().values()) == [2160] * 69
    execute(postgres, "delete from many where sold_at = '2026-10-07 12:00'")
    assert f"Healing {october(7)}\n" in shop.cli("run", october(9)).err
    assert shop.net_sales()[october(7)] == Decimal("2158.5")


@pytest.mark.slow
def test_postgres_errors_are_told_without_the_password(erp, postgres):
    for url, query, cause in (
        (postgres, "select nothing", '"nothing" does not exist'),
        (postgres.replace("pa55", "wrong"), "select 1", "password authentication failed"),
        (postgres.replace("pa55", "pa55@"), "select 1", "Write it as %40"),
        (postgres.replace("://", ":"), "select 1", "not an SQLAlchemy URL"),
    ):
        problem = erp(url, query).land(DayRange.single(october(1)))
        assert cause in problem
        assert "s3cr3t" not in problem


@pytest.mark.parametrize("zone", ["Asia/Seoul", "America/Los_Angeles"])
def test_sqlite_times_in_utc_make_whole_local_days(erp, zone):
    shop = erp("sqlite:///erp.db", BOUNDED.format("lines"), timezone=zone)
    hours = [[f"2026-10-0{day}T{hour:02}:30Z"] for day in (1, 2, 3) for hour in range(24)]
    with closing(sqlite3.connect(shop.root / "erp.db")) as db, db:
        db.execute("create table lines (sold_at text, amount)")
        db.executemany("insert into lines values (?, 1)", hours)
    assert (shop.land(DayRange.single(october(2))), shop.amounts()) == ("", {2: 24})
