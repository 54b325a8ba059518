"""The loop that both collectors run in: it follows the watchlist, waits out failures and reports their health."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from spillover.errors import SpilloverError
from spillover.ingest.setbacks import EntryError, RateLimitError, UnavailableError
from spillover.records import EPOCH, CollectorHealth
from spillover.runtime.collectors.job import Job
from spillover.runtime.collectors.ledger import Ledger
from spillover.settings import Watch

log = logging.getLogger(__name__)

LONG_AGO = EPOCH
RETRY_ENTRY = timedelta(minutes=15)
WATCHLIST = "watchlist"
_HOUSEKEEPING = timedelta(seconds=15)
# `--once` gives up after this many failures in a row: half a minute, two minutes, and a quarter of an hour.
_TRIES_OF_ENTRY, _TRIES, _TRIES_WHEN_LIMITED = 5, 7, 10


@dataclass
class Outcome:
    messages: int = 0
    faults: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Finding:
    """What a check found about the credentials or an entry."""

    subject: str
    good: bool
    text: str


@dataclass
class Backoff:
    """Waits that double, from `first` up to `longest`, for as long as failures follow each other."""

    first: timedelta = timedelta(seconds=2)
    longest: timedelta = timedelta(minutes=5)
    failures: int = 0
    until: datetime = LONG_AGO

    def fail(self, error: Exception, now: datetime) -> None:
        asked = error.wait if isinstance(error, RateLimitError) else timedelta()
        self.until = now + max(asked, min(self.first * 2 ** min(self.failures, 16), self.longest))
        self.failures += 1


class Collector(ABC):
    platform: str

    def __init__(self, ledger: Ledger, job: Job) -> None:
        self.ledger, self.job = ledger, job
        self.outcome = Outcome()
        self.entries: list[Watch] = []
        self.succeeded: datetime | None = None
        self.backoff = Backoff()
        self._housekeeping = LONG_AGO
        self._began = job.clock()
        if last := ledger.get(CollectorHealth, self.platform):
            self.succeeded, self._began = last.succeeded, last.began or self._began

    @abstractmethod
    def step(self, now: datetime) -> bool:
        """Does the one most pressing thing. False if nothing is due, which with `once` means that all is done."""

    @abstractmethod
    def watch(self, entries: list[Watch]) -> None:
        """Follows a changed watchlist."""

    @abstractmethod
    def reached(self) -> dict[str, datetime]:
        """By the name of each channel's entry, the time up to which its news is read."""

    def due(self, time: datetime, now: datetime) -> bool:
        """With `once`, only what has never been done is due."""
        return time == LONG_AGO if self.job.once else time <= now

    def idle(self, seconds: float) -> None:
        self.job.pause(seconds)

    def health(self, now: datetime) -> CollectorHealth:
        return CollectorHealth(
            platform=self.platform,
            reported=now,
            succeeded=self.succeeded,
            watched=len(self.entries),
            faults=dict(self.outcome.faults),
            began=self._began,
        )

    def fault(self, subject: str, error: Exception | None) -> None:
        """Records what is wrong with an entry, or that nothing is any longer."""
        if error is None:
            self.outcome.faults.pop(subject, None)
        elif self.outcome.faults.get(subject) != str(error):
            self.outcome.faults[subject] = str(error)
            if not self.job.once:
                log.warning("%s: %s", subject, error)

    def note(self, text: str) -> None:
        if self.job.once:
            self.outcome.notes.append(text)
        else:
            log.warning("%s", text)

    def run(self) -> Outcome:
        """Until it is stopped, or with `once` until every entry is caught up or has failed."""
        while not self.job.stop.is_set() and self.turn():
            pass
        return self.outcome

    def turn(self) -> bool:
        """One step or one short wait. False when there is no more to do."""
        now = self.job.clock()
        if now >= self._housekeeping:
            self._housekeeping = now + _HOUSEKEEPING
            self._follow_watchlist()
            # A run that is meant to end must neither be missed afterwards, nor speak for a live collector.
            if not self.job.once:
                self.ledger.put(self.health(now), self.platform)
            self._measure_lag()
        if now < self.backoff.until:
            self.idle(min(self.backoff.until - now, _HOUSEKEEPING).total_seconds())
        elif not self._attempt(now):
            if self.job.once:
                return False
            self.idle(1)
        return True

    @contextmanager
    def reading(self, subject: str, rest: Backoff) -> Iterator[None]:
        """Around one channel's work. One that fails takes a `rest`, and so cannot hold up the others."""
        try:
            yield
        except RateLimitError:
            raise
        except EntryError as error:
            rest.until = self.job.clock() + RETRY_ENTRY
            self.fault(subject, error)
        except UnavailableError as error:
            rest.fail(error, self.job.clock())
            if rest.failures >= _TRIES_OF_ENTRY:
                self.fault(subject, error)
            elif self.job.once:
                rest.until = LONG_AGO
            raise
        else:
            rest.failures, self.backoff.failures, self.succeeded = 0, 0, self.job.clock()
            self.fault(subject, None)
            self.answered()

    def answered(self) -> None:
        self.fault(self.platform, None)
        self._waiting(None)

    def _waiting(self, why: str | None) -> None:
        if self.job.probes:
            self.job.probes.waiting(self.platform, why, failed=False)

    def _measure_lag(self) -> None:
        times = [time for name, time in self.reached().items() if name not in self.outcome.faults]
        if self.job.probes and times:
            gauge = self.job.probes.behind.labels(self.platform)
            gauge.set_function(lambda: (self.job.clock() - min(times)).total_seconds())

    def _attempt(self, now: datetime) -> bool:
        try:
            return self.step(now)
        except UnavailableError as error:
            self.backoff.fail(error, self.job.clock())
            tries = _TRIES_WHEN_LIMITED if isinstance(error, RateLimitError) else _TRIES
            if self.job.once and self.backoff.failures >= tries:
                raise SpilloverError(f"{error} What was read is kept: run the command again to go on.") from None
            if not self.job.once:
                self.outcome.faults[self.platform] = str(error)
            self._waiting("Waiting for the platform")
            log.warning("%s Trying again in %.0f s.", error, (self.backoff.until - self.job.clock()).total_seconds())
            return True

    def _follow_watchlist(self) -> None:
        try:
            entries = list(dict.fromkeys(self.job.watchlist()))
        except (SpilloverError, OSError) as error:
            self.fault(WATCHLIST, SpilloverError(f"{error} The last good watchlist stays in use."))
            return
        self.fault(WATCHLIST, None)
        if entries != self.entries:
            for subject in set(map(name_of, self.entries)) - set(map(name_of, entries)):
                self.fault(subject, None)
            self.entries = entries
            self.watch(entries)
            log.info("Entries watched on %s: %d.", self.platform, len(entries))


def name_of(entry: Watch) -> str:
    """How an entry is called in faults and logs."""
    return entry.telegram or entry.account or entry.label or entry.query or ""


@contextmanager
def only_one(path: Path, otherwise: str) -> Iterator[None]:
    """Holds a lock that ends with the process, however that ends."""
    lock = FileLock(f"{path}.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise SpilloverError(otherwise) from None
    try:
        yield
    finally:
        lock.release()
