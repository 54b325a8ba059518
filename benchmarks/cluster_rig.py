"""What the cluster's benchmarks share: a mock broker, PostgreSQL as Compose sets it up, and the two stream workers."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import psutil

from spillover.frames import MESSAGES, TIME, conform
from spillover.runtime.cluster.broker import Broker, topics
from spillover.settings import load_settings
from tests.cluster.mock_kafka import MockKafka
from tests.cluster.support import Service
from tests.store.fixtures import Postgres

START = datetime(2024, 1, 1, tzinfo=UTC)
CHANNELS = 2_000
GAP = timedelta(days=29) / 5_000_000
"""Between messages, so that the estimator's span holds 5 million."""


def scored_messages(first: int, count: int) -> pl.DataFrame:
    """In order of time, with 100 characters of text. A channel's volume falls with the square root of its rank."""
    rng, numbers = np.random.default_rng(first), np.arange(first, first + count)
    weights = 1 / np.sqrt(np.arange(1, CHANNELS + 1))
    frame = pl.DataFrame(
        {
            "channel": 1_000_000 + rng.choice(CHANNELS, count, p=weights / weights.sum()),
            "id": numbers,
            "time": pl.Series(int(START.timestamp() * 1e6) + numbers * (GAP // timedelta(microseconds=1))).cast(TIME),
            "toxicity": rng.beta(1, 6, count),
        }
    )
    text = pl.col("id").cast(pl.String).str.pad_end(100, "x")
    return conform(frame.with_columns(platform=pl.lit("file"), model=pl.lit("supplied"), text=text), MESSAGES)


@dataclass
class Rig:
    kafka: MockKafka
    broker: Broker
    workers: dict[str, Service]
    postgres: Postgres

    def stored(self, **labels: str) -> int:
        return int(self.workers["windowing"].total("worker_messages_total", **labels))

    def cpu_seconds(self) -> dict[str, float]:
        seconds = {name: sum(psutil.Process(one.child.pid).cpu_times()[:2]) for name, one in self.workers.items()}
        server = psutil.Process(int((self.postgres.folder / "data/postmaster.pid").read_text().split()[0]))
        return seconds | {"PostgreSQL": sum(sum(one.cpu_times()[:4]) for one in (server, *server.children()))}

    def megabytes(self) -> dict[str, int]:
        return {name: psutil.Process(one.child.pid).memory_info().rss // 10**6 for name, one in self.workers.items()}


@contextmanager
def rig() -> Iterator[Rig]:
    with ExitStack() as stack:
        stack.enter_context(chdir(stack.enter_context(TemporaryDirectory())))
        postgres = stack.enter_context(Postgres("shared_buffers=512MB", "max_wal_size=4GB"))
        kafka = stack.enter_context(MockKafka())
        os.environ |= {"SPILLOVER_KAFKA": kafka.servers, "SPILLOVER_DATABASE": postgres.new_database()}
        settings = load_settings()
        kafka.create_topics(topics(settings), settings.broker.partitions)
        workers = {name: stack.enter_context(Service("worker", name)) for name in ("scoring", "windowing")}
        for worker in workers.values():
            worker.wait_ready()
        yield Rig(kafka, stack.enter_context(Broker(settings)), workers, postgres)
