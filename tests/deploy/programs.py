"""Prometheus, Alertmanager and small servers, each on a free loopback port."""

import json
import shutil
import subprocess
import threading
import urllib.parse
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest

from tests.support import eventually

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]} on PATH")


@contextmanager
def web_server(answer):
    """Gives its host and port. `answer` takes a request's body, and gives a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def reply(self):
            status, body = answer(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response_only(status)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = reply  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def daemon(command, folder, *flags):
    """Gives its host and port, once it is ready."""
    log = folder / f"{Path(command).name}.log"
    with log.open("w") as file:
        child = subprocess.Popen([command, "--web.listen-address=127.0.0.1:0", *flags], stderr=file, cwd=folder)

    def listening():
        assert child.poll() is None, log.read_text()
        return [one.laddr for one in psutil.Process(child.pid).net_connections() if one.status == "LISTEN"]

    def ready():
        try:
            with urllib.request.urlopen(f"http://{address}/-/ready", timeout=60):
                return True
        except OSError:
            return False

    try:
        address = "{}:{}".format(*eventually(listening)[0])
        eventually(ready)
        yield address
    finally:
        child.kill()
        child.wait()


def ask(prometheus, path, **parameters):
    with urllib.request.urlopen(f"http://{prometheus}/api/v1/{path}?{urllib.parse.urlencode(parameters)}") as reply:
        return json.load(reply)["data"]
