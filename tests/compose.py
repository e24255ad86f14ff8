"""A compose file's services as plain processes, since the tests have no Docker engine."""

import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import yaml

from tests.harness import REPOSITORY, require
from tests.servers import eventually, free_port, postgresql, running

PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
TRINO = Path(os.environ.get("DAYBOOK_TRINO_HOME", REPOSITORY / ".venv/trino/opt/trino-server"))

_HOSTS = r"api-server|events-api|postgres|redis|s3|trino|0\.0\.0\.0|127\.0\.0\.1"


def compose_config(folder, *overlays):
    program = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    require(shutil.which(program[0]), "Docker Compose is not installed")
    files = [f"--file={name}" for name in ("docker-compose.yaml", *overlays)]
    return yaml.safe_load(subprocess.check_output([*program, *files, "config"], cwd=folder))


class Compose(ExitStack):
    """Each container's name becomes a port on loopback, and its /tmp a folder."""

    def __init__(self, root, *overlays):
        super().__init__()
        self.root, self.services = root, compose_config(root, *overlays)["services"]
        self.ports, self.processes = defaultdict(free_port), {}

    def local(self, text, service):
        def address(found):
            return f"127.0.0.1:{self.ports[service if found[1][0].isdigit() else found[1]]}"

        (scratch := self.root / "containers" / service).mkdir(parents=True, exist_ok=True)
        places = {"/tmp": scratch, "/workspace": self.root, "/usr/lib/trino": TRINO}
        text = re.sub("|".join(places), lambda found: str(places[found[0]]), text)
        text = re.sub(rf"\b({_HOSTS}):\d{{4}}\b", address, text.replace("$$", "$"))
        text = re.sub(
            r"(?<![\d:])(8080|5001|5432|6379|9000)\b(?![/\w])", str(self.ports[service]), text
        )
        return text.replace("0.0.0.0", "127.0.0.1")

    def run(self, name, command=None):
        command = [self.local(word, name) for word in command or self.services[name]["command"]]
        return subprocess.run(command, capture_output=True, **self._options(name)).returncode == 0

    def is_healthy(self, name):
        kind, *command = self.services[name]["healthcheck"]["test"]
        return self.run(name, ["sh", "-c", *command] if kind == "CMD-SHELL" else command)

    def start(self, name, *more, wait=True, **environment):
        service = self.services[name]
        for other, needs in service.get("depends_on", {}).items():
            is_done = needs["condition"] == "service_completed_successfully"
            assert (self.run if is_done else self.is_healthy)(other), other
        if name == "postgres":  # what its image does
            password = Path(self.local(service["environment"]["POSTGRES_PASSWORD_FILE"], name))
            self.enter_context(postgresql(password.read_text().strip(), self.ports[name]))
        else:
            command = [self.local(word, name) for word in service["command"]] + list(more)
            options, log = self._options(name), self.root / "containers" / f"{name}.log"
            options["env"] |= environment
            self.processes[name] = self.enter_context(running(command, log, **options))
        if wait and "healthcheck" in service:
            eventually(lambda: self.is_healthy(name), what=name)

    def _options(self, name):
        given = self.services[name].get("environment", {})
        settings = {key: self.local(value, name) for key, value in given.items()}
        return {"cwd": self.root, "env": {"PATH": PATH} | settings}
