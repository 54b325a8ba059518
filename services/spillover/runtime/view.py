"""What the console and the metrics read of a running system, whichever process estimates."""

import time
from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from typing import NamedTuple

from spillover.frames import Analysis
from spillover.records import CollectorHealth, Record, Status, Time
from spillover.runtime.alerts import notices
from spillover.runtime.clock import Clock, wall_clock
from spillover.runtime.jobs import Jobs, Schedule
from spillover.runtime.ticks import Follower
from spillover.settings import Settings
from spillover.store import Store, alerts, channels, documents
from spillover.store import messages as stored
from spillover.store.database import revision

REPORT_SECONDS = 2
_SILENT_SECONDS = 120


class EstimatorReport(Record, frozen=True, kw_only=True):
    """The estimator's part of a `Status`."""

    reported: Time
    estimates: int = 0
    skipped_ticks: int = 0
    seconds: float | None = None
    construct_readiness: float | None = None
    problems: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()


class _Counts(NamedTuple):
    revision: int
    rest_until: float
    messages: int
    unscored: dict[str, int]
    ahead: int
    collected_to: dict[str, datetime]


class View:
    """Follows the network that an estimator worker leaves in the store."""

    _following, _follow_seconds = "Reading the network", 1.0

    def __init__(self, store: Store, settings: Settings, clock: Clock = wall_clock, *, simulated: bool = False) -> None:
        self.store = store
        self.settings = settings
        self._jobs = Jobs()
        self.stop = self._jobs.stop
        self._clock = clock
        self._simulated = simulated
        self._follower = Follower(store, settings, clock)
        self._counts: _Counts | None = None

    def analysis(self) -> Analysis | None:
        return self._follower.analysis

    def status(self) -> Status:
        report, now = self.report(), self._clock()
        counts = self._counts or self.count()
        with self.store.reading() as connection:
            paging, collectors = alerts.paging(connection, now), documents.every(connection, CollectorHealth)
            said = (*report.notices, *notices(connection))
        future = f"{counts.ahead:,} messages are dated in the future or years after the rest, and are left out."
        return Status(
            now=now,
            simulated=self._simulated,
            messages=counts.messages,
            unscored=counts.unscored,
            latest_message=self._follower.latest(),
            estimates=report.estimates,
            skipped_ticks=report.skipped_ticks,
            estimate_seconds=report.seconds,
            construct_readiness=report.construct_readiness,
            alerts=tuple(paging),
            collectors=tuple(collectors),
            collected_to=counts.collected_to,
            problems=tuple(dict.fromkeys([*self._jobs.problems, *report.problems])),
            notices=(*said, future) if counts.ahead else said,
        )

    def count(self) -> _Counts:
        """It reads the whole table, so it gets at most a twentieth of the time."""
        began, known = time.monotonic(), self._counts
        with self.store.reading() as connection:
            current = revision(connection)
            if known and (began < known.rest_until or (current == known.revision and not known.ahead)):
                return known
            found = stored.count(connection), stored.count_unscored(connection)
            horizon = self._follower.horizon()
            latest = stored.latest_time(connection, horizon)
            ahead = stored.count(connection, latest + timedelta(microseconds=1) if latest else horizon)
            collected_to = channels.collected_to(connection)
        self._counts = _Counts(current, began + 20 * (time.monotonic() - began), *found, ahead, collected_to)
        return self._counts

    def report(self) -> EstimatorReport:
        with self.store.reading() as connection:
            report = documents.get(connection, EstimatorReport)
        now = wall_clock()
        if report and (now - report.reported).total_seconds() < _SILENT_SECONDS:
            return report
        silent = "No estimator is running, so no network or alert is being made. Start `spillover worker estimator`."
        return EstimatorReport(reported=now, problems=(silent,))

    def schedule(self) -> Schedule:
        return {
            self._following: (self._follower.step, self._follow_seconds),
            "Erasing": (self._follower.purge, 1),
            "Counting": (self.count, 0.5),
        }

    def working(self) -> AbstractContextManager[None]:
        """Does its jobs in the background meanwhile."""
        return self._jobs.running(self.schedule())
