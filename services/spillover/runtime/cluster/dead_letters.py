"""Records that a worker set aside. Each keeps its key and value, and has headers that say whence and why."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from time import monotonic
from typing import Any

import msgspec
from kafka import KafkaConsumer, TopicPartition

from spillover.runtime.cluster.broker import (
    DEAD_LETTERS,
    LANES,
    WAIT_SECONDS,
    Broker,
    BrokerError,
    connection,
    create_topics,
    explained,
    named,
)
from spillover.runtime.cluster.stages import STAGES
from spillover.settings import Settings


@dataclass(frozen=True)
class DeadLetter:
    time: datetime
    key: str
    topic: str
    partition: str
    offset: str
    reason: str


def _described(record: Any) -> DeadLetter:
    headers = {name: (value or b"").decode(errors="replace") for name, value in record.headers}
    return DeadLetter(
        datetime.fromtimestamp(record.timestamp / 1000, UTC),
        (record.key or b"").decode(errors="replace"),
        *(headers.get(name, "") for name in ("topic", "partition", "offset", "reason")),
    )


@contextmanager
def _consumer(settings: Settings) -> Iterator[KafkaConsumer]:
    """Its group's offsets mark the letters that have been dealt with."""
    create_topics(settings)
    topic = named(settings, DEAD_LETTERS)
    options = connection(settings) | {"group_id": topic, "enable_auto_commit": False, "auto_offset_reset": "earliest"}
    with explained(settings), closing(KafkaConsumer(**options | {"request_timeout_ms": 60_000})) as consumer:
        consumer.assign([TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)])
        yield consumer


def _batches(consumer: KafkaConsumer) -> Iterator[list[Any]]:
    """Those that are there now, and not what arrives meanwhile."""
    ends, heard = consumer.end_offsets(list(consumer.assignment())), monotonic()
    while unread := [part for part, end in ends.items() if consumer.position(part) < end]:
        consumer.pause(*ends.keys() - unread)
        if fetched := consumer.poll(timeout_ms=500):
            for part in fetched:
                consumer.seek(part, min(consumer.position(part), ends[part]))
            yield [record for part, records in fetched.items() for record in records if record.offset < ends[part]]
            heard = monotonic()
        elif monotonic() - heard > WAIT_SECONDS:
            raise BrokerError("Kafka stopped sending the dead letters. Try again.")


def waiting(settings: Settings) -> list[DeadLetter]:
    """Oldest first."""
    with _consumer(settings) as consumer:
        return sorted(map(_described, chain.from_iterable(_batches(consumer))), key=lambda letter: letter.time)


def replay(settings: Settings) -> tuple[int, int]:
    """Sends each back to its topic, unless it still cannot be read. Counts those sent, and those kept."""
    parcels = {named(settings, stage.topic, lane): stage.parcel for stage in STAGES.values() for lane in LANES}
    sent = kept = 0
    with _consumer(settings) as consumer, Broker(settings) as broker:
        for batch in _batches(consumer):
            again = []
            for record in batch:
                topic = _described(record).topic
                try:
                    msgspec.json.decode(record.value or b"", type=parcels[topic])
                except (KeyError, ValueError, RecursionError, msgspec.DecodeError):
                    again.append((record.topic, record.key, record.value, record.headers))
                    kept += 1
                else:
                    again.append((topic, record.key, record.value, ()))
                    sent += 1
            broker.write(again)
            consumer.commit()
    return sent, kept


def discard(settings: Settings) -> int:
    """Marks them all as dealt with, and counts them."""
    with _consumer(settings) as consumer:
        count = sum(map(len, _batches(consumer)))
        consumer.commit()
    return count
