import csv
import json
import re
from datetime import datetime
from decimal import Decimal

import duckdb
import openpyxl
import pytest

from tests.harness import REPOSITORY, sales

LINES = "select product_name, net_amount, sales_date, is_return from fct_sales order by 2"


@pytest.fixture
def small(shop):
    shop.keep_marts("fct_sales", "daily_sales")
    lines = ("2026-10-01,=1+1,-1234.5", "2026-10-03,\x1b[2J사과,0.125")
    shop.drop("a.csv", sales(*lines, header="sold_at,product_name,amount"))
    shop.cli("backfill")
    return shop


def test_results_are_exact_and_text_stays_text(small):
    assert small.cli("query", LINES).out.splitlines()[2:] == [
        "=1+1          -1,234.500  2026-10-01  true",
        " [2J사과           0.125  2026-10-03  false",
    ]
    assert small.cli("query", LINES, "--format", "csv").out.splitlines()[1] == (
        "'=1+1,-1234.5,2026-10-01,true"
    )
    [first, _] = json.loads(small.cli("query", LINES, "--format", "json").out, parse_float=Decimal)
    assert list(first.values()) == ["=1+1", Decimal("-1234.5"), "2026-10-01", True]

    assert small.cli("query", "select e'a\\r=1' as t", "--format", "csv").out == 't\n"a\r=1"\n'
    assert '{"a": 1, "a_2": 2}' in small.cli("query", "select 1 a, 2 a", "--format", "json").out

    listed = json.loads(small.cli("query", "--format", "json").out)
    assert [list(table.values())[:4] for table in listed] == [
        ["daily_sales", 3, "2026-10-01", "2026-10-03"],
        ["fct_sales", 2, "2026-10-01", "2026-10-03"],
    ]
    assert listed[1]["description"].startswith("One row per line")


def test_saved_files_are_exact_and_text_stays_text(small):
    def saved(name, query=LINES):
        small.cli("query", query, "--output", small.root / name)
        return small.root / name

    with saved("a.csv").open(encoding="utf-8") as file:
        assert [row[:2] for row in csv.reader(file)][1:] == [
            ["'=1+1", "-1234.5"],
            ["\x1b[2J사과", "0.125"],
        ]
    assert duckdb.execute("from read_parquet(?)", [str(saved("a.parquet"))]).fetchall() == (
        small.query(LINES)
    )
    big = saved("big.parquet", "select sum(9007199254740993) as a, 1 as a")
    assert duckdb.execute("from read_parquet(?)", [str(big)]).fetchall() == [(2**53 + 1, 1)]

    def cells(query):
        sheet = openpyxl.load_workbook(saved("a.XLSX", query).replace(small.root / "b.xlsx")).active
        return [[(cell.data_type, cell.value) for cell in row] for row in sheet]

    assert cells(LINES)[1] == [
        *(("s", "=1+1"), ("n", -1234.5), ("d", datetime(2026, 10, 1)), ("b", True))
    ]
    assert cells("""
        select '00042' as "=A1", 1234567890123456.78, 1 / 0, date 'infinity', '{=A1}', null, 1
    """)[1] == [
        *(("s", "00042"), ("s", "1234567890123456.78"), ("s", "inf"), ("s", "infinity")),
        *(("s", "{=A1}"), ("n", None), ("n", 1)),
    ]
    assert cells('select 1 as "=A1"')[0] == [("s", "=A1")]


def test_mistakes_are_named_and_cost_no_file(small):
    kept = small.write("out/kept.xlsx", "as it was")
    for arguments, status, message in [
        (["from sales"], 1, 'Did you mean "fct_sales"?'),
        (["from zzz"], 1, "Choose from: daily_sales, "),
        (["select net_sale from daily_sales"], 1, 'Did you mean "net_sales"?'),
        (["select d.net_sale from daily_sales d"], 1, 'Did you mean "net_sales"?'),
        (["select product_name from daily_sales"], 1, "It is in: fct_sales."),
        (['from daily_sales where currency = "GBP"'], 1, "'single quotes'"),
        (["delete from fct_sales"], 1, "read-only"),
        (["--json"], 2, "No such option: --json"),
        (["select 1", "--output", kept.with_suffix(".txt")], 2, ".parquet, .xlsx"),
        (["select 1", "--output", kept / "a.csv"], 2, "There is no folder"),
        (["select 1", "--output", kept, "--format", "csv"], 2, "not a name for --format csv"),
        (["from range(2000000)", "--output", kept], 1, "A sheet holds 1,048,575 rows"),
        (["select repeat('a', 40000)", "--output", kept], 1, "A cell holds"),
    ]:
        assert message in small.cli("query", *arguments, status=status).err
    assert [path.read_text() for path in kept.parent.iterdir()] == ["as it was"]


def test_the_docs_questions_have_answers(retail_shop):
    retail_shop.cli("backfill")
    page = (REPOSITORY / "docs/queries.md").read_text()
    answers = [
        retail_shop.cli("query", question, "--format", "csv").out.splitlines()[1]
        for question in re.findall(r"<!-- question -->\n```sql\n(.*?)```", page, re.S)
    ]
    assert answers == [
        "2011-12-09,GBP,32131.53,57086.06",
        "2011-11-01,GBP,1461756.25,37.0",
        "DOT,DOTCOM POSTAGE,GBP,51020.25",
        "AMAZONFEE,AMAZON FEE,GBP,235281.59,13761.09",
        ",United Kingdom,GBP,18784,8187806.364",
        "Thursday,GBP,39121.0",
        "12,3323",
        "15749,2011-04-18,GBP,21535.9",
        "2010-12-01,885,324,0.3661",
        '581483,"PAPER CRAFT , LITTLE BIRDIE",168469.6,2011-12-09.csv,146',
    ]
