"""Secrets come from the environment or an Airflow connection, and appear in no message."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from daybook.errors import UsageError

VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


@dataclass(frozen=True, repr=False)
class Credentials:
    """The fields of an Airflow connection."""

    conn_type: str | None = None
    host: str | None = None
    port: int | None = None
    schema: str | None = None
    login: str | None = None
    password: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)


Connections = Callable[[str], Credentials]


class Secrets:
    def __init__(self, root: Path, connections: Connections = lambda _: Credentials()) -> None:
        from dotenv import dotenv_values

        self._variables = {**dotenv_values(root / ".env", interpolate=False), **os.environ}
        self._connections = connections
        self._seen: set[str] = set()

    def expand(self, text: str) -> str:
        """Fill in each `${NAME}` and `${NAME:-default}`."""
        return VARIABLE.sub(self._variable, text)

    def get(self, name: str) -> str | None:
        value = (self._variables.get(name) or "").strip()
        self.hide(value)
        return value or None

    def connection(self, name: str) -> Credentials:
        found = self._connections(name)
        self.hide(found.password, *map(str, found.extra.values()))
        return found

    def hide(self, *secrets: str | None) -> None:
        for secret in filter(None, secrets):
            self._seen |= {secret, unquote(secret), quote(secret, safe=""), quote_plus(secret)}

    def redact(self, message: str) -> str:
        # Anything shorter is a setting, such as a port, and would blot out the message.
        for secret in sorted((each for each in self._seen if each[4:]), key=len, reverse=True):
            message = message.replace(secret, "***")
        return message

    def _variable(self, match: re.Match[str]) -> str:
        name, default = match.groups()
        if value := self.get(name):
            return value
        if default is None:
            raise UsageError(f"{name} is not set. Set it in the environment, or in the file .env.")
        return default
