"""What erasing takes beyond deleting the messages: other rows that name them, and the bytes left in the files."""

from datetime import datetime

import polars as pl
import sqlalchemy as sa

from spillover.errors import SpilloverError
from spillover.store.changes import from_stored, touch
from spillover.store.database import Store, select_frame
from spillover.store.messages import Erasure
from spillover.store.tables import construct_scores, documents, messages, series


def matching(connection: sa.Connection, erasure: Erasure) -> pl.DataFrame:
    """The `channel` and `id` of what it would erase."""
    named = {name: value for name, value in erasure._asdict().items() if value}
    query = sa.select(messages.c.channel, messages.c.id).filter_by(**named)
    return select_frame(connection, query, pl.Schema({"channel": pl.String, "id": pl.String}))


def unlink(connection: sa.Connection, channel: str) -> None:
    """Other channels' forwards and replies stay, but no longer say that they are of this one."""
    for name, id in (("origin", "origin_id"), ("reply_channel", "reply_id")):
        touch(connection, messages.c[name] == channel, erasing=True)
        connection.execute(messages.update().where(messages.c[name] == channel).values({name: None, id: None}))
    connection.execute(series.delete().where(series.c.channel == channel))


def oldest_text(connection: sa.Connection, before: datetime) -> datetime | None:
    query = sa.select(messages.c.time).where(messages.c.text.is_not(None)).order_by(messages.c.time).limit(1)
    time = connection.scalar(query)
    return from_stored(time) if time is not None and from_stored(time) < before else None


def rewrite(store: Store) -> None:
    """Writes the database afresh, so that its files keep no copy of a deleted row. Writers wait meanwhile."""
    with store.reading() as connection:
        engine = connection.engine
    try:
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            done = (_rewrite_sqlite if engine.dialect.name == "sqlite" else _rewrite_postgres)(connection)
            connection.invalidate()
        cause = None if done else "a long read kept its log in use"
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
    if cause:
        raise SpilloverError(
            f"The messages are erased, but {store.name} could not be rewritten ({cause}), so its files may keep "
            "traces of them. Run the same command again."
        )


def _rewrite_sqlite(connection: sa.Connection) -> bool:
    connection.exec_driver_sql("VACUUM")
    busy, _, _ = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()
    return not busy


def _rewrite_postgres(connection: sa.Connection) -> bool:
    # The planner's statistics quote sample values, hence ANALYZE.
    connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {messages}, {construct_scores}, {documents}, {series}")
    return True
