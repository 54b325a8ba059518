"""The store's latest messages, kept in memory."""

from datetime import datetime
from threading import Lock

import polars as pl
import sqlalchemy as sa

from spillover.frames import in_span
from spillover.store import messages as stored
from spillover.store.changes import HOUR, hourly_revisions


class Recent:
    """Keeps each hour apart, and reads it again whole when it changes, which also frees any text that was erased."""

    def __init__(self) -> None:
        self._hours: dict[tuple[datetime, int], pl.DataFrame] = {}
        self._lock = Lock()

    def read(self, connection: sa.Connection, start: datetime, end: datetime) -> pl.DataFrame:
        """What `messages.read` gives. Hours outside this span are forgotten."""
        with self._lock:
            wanted = hourly_revisions(connection, start, end).items()
            self._hours = {key: self._hours[key] for key in wanted if key in self._hours}
            for hour, number in wanted - self._hours.keys():
                self._hours[hour, number] = stored.read(connection, hour, hour + HOUR)
            parts = [self._hours[key] for key in wanted]
        if not parts:
            return stored.read(connection, start, end)
        for edge in (0, -1):
            parts[edge] = in_span(parts[edge], start, end)
        return pl.concat(parts, rechunk=True)
