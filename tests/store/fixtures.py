"""A PostgreSQL server of the tests' own, and a fixture that runs a test on both databases."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def postgres_programs():
    """The folder with initdb, which Debian keeps off the PATH."""
    on_path = shutil.which("initdb")
    return Path(on_path).parent if on_path else max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


class Postgres:
    def __init__(self, *options):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="spillover-postgres-")), free_port()
        self.options = " ".join(
            f"-c {option}" for option in (f"port={self.port}", "listen_addresses=127.0.0.1", *options)
        )
        # It refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)

    def __enter__(self):
        # A language's collation, as on most servers, sorts otherwise than SQLite does.
        locale = "--locale=C", "--locale-provider=icu", "--icu-locale=en"
        self._run("initdb", "--username=spillover", "--auth=trust", "--encoding=UTF8", "--no-sync", *locale)
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, "--pgdata", self.folder / "data", *arguments]
        ended = subprocess.run(command, user=self.user, cwd=self.folder, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr

    def start(self):
        self._run("pg_ctl", "start", "--log", self.folder / "log", "-o", f"{self.options} -k {self.folder}")

    def stop(self):
        """As in a crash."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self):
        server, name = f"postgresql://spillover@127.0.0.1:{self.port}", f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


@pytest.fixture(scope="session")
def postgres():
    if postgres_programs() is None:
        pytest.skip("needs PostgreSQL's initdb")
    with Postgres("fsync=off") as server:
        yield server


@pytest.fixture
def postgres_url(postgres, data, monkeypatch):
    """As `data`, with SPILLOVER_DATABASE naming an empty PostgreSQL database."""
    monkeypatch.setenv("SPILLOVER_DATABASE", url := postgres.new_database())
    return url


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, data):
    """As `data`, once on each database."""
    if request.param == "postgresql":
        request.getfixturevalue("postgres_url")
    return request.param
