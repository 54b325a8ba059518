"""The day's count of posts read, which X charges for."""

from collections.abc import Iterable
from datetime import date, datetime

from spillover.records import Record
from spillover.runtime.collectors.ledger import Ledger


class PostsRead(Record, frozen=True, kw_only=True):
    day: date
    count: int


class Spend:
    """X charges once for a post in a UTC day. After a restart a post may count again, which errs on the safe side."""

    def __init__(self, ledger: Ledger, cap: int) -> None:
        self._ledger, self.cap = ledger, cap
        self._read = ledger.get(PostsRead) or PostsRead(day=date.min, count=0)
        self._paid: set[str] = set()

    def today(self, now: datetime) -> int:
        return self._read.count if self._read.day == now.date() else 0

    def left(self, now: datetime) -> int:
        return self.cap - self.today(now)

    def reserve(self, posts: int, now: datetime) -> None:
        """Counts posts before they are asked for, so that a crash cannot hide them."""
        day = now.date()
        if day != self._read.day:
            self._paid.clear()
        self._read = self._ledger.change(
            PostsRead, lambda read: PostsRead(day=day, count=posts + (read.count if read and read.day == day else 0))
        )

    def settle(self, ids: Iterable[str], now: datetime, reserved: int = 0) -> None:
        """Counts the posts that came, in place of those reserved at the same `now`."""
        fresh = set(ids) - self._paid if now.date() == self._read.day else set(ids)
        self.reserve(len(fresh) - reserved, now)
        self._paid |= fresh
