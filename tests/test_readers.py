"""The docs' ways to read the warehouse, with the oldest DuckDB that is promised and with ours."""

import os
import re
import subprocess
import sys

import duckdb
import pytest

from tests.harness import DAYBOOK, REPOSITORY, sales

pytestmark = pytest.mark.slow

PAGE = (REPOSITORY / "docs/queries.md").read_text()
RECIPES = dict(re.findall(r"<!-- reader: (\w+) -->\n```\w+\n(.*?)```", PAGE, re.S))

# One connection stays open while a version is published, and the pool replaces another.
POOL = """
import subprocess, sys, time, duckdb
from sqlalchemy.pool import QueuePool

def connect():
    if sys.argv[3:]:
        return duckdb.connect(":memory:").execute(sys.argv[3])
    return duckdb.connect("data/warehouse.duckdb", read_only=True)

def version(db):
    return db.execute(f"select version from ({sys.argv[1]})").fetchall()[0][0]

old, pool = connect(), QueuePool(connect, recycle=1, reset_on_return=None)
print(version(pool.connect()))
subprocess.run([sys.argv[2], "backfill"], check=True)
time.sleep(1)
print(version(pool.connect()), version(old))
"""


@pytest.mark.parametrize("version", ["1.4.*", duckdb.__version__])
def test_other_readers_see_exact_money_and_new_versions(shop, tmp_path, version):
    def output(*command):
        path = f"{tmp_path / 'env/bin'}:{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "VIRTUAL_ENV": str(tmp_path / "env")}
        return subprocess.check_output(command, cwd=shop.root, env=environment, text=True)

    uv = (sys.executable, "-m", "uv", "--quiet")
    output(*uv, "venv", "--python", sys.executable, tmp_path / "env")
    packages = (f"duckdb=={version}", f"duckdb-cli=={version}", "pandas", "sqlalchemy")
    output(*uv, "pip", "install", "--python", tmp_path / "env", *packages)
    assert output("duckdb", "--version").startswith(f"v{version[:3]}")

    shop.drop("a.csv", sales("2026-10-01,1,0.1", "2026-10-02,2,0.2"))
    shop.cli("backfill")
    assert " 0.300000 " in output("sh", "-c", RECIPES["cli"])
    assert output("python", "-c", RECIPES["python"]) == "[(Decimal('0.300000'),)]\n"
    assert output("python", "-c", RECIPES["pandas"]) == "0.300000\n"
    pool = ("python", "-c", POOL, RECIPES["version"], DAYBOOK)
    assert list(map(int, output(*pool, RECIPES["attach"]).split())) == [1, 2, 1]
    assert list(map(int, output(*pool).split())) == [2, 2 if version == "1.4.*" else 3, 2]
