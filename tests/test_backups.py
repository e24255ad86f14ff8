"""What is stored can be copied while runs go on, rebuilt from less, and opened in future."""

import shutil
import subprocess
import threading

import pytest

from tests.harness import DAYBOOK, Shop, ago, recipes, sales

RECIPE = recipes("safety.md")["restore"]


@pytest.fixture
def shop(shop):
    return shop.keep_marts("fct_sales", "daily_sales", "fct_events")


def restore(backups, to):
    script = RECIPE.replace("/mnt/backups", str(backups)).replace("daybook ", f"{DAYBOOK} ")
    subprocess.run(["sh", "-ec", script], cwd=to, check=True)
    return Shop(to / "my-shop")


def test_the_originals_and_journals_alone_rebuild_everything(shop, api, tmp_path):
    shop.configure(
        *("[sources.site]", 'type = "http"', 'dataset = "events"', f'url = "{api.url}"'),
        'params = { day = "{start_date}" }',
    )
    api.answer = lambda query: [{"occurred_at": query["day"], "user_id": len(api.requests)}]
    shop.drop("a.csv", sales(f"{ago(3)},1,1", f"{ago(2)},2,2"))
    shop.drop("wrong.csv", sales(f"{ago(2)},3,1000"))
    shop.cli("backfill")
    shop.drop("a.csv", sales(f"{ago(3)},1,1", f"{ago(2)},2,20"))
    shop.cli("run")
    shop.cli("forget", "wrong.csv")
    assert shop.net_sales() == {ago(3): 1, ago(2): 20}

    bare, asked = Shop(tmp_path / "bare"), len(api.requests)
    for folder in ("dbt_project", "data/originals"):
        shutil.copytree(shop.root / folder, bare.root / folder)
    shutil.copy(shop.root / "daybook.toml", bare.root)
    bare.cli("backfill", "--no-fetch")
    assert (bare.tables(), len(api.requests)) == (shop.tables(), asked)
    assert len(bare.tables()["fct_events"]) == 3


def test_a_backup_has_no_secrets_and_is_not_spoiled_by_a_loss(shop, tmp_path):
    shop.write(".env", "TOKEN=secret")
    shop.drop("a.csv", sales("2026-10-01,1,5"))
    shop.cli("backfill")
    shop.cli("backup", tmp_path / "backups")
    assert not list(tmp_path.rglob(".env"))
    assert "is itself backed up" in shop.cli("backup", shop.root / "dags", status=2).err

    tables = shop.tables()
    (shop.root / "dbt_project/.#lock").symlink_to("nothing")
    shop.cli("backup", tmp_path / "backups")
    next(shop.root.glob("data/originals/shop/[0-9a-f]*")).unlink()
    assert "missing or damaged" in shop.cli("backup", tmp_path / "new", status=1).err
    shop.write(f"data/{shop.version()}.wal", "changes")
    assert "has written to" in shop.cli("backup", tmp_path / "backups", status=1).err
    shutil.rmtree(shop.root / "data")
    assert "this workspace lacks" in shop.cli("backup", tmp_path / "backups", status=2).err
    restored = restore(tmp_path / "backups", tmp_path)
    assert restored.tables() == tables
    assert "2026-10-01 is ok" in restored.cli("status", "2026-10-01").out


@pytest.mark.slow
def test_each_backup_taken_during_runs_restores_whole(shop, tmp_path):
    def runs():
        for number in range(1, 7):
            shop.drop(f"{number}.csv", sales(f"2026-10-0{number},{number},1"))
            shop.process("backfill")

    shop.drop("0.csv", sales("2026-10-01,0,1"))
    shop.cli("backfill")
    backup, states = Shop(tmp_path / "daybook-backup"), {}
    (running := threading.Thread(target=runs)).start()
    while running.is_alive():
        shop.cli("backup", tmp_path)
        landed = (backup.root / "data/originals/shop/journal.jsonl").read_text().count('"file"')
        if (state := (len(backup.tables()["fct_sales"]), landed)) not in states:
            states[state] = tmp_path / str(len(states))
            shutil.copytree(backup.root, states[state] / backup.root.name, symlinks=True)
        running.join(0.2)

    assert sum(shop.net_sales().values()) == 7
    assert any(published < landed for published, landed in states)
    for (published, landed), folder in list(states.items())[::3]:
        restored = restore(folder, folder)
        assert sum(restored.net_sales().values()) == published <= landed
        restored.cli("backfill")
        assert sum(restored.net_sales().values()) == landed


def test_a_newer_format_is_refused_untouched(shop, tmp_path):
    def files():
        return {path: path.lstat().st_mtime_ns for path in shop.root.rglob("*")}

    shop.drop("a.csv", sales("2026-10-01,1,5"))
    shop.land()
    assert (shop.root / "data/format").read_text() == "1\n"
    shop.write("data/format", "2\n")
    before = files()
    for command in (
        *(
            ["run"],
            ["backfill"],
            ["status"],
            ["page"],
            ["query"],
            ["diff"],
            ["versions"],
            ["rollback"],
        ),
        *(["forget", "a.csv"], ["backup", tmp_path], ["up"], ["airflow", "info"], ["dbt", "run"]),
    ):
        assert "is in format 2" in shop.cli(*command, status=2).err
    assert files() == before

    newer = Shop(tmp_path / "daybook-backup").write("data/format", "2\n")
    shop.write("data/format", "1\n")
    assert "is in format 2" in shop.cli("backup", tmp_path, status=2).err
    assert list(newer.parent.iterdir()) == [newer]
