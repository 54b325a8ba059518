"""What the collectors' tests share."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import polars as pl

from spillover.records import CollectorHealth
from spillover.runtime.collectors import job
from spillover.runtime.collectors.x.spend import PostsRead
from spillover.settings import load_settings
from spillover.store import Store, channels, documents, messages

NOW = datetime(2025, 3, 10, 12, tzinfo=UTC)
SECOND, MINUTE, HOUR, DAY = (timedelta(**{unit: 1}) for unit in ("seconds", "minutes", "hours", "days"))


class Time:
    """A clock that moves only when something sleeps."""

    def __init__(self, now=NOW):
        self.now = now

    def __call__(self):
        return self.now

    def sleep(self, seconds):
        self.now += timedelta(seconds=seconds)


def keeping(time):
    """Commands keep this time meanwhile."""
    made = job.Job
    return patch.object(job, "Job", lambda *given: replace(made(*given), clock=time, sleep=time.sleep))


class FlatScorer:
    """These tests are about which messages arrive, not how they score."""

    version = "flat"

    def score(self, texts):
        unknown = pl.lit(None, pl.String)
        return texts.to_frame().select(toxicity=pl.repeat(0.25, len(texts)), language=unknown, unscored=unknown)


def watch(*entries):
    tables = ("[[watch]]\n" + "".join(f'{key} = "{value}"\n' for key, value in entry.items()) for entry in entries)
    Path("spillover.toml").write_text("".join(tables))


def read(what, *arguments):
    with Store(load_settings()) as store, store.reading() as connection:
        return what(connection, *arguments)


def stored(*columns):
    """The store's messages in order of time: one column as a list, or several as tuples."""
    rows = read(messages.read).select(columns).rows()
    return rows if len(columns) > 1 else [value for (value,) in rows]


def covered(channel):
    return next((list(record.periods) for record in read(channels.coverage) if record.channel == channel), [])


def health(platform):
    return read(documents.get, CollectorHealth, platform)


def faults(said):
    """The entries that a run with --once reported."""
    return set(re.findall("^Error: (.+?): ", said, re.MULTILINE))


def posts_paid():
    return read(documents.get, PostsRead).count


def run_for(collector, time, period):
    end = time.now + period
    while time.now < end:
        collector.turn()
