"""Collecting from Telegram, and checking that it can be done."""

from spillover.errors import SpilloverError
from spillover.ingest.pseudonyms import pseudonyms
from spillover.ingest.telegram.api import Telegram, credentials, saved_login
from spillover.runtime.collectors.job import Job
from spillover.runtime.collectors.ledger import open_ledger
from spillover.runtime.collectors.service import Outcome, only_one
from spillover.runtime.collectors.telegram.collector import TelegramCollector
from spillover.settings import Settings


def collect(settings: Settings, job: Job) -> Outcome:
    credentials(settings)
    login = saved_login(settings)
    if not job.watchlist():
        raise SpilloverError('Nothing on Telegram is watched. Add [[watch]] with telegram = "NAME" to spillover.toml.')
    taken = "Another `spillover ingest telegram` is running. To backfill, start that one again with --since."
    with (
        only_one(settings.data / "telegram", taken),
        open_ledger(settings, job) as ledger,
        Telegram(settings, login) as telegram,
    ):
        return TelegramCollector(telegram.call, settings.telegram, ledger, job, pseudonyms(settings)).run()
