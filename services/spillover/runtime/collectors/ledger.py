"""What a collector writes: deliveries, and its own records, such as cursors."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

from sqlalchemy import Connection

from spillover.frames import Delivery, to_frame
from spillover.records import Channel, Coverage, Deletion, Message, Period
from spillover.runtime.cluster.broker import OUTAGES
from spillover.runtime.collectors.job import Job
from spillover.runtime.sinks import Sink, open_sink
from spillover.settings import Settings
from spillover.store import Store, browse, documents
from spillover.store.documents import R

_RETRY_SECONDS = 2
T = TypeVar("T")


def coverage(channel: Channel, periods: Iterable[Period]) -> Coverage:
    """Even without a period it says that the channel has a collector, so that the rest of its time is unknown."""
    return Coverage(
        platform=channel.platform,
        channel=channel.channel,
        periods=tuple(period for period in periods if period[0] < period[1]),
    )


class Ledger:
    def __init__(self, store: Store, sink: Sink, job: Job) -> None:
        self._store = store
        self._sink = sink
        self._job = job

    def _persisting(self, work: Callable[[], T]) -> T:
        """It is tried again in place: a collector that went on could claim time whose messages it had dropped."""
        if (probes := self._job.probes) is None:
            return work()
        while True:
            try:
                done = work()
            except OUTAGES as error:
                probes.waiting("output", str(error))
                self._job.pause(_RETRY_SECONDS)
            else:
                probes.waiting("output", None)
                return done

    def _within(self, begin: Callable[[], AbstractContextManager[Connection]], work: Callable[[Connection], T]) -> T:
        def transact() -> T:
            with begin() as connection:
                return work(connection)

        return self._persisting(transact)

    def deliver(
        self,
        messages: Sequence[Message] = (),
        *,
        deletions: Sequence[Deletion] = (),
        channels: Sequence[Channel] = (),
        covered: Sequence[Coverage] = (),
        backfill: bool = False,
    ) -> None:
        """Returns once it is durable."""
        delivery = Delivery(to_frame(messages, Message), deletions, channels, covered)
        self._persisting(lambda: self._sink.deliver(delivery, backfill=backfill))
        if probes := self._job.probes:
            probes.messages.labels(probes.stage, "backfill" if backfill else "live").inc(len(messages))
            now, delay = self._job.clock(), probes.delay.labels(probes.stage)
            for message in () if backfill else messages:
                delay.observe(max((now - (message.edited or message.time)).total_seconds(), 0))

    def get(self, kind: type[R], name: str = "") -> R | None:
        return self._within(self._store.reading, lambda connection: documents.get(connection, kind, name))

    def put(self, record: R, name: str = "") -> R:
        self._within(self._store.writing, lambda connection: documents.put(connection, record, name))
        return record

    def change(self, kind: type[R], changed: Callable[[R | None], R]) -> R:
        """Reads and replaces a record in one transaction, since another process may share it."""

        def work(connection: Connection) -> R:
            documents.put(connection, record := changed(documents.get(connection, kind)))
            return record

        return self._within(self._store.writing, work)

    def keys(self, platform: str) -> list[tuple[str, str]]:
        return self._within(self._store.reading, lambda connection: list(browse.keys(connection, platform)))


@contextmanager
def open_ledger(settings: Settings, job: Job) -> Iterator[Ledger]:
    with Store(settings) as store, open_sink(store, settings, job.progress) as sink:
        yield Ledger(store, sink, job)
