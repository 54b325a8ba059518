"""A Faust app that only consumes, and whose events are whole fetches: an event costs as much as 20 records."""

import logging
from asyncio import CancelledError
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import faust
from aiokafka.errors import KafkaError
from faust.app.base import BootStrategy
from faust.transport.drivers.aiokafka import Consumer
from faust.types import TP
from mode import Service
from mode.threads import WorkerThread

from spillover.runtime.cluster.batches import KafkaRecord
from spillover.runtime.cluster.broker import WAIT_SECONDS, login, servers, tls_context
from spillover.settings import Settings

SESSION_SECONDS = 10
"""How long the group waits for a worker that has died, before others take its partitions."""
_FETCH_WAIT_MS = 150

# Faust's services log their every step under the name of the module that defines them.
logging.getLogger(__name__).setLevel(logging.WARNING)


@dataclass(frozen=True)
class Fetch:
    """All of a partition's records from the offset `start` to the last of these."""

    start: int
    records: list[KafkaRecord]


class _Abandonable(WorkerThread):
    """A consumer that waits for a broker or a rebalance is left behind on exit, and must neither hang nor fail it."""

    def start(self) -> None:
        self.daemon = True
        super().start()

    def run(self) -> None:
        try:
            super().run()
        except (Exception, CancelledError):
            if not self.service.should_stop:
                raise
            # The loop that would wait for this may have closed.
            with suppress(RuntimeError):
                self.service.set_shutdown()


class FetchConsumer(Consumer):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._thread.Worker = _Abandonable
        self.rewinds: dict[TP, int] = {}
        """Offsets to go back to before the next fetch."""
        self._sought: dict[TP, int] = {}

    async def on_started(self) -> None:
        # A partition that has just been read waits for the fetch of the quiet ones to end. Faust makes that 1.5 s.
        self._thread._ensure_consumer()._fetcher._fetch_max_wait_ms = _FETCH_WAIT_MS

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        while self.rewinds:
            partition, offset = self.rewinds.popitem()
            if partition in self.assignment():
                await self.seek(partition, offset)
                self._sought[partition] = offset
        try:
            fetched = await super()._getmany(active_partitions, timeout)
        except KafkaError:
            if self.flow_active:
                raise
            return {}
        # Faust would drop what is below these, even when they date from before a rebalance.
        self._read_offset.clear()
        return {
            partition: [replace(records[-1], value=Fetch(self._sought.pop(partition, records[0].offset), records))]
            for partition, records in fetched.items()
            if records
        }

    def committed(self, partition: TP) -> int:
        """As of this assignment's start."""
        return max(self._committed_offset.get(partition) or 0, 0)

    async def commit_offsets(self, offsets: dict[TP, int]) -> None:
        await self._commit(offsets)

    @Service.task
    async def _rejoin(self) -> None:
        """After an error aiokafka does not join the group again until someone has read that, and Faust never does."""

        async def check() -> None:
            self._thread._ensure_consumer()._coordinator.check_errors()

        while not self.should_stop:
            await self.sleep(1)
            try:
                await self._thread.call_thread(check)
            except KafkaError as error:
                self.log.warning("The consumer group failed, and is joined again: %s", error)

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust takes a quiet partition for a fault. The lag metric tells the real ones."""


class _Consuming(BootStrategy):
    enable_kafka_producer = False


class _App(faust.App):
    BootStrategy = _Consuming

    def _create_directories(self) -> None:
        """They are for tables, which we have none of."""

    def _new_transport(self) -> Any:
        transport = super()._new_transport()
        transport.Consumer = FetchConsumer  # type: ignore[misc]
        return transport


def connection(settings: Settings) -> dict[str, Any]:
    """Faust's options for reaching the brokers, and nothing else on the network."""
    context, account = tls_context(settings.broker), login(settings.broker)
    credentials: Any = faust.SSLCredentials(context) if context else None
    if account:
        credentials = faust.SASLCredentials(
            username=account[0], password=account[1], ssl_context=context, mechanism=settings.broker.mechanism
        )
    return {
        "broker": [f"kafka://{server}" for server in servers(settings)],
        "broker_credentials": credentials,
        "broker_client_id": "spillover",
        "broker_session_timeout": SESSION_SECONDS,
        "broker_heartbeat_interval": 1,
        "broker_request_timeout": 2 * WAIT_SECONDS,
        "broker_rebalance_timeout": 1.5 * WAIT_SECONDS,
        "topic_allow_declare": False,
        "topic_disable_leader": True,
        "table_standby_replicas": 0,
        "key_serializer": "raw",
        "value_serializer": "raw",
        "web_enabled": False,
    }


def new_app(settings: Settings, group: str) -> faust.App:
    return _App(
        group,
        **connection(settings),
        stream_buffer_maxsize=4,
        stream_recovery_delay=0,
        consumer_max_fetch_size=2**19,
    )
