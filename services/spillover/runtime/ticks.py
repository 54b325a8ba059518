"""The rolling network, estimated again whenever event time reaches a new bin, or followed from the store."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from threading import RLock

import polars as pl
import sqlalchemy as sa

from spillover.estimation.method import Spread, serially
from spillover.frames import Analysis
from spillover.records import BIN, MEMORY, Channel, ConstructModel, Coverage, Network
from spillover.runtime.analysis import analyse, origins_by_id
from spillover.runtime.clock import Clock, wall_clock
from spillover.runtime.recent import Recent
from spillover.settings import Settings
from spillover.store import Store, channels, documents
from spillover.store import messages as stored
from spillover.store.changes import last_erasure
from spillover.store.database import revision
from spillover.windowing.rule import bin_start, span

_REST_SECONDS = (2, 30)
"""Least and most time between two analyses that end at the same bin, such as after late messages."""


@dataclass(frozen=True)
class _Reading:
    """What the store held at one revision."""

    revision: int
    messages: pl.DataFrame
    constructs: ConstructModel | None
    directory: list[Channel]
    coverage: list[Coverage]

    def analyse(
        self, start: datetime, end: datetime, settings: Settings, spread: Spread | None, network: Network | None
    ) -> Analysis:
        """With a `spread`, `network` is the one before. Without, it is taken as it is, with only its own channels."""
        messages = origins_by_id(self.messages, {channel.channel: channel for channel in self.directory})
        if network and not spread:
            messages = messages.filter(pl.col("channel").is_in([known.channel for known in network.channels]))
        return analyse(
            messages,
            start,
            end,
            settings,
            spread or serially,
            construct_model=self.constructs.version if self.constructs else None,
            directory=self.directory,
            coverage=self.coverage,
            previous=network,
            live=True,
            estimated=None if spread else network,
        )


class Follower:
    """The stored network, with its messages and windows. It never holds up a writer and has nothing to lose."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        clock: Clock = wall_clock,
        stopwatch: Callable[[], float] = time.monotonic,
    ) -> None:
        self._store = store
        self._settings = settings
        self._clock = clock
        self._stopwatch = stopwatch
        self._recent = Recent()
        self._showing = RLock()
        self._revision = self._purged = -1
        self._rest_until = 0.0
        self.analysis: Analysis | None = None

    def horizon(self) -> datetime:
        """A message dated later than this is wrong, and must not drag the network away from the present."""
        return max(self._clock(), wall_clock()) + BIN

    def latest(self) -> datetime | None:
        """Event time: that of the latest message before the horizon."""
        with self._store.reading() as connection:
            return stored.latest_time(connection, self.horizon())

    def step(self, *, at_once: bool = False) -> None:
        """Catches up with the store."""
        began = self._stopwatch()
        with self._store.reading() as connection:
            network = documents.get(connection, Network)
            if network is None:
                return self._clear()
            if self.analysis and self.analysis.network == network and not self._due(connection, at_once):
                return None
            reading = self._read(connection, network.start, network.end)
        return self._finish(reading.analyse(network.start, network.end, self._settings, None, network), reading, began)

    def purge(self) -> None:
        """Takes what has been erased out of the analysis, without waiting for a `step` that may be under way."""
        with self._showing:
            if self.analysis:
                self._show(self.analysis, self._purged)

    def _due(self, connection: sa.Connection, at_once: bool) -> bool:
        return revision(connection) != self._revision and (at_once or self._stopwatch() >= self._rest_until)

    def _read(self, connection: sa.Connection, start: datetime, end: datetime) -> _Reading:
        return _Reading(
            revision(connection),
            self._recent.read(connection, start - MEMORY, end),
            documents.get(connection, ConstructModel),
            channels.directory(connection),
            channels.coverage(connection),
        )

    def _clear(self) -> None:
        with self._showing:
            self.analysis, self._recent = None, Recent()

    def _show(self, analysis: Analysis, made_at: int) -> None:
        network = analysis.network
        with self._showing:
            with self._store.reading() as connection:
                erased = last_erasure(connection, network.start - MEMORY) > made_at
                reading = self._read(connection, network.start, network.end) if erased else None
            if reading:
                analysis = reading.analyse(network.start, network.end, self._settings, None, network)
            self.analysis, self._purged = analysis, reading.revision if reading else made_at

    def _finish(self, analysis: Analysis, reading: _Reading, began: float) -> None:
        self._show(analysis, reading.revision)
        now = self._stopwatch()
        self._revision = reading.revision
        self._rest_until = now + min(max(10 * (now - began), _REST_SECONDS[0]), _REST_SECONDS[1])


class Ticker(Follower):
    """Estimates the network, and stores it."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        spread: Spread,
        clock: Clock = wall_clock,
        stopwatch: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__(store, settings, clock, stopwatch)
        self._spread = spread
        self.estimates = 0
        self.skipped_ticks = 0
        self.seconds: float | None = None

    def step(self, *, at_once: bool = False) -> None:
        """Estimates if anything has changed. After a slow estimate it goes straight to the latest bin."""
        began = self._stopwatch()
        with self._store.reading() as connection:
            latest = stored.latest_time(connection, self.horizon())
            if latest is None:
                return self._withdraw() if documents.get(connection, Network) else self._clear()
            end = bin_start(latest) + BIN
            if self.analysis and self.analysis.network.end == end and not self._due(connection, at_once):
                return None
            start = end - timedelta(days=self._settings.estimation.window_days)
            reading = self._read(connection, start, end)
            previous = self.analysis.network if self.analysis else documents.get(connection, Network)
        analysis = reading.analyse(max(start, span(reading.messages)[0]), end, self._settings, self._spread, previous)
        with self._store.writing() as connection:
            documents.put(connection, analysis.network)
            # Each day's last network stays, as the history.
            documents.put(connection, analysis.network, f"{end - BIN:%Y-%m-%d}")
        self.seconds = self._stopwatch() - began
        self.skipped_ticks += max(((self.latest() or end) - end) // BIN, 0)
        self._finish(analysis, reading, began)
        self.estimates += 1
        return None

    def _withdraw(self) -> None:
        """Every message has been erased, so no network stands."""
        with self._store.writing() as connection:
            documents.remove(connection, Network, "")
        self._clear()
