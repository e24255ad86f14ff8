"""Making a new workspace."""

import shutil
from pathlib import Path

import pendulum

from daybook.config import check_timezone
from daybook.errors import UsageError
from daybook.raw.partitions import lay_out
from daybook.workspace import CONFIG_FILE, Workspace

_PACKAGE = Path(__file__).parent
# A wheel carries the skeleton. In a checkout, the repository itself is the skeleton.
SKELETON = _PACKAGE / "skeleton" if (_PACKAGE / "skeleton").exists() else _PACKAGE.parents[1]

_COPIED = ("dags", "dbt_project")
_NOT_COPIED = shutil.ignore_patterns("__pycache__", ".user.yml", "target", "logs", "dbt_packages")
_GITIGNORE = """\
/data/*
!/data/README.md
.env
.venv/
/dbt_project/target/
/dbt_project/logs/
/dbt_project/dbt_packages/
.user.yml
__pycache__/
"""


def create(folder: Path, config: str) -> Workspace:
    """The folder may exist, and hold other things. Nothing in it is overwritten."""
    for name in (CONFIG_FILE, *_COPIED):
        if (folder / name).exists():
            raise UsageError(f"{folder / name} exists already. Choose another folder.")
    (folder / "data" / "inbox").mkdir(parents=True, exist_ok=True)
    for name in _COPIED:
        shutil.copytree(
            SKELETON / name, folder / name, ignore=_NOT_COPIED, copy_function=shutil.copyfile
        )
    if not (folder / "data/README.md").exists():
        shutil.copyfile(SKELETON / "data/README.md", folder / "data/README.md")
    with (folder / ".gitignore").open("a") as ignored:
        ignored.write(("\n" if ignored.tell() else "") + _GITIGNORE)
    (folder / CONFIG_FILE).write_text(config, encoding="utf-8")

    workspace = Workspace(folder.resolve())
    lay_out(workspace)  # empty, typed datasets, so that `dbt build` works from the start
    return workspace


def choose_timezone(given: str | None) -> str:
    """This machine's zone is only a first guess, written down where the user will check it."""
    if given is None:
        local = pendulum.local_timezone().name
        return local if local in pendulum.timezones() else "UTC"
    try:
        return check_timezone(given)
    except ValueError as error:
        raise UsageError(f"--timezone: {error}") from None


def starter_config(timezone: str) -> str:
    template = (_PACKAGE / "templates" / CONFIG_FILE).read_text(encoding="utf-8")
    return template.replace("{timezone}", timezone)
