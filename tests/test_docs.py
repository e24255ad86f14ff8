"""The docs' examples are run, and nothing that a user can type is left out of them."""

import re
import shlex
import sqlite3
from collections import defaultdict
from contextlib import closing

import pytest
import typer

from daybook import config
from daybook.cli.app import app
from daybook.demo.api import serving
from tests.harness import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)

EXAMPLES = defaultdict(list)
for marker, block in re.findall(
    r"^<!-- example: (.*?) -->\n```\w+\n(.*?)^```", MANUAL, re.M | re.S
):
    name, *place = marker.split(", ")
    EXAMPLES[name].append((place, block))


def apply(shop, block, file, how=None):
    if file.startswith("data/inbox/"):
        shop.drop(file.split("/")[3], block, source=file.split("/")[2])
    elif how is None:
        shop.write(file, block)
    elif how == "appended":
        shop.write(file, f"{(shop.root / file).read_text()}\n{block}")
    elif how.startswith("instead of "):
        shop.edit(file, how.removeprefix("instead of ").strip('"') + "\n", block)
    else:
        line = how.removeprefix("after ").strip('"') + "\n"
        shop.write(file, (shop.root / file).read_text().replace(line, line + block, 1))


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_does_what_it_shows(shop, name):
    with closing(sqlite3.connect(shop.root / "erp.db")) as db, db:
        db.execute("create table order_lines as select '2026-10-01 12:00' as sold_at, 5 as amount")
    commands = 0
    with serving() as address:
        shop.write(".env", f"ERP_URL=sqlite:///erp.db\nEVENTS_URL={address}\nEVENTS_TOKEN=token")
        for place, block in EXAMPLES[name]:
            if place:
                apply(shop, block, *place)
                continue
            for command, shown in re.findall(r"^\$ daybook (.*)\n((?:[^$].*\n|\n)*)", block, re.M):
                printed = shop.cli(*shlex.split(command, comments=True)).out
                assert not shown or printed == shown
                commands += 1
    assert commands


def test_every_command_option_and_key_is_documented():
    words = []
    for name, command in typer.main.get_command(app).commands.items():
        words.append(f"`daybook {name}")
        words += [f"`{flag}" for option in command.params for flag in option.opts if "--" in flag]
    for section in (
        config.Days,
        config.FileSource,
        config.HttpSource,
        config.SqlSource,
        config.Paging,
        config.Notify,
        config.Warehouse,
    ):
        words += [f"`{key}`" for key in section.model_fields if f"{key} =" not in MANUAL]
    assert [word for word in words if word not in MANUAL] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / path if path else page).read_bytes().decode(errors="replace")
        headings = [
            re.sub(r"[^\w ]", "", each).replace(" ", "-")
            for each in re.findall("#+ (.*)", text.lower())
        ]
        assert not anchor or anchor in headings
