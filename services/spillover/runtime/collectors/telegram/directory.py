"""The watchlist's entries as channels. A name is looked up once, so a renamed channel stays the same one."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from telethon import functions, types

from spillover.ingest.telegram import peers
from spillover.ingest.telegram.api import Call
from spillover.ingest.telegram.history import HistoryCursor
from spillover.ingest.telegram.messages import PLATFORM
from spillover.ingest.telegram.peers import Peer
from spillover.records import Channel, Record, Time
from spillover.runtime.collectors.ledger import Ledger
from spillover.runtime.collectors.service import LONG_AGO
from spillover.settings import Watch

REFRESH = timedelta(days=1)
"""Of titles and comment groups."""


class Listing(Record, frozen=True, kw_only=True):
    peer: Peer
    comments: Peer | None = None
    described: Time = LONG_AGO


@dataclass(frozen=True)
class Source:
    """One channel of an entry: the entry's own, or its comment group."""

    channel: Channel
    peer: Peer
    topic: int | None = None
    comments: bool = False


class Directory:
    def __init__(self, call: Call, ledger: Ledger) -> None:
        self._call, self._ledger = call, ledger
        self.account = call(functions.users.GetUsersRequest([types.InputUserSelf()]))[0]

    def sources(self, entry: Watch, now: datetime, *, fresh: bool = False) -> list[Source]:
        target, topic = peers.parse(entry.telegram or "")
        listing = self._listing(target, now, fresh)
        peer = listing.peer
        topic = topic if peer.forum else None
        label = entry.label or (f"{peer.title}, topic {topic}" if topic else peer.title)
        found = [Source(self._channel(entry, peer, topic, label), peer, topic)]
        if group := listing.comments:
            found.append(Source(self._channel(entry, group, None, f"{label} (comments)"), group, comments=True))
        return found

    def _listing(self, target: str | Peer, now: datetime, fresh: bool) -> Listing:
        name = target if isinstance(target, str) else target.id
        listing = self._ledger.get(Listing, self._key(name))
        if listing is None:
            listing = Listing(peer=peers.resolve(self._call, target) if isinstance(target, str) else target)
            self._ledger.put(listing, self._key(name))
        if fresh or now - listing.described >= REFRESH:
            peer, comments = peers.describe(self._call, listing.peer)
            listing = Listing(peer=peer, comments=comments, described=now)
            for key in {name, peer.id}:
                self._ledger.put(listing, self._key(key))
        return listing

    def _key(self, name: str | int) -> str:
        """An access hash is good for one account only."""
        return f"{self.account.id}/{name}"

    def _channel(self, entry: Watch, peer: Peer, topic: int | None, label: str) -> Channel:
        watched_before = peer.migrated_from and self._ledger.get(HistoryCursor, str(peer.migrated_from))
        number = peer.migrated_from if watched_before else peer.id
        return Channel(
            platform=PLATFORM,
            channel=f"{number}/{topic}" if topic else str(number),
            label=label,
            kind=peer.kind,
            group=entry.group,
            topic=entry.topic,
            language=entry.language,
            link=None if peer.basic else f"https://t.me/{peer.username or f'c/{peer.id}'}/",
        )
