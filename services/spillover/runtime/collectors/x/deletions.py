"""Asks X once a day which of the stored posts have been deleted, and erases them."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from spillover.ingest.x import compliance
from spillover.ingest.x.api import Client
from spillover.ingest.x.posts import PLATFORM
from spillover.records import Deletion, Record, Time
from spillover.runtime.collectors.ledger import Ledger

EVERY = timedelta(days=1)
LOOK_AGAIN = timedelta(minutes=5)


class ComplianceJob(Record, frozen=True, kw_only=True):
    started: Time
    id: str | None = None
    """`None` once its result is applied."""


def follow_deletions(client: Client, ledger: Ledger, now: datetime) -> None:
    """Applies the running job's result, or starts a job if one is due."""
    job = ledger.get(ComplianceJob)
    if job is None or now - job.started >= EVERY:
        if ids := {post for _, post in ledger.keys(PLATFORM) if post.isdigit()}:
            ledger.put(ComplianceJob(started=now, id=compliance.submit(client, sorted(ids))))
    elif job.id and (gone := compliance.deleted(client, job.id)) is not None:
        keys = [(channel, post) for channel, post in ledger.keys(PLATFORM) if post in gone]
        ledger.deliver(deletions=[Deletion(platform=PLATFORM, channel=channel, id=post) for channel, post in keys])
        ledger.put(replace(job, id=None))
