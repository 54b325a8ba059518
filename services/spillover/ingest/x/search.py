"""Recent search, a page at a time, and what each page proves to be complete.

X gives the newest posts first. So a stretch of time is read from its end back to its start, and a cursor keeps both
the newest post and each stretch that is not finished.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec.structs import replace

from spillover.ingest.setbacks import UnavailableError
from spillover.ingest.x.api import FIELDS, BadRequestError, Client, Reply
from spillover.ingest.x.posts import Post, created, included_posts
from spillover.records import Record, Time

REACH = timedelta(days=7) - timedelta(minutes=5)
"""How far back search goes, less a margin for the clock."""
INDEXING = timedelta(seconds=30)
"""How long a new post may take to be found."""
LARGEST_PAGE = 100
_SECOND = timedelta(seconds=1)


class Stretch(Record, frozen=True, kw_only=True):
    """Time that is still to be read."""

    start: Time | None
    """`None` is as far back as search goes."""
    end: Time
    since_id: str | None = None
    by_time: bool = False
    """Whether X is told `start`, for want of a `since_id`."""
    end_time: Time | None = None
    """Set for a backfill, which ends before the present."""
    until_id: str | None = None
    """The oldest post read so far."""
    token: str | None = None
    overhanging: bool = False
    """Its unread posts may be later than `end`, where the next search would claim them. So it is read first."""
    unbounded: bool = False
    """X has refused the bounds or the token, as it does once they are a week old."""


class SearchCursor(Record, frozen=True, kw_only=True):
    query: str
    since: Time | None
    """From when the channel is wanted; `None` is as far back as search went at first."""
    reached: Time | None
    """All before this is either delivered, in `stretches` or in `lost`."""
    since_id: str | None = None
    stretches: tuple[Stretch, ...] = ()
    lost: tuple[tuple[Time, Time], ...] = ()
    """Periods that were out of search's reach when their turn came."""

    def news(self, now: datetime) -> Stretch:
        """What has been posted since the last search, unless one of `stretches` must come first."""
        if first := next((stretch for stretch in self.stretches if stretch.overhanging), None):
            return first
        by_time = self.since_id is None and self.since is not None
        return Stretch(start=self.reached, end=now - INDEXING, since_id=self.since_id, by_time=by_time)

    def back_to(self, since: datetime) -> "SearchCursor":
        """With the time from `since` to be read too, unless it has been."""
        if self.since is None or since >= self.since:
            return self
        earlier = Stretch(start=since, end=self.since, by_time=True, end_time=self.since)
        return replace(self, since=since, stretches=(*self.stretches, earlier))

    def asking(self, query: str) -> "SearchCursor":
        """For a changed query, to which the old one's page tokens do not apply."""
        if query == self.query:
            return self
        return replace(self, query=query, stretches=tuple(replace(part, token=None) for part in self.stretches))


@dataclass(frozen=True)
class Page:
    posts: list[Post]
    included: dict[str, Post]
    covered: tuple[datetime, datetime]
    lost: tuple[datetime, datetime] | None
    cursor: SearchCursor
    """To be kept once the posts are durable."""


def read_page(client: Client, cursor: SearchCursor, stretch: Stretch, size: int, now: datetime) -> Page:
    """The next page of one of the cursor's stretches, or the first of its `news`."""
    reach = now - REACH
    asked, reply = _ask(client, cursor.query, stretch, size, reach)
    posts, token = reply.get("data") or [], (reply.get("meta") or {}).get("next_token")
    if token and token == asked.token:
        raise UnavailableError("X gave the same page again.")
    ids = [int(post["id"]) for post in posts]
    end = min([stretch.end, *(created(post) + _SECOND for post in posts)])
    rest: tuple[Stretch, ...] = ()
    start, lost = end, None
    if token and not (asked.unbounded and any(_before(post, stretch) for post in posts)):
        until_id = str(min(ids)) if ids else asked.until_id
        rest = (replace(asked, end=end, token=token, until_id=until_id, overhanging=end == stretch.end),)
    else:
        start = min([reach, end, *map(created, posts)])
        lost = (stretch.start, start) if stretch.start and stretch.start < start else None
    if stretch.start:
        start = max(start, stretch.start)
    kept = None if asked.unbounded and cursor.since_id == stretch.since_id else cursor.since_id
    moved = replace(
        cursor,
        reached=max(stretch.end, cursor.reached or stretch.end),
        since_id=str(max([*ids, int(cursor.since_id or 0)])) if ids else kept,
        stretches=(*rest, *(other for other in cursor.stretches if other != stretch)),
        lost=(*cursor.lost, lost) if lost else cursor.lost,
    )
    return Page(posts, included_posts(reply.get("includes")), (start, stretch.end), lost, moved)


def _ask(client: Client, query: str, stretch: Stretch, size: int, reach: datetime) -> tuple[Stretch, Reply]:
    """The reply, and the stretch as X accepted it."""
    try:
        return stretch, _search(client, query, stretch, size)
    except BadRequestError:
        loose = replace(stretch, unbounded=True, token=None)
        if _bounds(loose) == _bounds(stretch):
            if stretch.end > reach + timedelta(minutes=10):
                raise
            return loose, {}
        return _ask(client, query, loose, size, reach)


def _search(client: Client, query: str, stretch: Stretch, size: int) -> Reply:
    reply: Reply = client.search_recent_tweets(query, max_results=size, **FIELDS, **_bounds(stretch))
    # Errors beside `data` or `meta` are about what the posts refer to. Without either, the search itself failed.
    if "data" not in reply and "meta" not in reply:
        raise UnavailableError("X's reply held no result.")
    return reply


def _bounds(stretch: Stretch) -> dict[str, object]:
    """X refuses ids and times together. A token goes with the bounds of the request that gave it."""
    bounds: dict[str, object] = {"next_token": stretch.token}
    if not stretch.unbounded:
        start_time = stretch.start if stretch.by_time else None
        bounds |= {"since_id": stretch.since_id, "start_time": start_time, "end_time": stretch.end_time}
    elif stretch.until_id:
        bounds = {"until_id": stretch.until_id}
    else:
        bounds["end_time"] = stretch.end_time
    return {name: value for name, value in bounds.items() if value}


def _before(post: Post, stretch: Stretch) -> bool:
    if stretch.since_id:
        return int(post["id"]) <= int(stretch.since_id)
    return stretch.start is not None and created(post) < stretch.start
