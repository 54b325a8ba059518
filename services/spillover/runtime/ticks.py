"""The rolling network, estimated again whenever event time reaches a new bin."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta

from spillover.estimation.method import Spread
from spillover.frames import Analysis
from spillover.records import BIN, MEMORY, ConstructModel, Network
from spillover.runtime.analysis import analyse
from spillover.runtime.clock import Clock, wall_clock
from spillover.settings import Settings
from spillover.store import Store, channels, documents
from spillover.store import messages as stored
from spillover.store.database import revision
from spillover.windowing.rule import bin_start, span

_REST_SECONDS = (2, 30)
"""Least and most time between two estimates that end at the same bin, such as after late messages."""


class Ticker:
    """Reads all that it needs from the store, so it never holds up a writer and has nothing to lose."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        spread: Spread,
        clock: Clock = wall_clock,
        stopwatch: Callable[[], float] = time.monotonic,
    ) -> None:
        self._store = store
        self._settings = settings
        self._spread = spread
        self._clock = clock
        self._stopwatch = stopwatch
        self._revision = -1
        self._rest_until = 0.0
        self.analysis: Analysis | None = None
        self.estimates = 0
        self.skipped_ticks = 0
        self.seconds: float | None = None

    def horizon(self) -> datetime:
        """A message dated later than this is wrong, and must not drag the network away from the present."""
        return max(self._clock(), wall_clock()) + BIN

    def latest(self) -> datetime | None:
        """Event time: that of the latest message before the horizon."""
        with self._store.reading() as connection:
            return stored.latest_time(connection, self.horizon())

    def step(self, *, at_once: bool = False) -> None:
        """Estimates if anything has changed. After a slow estimate it goes straight to the latest bin."""
        began, settings = self._stopwatch(), self._settings
        with self._store.reading() as connection:
            latest, current = stored.latest_time(connection, self.horizon()), revision(connection)
            if latest is None:
                return
            end = bin_start(latest) + BIN
            same_bin = self.analysis is not None and self.analysis.network.end == end
            if same_bin and (current == self._revision or (began < self._rest_until and not at_once)):
                return
            start = end - timedelta(days=settings.estimation.window_days)
            messages = stored.read(connection, start - MEMORY, end)
            constructs = documents.get(connection, ConstructModel)
            directory, coverage = channels.directory(connection), channels.coverage(connection)
            previous = self.analysis.network if self.analysis else documents.get(connection, Network)
        analysis = analyse(
            messages,
            max(start, span(messages)[0]),
            end,
            settings,
            self._spread,
            construct_model=constructs.version if constructs else None,
            directory=directory,
            coverage=coverage,
            previous=previous,
            live=True,
        )
        with self._store.writing() as connection:
            documents.put(connection, analysis.network)
            # Each day's last network stays, as the history.
            documents.put(connection, analysis.network, f"{end - BIN:%Y-%m-%d}")
        self.analysis, self._revision, self.seconds = analysis, current, self._stopwatch() - began
        self._rest_until = self._stopwatch() + min(max(10 * self.seconds, _REST_SECONDS[0]), _REST_SECONDS[1])
        self.estimates += 1
        self.skipped_ticks += max(((self.latest() or end) - end) // BIN, 0)
