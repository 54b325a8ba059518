"""Looking messages up, for a page or a collector, without reading them all into a frame."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import polars as pl
import sqlalchemy as sa

from spillover.store import messages as stored
from spillover.store.changes import to_stored
from spillover.store.database import as_table
from spillover.store.tables import erased, messages

_KEYS = pl.Schema({"channel": pl.String(), "id": pl.String()})


def cited(connection: sa.Connection, keys: Sequence[tuple[str, str]]) -> pl.DataFrame:
    """Those of the (channel, id) that are stored."""
    given = as_table(connection, pl.DataFrame(keys, _KEYS, orient="row"))
    same = (messages.c.channel == given.c.channel) & (messages.c.id == given.c.id)
    return _numbered(connection, sa.select(messages.c.number).join(given, same))


def latest(connection: sa.Connection, channel: str, before: tuple[datetime, str] | None, count: int) -> pl.DataFrame:
    """A channel's last messages, or the last before a (time, id), newest first."""
    query = sa.select(messages.c.number).where(messages.c.channel == channel)
    if before:
        time, id = to_stored(before[0]), before[1]
        query = query.where(messages.c.time <= time, (messages.c.time < time) | (messages.c.id < id))
    query = query.order_by(messages.c.time.desc(), messages.c.id.desc()).limit(count)
    return _numbered(connection, query).sort("time", "id", descending=True)


def _numbered(connection: sa.Connection, query: sa.Select[int]) -> pl.DataFrame:
    numbers = list(connection.scalars(query))
    return stored.read(connection, where=[messages.c.number.in_(numbers)])


def between(
    connection: sa.Connection, start: datetime, end: datetime, channels: Sequence[str], platform: str | None
) -> pl.DataFrame:
    """The `channel`, `time` and scores of a whole platform, or else of these channels, in order of time."""
    which = messages.c.platform == platform if platform else messages.c.channel.in_(channels)
    return stored.read_scores(connection, start, end, which)


def keys(connection: sa.Connection, platform: str) -> Iterator[tuple[str, str]]:
    """The channel and id of each of the platform's messages."""
    yield from connection.execute(sa.select(messages.c.channel, messages.c.id).filter_by(platform=platform))


def forgotten(connection: sa.Connection) -> frozenset[str]:
    """The channels that were erased whole."""
    return frozenset(connection.scalars(sa.select(erased.c.channel).where(erased.c.id == "", erased.c.author == "")))
