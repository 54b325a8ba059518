"""Polls each channel by its cursor, and spends what is left of the budget on history, edits and deletions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property, partial

from msgspec.structs import replace

from spillover.ingest.pseudonyms import Pseudonym
from spillover.ingest.setbacks import EntryError
from spillover.ingest.telegram.api import Call
from spillover.ingest.telegram.changes import read_changes
from spillover.ingest.telegram.history import HistoryCursor, Page, Stretch, read_news, read_stretch
from spillover.ingest.telegram.messages import PLATFORM, Reader
from spillover.ingest.telegram.schedule import interval_seconds
from spillover.records import MEMORY, Deletion
from spillover.runtime.collectors.job import Job
from spillover.runtime.collectors.ledger import Ledger, coverage
from spillover.runtime.collectors.service import LONG_AGO, RETRY_ENTRY, Backoff, Collector, name_of
from spillover.runtime.collectors.telegram.budget import Budget, NamesWaitError
from spillover.runtime.collectors.telegram.directory import REFRESH, Directory, Source
from spillover.settings import TelegramSettings, Watch

_REVIEW = timedelta(minutes=10)
"""The least time between two looks at a channel's edits and deletions."""
_CHORE_EVERY = 4
"""One step in so many goes to a chore, if there is one, however many polls are due."""


@dataclass
class Feed:
    name: str
    source: Source
    cursor: HistoryCursor
    polled: datetime = LONG_AGO
    review_due: datetime = LONG_AGO
    rest: Backoff = field(default_factory=Backoff)

    def overdue(self, now: datetime) -> float:
        """The time since its last poll, in its own intervals."""
        return (now - self.polled).total_seconds() / interval_seconds(self.cursor.hourly)


Task = tuple[Feed, Callable[[], None]]


class TelegramCollector(Collector):
    platform = PLATFORM

    def __init__(self, call: Call, settings: TelegramSettings, ledger: Ledger, job: Job, pseudonym: Pseudonym) -> None:
        super().__init__(ledger, job)
        self._budget = Budget(call, settings.requests_per_minute, ledger, job)
        self._pseudonym = pseudonym
        self._sources: dict[Watch, list[Source]] = {}
        self._listing_due: dict[Watch, datetime] = {}
        self._feeds: dict[str, Feed] = {}
        self._former_ids: dict[int, str] = {}
        self._steps = 0
        self._history_total = 0

    @cached_property
    def _directory(self) -> Directory:
        return Directory(self._budget.call, self.ledger)

    def watch(self, entries: list[Watch]) -> None:
        self._sources = {entry: self._sources[entry] for entry in entries if entry in self._sources}
        self._listing_due = {entry: self._listing_due.get(entry, LONG_AGO) for entry in entries}
        self._arrange(self.job.clock())

    def reached(self) -> dict[str, datetime]:
        return {feed.name: feed.cursor.reached for feed in self._feeds.values()}

    def step(self, now: datetime) -> bool:
        if now < self._budget.next_request:
            self.idle(min((self._budget.next_request - now).total_seconds(), 15))
            return True
        self._steps += 1
        feeds = [feed for feed in self._feeds.values() if self.due(feed.rest.until, now)]
        entry = next((entry for entry, time in self._listing_due.items() if self.due(time, now)), None)
        poll = self._next_poll(feeds, now)
        if entry and (poll is None or self._steps % 2):
            self._list(entry, now)
            return True
        task = (self._next_chore(feeds, now) if poll is None or self._steps % _CHORE_EVERY == 0 else None) or poll
        if task:
            with self.reading(task[0].name, task[0].rest):
                task[1]()
        return task is not None

    def _next_poll(self, feeds: list[Feed], now: datetime) -> Task | None:
        feed = max(feeds, key=lambda feed: (feed.polled == LONG_AGO, feed.overdue(now)), default=None)
        if feed is None or (feed.polled != LONG_AGO if self.job.once else feed.overdue(now) < 1):
            return None
        return feed, partial(self._poll, feed, now)

    def _next_chore(self, feeds: list[Feed], now: datetime) -> Task | None:
        """The latest unread stretch, or the review that has waited longest. When there are both, they take turns."""
        stretches = [(feed, stretch) for feed in feeds for stretch in feed.cursor.stretches]
        changed = [f for f in feeds if f.cursor.reviewed != f.cursor.latest and self.due(f.review_due, now)]
        if changed and (not stretches or self._steps % (4 * _CHORE_EVERY) == 0):
            feed = min(changed, key=lambda feed: feed.review_due)
            return feed, partial(self._review, feed, now)
        if stretches:
            feed, stretch = max(stretches, key=lambda pair: pair[1].end)
            return feed, partial(self._read_back, feed, stretch)
        return None

    def _list(self, entry: Watch, now: datetime) -> None:
        try:
            self._sources[entry] = self._directory.sources(entry, now)
        except EntryError as error:
            self._listing_due[entry] = error.until if isinstance(error, NamesWaitError) else now + 4 * RETRY_ENTRY
            self.fault(name_of(entry), error)
            return
        self._listing_due[entry] = now + REFRESH
        self.fault(name_of(entry), None)
        self._arrange(now)

    def _arrange(self, now: datetime) -> None:
        """One feed for each channel. An entry of its own wins over being another's comment group."""
        feeds: dict[str, Feed] = {}
        listed = [(entry, source) for entry, sources in self._sources.items() for source in sources]
        for entry, source in sorted(listed, key=lambda pair: pair[1].comments):
            channel, name = source.channel.channel, name_of(entry) + (" (comments)" if source.comments else "")
            if channel not in feeds:
                feed = feeds[channel] = self._feeds.get(channel) or Feed(name, source, self._cursor(source, now))
                feed.name, feed.source = name, source
        for name in {feed.name for feed in self._feeds.values()} - {feed.name for feed in feeds.values()}:
            self.fault(name, None)
        self._feeds = feeds

    def _cursor(self, source: Source, now: datetime) -> HistoryCursor:
        since, peer = (now - MEMORY).replace(microsecond=0), source.peer
        cursor = self.ledger.get(HistoryCursor, source.channel.channel)
        if cursor is None:
            since = max(since, self.job.since or since)
            cursor = HistoryCursor(peer=peer, since=since, reached=since)
        elif cursor.peer.id == peer.id:
            # The login may be another account's by now, with its own access hash.
            stretches = (replace(part, peer=peer) if part.peer.id == peer.id else part for part in cursor.stretches)
            cursor = replace(cursor, peer=peer, stretches=tuple(stretches))
        return self.ledger.put(cursor.back_to(self.job.since or cursor.since), source.channel.channel)

    def _reader(self, feed: Feed) -> Reader:
        if feed.cursor.former:
            self._former_ids[feed.cursor.peer.id] = feed.source.channel.channel
        return Reader(feed.source.channel.channel, self._pseudonym, feed.source.topic, self._former_ids)

    def _poll(self, feed: Feed, now: datetime) -> None:
        page = read_news(self._budget.call, feed.cursor, now)
        unfinished = feed.cursor.overhanging or page.cursor.peer != feed.cursor.peer
        self._store(feed, page, backfill=False)
        feed.polled = LONG_AGO if unfinished else now

    def _read_back(self, feed: Feed, stretch: Stretch) -> None:
        self._report_history()
        self._store(feed, read_stretch(self._budget.call, feed.cursor, stretch), backfill=stretch.backfill)
        self._report_history()

    def _report_history(self) -> None:
        unread = (part.end - part.start for feed in self._feeds.values() for part in feed.cursor.stretches)
        hours = sum(unread, timedelta()) // timedelta(hours=1)
        self._history_total = max(self._history_total, hours)
        if self._history_total:
            self.job.progress("Hours of history", self._history_total - hours, self._history_total)

    def _store(self, feed: Feed, page: Page, *, backfill: bool) -> None:
        channel, messages = feed.source.channel, self._reader(feed).messages(page.raw)
        covered = [coverage(channel, [page.covered])]
        self.ledger.deliver(messages, channels=[channel], covered=covered, backfill=backfill)
        feed.cursor = self.ledger.put(page.cursor, channel.channel)
        self.outcome.messages += len(messages)

    def _review(self, feed: Feed, now: datetime) -> None:
        cursor, channel = feed.cursor, feed.source.channel.channel
        if cursor.reviewed is None or cursor.latest is None:
            return
        changes = read_changes(self._budget.call, cursor.peer, cursor.reviewed, cursor.latest)
        edited = [message for message in self._reader(feed).messages(changes.edited) if message.time >= cursor.since]
        deletions = [Deletion(platform=PLATFORM, channel=channel, id=str(number)) for number in changes.deleted]
        self.ledger.deliver(edited, deletions=deletions)
        feed.cursor = self.ledger.put(replace(cursor, reviewed=changes.reviewed), channel)
        if changes.reviewed in (cursor.latest, cursor.reviewed):
            feed.review_due = now + _REVIEW
