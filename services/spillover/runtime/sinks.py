"""Where a source's deliveries go."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from spillover.frames import Delivery
from spillover.progress import Progress, silent
from spillover.runtime.pipeline import Pipeline
from spillover.runtime.scoring import Scoring
from spillover.settings import Settings
from spillover.store import Store


class Sink(Protocol):
    def deliver(self, delivery: Delivery, *, backfill: bool = False) -> None:
        """Returns once it is durable, so that a cursor may then move. A `backfill` gives way to live data."""


@contextmanager
def open_sink(store: Store, settings: Settings, progress: Progress = silent) -> Iterator[Sink]:
    yield Pipeline(store, settings, Scoring(settings, progress))
