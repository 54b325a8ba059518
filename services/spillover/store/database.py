"""Opening the database, its transactions, and moving frames in and out of it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from typing import Any, Self

import polars as pl
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.script.revision import ResolutionError
from alembic.util import CommandError
from sqlalchemy.dialects import postgresql, sqlite

from spillover.errors import SpilloverError
from spillover.settings import Settings
from spillover.store import tables
from spillover.store.engines import StillHeld, open_engine

_BAD_DATA = ("22", "23", "54")
"""PostgreSQL's classes of error that the same statement would meet again."""


class UnavailableError(SpilloverError):
    """The database failed, whatever it was asked. The same work may succeed later."""


class Store:
    """A database at today's format. Threads and processes may share one: readers never wait, writers take turns."""

    def __init__(self, settings: Settings, *, create: bool = True) -> None:
        self._engine = open_engine(settings, create=create)
        self.name = self._engine.name
        """Its path, or its URL without the password."""
        self.held: StillHeld = lambda: True
        """For a store from `exclusive`, whether the job is still this process's."""
        with self.writing() as connection:
            self._migrate(connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._engine.pool.dispose()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """SQLAlchemy's messages and PostgreSQL's details quote the statement's values, which are people's messages."""
        driver = self._engine.pool.dialect.loaded_dbapi
        try:
            yield
        except (sa.exc.DBAPIError, driver.Error) as wrapped:
            error = getattr(wrapped, "orig", wrapped)
            bad_data = isinstance(error, driver.DataError | driver.IntegrityError)
            kind = (
                SpilloverError if bad_data or str(getattr(error, "sqlstate", ""))[:2] in _BAD_DATA else UnavailableError
            )
            cause = str(error).partition("\n")[0].rstrip(".")
            raise kind(f"The store at {self.name} failed: {cause}.") from None

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        with self._explained(), self._engine.pool.begin() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A view that does not change while it is open."""
        with self._transaction(self._engine.begin_reading) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """All or nothing, and on disk when it ends."""
        with self._transaction(self._engine.begin_writing) as connection:
            # Asked under the write lock, so whatever the job's next holder writes comes after this.
            if not self.held():
                raise UnavailableError(f"This process lost its lock on {self.name}, and another may have its job.")
            yield connection

    @contextmanager
    def exclusive(self, job: str) -> Iterator[Self | None]:
        """None if another process has this job. Otherwise a store that refuses to write once the job is lost."""
        with ExitStack() as stack:
            with self._explained():
                held = stack.enter_context(self._engine.lock(job))
            if held is None:
                yield None
            else:
                fenced = copy(self)
                fenced.held = held
                yield fenced

    def _migrate(self, connection: sa.Connection) -> None:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "spillover.store:migrations")
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            if not isinstance(error.__cause__, ResolutionError):
                raise
            raise SpilloverError(f"{self.name} was written by a newer spillover. Upgrade this one.") from None


def revision(connection: sa.Connection) -> int:
    """A number that rises whenever a message or a score changes."""
    return int(connection.execute(sa.select(tables.revision.c.number)).scalar_one())


def revise(connection: sa.Connection) -> None:
    connection.execute(tables.revision.update().values(number=tables.revision.c.number + 1))


def _on_postgres(connection: sa.Connection) -> bool:
    return connection.dialect.name == "postgresql"


def upsert(connection: sa.Connection, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that has `on_conflict_do_update`."""
    return postgresql.insert(table) if _on_postgres(connection) else sqlite.insert(table)


def _as_stored(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(
        column.str.replace_many(tables.ESCAPES) if column.dtype == pl.String else column.to_physical()
        for column in rows
    )


def select_frame(connection: sa.Connection, query: sa.Select[Any], columns: pl.Schema) -> pl.DataFrame:
    """A query's rows, whose times are microseconds since 1970."""
    stored = {name: pl.Int64 if kind.is_temporal() else kind for name, kind in columns.items()}
    parts = [pl.DataFrame(schema=stored)]
    with connection.execute(query) as result:
        # The driver's tuples, since SQLAlchemy's rows would double the time.
        while rows := result.cursor.fetchmany(20_000):
            parts.append(pl.DataFrame(rows, stored, orient="row"))
    plain = pl.col(pl.String).str.replace_many(list(tables.ESCAPES.values()), list(tables.ESCAPES))
    return pl.concat(parts, rechunk=True).with_columns(plain).cast(columns)


def as_table(connection: sa.Connection, rows: pl.DataFrame) -> sa.FromClause:
    """Rows of strings, integers and times, for a query to join. They travel as one parameter."""
    body = sa.literal(_as_stored(rows).write_json())
    columns = [sa.column(name, sa.Text if kind == pl.String else sa.BigInteger) for name, kind in rows.schema.items()]
    if _on_postgres(connection):
        return sa.func.json_to_recordset(sa.cast(body, sa.JSON)).table_valued(*columns).render_derived(with_types=True)
    value = sa.func.json_each(body).table_valued("value").c.value
    return sa.select(
        *(sa.func.json_extract(value, f"$.{c.name}", type_=c.type).label(c.name) for c in columns)
    ).subquery()


def execute_frame(connection: sa.Connection, statement: sa.Insert | sa.Update | sa.Delete, rows: pl.DataFrame) -> None:
    """Runs a plain statement for each row, whose columns are named after the statement's parameters."""
    if rows.is_empty():
        return
    rows = _as_stored(rows)
    if statement.is_insert and _on_postgres(connection):
        names = ", ".join(map(connection.dialect.identifier_preparer.quote, rows.columns))
        cursor: Any = connection.connection.cursor()
        with cursor, cursor.copy(f"COPY {statement.table} ({names}) FROM STDIN (FORMAT csv)") as stream:
            stream.write(rows.write_csv(include_header=False, quote_style="non_numeric"))
        return
    compiled = statement.compile(connection, column_keys=rows.columns if statement.is_insert else [])
    values = rows.select(pl.col(name).alias(str(place)) for place, name in enumerate(compiled.positiontup or ()))
    connection.exec_driver_sql(str(compiled), values.rows())
