"""A channel's history, a page at a time, and what each page proves to be complete.

Pages run from the newest message back, so after an outage the present is known first. A cursor keeps both the newest
message and each stretch that is not finished. A short page proves nothing: Telegram leaves out what it withholds.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace
from telethon import functions, types

from spillover.ingest.telegram.api import Call
from spillover.ingest.telegram.peers import Peer, require_readable, successor
from spillover.records import Record, Time

PAGE = 100
SETTLING = timedelta(seconds=5)
"""How long a new message may take to show, with a margin for the clock."""
_SECOND = timedelta(seconds=1)


class Stretch(Record, frozen=True, kw_only=True):
    """Time that is still to be read."""

    peer: Peer
    start: Time
    end: Time
    after_id: int = 0
    """The newest message before it, where that is known."""
    before_id: int = 0
    """The oldest message read so far."""
    backfill: bool = False
    overhanging: bool = False
    """Its unread messages may be later than `end`, where the next poll would claim them. So it is read first."""


class Mark(Record, frozen=True, kw_only=True):
    """A point in a channel's log of events."""

    pts: int
    """Telegram's count of them: each new, edited or deleted message adds one."""
    top_id: int

    def only_new_messages_until(self, later: "Mark") -> bool:
        return later.pts - self.pts == later.top_id - self.top_id


class HistoryCursor(Record, frozen=True, kw_only=True):
    peer: Peer
    former: Peer | None = None
    """The basic group as which it was first watched."""
    since: Time
    """From when the channel is wanted."""
    reached: Time
    """All before this is either delivered or in `stretches`."""
    top_id: int = 0
    stretches: tuple[Stretch, ...] = ()
    latest: Mark | None = None
    """At the last poll."""
    reviewed: Mark | None = None
    """Up to which edits and deletions are delivered."""
    hourly: float = 0
    """Messages an hour, lately."""

    @property
    def overhanging(self) -> Stretch | None:
        return next((stretch for stretch in self.stretches if stretch.overhanging), None)

    def news(self, now: datetime) -> Stretch:
        return Stretch(peer=self.peer, start=self.reached, end=now - SETTLING, after_id=self.top_id)

    def back_to(self, since: datetime) -> "HistoryCursor":
        """With the time from `since` to be read too, unless it has been."""
        if since >= self.since:
            return self
        peers = [self.peer, self.former] if self.former else [self.peer]
        earlier = (Stretch(peer=peer, start=since, end=self.since, backfill=True) for peer in peers)
        return replace(self, since=since, stretches=(*self.stretches, *earlier))

    def moved_to(self, peer: Peer) -> "HistoryCursor":
        """For the supergroup that the basic group has become, whose messages are numbered from 1."""
        return replace(self, peer=peer, top_id=0, latest=None, reviewed=None, former=self.peer)


@dataclass(frozen=True)
class Page:
    raw: list[Any]
    covered: tuple[datetime, datetime]
    cursor: HistoryCursor
    """To be kept once the messages are durable."""


def read_news(call: Call, cursor: HistoryCursor, now: datetime) -> Page:
    """One request, which is all that a channel needs unless it has had more than a page of messages."""
    if cursor.overhanging:
        return read_stretch(call, cursor, cursor.overhanging)
    stretch = cursor.news(now)
    hours = max(now - cursor.reached, SETTLING) / timedelta(hours=1)
    # The page must reach a known message. A wide margin costs bytes, where a second page would cost a request.
    reply, raw = _history(call, stretch, min(PAGE, 30 + round(3 * cursor.hourly * hours)) if cursor.top_id else PAGE)
    top_id = max([cursor.top_id, *(item.id for item in raw)])
    if moved := successor(reply.chats, cursor.peer):
        stretch = replace(stretch, end=max([stretch.start, *(item.date for item in raw)]))
    latest = Mark(pts=reply.pts, top_id=top_id) if isinstance(reply, types.messages.ChannelMessages) else None
    page = _page(cursor, stretch, raw, unchanged=latest is not None and latest == cursor.latest)
    calm = latest is None or cursor.reviewed is None or cursor.reviewed.only_new_messages_until(latest)
    polled = replace(
        page.cursor,
        reached=max(stretch.end, cursor.reached),
        top_id=top_id,
        latest=latest,
        reviewed=latest if calm else cursor.reviewed,
        hourly=_hourly(cursor, [item.date for item in raw if item.id > cursor.top_id], hours, now),
    )
    return Page(page.raw, page.covered, polled.moved_to(moved) if moved else polled)


def read_stretch(call: Call, cursor: HistoryCursor, stretch: Stretch) -> Page:
    return _page(cursor, stretch, _history(call, stretch, PAGE)[1])


def _history(call: Call, stretch: Stretch, size: int) -> tuple[Any, list[Any]]:
    """The reply, and its messages, newest first."""
    before = stretch.end if stretch.backfill and not stretch.before_id else None
    reply = call(
        functions.messages.GetHistoryRequest(stretch.peer.as_peer, stretch.before_id, before, 0, size, 0, 0, 0)
    )
    for chat in reply.chats:
        if chat.id == stretch.peer.id:
            require_readable(chat)
    raw = [item for item in reply.messages if not isinstance(item, types.MessageEmpty)]
    return reply, sorted(raw, key=lambda item: -item.id)


def _page(cursor: HistoryCursor, stretch: Stretch, raw: list[Any], *, unchanged: bool = False) -> Page:
    others = tuple(other for other in cursor.stretches if other != stretch)
    done = replace(cursor, stretches=others)
    if not raw:
        # The history ends short of the stretch's start. It may have been cleared, so that time is unknown.
        return Page([], (stretch.start if unchanged else stretch.end, stretch.end), done)
    oldest = raw[-1]
    if oldest.id <= stretch.after_id + 1 or (not stretch.after_id and oldest.date < stretch.start):
        start = stretch.start if stretch.after_id else max(stretch.start, oldest.date)
        return Page(_wanted(raw, stretch), (start, stretch.end), done)
    # An album that the page may have cut is left whole to the next.
    album = getattr(oldest, "grouped_id", None)
    whole = [item for item in raw if not album or getattr(item, "grouped_id", None) != album] or raw
    end = max(stretch.start, min(stretch.end, whole[-1].date + _SECOND))
    rest = replace(stretch, end=end, before_id=whole[-1].id, overhanging=end == stretch.end)
    return Page(_wanted(whole, stretch), (end, stretch.end), replace(cursor, stretches=(rest, *others)))


def _wanted(raw: list[Any], stretch: Stretch) -> list[Any]:
    """The stretch's messages, with the other parts of their albums."""
    inside = {
        item.id for item in raw if (item.id > stretch.after_id if stretch.after_id else item.date >= stretch.start)
    }
    albums = {getattr(item, "grouped_id", None) for item in raw if item.id in inside} - {None}
    return [item for item in raw if item.id in inside or getattr(item, "grouped_id", None) in albums]


def _hourly(cursor: HistoryCursor, times: list[datetime], hours: float, now: datetime) -> float:
    """A mean that forgets within hours, or the latest poll's own rate where that shows a burst."""
    if len(times) > 1 and (not cursor.top_id or len(times) == PAGE):
        return len(times) / (max(now - min(times), SETTLING) / timedelta(hours=1))
    kept = 0.5**hours
    return float(max(kept * cursor.hourly + (1 - kept) * len(times) / hours, (len(times) - 2) / max(hours, 1 / 12)))
