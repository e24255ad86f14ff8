"""The user's dbt project, as far as a build must know it. No model is named here."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import yaml

from daybook.errors import DaybookError
from daybook.raw.index import fingerprint
from daybook.warehouse.logic import Logic
from daybook.workspace import Workspace

if TYPE_CHECKING:
    from dbt.contracts.graph.manifest import Manifest


@dataclass(frozen=True)
class Model:
    """A model or seed that the warehouse has a table or a view for."""

    id: str
    name: str
    selector: str
    schema: str
    table: str
    description: str
    day_column: str | None
    """Set for a day model only."""
    period: str | None
    """For a period model, the name of its date column: `week` or `month`."""
    is_history: bool
    """Not even dbt's full refresh would rebuild it, as its rows tell of earlier runs."""
    upstream: frozenset[str]
    """The ids of all that it depends on, at any distance."""
    logic: dict[str, str] = field(compare=False)
    """The hash of each part of its logic."""

    @cached_property
    def logic_hash(self) -> str:
        return fingerprint(sorted(self.logic.items()))

    @property
    def place(self) -> tuple[str, str]:
        return self.schema, self.table


def project_settings(workspace: Workspace) -> Any:
    return yaml.load((workspace.dbt_project / "dbt_project.yml").read_bytes(), yaml.CSafeLoader)


def with_dependents(some: Iterable[Model], models: Iterable[Model]) -> frozenset[Model]:
    ids = {model.id for model in some}
    return frozenset(model for model in models if model.id in ids or model.upstream & ids)


def models_of(manifest: "Manifest", project_vars: dict[str, Any]) -> list[Model]:
    nodes: dict[str, Any] = {
        key: node
        for key, node in manifest.nodes.items()
        if node.resource_type in ("model", "seed", "snapshot")
    }
    logic = Logic(manifest, project_vars)
    upstream: dict[str, frozenset[str]] = {}

    def upstream_of(key: str) -> frozenset[str]:
        if key not in upstream:
            upstream[key] = frozenset()  # a cycle is for dbt to report
            parents = nodes[key].depends_on_nodes if key in nodes else []
            upstream[key] = frozenset(parents).union(*map(upstream_of, parents))
        return upstream[key]

    stored = [node for node in nodes.values() if node.config.materialized != "ephemeral"]
    for node in stored:
        _check_safe_to_publish(node, nodes, logic)
    return [
        Model(
            id=node.unique_id,
            name=node.name,
            selector="fqn:" + ".".join(node.fqn),
            schema=node.schema,
            table=node.alias,
            description=node.description.strip(),
            day_column=day_column(node.config),
            period=period_column(node.config),
            is_history=_is_history(node.config),
            upstream=upstream_of(node.unique_id),
            logic=logic.parts(node.unique_id, upstream_of(node.unique_id)),
        )
        for node in stored
    ]


def day_column(config: Any) -> str | None:
    """The same rule as the macro `day_column`."""
    strategy = getattr(config, "incremental_strategy", None)
    replaces_days = strategy in (None, "default", "delete+insert")
    return config.event_time if config.materialized == "incremental" and replaces_days else None


def period_column(config: Any) -> str | None:
    """The same rule as the macro `period_column`."""
    period = config.meta.get("period")
    is_kept = config.materialized == "incremental" and not day_column(config)
    return period if is_kept and period in ("week", "month") else None


def _is_history(config: Any) -> bool:
    if config.materialized == "snapshot":
        return True
    is_dated = day_column(config) or period_column(config)
    return config.materialized == "incremental" and config.full_refresh is False and not is_dated


def _check_safe_to_publish(node: Any, nodes: dict[str, Any], logic: Logic) -> None:
    """Refuse the models that would build without an error, and hold the wrong rows."""
    inlined, kind = [node], node.config.materialized
    for each in inlined:
        parents = (nodes[key] for key in each.depends_on_nodes if key in nodes)
        inlined += [p for p in parents if p.config.materialized == "ephemeral" and p not in inlined]

    # dbt's own merging on a key can neither cut nor double rows.
    is_keyed = kind == "incremental" and node.config.unique_key
    if day_column(node.config):
        unsafe = []
    elif period_column(node.config):
        unsafe = inlined[1:]  # there, the filter does not know that it serves whole periods
    else:
        unsafe = [] if is_keyed and node.config.incremental_strategy != "append" else inlined
    if any(logic.calls(each, "in_interval") for each in unsafe):
        raise DaybookError(
            f"{node.original_file_path} uses in_interval, but is not a day model, so a run would "
            "cut or double its history.\nConfigure it with materialized='incremental', "
            "incremental_strategy='delete+insert' and event_time, or remove the filter."
        )
    query = re.sub(r"(?s)\{\{-?\s*config\s*\(.*?\)\s*-?\}\}", "", node.raw_code)  # without hooks
    if day_column(node.config) and re.search(r"\{\{-?\s*this\s*-?\}\}", query):
        raise DaybookError(
            f"{node.original_file_path} is a day model that reads its own table. Its days are "
            "deleted before they are built, so it would lose rows.\n"
            "Filter it with in_interval instead."
        )
    sources = {key.split(".")[2] for e in inlined for key in e.depends_on_nodes if key not in nodes}
    if kind == "view" and sources & {"raw", "landing"}:
        raise DaybookError(
            f"{node.original_file_path} is a view on the raw days, and would show rows that no "
            "test has seen.\nMake it ephemeral or a table, or select from a mart."
        )
