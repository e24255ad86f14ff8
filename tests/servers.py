"""Real servers on loopback, for the sources to ask."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def http_api():
    """Set `api.answer` to a function of the query. It returns a body, or (status, body, headers)."""
    api = SimpleNamespace(requests=[], answer=lambda query: [])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            query = dict(parse_qsl(urlsplit(self.path).query))
            api.requests.append(SimpleNamespace(query=query, headers=self.headers, path=self.path))
            answer = api.answer(query)
            status, body, headers = answer if isinstance(answer, tuple) else (200, answer, {})
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # a client that has timed out hangs up
        api.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield api
        server.shutdown()


@contextmanager
def postgresql(password):
    """Yields the port of a new server, whose user and database are both `postgres`."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    if not found[0]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    programs, port = Path(found[0]).resolve().parent, free_port()
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root

    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", "cluster", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
        run(
            "initdb",
            "-U",
            "postgres",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-N",
            "-E",
            "UTF8",
        )
        options = f"-p {port} -h 127.0.0.1 -k '' -F -c timezone=America/Denver"
        run("pg_ctl", "-o", options, "-l", "log", "-w", "start")
        try:
            yield port
        finally:
            run("pg_ctl", "-m", "immediate", "stop")
