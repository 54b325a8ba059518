"""Where messages have changed, so that what is derived from them need not be read or made again whole."""

from datetime import datetime, timedelta
from typing import Any

import polars as pl
import sqlalchemy as sa

from spillover.frames import TIME
from spillover.records import EPOCH
from spillover.store import tables
from spillover.store.database import as_table, revise, revision, select_frame, upsert
from spillover.store.tables import hours, messages, outdated_windows

HOUR = timedelta(hours=1)
OUTDATED = pl.Schema({"channel": pl.String(), "first": TIME, "last": TIME, "revision": pl.Int64()})
_MICROSECOND = timedelta(microseconds=1)


def to_stored(time: datetime) -> int:
    return (time - EPOCH) // _MICROSECOND


def from_stored(time: int) -> datetime:
    return EPOCH + time * _MICROSECOND


def touch(connection: sa.Connection, *where: sa.ColumnElement[bool], erasing: bool = False) -> None:
    """Notes that these messages have just come, or are about to change or go. `erasing`: their text goes."""
    revise(connection)
    hour, now = sa.literal(HOUR // _MICROSECOND, sa.BigInteger), sa.literal(revision(connection), sa.BigInteger)
    # SQL's remainder has the sign of the dividend.
    starts = sa.select(messages.c.time - (messages.c.time % hour + hour) % hour, now, now if erasing else sa.literal(0))
    insert = upsert(connection, hours).from_select(hours.c.keys(), starts.where(sa.true(), *where).distinct())
    later = {"revision": now, "erased": now} if erasing else {"revision": now}
    connection.execute(insert.on_conflict_do_update(index_elements=["start"], set_=later))


def hourly_revisions(connection: sa.Connection, start: datetime, end: datetime) -> dict[datetime, int]:
    """When each hour that overlaps the span last changed. One that is not listed has never had a message."""
    overlapping = hours.c.start > to_stored(start - HOUR), hours.c.start < to_stored(end)
    rows = connection.execute(sa.select(hours.c.start, hours.c.revision).where(*overlapping).order_by(hours.c.start))
    return {from_stored(hour): number for hour, number in rows}


def last_erasure(connection: sa.Connection, start: datetime) -> int:
    """The revision at which text from `start` on was last erased."""
    query = sa.select(sa.func.max(hours.c.erased)).where(hours.c.start > to_stored(start - HOUR))
    return connection.scalar(query) or 0


def outdate_windows(connection: sa.Connection, *where: sa.ColumnElement[bool]) -> None:
    """Notes, after `touch`, messages that will leave no other trace of the windows that they were in."""
    spans = sa.select(messages.c.channel, sa.func.min(messages.c.time), sa.func.max(messages.c.time))
    _outdate(connection, spans.where(sa.true(), *where).group_by(messages.c.channel))


def outdate_period(connection: sa.Connection, channel: str, first: datetime, last: datetime) -> None:
    times = (sa.literal(to_stored(time), sa.BigInteger) for time in (first, last))
    _outdate(connection, sa.select(sa.literal(channel, messages.c.channel.type), *times).where(sa.true()))


def _outdate(connection: sa.Connection, spans: sa.Select[Any]) -> None:
    now, known = sa.select(tables.revision.c.number).scalar_subquery(), outdated_windows.c
    insert = upsert(connection, outdated_windows).from_select(known.keys(), spans.add_columns(now))
    first, last = insert.excluded["first"], insert.excluded["last"]
    wider = {
        "first": sa.case((first < known["first"], first), else_=known["first"]),
        "last": sa.case((last > known["last"], last), else_=known["last"]),
        "revision": insert.excluded.revision,
    }
    connection.execute(insert.on_conflict_do_update(index_elements=["channel"], set_=wider))


def outdated(connection: sa.Connection, limit: int) -> pl.DataFrame:
    """The `OUTDATED` spans that have waited longest."""
    query = sa.select(outdated_windows).order_by(outdated_windows.c.revision).limit(limit)
    return select_frame(connection, query, OUTDATED)


def settle(connection: sa.Connection, spans: pl.DataFrame) -> None:
    """Forgets `OUTDATED` spans, unless they have changed again."""
    done = as_table(connection, spans.select("channel", "revision"))
    same = sa.tuple_(outdated_windows.c.channel, outdated_windows.c.revision).in_(sa.select(done))
    connection.execute(outdated_windows.delete().where(same))
