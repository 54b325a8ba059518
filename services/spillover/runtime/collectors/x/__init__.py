"""Collecting from X, and checking that it can be done."""

from contextlib import nullcontext

from spillover.errors import SpilloverError
from spillover.ingest.pseudonyms import pseudonyms
from spillover.ingest.x.api import Client
from spillover.runtime.collectors.job import Job
from spillover.runtime.collectors.ledger import open_ledger
from spillover.runtime.collectors.service import Outcome, only_one
from spillover.runtime.collectors.x.collector import XCollector
from spillover.settings import Settings


def collect(settings: Settings, job: Job) -> Outcome:
    client = Client(settings.x)
    if not job.watchlist():
        raise SpilloverError("Nothing on X is watched. Pass --query, or add a [[watch]] entry to spillover.toml.")
    taken = "Another `spillover ingest x` is running, and X allows one stream. Add to its watchlist, or use --once."
    with (
        nullcontext() if job.once else only_one(settings.data / "x", taken),
        open_ledger(settings, job) as ledger,
        client.session,
    ):
        return XCollector(client, settings.x, ledger, job, pseudonyms(settings)).run()
