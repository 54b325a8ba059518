"""Single records that are kept whole, such as the latest network."""

from typing import TypeVar

import msgspec
import polars as pl
import sqlalchemy as sa

from spillover.records import Record
from spillover.store.database import as_table, upsert
from spillover.store.tables import documents

R = TypeVar("R", bound=Record)


def put(connection: sa.Connection, record: Record, name: str = "") -> None:
    """Replaces the record of this type and name."""
    insert = upsert(connection, documents)
    connection.execute(
        insert.on_conflict_do_update(index_elements=["kind", "name"], set_={"body": insert.excluded.body}),
        {"kind": type(record).__name__, "name": name, "body": msgspec.json.encode(record).decode()},
    )


def get(connection: sa.Connection, kind: type[R], name: str = "") -> R | None:
    body = connection.scalar(sa.select(documents.c.body).filter_by(kind=kind.__name__, name=name))
    return None if body is None else msgspec.json.decode(body, type=kind)


def every(connection: sa.Connection, kind: type[R], since: str = "") -> list[R]:
    """In order of name, from the name `since` on."""
    query = sa.select(documents.c.body).filter_by(kind=kind.__name__).where(documents.c.name >= since)
    return [msgspec.json.decode(body, type=kind) for body in connection.scalars(query.order_by(documents.c.name))]


def some(connection: sa.Connection, kind: type[R], names: pl.Series) -> list[R]:
    """Those that have one of these names."""
    wanted = documents.c.name.in_(sa.select(as_table(connection, names.to_frame("name"))))
    bodies = connection.scalars(sa.select(documents.c.body).filter_by(kind=kind.__name__).where(wanted))
    return [msgspec.json.decode(body, type=kind) for body in bodies]


def names(connection: sa.Connection, kind: type[Record]) -> list[str]:
    return sorted(connection.scalars(sa.select(documents.c.name).filter_by(kind=kind.__name__)))


def remove(connection: sa.Connection, kind: type[Record], name: str) -> None:
    connection.execute(documents.delete().filter_by(kind=kind.__name__, name=name))
