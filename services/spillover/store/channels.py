"""What collectors report about channels: who they are, and which periods are complete."""

from collections.abc import Iterable
from datetime import datetime

import sqlalchemy as sa
from msgspec.structs import replace

from spillover.records import Channel, Coverage
from spillover.store import documents
from spillover.store.database import revise


def directory(connection: sa.Connection) -> list[Channel]:
    return documents.every(connection, Channel)


def coverage(connection: sa.Connection) -> list[Coverage]:
    return documents.every(connection, Coverage)


def describe(connection: sa.Connection, channels: Iterable[Channel]) -> None:
    for channel in channels:
        if documents.get(connection, Channel, channel.channel) != channel:
            documents.put(connection, channel, channel.channel)
            revise(connection)


def cover(connection: sa.Connection, additions: Iterable[Coverage]) -> None:
    """Adds periods to what is covered, joining those that touch."""
    for added in additions:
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
