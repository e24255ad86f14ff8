"""A model's logic: all that can change its rows, and nothing that cannot."""

import hashlib
import json
import os
import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from daybook.raw.index import fingerprint

if TYPE_CHECKING:
    from dbt.contracts.graph.manifest import Manifest

# Quoted text is matched first, so that a "--" inside it is no comment.
_TOKEN = re.compile(
    r"""(?P<comment>\{#.*?#\}|--[^\n]*|/\*.*?\*/)|'[^']*'|"[^"]*"|\w+|\S""", re.DOTALL
)
_READS = re.compile(r"""\b(var|env_var)\s*\(\s*['"]([^'"]+)""")
_DBTS_OWN = ("dbt", "dbt_duckdb", "dbt_trino")
_COSMETIC_CONFIG = {"docs", "meta", "tags", "persist_docs", "group", "access", "grants"}


class Logic:
    def __init__(self, manifest: "Manifest", project_vars: dict[str, Any]) -> None:
        self._manifest, self._vars = manifest, project_vars
        self._own = cache(self._own_parts)
        self._by_name: dict[str, list[str]] = {}
        for key, macro in manifest.macros.items():
            self._by_name.setdefault(macro.name, []).append(key)

    def parts(self, key: str, upstream: frozenset[str]) -> dict[str, str]:
        """A hash for each file, macro and var that a model rests on, by a name that users know."""
        nodes = sorted(each for each in {key, *upstream} if each in self._manifest.nodes)
        return {name: digest for each in nodes for name, digest in self._own(each).items()}

    def calls(self, node: Any, macro: str) -> bool:
        return any(each.name == macro for each in self._macros(node))

    def _own_parts(self, key: str) -> dict[str, str]:
        node: Any = self._manifest.nodes[key]
        config = {k: v for k, v in node.config.to_dict().items() if k not in _COSMETIC_CONFIG}
        is_sql = node.resource_type != "seed" and node.language == "sql"
        macros = self._macros(node)
        parts: dict[str, object] = {
            node.original_file_path: _tokens(node.raw_code) if is_sql else _checksum(node),
            f"the config of {node.name}": config,
        }
        parts |= {f"the macro {macro.name}": _tokens(macro.macro_sql) for macro in macros}
        for text in (node.raw_code, *(macro.macro_sql for macro in macros)):
            for function, name in _READS.findall(text):
                parts[f"the {function} {name}"] = self._value(function, name)
        return {
            name: fingerprint(json.dumps(part, sort_keys=True, default=str))
            for name, part in parts.items()
        }

    def _value(self, function: str, name: str) -> object:
        if function == "env_var":
            return os.environ.get(name)
        scopes = [self._vars, *(each for each in self._vars.values() if isinstance(each, dict))]
        return [scope[name] for scope in scopes if name in scope]

    def _macros(self, node: Any) -> list[Any]:
        """The macros that it calls, at any depth. dbt's own change only with dbt."""
        found: dict[str, Any] = {}
        waiting = [*node.depends_on.macros, *self._named_in(node.raw_code)]
        while waiting:
            macro = self._manifest.macros.get(key := waiting.pop())
            if macro and key not in found and macro.package_name not in _DBTS_OWN:
                found[key] = macro
                waiting += [*macro.depends_on.macros, *self._named_in(macro.macro_sql)]
        return [found[key] for key in sorted(found)]

    def _named_in(self, code: str) -> list[str]:
        """dbt notes only the calls that parsing reaches, which misses `if is_incremental()`."""
        tokens = _tokens(code)
        names = {name for name, following in pairwise(tokens) if following == "("}
        return [key for name in names for key in self._by_name.get(name, ())]


def _checksum(node: Any) -> str:
    """dbt knows a seed of over 1 MB only by its path."""
    if node.checksum.name != "path":
        return str(node.checksum.checksum)
    return hashlib.sha256(Path(node.root_path, node.original_file_path).read_bytes()).hexdigest()


@cache
def _tokens(code: str) -> list[str]:
    return [token[0] for token in _TOKEN.finditer(code) if not token["comment"]]
