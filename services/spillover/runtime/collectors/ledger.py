"""What a collector writes: deliveries, and its own records, such as cursors."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from spillover.frames import Delivery, to_frame
from spillover.progress import Progress
from spillover.records import Channel, Coverage, Deletion, Message, Period
from spillover.runtime.sinks import Sink, open_sink
from spillover.settings import Settings
from spillover.store import Store, browse, documents
from spillover.store.documents import R


def coverage(channel: Channel, periods: Iterable[Period]) -> Coverage:
    """Even without a period it says that the channel has a collector, so that the rest of its time is unknown."""
    return Coverage(
        platform=channel.platform,
        channel=channel.channel,
        periods=tuple(period for period in periods if period[0] < period[1]),
    )


class Ledger:
    def __init__(self, store: Store, sink: Sink) -> None:
        self._store = store
        self._sink = sink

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
        self._sink.deliver(Delivery(to_frame(messages, Message), deletions, channels, covered), backfill=backfill)

    def get(self, kind: type[R], name: str = "") -> R | None:
        with self._store.reading() as connection:
            return documents.get(connection, kind, name)

    def put(self, record: R, name: str = "") -> R:
        with self._store.writing() as connection:
            documents.put(connection, record, name)
        return record

    def change(self, kind: type[R], changed: Callable[[R | None], R]) -> R:
        """Reads and replaces a record in one transaction, since another process may share it."""
        with self._store.writing() as connection:
            documents.put(connection, record := changed(documents.get(connection, kind)))
        return record

    def keys(self, platform: str) -> Iterator[tuple[str, str]]:
        with self._store.reading() as connection:
            yield from browse.keys(connection, platform)


@contextmanager
def open_ledger(settings: Settings, progress: Progress) -> Iterator[Ledger]:
    with Store(settings) as store, open_sink(store, settings, progress) as sink:
        yield Ledger(store, sink)
