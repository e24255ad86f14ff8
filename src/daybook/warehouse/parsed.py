"""The parsed project, kept for as long as nothing that dbt read has changed.

dbt's own partial parse would notice changes too, but is slower to do so,
and needs dbt imported, which `status` and the page can otherwise do without.
"""

import os
import pickle
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, cast

import yaml

from daybook import disk
from daybook.raw.index import fingerprint
from daybook.warehouse.dbt import Dbt, freeze, thaw, write_docs
from daybook.warehouse.engine import engine_of
from daybook.warehouse.project import Model, models_of, project_settings
from daybook.workspace import Workspace

if TYPE_CHECKING:
    from dbt.contracts.graph.manifest import Manifest

_PARSERS = ("daybook-warehouse", "dbt-core", "dbt-adapters", "dbt-common", "dbt-duckdb")


@dataclass(frozen=True)
class Project:
    models: list[Model]
    _manifest: bytes

    def manifest(self) -> "Manifest":
        """A new one each time, since dbt compiles into it."""
        return thaw(self._manifest)


def read_project(workspace: Workspace, dbt: Dbt) -> Project:
    path = workspace.data / "dbt" / "project.pickle"
    profiles = (engine_of(workspace).profile()[0] / "profiles.yml").read_bytes()
    basis = (
        _files_stamp(workspace),
        dbt.vars,
        profiles,
        list(map(version, _PARSERS)),
    )
    with suppress(OSError, EOFError, pickle.UnpicklingError), path.open("rb") as file:
        variables, stamp = pickle.load(file)
        if stamp == fingerprint(basis, _environment(variables)):
            return cast(Project, pickle.load(file))

    manifest, folder = dbt.parse(workspace), workspace.dbt_project
    own_vars = project_settings(workspace).get("vars") or {}
    project = Project(models_of(manifest, own_vars), freeze(manifest))
    # The manifest lists the variables that parsing read, but for those in the project's settings.
    texts = [each.read_text("utf-8") for each in folder.glob("*.yml")]
    texts += [part for model in project.models for part in model.logic]
    variables = {*manifest.env_vars, *re.findall(r"env_var\W+(\w+)", " ".join(texts))}
    header = variables, fingerprint(basis, _environment(variables))
    with disk.locked(workspace.lock("project")):
        disk.replace_file(path, pickle.dumps(header) + pickle.dumps(project))
    return project


def current_models(workspace: Workspace) -> list[Model]:
    return read_project(workspace, Dbt()).models


def current_docs(workspace: Workspace) -> bytes:
    """dbt's docs page."""
    folder = workspace.data / "dbt" / "docs"
    path = folder / f"{fingerprint(_files_stamp(workspace))}.html"
    with disk.locked(workspace.lock("docs")):
        if not path.exists():
            shutil.rmtree(folder, ignore_errors=True)
            write_docs(workspace, folder).rename(path)
        return path.read_bytes()


def _files_stamp(workspace: Workspace) -> list[tuple[str, int, int]]:
    project = workspace.dbt_project
    stamps = []
    for top in {project, *_folders_outside(workspace)}:
        for folder, below, names in os.walk(top, followlinks=True):
            if folder == str(project):
                below[:] = set(below) - {"target", "logs", ".git"}
            for path in (f"{folder}/{name}" for name in names if name != ".user.yml"):
                with suppress(FileNotFoundError):  # an editor's lock is a link to nothing
                    status = os.stat(path)  # noqa: PTH116
                    stamps.append((path, status.st_size, status.st_ctime_ns))
    return sorted(stamps)


def _folders_outside(workspace: Workspace) -> list[Path]:
    """Where settings such as `model-paths` lead out of the project."""
    project = workspace.dbt_project
    try:
        settings = project_settings(workspace)
        named = [
            project / each for key in settings if key.endswith("-paths") for each in settings[key]
        ]
    except (OSError, TypeError, AttributeError, yaml.YAMLError):
        return []  # for dbt to report
    return [each for each in named if not each.resolve().is_relative_to(project)]


def _environment(names: set[str]) -> list[tuple[str, str]]:
    return sorted((n, v) for n, v in os.environ.items() if n in names or n.startswith("DBT_"))
