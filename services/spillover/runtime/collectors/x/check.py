"""Whether the token and each entry will work."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from spillover.errors import SpilloverError
from spillover.ingest.setbacks import EntryError
from spillover.ingest.x import accounts
from spillover.ingest.x.api import Client, ForbiddenError
from spillover.ingest.x.search import INDEXING, SearchCursor
from spillover.records import SMALLEST_PAGE
from spillover.runtime.clock import wall_clock
from spillover.runtime.collectors.job import Job
from spillover.runtime.collectors.ledger import Ledger, open_ledger
from spillover.runtime.collectors.service import Finding, name_of
from spillover.runtime.collectors.x.feeds import account_of, channel_of, query_of
from spillover.runtime.collectors.x.spend import Spend
from spillover.settings import Settings, Watch


def check(settings: Settings, entries: Sequence[Watch]) -> Iterator[Finding]:
    try:
        client = Client(settings.x)
        with client.session, open_ledger(settings, Job(lambda: entries)) as ledger:
            yield Finding("X", True, f"The token works. {_stream_access(client)}")
            spend = Spend(ledger, settings.x.daily_cap)
            for entry in entries:
                try:
                    yield Finding(name_of(entry), True, _try_entry(client, ledger, spend, entry, wall_clock()))
                except EntryError as error:
                    yield Finding(name_of(entry), False, str(error))
    except SpilloverError as error:
        yield Finding("X", False, str(error))


def _stream_access(client: Client) -> str:
    try:
        client.get_rules()
    except ForbiddenError:
        return "Its plan has no filtered stream, so search is used alone."
    return "Its plan has the filtered stream."


def _try_entry(client: Client, ledger: Ledger, spend: Spend, entry: Watch, now: datetime) -> str:
    account = account_of(client, ledger, entry.account) if entry.account else None
    if account:
        found = accounts.standing(client, [account.id])[account.id]
        if isinstance(found, EntryError):
            raise found
        account = found
    # One second's posts show that X takes the query, and seldom cost anything.
    end = now - INDEXING
    reply = client.search_recent_tweets(
        query_of(entry, account), start_time=end - timedelta(seconds=1), end_time=end, max_results=SMALLEST_PAGE
    )
    spend.settle((str(post["id"]) for post in reply.get("data", ())), now)
    channel = channel_of(entry, account).channel
    cursor = ledger.get(SearchCursor, channel)
    lost = "".join(
        f" {start:%Y-%m-%d %H:%M} to {stop:%Y-%m-%d %H:%M} UTC was out of search's reach."
        for start, stop in (cursor.lost if cursor else ())
    )
    return (f"@{account.handle}, channel {channel}." if account else "X accepts the query.") + lost
