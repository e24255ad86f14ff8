"""Finding which days a mistake touches, seeing the fix, applying it, and taking it back."""

import json
import subprocess
import sys
from itertools import groupby

import pytest

from daybook.warehouse import versions
from daybook.warehouse.ledger import Ledger
from daybook.warehouse.versions import Draft, Run
from tests.harness import DAY_MODEL, ago, october, sales

FCT_SALES = "dbt_project/models/marts/fct_sales.sql"
DOUBLED = ("abs(amount) {%", "2 * abs(amount) {%")
REVENUE = DAY_MODEL + (
    "select sales_date, currency, sum(net_amount) as revenue from {{ ref('fct_sales') }} "
    "where {{ in_interval('sales_date') }} group by 1, 2"
)


@pytest.fixture
def shop(shop):
    lines = (
        "2026-10-01,1,10,GBP",
        "2026-10-02,2,20,GBP",
        "2026-10-02,3,5,EUR",
        "2026-10-04,4,40,GBP",
    )
    shop.drop("a.csv", sales(*lines, header="sold_at,order_id,amount,currency"))
    return shop


def states(shop):
    return {each["date"]: each["state"] for each in json.loads(shop.cli("status", "--json").out)}


def first_states(shop, count=4):
    return list(states(shop).values())[:count]


def built_last(shop):
    query = "select model, list(day(day) order by day) from daybook.ledger where run_id = "
    return dict(
        shop.query(f"{query} (select arg_max(run_id, built_at) from daybook.ledger) group by 1")
    )


@pytest.mark.slow
def test_november_is_previewed_and_fixed_and_the_months_around_it_stay_stale(retail_shop):
    def by_month():
        days = [
            (day[:7], state)
            for day, state in states(shop).items()
            if "2011-10" < day < "2011-12-10"
        ]
        return {
            month: {state for _, state in group} for month, group in groupby(days, lambda d: d[0])
        }

    shop, november = retail_shop, ("--from", "2011-11-01", "--to", "2011-11-30")
    shop.cli("backfill", "--from", "2011-10-01")
    shop.edit(FCT_SALES, *DOUBLED)
    assert shop.cli("status").out.splitlines()[-1].startswith("  daybook backfill --stale")

    version = shop.version()
    preview = shop.cli("backfill", *november, "--preview").out
    assert "net_sales GBP 1,461,756.25 2,923,512.50 +1,461,756.25" in " ".join(preview.split())
    assert "2011-11-14" in preview
    assert shop.version() == version

    shop.cli("backfill", *november)
    assert shop.cli("diff").out == preview
    assert by_month() == {"2011-10": {"stale"}, "2011-11": {"ok", "empty"}, "2011-12": {"stale"}}
    shop.cli("backfill", "--stale")
    assert set().union(*by_month().values()) == {"ok", "empty"}
    assert len(built_last(shop)["fct_sales"]) == 31 + 9


def test_each_state_is_shown_with_its_reason_and_its_remedy(shop):
    assert "daybook backfill  # lands shop/a.csv" in shop.cli("status").out
    shop.cli("backfill")
    assert first_states(shop, 5) == ["ok", "ok", "empty", "ok", "missing"]
    assert "2026-10  · · 0 · M M" in shop.cli("status").out
    assert "Built by backfill__" in shop.cli("status", october(1)).out
    assert "shop has not answered" in shop.cli("status", october(5)).out

    shop.drop("late.csv", sales("2026-10-02,9,1"))
    assert "daybook run  # lands shop/late.csv" in shop.cli("status").out
    shop.land()
    shop.edit("dbt_project/dbt_project.yml", "include_tax: false", "include_tax: true")
    shop.write("dbt_project/tests/never.sql", "select 'no good' as verdict")
    shop.cli("backfill", "--from", october(4), status=1)
    assert first_states(shop) == ["stale", "late", "stale", "failed"]
    assert "since it was built: the var prices_include_tax." in shop.cli("status", october(1)).out
    assert "since it was built: shop/late.csv." in shop.cli("status", october(2)).out
    assert "verdict=no good" in shop.cli("status", october(4)).out
    live = shop.cli("query", "select state from day_states order by day limit 2", "--format", "csv")
    assert live.out.split() == ["state", "stale", "late"]

    (shop.root / "dbt_project/tests/never.sql").unlink()
    for remedy in shop.cli("status").out.partition("To mend:\n")[2].splitlines():
        shop.cli(*remedy.partition("#")[0].split()[1:])
    assert first_states(shop) == ["ok", "ok", "empty", "ok"]
    assert [state for _, state in shop.query("from daybook.states order by day")] == first_states(
        shop
    )


def test_check_fails_until_the_last_day_due_is_in_and_status_needs_no_dbt(shop):
    shop.cli("backfill")
    assert f"{ago(1)} is missing" in shop.cli("status", "--check", status=1).err
    shop.drop("b.csv", sales(f"{ago(1)},1,1"), saved=f"{ago(0)}T00:00Z")
    shop.cli("run")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "daybook",
        "-C",
        shop.root,
        "status",
        "--check",
    ]
    assert (
        "dbt.cli" not in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    )


def test_stale_rebuilds_only_what_changed_on_the_days_that_need_it(shop):
    shop.model("revenue", REVENUE)
    shop.model("best", "select max(revenue) as best from {{ ref('revenue') }}")
    shop.cli("backfill")
    shop.model("revenue", REVENUE.replace("sum(", "-sum("))
    shop.cli("backfill", "--from", october(2), "--to", october(2))

    version = shop.version()
    assert shop.cli("backfill", "--stale", "--dry-run", "--to", october(3)).out.split("\n") == [
        *("2026-10-01, 2026-10-03 (2 days)", "  revenue", "  best", "")
    ]
    assert shop.version() == version
    shop.cli("backfill", "--stale", "--to", october(3))
    assert built_last(shop) == {"revenue": [1, 3]}
    assert first_states(shop) == ["ok", "ok", "empty", "stale"]
    shop.cli("backfill", "--stale")
    assert shop.query("from best") == [(-5,)]

    shop.model("best", "select min(revenue) as best from {{ ref('revenue') }}")
    assert "--stale" in shop.cli("status").out
    shop.cli("backfill", "--stale")
    assert (shop.query("from best"), built_last(shop)) == ([(-40,)], {"revenue": [4]})
    assert "nothing to build" in shop.cli("backfill", "--stale").err


def test_a_changed_seed_makes_its_dependents_stale_and_takes_its_new_types(shop):
    shop.write("dbt_project/seeds/rates.csv", "rate\n2\n")
    shop.model(
        "revenue", REVENUE.replace("sum(net_amount)", "sum(net_amount) * (from {{ ref('rates') }})")
    )
    shop.cli("backfill")
    shop.write("dbt_project/seeds/rates.csv", "rate\n1.75\n")
    assert "seeds/rates.csv" in shop.cli("status", october(1)).out
    shop.cli("backfill", "--stale", "--to", october(1))
    assert shop.query("select sum(revenue) from revenue") == [(10 * 1.75 + 65 * 2,)]


def test_diff_covers_the_users_own_models_and_keeps_currencies_apart(shop):
    shop.model("revenue", REVENUE)
    shop.cli("backfill")
    shop.model("revenue", REVENUE.replace("as revenue", "* day(sales_date) as revenue"))
    shop.cli("backfill")
    assert [
        " ".join(line.split()) for line in shop.cli("diff").out.splitlines() if "─" not in line
    ] == [
        "revenue: 2026-10-02, 2026-10-04 (2 days); 3 rows added, 3 removed",
        "before after change",
        "revenue EUR 5 10 +5",
        "revenue GBP 70 210 +140",
        "revenue GBP, 2026-10-04 40 160 +120",
        "revenue GBP, 2026-10-02 20 40 +20",
        "revenue EUR, 2026-10-02 5 10 +5",
    ]
    shop.model("revenue", REVENUE.replace("as revenue", "as revenue, 1 as one")).rename(
        shop.root / "dbt_project/models/marts/takings.sql"
    )
    shown = shop.cli("backfill", "--stale", "--preview").out
    assert "revenue: table is gone" in shown
    assert "takings: new table" in shown
    assert shop.cli("diff", "2", "2").out == "No table differs.\n"


def test_a_rollback_says_what_would_be_healed_again_and_can_be_taken_back(shop):
    shop.cli("backfill")
    assert "No version from before" in shop.cli("rollback", status=1).err
    good = shop.tables()
    shop.edit("data/inbox/shop/a.csv", ",20,", ",1020,")
    shop.cli("run", october(4))
    told = shop.cli("rollback").err
    assert shop.tables() == good
    assert "would heal 2026-10-02 again" in told
    assert "daybook forget" in told
    assert "000001 *" in shop.cli("versions").out
    shop.cli("rollback", "2")
    assert shop.net_sales()[october(2)] == 1025
    shop.cli("forget", "--latest", "a.csv")
    shop.cli("run", october(4))
    assert shop.tables() == good
    assert "no version 7" in shop.cli("rollback", "7", status=2).err


def test_a_macro_that_only_a_run_reaches_counts_and_a_reverted_slip_leaves_no_mark(shop):
    fee = "{% if execute %}{{ fee() }}{% endif %} as fee, sum(net_amount) / 0 as endless, sum("
    shop.write("dbt_project/macros/fee.sql", "{% macro fee() %}1{% endmacro %}")
    model = shop.model("revenue", REVENUE.replace("sum(", fee))
    shop.cli("backfill")
    assert "revenue: new table" in shop.cli("diff").out
    shop.edit("dbt_project/macros/fee.sql", "%}1", "%}slip")
    shop.cli("backfill", "--stale", status=1)
    assert set(first_states(shop)) == {"failed"}
    shop.edit("dbt_project/macros/fee.sql", "%}slip", "%}1")
    shop.cli("backfill", "--stale")
    assert first_states(shop) == ["ok", "ok", "empty", "ok"]

    model.write_text("{{ ref('nothing') }}")
    assert first_states(shop) == ["ok", "ok", "empty", "ok"]
    model.unlink()
    shop.cli("backfill", "--stale")
    assert ("revenue",) not in shop.query("show tables")


def test_an_airflow_backfill_is_one_version_whatever_is_published_in_between(shop):
    def publish(backfill=None):
        with Draft.of(shop.workspace, versions.published(shop.workspace)) as draft:
            Ledger(draft.db).create()
            return int(draft.publish(Run("run", backfill), "", {}).id)

    def kept():
        return [int(version.id) for version in versions.kept(shop.workspace)]

    for backfill in (None, "1", "1", "2", None, None, None, "2", "2", "2"):
        publish(backfill)
    assert kept() == [3, 9, 10]
    assert versions.roll_back(shop.workspace, None)[1].id == "000003"
