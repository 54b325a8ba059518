"""Opening the database, and its transactions."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import polars as pl
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.script.revision import ResolutionError
from alembic.util import CommandError
from filelock import FileLock

from spillover.errors import SpilloverError
from spillover.settings import Settings
from spillover.store import tables

FILE = "spillover.sqlite"
_WAIT_FOR_LOCK_SECONDS = 120


class Store:
    """A database at today's format. Threads and processes may share one: readers never wait, writers take turns."""

    def __init__(self, settings: Settings, *, create: bool = True) -> None:
        try:
            url = (
                sa.make_url(settings.database.get_secret_value())
                if settings.database
                else sa.URL.create("sqlite", database=str(settings.data / FILE))
            )
        except sa.exc.ArgumentError:
            raise SpilloverError("SPILLOVER_DATABASE is not a URL. Write it like sqlite:////var/db.sqlite.") from None
        if url.get_backend_name() != "sqlite" or not url.database:
            raise SpilloverError("SPILLOVER_DATABASE must name an SQLite file, like sqlite:////var/db.sqlite.")
        self.path = Path(url.database)
        if not create and not self.path.exists():
            raise SpilloverError(
                f"There is no store at {self.path}. Run `spillover ingest file`, or set SPILLOVER_DATA."
            )
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # It holds people's messages. SQLite gives its side files the same mode.
        self.path.touch(0o600)
        self._engine = sa.create_engine(url, connect_args={"timeout": _WAIT_FOR_LOCK_SECONDS, "isolation_level": None})
        sa.event.listen(self._engine, "connect", _configure)
        with FileLock(f"{self.path}.opening"), self.writing() as connection:
            self._migrate(connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except sa.exc.DBAPIError as error:
            # SQLAlchemy's own message quotes the statement's values, which are people's messages.
            raise SpilloverError(f"The store at {self.path} failed: {error.orig}.") from None

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A view that does not change while it is open."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """All or nothing, and on disk when it ends."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def _migrate(self, connection: sa.Connection) -> None:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "spillover.store:migrations")
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            if not isinstance(error.__cause__, ResolutionError):
                raise
            raise SpilloverError(f"{self.path} was written by a newer spillover. Upgrade this one.") from None


def _configure(connection: Any, record: object) -> None:
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA cache_size=-65536")


def revision(connection: sa.Connection) -> int:
    """A number that rises whenever a message or a score changes."""
    return int(connection.execute(sa.select(tables.revision.c.number)).scalar_one())


def revise(connection: sa.Connection) -> None:
    connection.execute(tables.revision.update().values(number=tables.revision.c.number + 1))


def select_frame(connection: sa.Connection, query: sa.Select[Any], columns: pl.Schema) -> pl.DataFrame:
    """A query's rows, whose times are microseconds since 1970."""
    stored = {name: pl.Int64 if kind.is_temporal() else kind for name, kind in columns.items()}
    parts = [pl.DataFrame(schema=stored)]
    with connection.execute(query) as result:
        # The driver's tuples, since SQLAlchemy's rows would double the time.
        while rows := result.cursor.fetchmany(20_000):
            parts.append(pl.DataFrame(rows, stored, orient="row"))
    return pl.concat(parts, rechunk=True).cast(columns)


def execute_frame(connection: sa.Connection, statement: sa.Insert | sa.Update | sa.Delete, rows: pl.DataFrame) -> None:
    """Runs a statement for each row, whose columns are named after the statement's parameters."""
    if rows.is_empty():
        return
    compiled = statement.compile(connection, column_keys=rows.columns if statement.is_insert else [])
    values = rows.select(
        pl.col(name).to_physical().alias(str(place)) for place, name in enumerate(compiled.positiontup or ())
    )
    connection.exec_driver_sql(str(compiled), values.rows())
