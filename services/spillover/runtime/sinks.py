"""Where a source's deliveries go."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import Protocol

import polars as pl

from spillover.frames import Delivery
from spillover.progress import Progress, silent
from spillover.runtime.clock import Clock
from spillover.runtime.pipeline import Pipeline
from spillover.runtime.scoring import Scoring
from spillover.settings import Settings
from spillover.store import Store

_POLL_SECONDS = 0.25


class Sink(Protocol):
    def deliver(self, delivery: Delivery, *, backfill: bool = False) -> None:
        """Returns once it is durable, so that a cursor may then move.

        A `backfill` gives way to live data, so coverage must go the same way as the messages that it speaks for.
        """


@contextmanager
def open_sink(store: Store, settings: Settings, progress: Progress = silent) -> Iterator[Sink]:
    """Kafka where it is set, and otherwise the pipeline into the store."""
    if settings.kafka:
        from spillover.runtime.cluster.broker import Broker

        with Broker(settings) as broker:
            yield broker
    else:
        yield Pipeline(store, settings, Scoring(settings, progress))


def feed(sink: Sink, batches: Iterable[pl.DataFrame], clock: Clock | None, stop: Event) -> None:
    """Delivers batches that are in order of time; with a clock, each message when that reaches it."""
    for batch in batches:
        while len(batch):
            due = batch.filter(pl.col("time") <= clock()) if clock else batch
            if len(due):
                sink.deliver(Delivery(due))
            batch = batch.slice(len(due))
            if stop.wait(_POLL_SECONDS if len(batch) else 0):
                return
