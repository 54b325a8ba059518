"""The watchlist's accounts and queries as channels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from spillover.ingest.pseudonyms import Pseudonym
from spillover.ingest.setbacks import EntryError
from spillover.ingest.x import accounts
from spillover.ingest.x.accounts import Account
from spillover.ingest.x.api import Client
from spillover.ingest.x.posts import LINK, PLATFORM, Post, to_message
from spillover.ingest.x.search import SearchCursor
from spillover.records import Channel, Message
from spillover.runtime.collectors.ledger import Ledger
from spillover.runtime.collectors.service import LONG_AGO, Backoff
from spillover.settings import Watch

MALFORMED = (KeyError, TypeError, ValueError, AttributeError, OverflowError)
"""What comes of reading JSON that has another shape than X documents."""


@dataclass
class Feed:
    entry: Watch
    channel: Channel
    cursor: SearchCursor
    pseudonym: Pseudonym
    opened: datetime
    searched: datetime = LONG_AGO
    rest: Backoff = field(default_factory=Backoff)
    readable: bool = True
    streamed: set[str] = field(default_factory=set)
    """Posts that search will find again, and need not deliver."""

    def messages(self, posts: Iterable[Post], included: Mapping[str, Post]) -> list[Message]:
        try:
            return [to_message(post, included, self.channel.channel, self.pseudonym) for post in posts]
        except MALFORMED:
            raise EntryError("X sent a post that cannot be read.") from None


def account_of(client: Client, ledger: Ledger, entry: str) -> Account:
    """Looked up once: a handle may change, or pass to somebody else."""
    return ledger.get(Account, entry) or ledger.put(accounts.find(client, entry), entry)


def channel_of(entry: Watch, account: Account | None) -> Channel:
    return Channel(
        platform=PLATFORM,
        channel=account.id if account else entry.label or entry.query or "",
        label=entry.label or (f"@{account.handle}" if account else None),
        kind="channel" if account else "chat",
        group=entry.group,
        topic=entry.topic,
        language=entry.language,
        link=LINK,
    )


def query_of(entry: Watch, account: Account | None) -> str:
    return f"from:{account.id}" if account else entry.query or ""
