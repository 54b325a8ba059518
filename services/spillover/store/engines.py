"""All that differs between SQLite and PostgreSQL in connecting and locking."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import Any

import sqlalchemy as sa
from filelock import FileLock, Timeout

from spillover.errors import SpilloverError
from spillover.settings import Settings

FILE = "spillover.sqlite"
_WAIT_FOR_LOCK_SECONDS = 120
_EXAMPLES = "Write it like postgresql://user:password@host/spillover or sqlite:////var/db.sqlite."

StillHeld = Callable[[], bool]


class Sqlite:
    begin_reading = "BEGIN"
    begin_writing = "BEGIN IMMEDIATE"

    def __init__(self, url: sa.URL, *, create: bool) -> None:
        self.name = str(url.database)
        path = Path(self.name)
        if not create and not path.exists():
            raise SpilloverError(f"There is no store at {path}. Run `spillover ingest file`, or set SPILLOVER_DATA.")
        path.parent.mkdir(parents=True, exist_ok=True)
        # It holds people's messages. SQLite gives its side files the same mode. Closing a file drops every lock that
        # the process has on it, so one that exists is left alone.
        with suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)
        self.pool = sa.create_engine(url, connect_args={"timeout": _WAIT_FOR_LOCK_SECONDS, "isolation_level": None})
        sa.event.listen(self.pool, "connect", self._configure)

    def _configure(self, connection: Any, record: object) -> None:
        # The change to WAL fails rather than waits while another process makes it.
        with FileLock(f"{self.name}.opening"):
            connection.execute("PRAGMA journal_mode=WAL")
        connection.executescript("PRAGMA synchronous=FULL; PRAGMA cache_size=-65536; PRAGMA secure_delete=ON")

    @contextmanager
    def lock(self, job: str) -> Iterator[StillHeld | None]:
        lock = FileLock(f"{self.name}.{job}", thread_local=False)
        with suppress(Timeout):
            lock.acquire(blocking=False)
        try:
            yield (lambda: lock.is_locked) if lock.is_locked else None
        finally:
            lock.release()


def _lock_key(job: str) -> int:
    return int.from_bytes(hashlib.sha256(f"spillover {job}".encode()).digest()[:7])


class Postgres:
    begin_reading = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"
    # Writers take turns here too, so that what commits later has the higher numbers. One that hangs is cut off.
    begin_writing = (
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; "
        f"SET LOCAL lock_timeout = '{_WAIT_FOR_LOCK_SECONDS}s'; "
        f"SET LOCAL idle_in_transaction_session_timeout = '{_WAIT_FOR_LOCK_SECONDS}s'; "
        f"SELECT pg_advisory_xact_lock({_lock_key('writing')})"
    )

    def __init__(self, url: sa.URL) -> None:
        self.name = url.set(query={}).render_as_string(hide_password=True)
        # A host that vanishes is noticed in about 25 s, at either end. Compiling a query takes longer than running it.
        defaults = {
            "connect_timeout": "10",
            "keepalives_idle": "10",
            "keepalives_interval": "5",
            "keepalives_count": "3",
            "tcp_user_timeout": "25000",
            "application_name": "spillover",
            "client_encoding": "utf8",
            "options": "-c jit=off -c tcp_keepalives_idle=10 -c tcp_keepalives_interval=5 -c tcp_keepalives_count=3",
        }
        self.pool = sa.create_engine(
            url.set(drivername="postgresql+psycopg", query={**defaults, **url.query}),
            paramstyle="format",
            pool_pre_ping=True,
            # A plan that was kept from when the tables were empty would scan them whole.
            connect_args={"prepare_threshold": None},
        )

    @contextmanager
    def lock(self, job: str) -> Iterator[StillHeld | None]:
        """The lock lasts as long as its connection, so the death of a process or of the database frees it."""
        connection, turn = self.pool.connect().execution_options(isolation_level="AUTOCOMMIT"), Lock()

        def still_held() -> bool:
            with turn, suppress(sa.exc.DBAPIError):
                return not connection.invalidated and bool(connection.scalar(sa.select(sa.true())))
            return False

        try:
            yield still_held if connection.scalar(sa.select(sa.func.pg_try_advisory_lock(_lock_key(job)))) else None
        finally:
            with turn:
                # The server frees a closed connection's locks only a moment later, when the next holder may have asked.
                with suppress(sa.exc.DBAPIError):
                    if not connection.invalidated:
                        connection.execute(sa.select(sa.func.pg_advisory_unlock_all()))
                connection.invalidate()
                connection.close()


def open_engine(settings: Settings, *, create: bool) -> Sqlite | Postgres:
    if settings.database is None:
        return Sqlite(sa.URL.create("sqlite", database=str(settings.data / FILE)), create=create)
    try:
        url = sa.make_url(settings.database.get_secret_value())
    except (sa.exc.ArgumentError, ValueError):
        raise SpilloverError(f"SPILLOVER_DATABASE is not a URL. {_EXAMPLES}") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return Postgres(url)
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return Sqlite(url, create=create)
    raise SpilloverError(f"SPILLOVER_DATABASE names neither PostgreSQL nor an SQLite file. {_EXAMPLES}")
