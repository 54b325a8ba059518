"""Search keeps the cursors. The stream brings posts sooner, and lets search run less often."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from spillover.errors import SpilloverError
from spillover.ingest.pseudonyms import Pseudonym
from spillover.ingest.setbacks import EntryError, RateLimitError, UnavailableError
from spillover.ingest.x import accounts
from spillover.ingest.x.api import Client, ForbiddenError, NoCreditError
from spillover.ingest.x.posts import PLATFORM
from spillover.ingest.x.search import LARGEST_PAGE, Page, SearchCursor, Stretch, read_page
from spillover.records import SMALLEST_PAGE, CollectorHealth
from spillover.runtime.collectors.job import Job
from spillover.runtime.collectors.ledger import Ledger, coverage
from spillover.runtime.collectors.service import LONG_AGO, RETRY_ENTRY, Collector, name_of
from spillover.runtime.collectors.x import deletions
from spillover.runtime.collectors.x.feeds import MALFORMED, Feed, account_of, channel_of, query_of
from spillover.runtime.collectors.x.spend import Spend
from spillover.runtime.collectors.x.streaming import Streaming
from spillover.settings import Watch, XSettings

CAP, DELETIONS, SEARCH = "daily cap", "deletions", "search"
FIRST_LOOK = timedelta(hours=1)
"""How far back a live collector reads a new entry."""
_BESIDE_STREAM = _CHECK_ACCOUNTS = timedelta(minutes=15)


class XCollector(Collector):
    platform = PLATFORM

    def __init__(self, client: Client, settings: XSettings, ledger: Ledger, job: Job, pseudonym: Pseudonym) -> None:
        super().__init__(ledger, job)
        self._client, self._pseudonym = client, pseudonym
        self._poll = timedelta(seconds=settings.poll_seconds)
        self._spend = Spend(ledger, settings.daily_cap)
        self._stream = Streaming(client, settings, ledger, self._spend, job.clock)
        self._feeds: dict[Watch, Feed] = {}
        self._unopened: dict[Watch, datetime] = {}
        self._accounts_due = self._search_due = self._deletions_due = LONG_AGO

    def watch(self, entries: list[Watch]) -> None:
        self._feeds = {entry: feed for entry, feed in self._feeds.items() if entry in entries}
        self._unopened = {entry: LONG_AGO for entry in entries if entry not in self._feeds}

    def reached(self) -> dict[str, datetime]:
        return {name_of(entry): time for entry, feed in self._feeds.items() if (time := self._stream.reached(feed))}

    def health(self, now: datetime) -> CollectorHealth:
        return replace(super().health(now), read_today=self._spend.today(now), daily_cap=self._spend.cap)

    def idle(self, seconds: float) -> None:
        """The stream goes on while search waits."""
        super().idle(seconds if self.job.once else min(seconds, 1))
        self._follow_stream(self.job.clock())

    def step(self, now: datetime) -> bool:
        try:
            if self._open_entry(now) or self._check_accounts(now):
                return True
            self._follow_stream(now)
            self._follow_deletions(now)
            return self._search(now)
        except NoCreditError as error:
            if self.job.once:
                raise
            raise RateLimitError(str(error), RETRY_ENTRY) from None

    def _open_entry(self, now: datetime) -> bool:
        entry = next((entry for entry, time in self._unopened.items() if self.due(time, now)), None)
        if entry is None:
            return False
        try:
            self._feeds[entry] = self._feed(entry, now)
            del self._unopened[entry]
            self._accounts_due = LONG_AGO
        except EntryError as error:
            self._unopened[entry] = now + RETRY_ENTRY
            self.fault(name_of(entry), error)
        return True

    def _feed(self, entry: Watch, now: datetime) -> Feed:
        account = account_of(self._client, self.ledger, entry.account) if entry.account else None
        channel, query = channel_of(entry, account), query_of(entry, account)
        if any(feed.channel.channel == channel.channel for feed in self._feeds.values()):
            raise EntryError("Another entry has the same account or label. Remove one of them.")
        since = self.job.since or (None if self.job.once else now - FIRST_LOOK)
        cursor = self.ledger.get(SearchCursor, channel.channel) or SearchCursor(query=query, since=since, reached=since)
        cursor = cursor.asking(query).back_to(self.job.since) if self.job.since else cursor.asking(query)
        if self.job.since and cursor.since is None:
            self.note(f"{name_of(entry)} was read from as far back as X's search reaches, so --since adds nothing.")
        return Feed(entry, channel, self.ledger.put(cursor, channel.channel), self._pseudonym, now)

    def _check_accounts(self, now: datetime) -> bool:
        feeds = {feed.channel.channel: feed for feed in self._feeds.values() if feed.entry.account}
        if not feeds or not self.due(self._accounts_due, now):
            return False
        for account, found in accounts.standing(self._client, list(feeds)).items():
            feed = feeds[account]
            feed.readable = not isinstance(found, EntryError)
            self.fault(name_of(feed.entry), found if isinstance(found, EntryError) else None)
            if not isinstance(found, EntryError):
                feed.channel = channel_of(feed.entry, found)
        self._accounts_due = now + _CHECK_ACCOUNTS
        return True

    def _search(self, now: datetime) -> bool:
        """News comes first, for the entry that has waited longest; then unfinished stretches, the latest first."""
        feeds = [feed for feed in self._feeds.values() if feed.readable and self.due(feed.rest.until, now)]
        waiting = [feed for feed in feeds if self.due(self._next_search(feed), now)]
        # Half of a day's posts are kept for news, however long a backfill is.
        history = self.job.once or self._spend.left(now) > self._spend.cap / 2
        stretches = [(feed, part) for feed in feeds for part in feed.cursor.stretches if history or not self._old(part)]
        if now < self._search_due or not (waiting or stretches) or self._capped(now):
            return False
        if waiting:
            feed = min(waiting, key=lambda feed: feed.searched)
            stretch = feed.cursor.news(now)
        else:
            feed, stretch = max(stretches, key=lambda pair: pair[1].end)
        is_news = stretch not in feed.cursor.stretches
        try:
            with self.reading(name_of(feed.entry), feed.rest):
                self._store(feed, stretch, self._read(feed, stretch, now))
                feed.searched = now if is_news else feed.searched
        except ForbiddenError as error:
            if self.job.once or self._stream.refused:
                raise
            self._search_due = now + RETRY_ENTRY
            self.fault(SEARCH, error)
            self.answered()
        return True

    def _old(self, stretch: Stretch) -> bool:
        return stretch.by_time and stretch.end < self.job.clock() - FIRST_LOOK

    def _next_search(self, feed: Feed) -> datetime:
        if feed.searched == LONG_AGO:
            return LONG_AGO
        return feed.searched + (_BESIDE_STREAM if self._stream.continues(feed) else self._poll)

    def _capped(self, now: datetime) -> bool:
        capped = self._spend.left(now) < SMALLEST_PAGE
        text = (
            f"{self._spend.today(now):,} of the day's {self._spend.cap:,} posts are read, and X's smallest page is "
            f"{SMALLEST_PAGE}. The rest waits until midnight UTC, or raise SPILLOVER_X__DAILY_CAP."
        )
        if self.job.once and capped:
            self.note(f"Stopped at the daily cap: {text}")
        else:
            self.fault(CAP, SpilloverError(text) if capped else None)
            if self.job.probes:
                self.job.probes.waiting(CAP, "Waiting for midnight UTC" if capped else None, failed=False)
        return capped

    def _read(self, feed: Feed, stretch: Stretch, now: datetime) -> Page:
        size = min(LARGEST_PAGE, self._spend.left(now))
        self._spend.reserve(size, now)
        try:
            page = read_page(self._client, feed.cursor, stretch, size, now)
        except SpilloverError:
            self._spend.settle((), now, size)
            raise
        except MALFORMED:
            raise EntryError("X sent something that is not a page of posts.") from None
        self._spend.settle((str(post["id"]) for post in page.posts), now, size)
        self.fault(SEARCH, None)
        return page

    def _store(self, feed: Feed, stretch: Stretch, page: Page) -> None:
        fresh = [post for post in page.posts if str(post["id"]) not in feed.streamed]
        messages = feed.messages(fresh, page.included)
        covered = [coverage(feed.channel, [page.covered])]
        self.ledger.deliver(messages, channels=[feed.channel], covered=covered, backfill=self._old(stretch))
        feed.cursor = self.ledger.put(page.cursor, feed.channel.channel)
        feed.streamed -= {str(post["id"]) for post in page.posts}
        self.outcome.messages += len(messages)
        if self.job.once or self._old(stretch):
            self.job.progress("Posts read", self.outcome.messages, None)
        if page.lost:
            self.note(
                f"{name_of(feed.entry)}: {page.lost[0]:%Y-%m-%d %H:%M} to {page.lost[1]:%Y-%m-%d %H:%M} UTC is older "
                "than the 7 days that X's search reaches. It stays unknown."
            )

    def _follow_stream(self, now: datetime) -> None:
        if self.job.once:
            return
        feeds = [feed for feed in self._feeds.values() if feed.readable]
        self.outcome.messages += self._stream.store(feeds, remember=SEARCH not in self.outcome.faults)
        if self._stream.heard > (self.succeeded or LONG_AGO):
            self.succeeded = self._stream.heard
        self._stream.keep(set() if self._capped(now) else {feed.cursor.query for feed in feeds}, now)

    def _follow_deletions(self, now: datetime) -> None:
        if self.job.once or now < self._deletions_due:
            return
        self._deletions_due = now + deletions.LOOK_AGAIN
        try:
            deletions.follow_deletions(self._client, self.ledger, now)
            self.fault(DELETIONS, None)
        except (UnavailableError, EntryError, ForbiddenError, *MALFORMED) as error:
            self._deletions_due = now + 12 * deletions.LOOK_AGAIN
            self.fault(DELETIONS, SpilloverError(f"Deleted posts are not being erased. {error}"))
