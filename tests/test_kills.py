"""A killed run leaves the old warehouse or the new one, and the next run needs no help."""

import signal
import subprocess
import sys

import pytest

from tests.harness import october, sales

pytestmark = pytest.mark.slow

# Every durable step of landing and publishing ends in a sync, so this reaches each of them.
DIE_AT_A_SYNC = """
import itertools, os, signal, sys
from daybook import disk
from daybook.cli.app import main

fuse, count, sync = int(sys.argv[1]), itertools.count(), disk.sync

def sync_or_die(paths):
    if next(count) == fuse:
        os.kill(os.getpid(), signal.SIGKILL)
    sync(paths)

disk.sync = sync_or_die
main(sys.argv[2:])
"""


def test_a_kill_at_any_step_leaves_a_whole_warehouse_and_loses_nothing(shop):
    shop.drop("first.csv", sales("2026-10-01,first,1"))
    shop.cli("backfill")
    for step in range(30):
        shop.drop(f"{step}.csv", sales(f"2026-10-01,{step},1"))
        command = [sys.executable, "-c", DIE_AT_A_SYNC, str(step), "-C", shop.root, "backfill"]
        status = subprocess.run(command, capture_output=True).returncode
        [totals] = shop.query(
            "select (select count(*) from fct_sales), net_sales from monthly_sales"
        )
        assert totals in ((step + 1, step + 1), (step + 2, step + 2))

        shop.cli("backfill")
        assert shop.net_sales() == {october(1): step + 2}
        assert not [*shop.root.glob("data/draft"), *shop.root.glob("data/landed/*/scratch")]
        assert len(list(shop.root.glob("data/versions/0*"))) <= 3
        if status != -signal.SIGKILL:
            break
    assert (status, step > 8) == (0, True)
