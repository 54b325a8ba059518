"""Keeps the filtered stream connected, and delivers its posts with the time that it has covered without a break."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from spillover.ingest.setbacks import EntryError, RateLimitError, UnavailableError
from spillover.ingest.x.api import Client, ForbiddenError, NoCreditError, Reply
from spillover.ingest.x.posts import included_posts
from spillover.ingest.x.stream import Connection, Heard, set_rules
from spillover.runtime.clock import Clock
from spillover.runtime.collectors.ledger import Ledger, coverage
from spillover.runtime.collectors.service import LONG_AGO, Backoff, log
from spillover.runtime.collectors.x.feeds import MALFORMED, Feed
from spillover.runtime.collectors.x.spend import Spend
from spillover.settings import XSettings

SETTLING = timedelta(seconds=30)
"""How long a new rule may take to apply, and a post to come through."""
_ASK_PLAN_AGAIN = timedelta(hours=6)
_CHECK_RULES = timedelta(minutes=15)
_STABLE = timedelta(minutes=1)
_BATCH, _BACKLOG = 500, 10_000


class Streaming:
    def __init__(self, client: Client, settings: XSettings, ledger: Ledger, spend: Spend, clock: Clock) -> None:
        self._ledger, self._spend = ledger, spend
        self._client, self._settings, self._clock = client, settings, clock
        self._connection: Connection | None = None
        self._backoff = Backoff(first=timedelta(seconds=5))
        self._wanted: set[str] | None = None
        self._rules_due = LONG_AGO
        self._rules: dict[str, str] = {}
        self._ruled: dict[str, datetime] = {}
        self._connected: datetime | None = None
        self.heard = self._claimed = LONG_AGO
        self.refused = not settings.stream

    def since(self, feed: Feed) -> datetime | None:
        """From when the present connection has brought this feed all of its posts."""
        if self._connected is None or feed.cursor.query not in self._ruled:
            return None
        return max(self._connected, self._ruled[feed.cursor.query], feed.opened) + SETTLING

    def continues(self, feed: Feed) -> bool:
        """Whether it takes up where the feed's last search ended."""
        since, reached = self.since(feed), feed.cursor.reached
        return since is not None and reached is not None and since <= reached

    def reached(self, feed: Feed) -> datetime | None:
        """Up to when the feed's news is read without a break, by search and then by the stream."""
        return self.heard if self.continues(feed) else feed.cursor.reached

    def keep(self, queries: set[str], now: datetime) -> None:
        """Has the stream carry these queries. With none it disconnects, and takes its rules away."""
        if not self._settings.stream or now < self._backoff.until:
            return
        if not queries:
            self._drop()
        try:
            if queries != self._wanted or now >= self._rules_due:
                self._set_rules(queries, now)
        except (UnavailableError, EntryError, ForbiddenError, NoCreditError) as error:
            self._broke(error)
            return
        if self._rules and self._connection is None:
            self._connection = Connection(self._settings, self._clock, self._room(0))

    def _room(self, uncounted: int) -> int:
        """How many posts may wait to be stored."""
        return min(self._spend.left(self._clock()) - uncounted, _BACKLOG)

    def store(self, feeds: list[Feed], *, remember: bool) -> int:
        """Delivers and counts what has come, with the time that it covers. `remember` spares search the same work."""
        try:
            lines = list(self._lines())
            # Before anything that may have to wait for the store.
            if self._connection:
                self._connection.backlog = self._room(len(lines))
            if lines:
                self._spend.settle((str(line["data"]["id"]) for line, _ in lines), self._clock())
            matches = [(feed, line) for line, queries in lines for feed in feeds if feed.cursor.query in queries]
            messages = [
                feed.messages([line["data"]], included_posts(line.get("includes")))[0] for feed, line in matches
            ]
        except (EntryError, *MALFORMED):
            self._broke(UnavailableError("The stream sent a post that cannot be read."))
            return 0
        claim = self.heard - self._claimed >= SETTLING
        if messages or claim:
            concerned = feeds if claim else [feed for feed, _ in matches]
            starts = {feed.channel: self.since(feed) or self.heard for feed in concerned}
            covered = [coverage(channel, [(start, self.heard - SETTLING)]) for channel, start in starts.items()]
            self._ledger.deliver(messages, channels=list(starts), covered=covered)
            self._claimed = self.heard if claim else self._claimed
        for feed, line in matches if remember else ():
            feed.streamed.add(str(line["data"]["id"]))
        return len(messages)

    def _lines(self) -> Iterator[tuple[Reply, set[str]]]:
        """The lines that have come, each with the queries of ours that it matched."""
        for _ in range(_BATCH):
            if self._connection is None or self._connection.events.empty():
                return
            event = self._connection.events.get()
            if not isinstance(event, Heard):
                self._broke(event)
                return
            self._connected, self.heard, self.refused = self._connected or event.time, event.time, False
            if event.time - self._connected >= _STABLE:
                self._backoff.failures = 0
            if event.line:
                matched = (self._rules.get(str(rule["id"])) for rule in event.line.get("matching_rules", ()))
                yield event.line, {query for query in matched if query}

    def _set_rules(self, queries: set[str], now: datetime) -> None:
        rules = set_rules(self._client, queries)
        # A rule with a new id was missing for a while, even if its query is not new.
        self._ruled = {query: self._ruled[query] if rule in self._rules else now for rule, query in rules.items()}
        self._rules, self._wanted, self._rules_due = rules, queries, now + _CHECK_RULES
        if left_out := queries - self._ruled.keys():
            log.warning("X did not take %d of the stream's rules. Search reads those entries.", len(left_out))

    def _drop(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = self._connected = None

    def _broke(self, error: Exception) -> None:
        self._drop()
        self._wanted = None
        now = self._clock()
        if isinstance(error, ForbiddenError):
            self.refused, self._backoff.until = True, now + _ASK_PLAN_AGAIN
            log.info("This X plan has no filtered stream, so search is used alone.")
        elif isinstance(error, UnavailableError | EntryError | NoCreditError):
            self._backoff.fail(error, now)
            if isinstance(error, RateLimitError):
                self._backoff.until = max(self._backoff.until, now + _STABLE)
            log.warning("%s Search fills in until the stream is back.", error)
        else:
            raise error
