"""The page in a real browser: its figures are the warehouse's, and nothing leaves it."""

import re
from decimal import ROUND_HALF_UP, Decimal

import httpx
import pytest
import time_machine

from tests.harness import october, sales
from tests.servers import Airflow

SCRIPT = "</script><img src=x onerror=alert(1)>"
HEADER = "sold_at,order_id,customer_id,product_name,store,currency,amount"


@pytest.fixture
def show(tab):
    def open_page(shop):
        path = shop.root / shop.cli("page").out.strip()
        tab.on(
            "request", lambda request: request.url.endswith(".html") or tab.trouble.append(request)
        )
        tab.goto(path.as_uri())
        return tab

    yield open_page
    assert tab.trouble == []


def shown(value):
    if isinstance(value, Decimal):
        return f"{value.quantize(Decimal('0.01'), ROUND_HALF_UP):,}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def rows(tab, selector):
    script = "rows => rows.map(row => [...row.children].map(cell => cell.textContent.trim()))"
    return tab.eval_on_selector_all(selector, script)


def chart(tab, name):
    """Its table, which must hold what is drawn."""
    tab.evaluate(f"() => {{ const t = $('#{name}-table'); t.open = true; t.ontoggle() }}")
    table = rows(tab, f"#{name}-table tbody tr")
    drawn = tab.evaluate(f"Chart.getChart('{name}-chart').data.datasets[0].data")
    listed = [None if row[1] == "–" else float(row[1].replace(",", "")) for row in table]
    assert drawn == pytest.approx(listed, abs=0.0051)
    return table


def sections(tab):
    return set(tab.eval_on_selector_all("section[id]", "all => all.map(each => each.id)"))


def test_the_real_years_figures_are_the_warehouses_in_every_range(retail_shop, show):
    def asked(query):
        return [list(map(shown, row)) for row in retail_shop.query(query)]

    retail_shop.cli("backfill")
    tab = show(retail_shop)
    assert sections(tab) == {
        *("last-day", "sales", "health", "products", "regions", "customers", "cohorts")
    }
    now, before = asked("""
        select net_sales, orders, average_order_value, customers from daily_sales
        where sales_date in ('2011-12-09', '2011-12-02') order by sales_date desc
    """)
    cards = rows(tab, "[data-figure]")
    assert [card[1].removesuffix(" GBP") for card in cards] == now
    assert [card[2].split()[-1] for card in cards] == before
    assert cards[0][2].split()[0] == "-43.7%"

    for name, first, last in [
        (None, "2011-09-11", "2011-12-09"),
        ("Last 7 days", "2011-12-03", "2011-12-09"),
        ("All days", "2010-12-01", "2011-12-09"),
        ("2011", "2011-01-01", "2011-12-09"),
        ("November 2011", "2011-11-01", "2011-11-30"),
        ("", "2011-03-05", "2011-03-28"),
    ]:
        if name:
            tab.select_option("#range", name)
        elif name == "":
            tab.fill("#first", first)
            tab.fill("#last", last)
        within = f"where sales_date between '{first}' and '{last}'"
        [totals] = asked(f"select sum(net_amount), sum(return_amount) from fct_sales {within}")
        for figure, total in zip(("net_sales", "returns"), totals, strict=True):
            assert tab.inner_text(f"[data-total={figure}] dd") == f"{total} GBP"
        assert chart(tab, "sales") == asked(
            f"select sales_date, net_sales from daily_sales {within} order by 1"
        )
        assert chart(tab, "customers") == asked(
            f"select sales_date, returning_customers, new_customers from daily_customers {within}"
            " order by 1"
        )
        if name == "":
            assert "March 2011, not just" in tab.inner_text("#products .heading")
            within = "where strftime(sales_date, '%Y-%m') = '2011-03'"
        for section, key in (("products", "product_id"), ("regions", "region")):
            best = f"select sum(net_amount) from fct_sales {within} group by {key} order by 1 desc"
            assert [row[1:] for row in rows(tab, f"#{section} li")] == asked(f"{best} limit 10")

    tab.select_option("#range", "All days")
    assert rows(tab, "#products li")[0][0] == "DOTCOM POSTAGE"
    tab.click("#sales label:has-text('Months')")
    tab.click("#sales label:has-text('Customers')")
    months = asked("select month, customers from monthly_sales order by 1")
    assert chart(tab, "sales") == [*months[:-1], ["2011-12-01 (partial)", months[-1][1]]]
    tab.select_option("#range", "November 2011")
    assert rows(tab, "#cohorts tbody tr")[0][:3] == ["Dec 2010", "885", "37%"]


def test_gaps_states_currencies_and_text(shop, show):
    lines = [
        f"2026-10-01,1,ann-1234,{SCRIPT},=1+1,KRW,999999999999.995",
        "2026-10-02,2,,사과,서울,KRW,-0.1",
        "2026-10-02,3,,Tea,,EUR,7",
        "2026-10-03,4,,Tea,,KRW,1",
        "2026-10-04,5,,Tea,,KRW,2",
    ]
    shop.drop("a.csv", sales(*lines, header=HEADER), saved="2026-10-05T00:00Z")
    shop.drop(
        "half.csv", sales("2026-10-08,6,,Tea,,KRW,3", header=HEADER), saved="2026-10-08T12:00Z"
    )
    shop.cli("backfill", "--to", october(2))
    shop.cli("backfill", "--from", october(4))
    test = "select customer_id from {{ ref('fct_sales') }} where customer_id is not null"
    shop.write("dbt_project/tests/anonymous.sql", test)
    assert "ann-1234" in shop.cli("backfill", "--to", october(1), status=1).err
    shop.drop("b.csv", sales("2026-10-04,7,,Tea,,KRW,2", header=HEADER), saved="2026-10-05T01:00Z")
    shop.land()
    with time_machine.travel("2026-10-09T12:00Z"):
        tab = show(shop)

    assert "ann-1234" not in tab.content()
    assert [row[0] for row in rows(tab, "#products li")] == [SCRIPT, "Tea", "사과"]
    assert [row[0] for row in rows(tab, "#stores li")] == ["=1+1", "서울"]
    assert tab.inner_text("[data-total=net_sales] dd") == "1,000,000,000,004.90 KRW"
    assert tab.inner_text("[data-total=days] small").startswith("1 missing, 1 partial")
    assert "This day is partial" in tab.inner_text("#last-day")
    assert ["Net sales KRW", "0.00", "5.00", "+5.00"] in rows(tab, "#change tr")
    tab.select_option("#currency", "EUR")
    assert [row[1] for row in chart(tab, "sales")][:4] == ["0.00", "7.00", "–", "0.00"]
    assert chart(tab, "sales")[-1][0] == "2026-10-08 (partial)"
    assert rows(tab, "#products li") == [["Tea", "7.00"]]
    assert "No sales in EUR" in tab.inner_text("#last-day")

    tab.focus("#later" if tab.is_enabled("#later") else "#legend button:last-child")
    tab.keyboard.press("Tab")
    for key, day, mark, words in [
        (
            "ArrowUp",
            1,
            "F",
            ["is failed", "The test anonymous", "--from 2026-10-01 --to 2026-10-01"],
        ),
        ("ArrowRight", 2, "", ["is ok"]),
        ("ArrowRight", 3, "M", ["has input, but has not been built", "daybook run"]),
        ("ArrowRight", 4, "L", ["shop/b.csv", "daybook run"]),
    ]:
        tab.keyboard.press(key)
        assert re.sub(r"\s", "", tab.inner_text(":focus")) == f"{day}{mark}"
        assert [each for each in words if each not in tab.inner_text("#reason")] == []

    tab.goto("about:blank")
    tab.go_back()
    assert tab.input_value("#currency") == tab.inner_text("[data-total=net_sales] small")

    tab.set_viewport_size({"width": 360, "height": 740})
    tab.wait_for_function("() => document.documentElement.scrollWidth <= 360")


def test_what_a_workspace_lacks_is_left_out(shop, show):
    assert sections(tab := show(shop)) == {"health"}
    assert "Nothing has been published" in tab.inner_text("main")
    assert "End it in .html" in shop.cli("page", "--output", "daybook.toml", status=2).err

    shop.drop("a.csv", sales("2026-10-01,1,5"))
    shop.keep_marts("fct_sales", "daily_store_sales")
    shop.model(
        "daily_sales", "select sales_date, 0.5::double as net_sales from {{ ref('fct_sales') }}"
    )
    shop.cli("backfill")
    assert sections(show(shop)) == {"last-day", "sales", "health"}
    assert rows(tab, "[data-figure]") == [["Net sales", "0.50", "Nothing to compare with"]]
    assert chart(tab, "sales") == [["2026-10-01", "0.50"]]

    shop.edit("dbt_project/models/marts/daily_sales.sql", "}}", "}}, range(2)")
    shop.cli("backfill")
    assert "several rows for a day" in show(shop).inner_text("main")


@pytest.mark.slow
def test_airflow_shows_the_published_page_and_the_models_after_a_login(new_shop, tab):
    shop = new_shop("wait_hours = 0")
    shop.drop("a.csv", sales("2026-10-01,1,1234"))
    shop.cli("backfill")
    with Airflow(shop) as airflow:
        for path in ("page", "models"):
            refusal = httpx.get(f"{airflow.client.base_url}/daybook/{path}")
            assert (refusal.status_code, list(refusal.json())) == (401, ["detail"])

        tab.goto(f"{airflow.client.base_url}/plugin/sales")
        tab.fill("[name=username]", "admin")
        tab.fill("[name=password]", airflow.password)
        tab.click("[type=submit]")
        frame = tab.frame_locator("iframe")
        tab.get_by_role("link", name="Sales", exact=True).click()
        tab.trouble.clear()  # Airflow's UI learns from a 401 that it must ask for a login
        assert frame.locator("[data-total=net_sales] dd").inner_text().strip() == "1,234.00"
        shop.drop("b.csv", sales("2026-10-01,2,1000"))
        shop.cli("backfill")
        tab.reload()
        assert frame.locator("[data-total=net_sales] dd").inner_text().strip() == "2,234.00"

        assert tab.trouble == []

        tab.get_by_role("link", name="Models", exact=True).click()
        frame.get_by_placeholder("Search for models").fill("weekly_sales")
        frame.get_by_text("One row per week and currency").first.click()
        frame.get_by_role("link", name="fct_sales").first.wait_for()
