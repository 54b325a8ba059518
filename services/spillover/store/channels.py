"""What collectors report about channels: who they are, and which periods are complete."""

from collections.abc import Iterable
from datetime import datetime
from typing import TypeVar

import sqlalchemy as sa
from msgspec.structs import replace

from spillover.records import Channel, Coverage
from spillover.store import documents
from spillover.store.browse import forgotten
from spillover.store.changes import outdate_period, outdate_windows
from spillover.store.database import revise
from spillover.store.tables import messages

About = TypeVar("About", Channel, Coverage)


def directory(connection: sa.Connection) -> list[Channel]:
    return documents.every(connection, Channel)


def coverage(connection: sa.Connection) -> list[Coverage]:
    return documents.every(connection, Coverage)


def _remembered(connection: sa.Connection, records: Iterable[About]) -> list[About]:
    """Without those of a channel that was erased whole, whose name must not come back."""
    records = list(records)
    gone = forgotten(connection) if records else frozenset()
    return [record for record in records if record.channel not in gone]


def describe(connection: sa.Connection, channels: Iterable[Channel]) -> None:
    for channel in _remembered(connection, channels):
        if documents.get(connection, Channel, channel.channel) != channel:
            documents.put(connection, channel, channel.channel)
            revise(connection)


def cover(connection: sa.Connection, additions: Iterable[Coverage]) -> None:
    """Adds periods to what is covered, joining those that touch."""
    for added in _remembered(connection, additions):
        known = documents.get(connection, Coverage, added.channel)
        joined: list[tuple[datetime, datetime]] = []
        for start, end in sorted(added.periods + (known.periods if known else ())):
            if joined and start <= joined[-1][1]:
                joined[-1] = joined[-1][0], max(end, joined[-1][1])
            else:
                joined.append((start, end))
        if (covered := replace(added, periods=tuple(joined))) != known:
            documents.put(connection, covered, added.channel)
            revise(connection)
            _outdate(connection, known, covered)


def _outdate(connection: sa.Connection, known: Coverage | None, covered: Coverage) -> None:
    # What is newly covered lies between the ends of periods that have come or gone.
    before, after = ({time for period in one.periods for time in period} if one else set() for one in (known, covered))
    if moved := before ^ after:
        outdate_period(connection, covered.channel, min(moved), max(moved))
    if known is None:
        # All its other time is unknown from now on.
        outdate_windows(connection, messages.c.channel == covered.channel)
