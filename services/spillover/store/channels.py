"""What collectors report about channels: who they are, and which periods are complete."""

from collections.abc import Iterable
from datetime import datetime
from itertools import chain
from typing import TypeVar

import sqlalchemy as sa
from msgspec.structs import replace

from spillover.records import Channel, Coverage, Period
from spillover.store import documents
from spillover.store.browse import forgotten
from spillover.store.changes import outdate_period, outdate_windows
from spillover.store.database import revise
from spillover.store.tables import messages

About = TypeVar("About", Channel, Coverage)


def directory(connection: sa.Connection) -> list[Channel]:
    return documents.every(connection, Channel)


def coverage(connection: sa.Connection) -> list[Coverage]:
    """Of the channels that have a collector."""
    return [record for record in documents.every(connection, Coverage) if record.periods is not None]


def collected_to(connection: sa.Connection) -> dict[str, datetime]:
    """By platform, the end of the latest period."""
    ends = sorted((record.periods[-1][1], record.platform) for record in coverage(connection) if record.periods)
    return {platform: end for end, platform in ends}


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
        if (covered := _together(known, added)) != known:
            documents.put(connection, covered, added.channel)
            if covered.periods is not None:
                revise(connection)
                _outdate(connection, known, covered)


def _together(known: Coverage | None, added: Coverage) -> Coverage:
    both = [known, added] if known else [added]
    collected = [one for one in both if one.periods is not None]
    return replace(
        (collected or both)[-1],
        periods=_joined(period for one in collected for period in one.periods or ()) if collected else None,
        imported=_joined(span for one in both for span in one.imported),
    )


def _joined(periods: Iterable[Period]) -> tuple[Period, ...]:
    joined: list[Period] = []
    for start, end in sorted(periods):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return tuple(joined)


def _outdate(connection: sa.Connection, known: Coverage | None, covered: Coverage) -> None:
    # What has changed lies between the ends of periods that have come or gone.
    before, after = (set(chain(*_joined(one.known if one else ()))) for one in (known, covered))
    if moved := before ^ after:
        outdate_period(connection, covered.channel, min(moved), max(moved))
    if known is None or known.periods is None:
        # All its other time is unknown from now on.
        outdate_windows(connection, messages.c.channel == covered.channel)
