"""Whether the login and each entry will work."""

from collections.abc import Iterator, Sequence

from telethon import utils

from spillover.errors import SpilloverError
from spillover.ingest.setbacks import EntryError
from spillover.ingest.telegram.api import Telegram, credentials, saved_login
from spillover.ingest.telegram.history import HistoryCursor, read_news
from spillover.runtime.collectors.job import Job
from spillover.runtime.collectors.ledger import open_ledger
from spillover.runtime.collectors.service import Finding, name_of
from spillover.runtime.collectors.telegram.budget import Budget
from spillover.runtime.collectors.telegram.directory import Directory, Source
from spillover.settings import Settings, Watch


def check(settings: Settings, entries: Sequence[Watch]) -> Iterator[Finding]:
    job = Job(lambda: entries)
    try:
        credentials(settings)
        with Telegram(settings, saved_login(settings)) as telegram, open_ledger(settings, job) as ledger:
            call = Budget(telegram.call, settings.telegram.requests_per_minute, ledger, job).call
            directory = Directory(call, ledger)
            yield Finding("Telegram", True, f"Logged in as {utils.get_display_name(directory.account)}.")
            for entry in entries:
                try:
                    now = job.clock()
                    sources = directory.sources(entry, now, fresh=True)
                    read_news(call, HistoryCursor(peer=sources[0].peer, since=now, reached=now), now)
                    yield Finding(name_of(entry), True, " ".join(map(_described, sources)))
                except EntryError as error:
                    yield Finding(name_of(entry), False, str(error))
    except SpilloverError as error:
        yield Finding("Telegram", False, str(error))


def _described(source: Source) -> str:
    name = f", now @{source.peer.username}" if source.peer.username else ""
    return f"{source.channel.label}: {source.channel.kind} {source.channel.channel}{name}."
