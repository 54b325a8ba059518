"""The agent of one lane. It commits offsets itself, after the work: Faust's own acknowledgements can skip records."""

import asyncio
import logging
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from threading import Event
from typing import Any, cast

from faust.types import TP

from spillover.errors import SpilloverError
from spillover.runtime.cluster.agents.app import Fetch, FetchConsumer, new_app
from spillover.runtime.cluster.batches import Batches, KafkaRecord
from spillover.runtime.cluster.broker import LANES, OUTAGES, WAIT_SECONDS, Lane, named
from spillover.runtime.cluster.probes import Probes
from spillover.runtime.logs import reason
from spillover.settings import Settings

_BUFFER_BYTES = 6_000_000
_LINGER_SECONDS, _IDLE_SECONDS, _RETRY_SECONDS, _LAG_SECONDS = 0.1, 5, 2, 2
_ANSWER_SECONDS = 8
_JOINING = "Joining the consumer group"
log = logging.getLogger(__name__)


def _size(records: list[KafkaRecord]) -> int:
    """Roughly, in memory."""
    return sum(200 + len(record.value or b"") for record in records)


class LaneAgent:
    """Each lane has an app and a consumer group of its own, so that a full one never holds up the other's fetches."""

    def __init__(self, lane: Lane, batches: Batches, settings: Settings, probes: Probes, thread: Executor) -> None:
        self._lane = lane
        self._batches = batches
        self._probes = probes
        self._thread = thread
        self._waiting: list[KafkaRecord] = []
        self._bytes = 0
        self._expected: dict[TP, int] = {}
        self._done: dict[TP, int] = {}
        self._assignments = 0
        self._joined = False
        self._busy, self._arrived, self._room = asyncio.Lock(), asyncio.Event(), asyncio.Event()
        self.app = app = new_app(settings, named(settings, batches.stage.name, lane))
        topic = app.topic(named(settings, batches.stage.topic, lane), acks=False)
        app.agent(topic, name=lane)(self._receive)
        app.on_partitions_revoked.connect(self._revoked)
        app.on_partitions_assigned.connect(self._assigned)
        probes.waiting(f"{lane} consumer", _JOINING, failed=False)

    @property
    def _consumer(self) -> FetchConsumer:
        return cast(FetchConsumer, self.app.consumer)

    async def _receive(self, stream: Any) -> None:
        async for event in stream.events():
            assignment = self._assignments
            while self._bytes >= _BUFFER_BYTES:
                self._room.clear()
                await self._room.wait()
            if assignment == self._assignments:
                self._accept(event.message.tp, event.value)

    def _accept(self, partition: TP, fetch: Fetch) -> None:
        """Around a rebalance Faust drops and repeats fetches, so only an unbroken run of offsets is believed."""
        expected = self._expected.get(partition, self._consumer.committed(partition))
        if fetch.start > expected:
            self._consumer.rewinds[partition] = expected
        elif fresh := [record for record in fetch.records if record.offset >= expected]:
            # The end of a transaction takes up one offset.
            if expected and (lost := fresh[0].offset - expected) > 1:
                log.error("Kafka dropped records before they were read", extra=partition._asdict() | {"records": lost})
            self._expected[partition] = fresh[-1].offset + 1
            self._waiting += fresh
            self._bytes += _size(fresh)
            self._arrived.set()

    async def _assigned(self, *signal: object, **details: object) -> None:
        self._joined = True

    async def _revoked(self, *signal: object, **details: object) -> None:
        """Finishes the batch in hand, and leaves the rest to whoever gets the partitions."""
        self._joined = False
        async with self._busy:
            self._assignments += 1
            self._waiting, self._bytes, self._expected, self._done = [], 0, {}, {}
            self._room.set()

    async def work(self) -> None:
        behind = False
        while True:
            if not behind:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._arrived.wait(), _IDLE_SECONDS)
                await asyncio.sleep(_LINGER_SECONDS)
            try:
                async with self._busy:
                    behind = await self._take()
            except OUTAGES as error:
                self._probes.waiting(f"{self._lane} output", str(error))
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                self._probes.waiting(f"{self._lane} output", None)

    async def _take(self) -> bool:
        """Whether there was a full batch."""
        records = self._waiting.copy()
        full = self._bytes >= _BUFFER_BYTES
        count = await asyncio.wrap_future(self._thread.submit(self._batches.take, records, self._lane))
        full |= count < len(records)
        del records[count:], self._waiting[:count]
        self._bytes -= _size(records)
        self._room.set()
        if not self._waiting:
            self._arrived.clear()
        if offsets := {TP(record.topic, record.partition): record.offset + 1 for record in records}:
            self._done |= offsets
            await self._consumer.commit_offsets(offsets)
        return full

    async def watch(self) -> None:
        """Asks the brokers for the lag, so that it is known even while nothing is being fetched."""
        await self.app.start()
        while not self.app.crashed:
            try:
                lag = await asyncio.wait_for(self._lag(), _ANSWER_SECONDS)
            except Exception as error:
                self._probes.waiting(f"{self._lane} consumer", f"Kafka failed: {reason(error) or 'no answer'}")
            else:
                self._probes.lag.labels(self._probes.stage, self._lane).set(lag)
                self._probes.waiting(f"{self._lane} consumer", None if self._joined else _JOINING, failed=False)
            await asyncio.sleep(_LAG_SECONDS)

    async def _lag(self) -> int:
        consumer = self._consumer
        if not (partitions := consumer.assignment()):
            return 0
        starts, ends = await consumer.earliest_offsets(*partitions), await consumer.highwaters(*partitions)
        return sum(max(ends[at] - max(starts[at], self._done.get(at, consumer.committed(at))), 0) for at in partitions)

    async def finish(self, tasks: list[asyncio.Task[None]]) -> None:
        """Ends its tasks after the batch in hand, and leaves the group."""
        async with self._busy:
            for task in tasks:
                task.cancel()
        # Faust would wait for a broker that is down.
        with suppress(TimeoutError):
            await asyncio.wait_for(self.app.stop(), _ANSWER_SECONDS)


async def _run(batches: Batches, settings: Settings, probes: Probes, stop: Event, thread: Executor) -> None:
    agents = [LaneAgent(lane, batches, settings, probes, thread) for lane in LANES]
    own = {agent: [asyncio.create_task(agent.watch()), asyncio.create_task(agent.work())] for agent in agents}
    tasks = [task for pair in own.values() for task in pair]
    try:
        while not stop.is_set():
            for ended in (await asyncio.wait(tasks, timeout=0.2, return_when="FIRST_COMPLETED"))[0]:
                ended.result()
            if crash := next((agent.app.crash_reason for agent in agents if agent.app.crashed), None):
                raise SpilloverError(f"The Kafka consumer failed ({reason(crash)}). Start the worker again.")
    finally:
        with suppress(TimeoutError):
            async with asyncio.timeout(WAIT_SECONDS):
                await asyncio.gather(*(agent.finish(own[agent]) for agent in agents))


def consume(batches: Batches, settings: Settings, probes: Probes, stop: Event) -> None:
    """Runs until stopped. The lanes take turns on one thread, so live data waits for at most one batch of backfill."""
    with ThreadPoolExecutor(1, "stage") as thread:
        asyncio.run(_run(batches, settings, probes, stop, thread))
