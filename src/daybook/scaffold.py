"""Making a new workspace."""

import re
import shutil
from pathlib import Path

import pendulum

from daybook.config import check_timezone
from daybook.errors import UsageError
from daybook.raw.partitions import lay_out
from daybook.workspace import CONFIG_FILE, DOCKER_FILES, Workspace

_PACKAGE = Path(__file__).parent
# A wheel carries the skeleton. In a checkout, the repository itself is the skeleton.
SKELETON = _PACKAGE / "skeleton" if (_PACKAGE / "skeleton").exists() else _PACKAGE.parents[1]

_COPIED = ("dags", "dbt_project")
_DEMO_SERVICE = re.compile(r" *DEMO_.*\n|\n  # The demo.*\n(?:  .*\n)+")
_NOT_COPIED = shutil.ignore_patterns("__pycache__", ".user.yml", "target", "logs", "dbt_packages")
_GITIGNORE = """\
/data/*
!/data/README.md
.env
.venv/
/package/
/dbt_project/target/
/dbt_project/logs/
/dbt_project/dbt_packages/
.user.yml
__pycache__/
"""
_STARTER_SOURCE = """\
[sources.shop]
type = "files"
dataset = "sales"
path = "data/inbox/shop/*"  # relative to this file, or absolute

# Columns are matched by name, unless this table lists them. Then only these are mapped.
# [sources.shop.columns]
# sold_at = "Date"
# order_id = "Order"
# product_id = "SKU"
# quantity = "Quantity"
# unit_price = "Price"
# customer_id = "Customer"

# For what the files do not say.
# [sources.shop.constants]
# currency = "GBP"
"""


def create(folder: Path, config: str) -> Workspace:
    """The folder may exist, and hold other things. Nothing in it is overwritten."""
    for name in (CONFIG_FILE, *_COPIED, "data/originals"):
        if (folder / name).exists():
            raise UsageError(f"{folder / name} exists already. Choose another folder.")
    (folder / "data" / "inbox").mkdir(parents=True, exist_ok=True)
    for name in _COPIED:
        shutil.copytree(
            SKELETON / name, folder / name, ignore=_NOT_COPIED, copy_function=shutil.copyfile
        )
    for name in ("data/README.md", *DOCKER_FILES):
        if not (folder / name).exists():
            text = (SKELETON / name).read_text("utf-8")
            text = text if "[sources.demo_site]" in config else _DEMO_SERVICE.sub("", text)
            text = text.partition("\n# In Daybook's own repository, that")[0]
            (folder / name).write_text(text, "utf-8")
    if not (folder / ".env").exists():
        (folder / ".env").touch(mode=0o600)
    with (folder / ".gitignore").open("a") as ignored:
        ignored.write(("\n" if ignored.tell() else "") + _GITIGNORE)

    # Empty, typed datasets, so that `dbt build` works before any source does.
    (folder / CONFIG_FILE).write_text('days.timezone = "UTC"')
    lay_out(Workspace(folder.resolve()))
    (folder / CONFIG_FILE).write_text(config, encoding="utf-8")
    return Workspace(folder.resolve())


def choose_timezone(given: str | None) -> str:
    """This machine's zone is only a first guess, written down where the user will check it."""
    if given is None:
        local = pendulum.now().timezone_name or "UTC"
        return local if local in pendulum.timezones() else "UTC"
    try:
        return check_timezone(given)
    except ValueError as error:
        raise UsageError(f"--timezone: {error}") from None


def starter_config(timezone: str, source: str | None = None) -> str:
    return (
        "[days]\n"
        f'timezone = "{timezone}"  # where the shop is: it decides which day a sale belongs to\n'
        'starts_at = "00:00"\n\n'
    ) + (source or _STARTER_SOURCE)
