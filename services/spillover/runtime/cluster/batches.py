"""Taking Kafka's records through a stage: reading them, finding those that fail, and setting those aside."""

import logging
from collections import deque
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Protocol

import msgspec
from msgspec.structs import force_setattr

from spillover.errors import SpilloverError
from spillover.runtime.clock import wall_clock
from spillover.runtime.cluster.broker import DEAD_LETTERS, LANES, OUTAGES, Broker, Lane, named
from spillover.runtime.cluster.probes import Probes
from spillover.runtime.cluster.stages import FatalError, Stage
from spillover.runtime.cluster.wire import Parcel, unpack
from spillover.runtime.logs import reason
from spillover.settings import Settings

# Storing a message costs about as much as scoring a character. The lanes take turns, so live data waits for at most
# one batch of backfill, a few tenths of a second, and gets most of the time when both are behind.
_FULL = {"live": 60_000, "backfill": 10_000}
_TO_SCORE, _NOTE = 20, 50
_REMEMBERED, _FEWEST_FAILURES = 200, 20
_LONGEST_REASON = 500
log = logging.getLogger(__name__)


class KafkaRecord(Protocol):
    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None


def _cost(parcel: Parcel) -> int:
    texts = [one.text or "" for one in parcel.messages if one.model is None and one.toxicity is None]
    notes = len(parcel.channels) + len(parcel.coverage) + len(parcel.inputs)
    return (
        len(parcel.messages) + len(parcel.deletions) + _TO_SCORE * len(texts) + sum(map(len, texts)) + _NOTE * notes
    ) or 1


class Batches:
    """For one thread. With `keep_going`, it does not stop when most records fail."""

    def __init__(self, stage: Stage, settings: Settings, broker: Broker, probes: Probes, *, keep_going: bool) -> None:
        self.stage = stage
        self._dead_letters = named(settings, DEAD_LETTERS)
        self._broker = broker
        self._probes = probes
        self._keep_going = keep_going
        self._decoder = msgspec.json.Decoder(stage.parcel)
        self._failed = {lane: deque[bool](maxlen=_REMEMBERED) for lane in LANES}
        probes.dead_letters.labels(stage.name)
        for lane in LANES:
            probes.messages.labels(stage.name, lane)

    def take(self, records: Sequence[KafkaRecord], lane: Lane) -> int:
        """Does a batch of the first records, and counts them. After one of the `OUTAGES`, none counts as done."""
        parcels, unread = self._read(records, _FULL[lane])
        failures: dict[int, str] = {}
        self._handle(list(parcels.items()), lane, failures)
        count, failures = len(parcels) + len(unread), unread | failures
        self._judge([failures.get(place) for place in range(count)], lane)
        self._set_aside([(records[place], why) for place, why in sorted(failures.items())])
        self._measure([parcel for place, parcel in parcels.items() if place not in failures], lane)
        return count

    def _read(self, records: Sequence[KafkaRecord], full: int) -> tuple[dict[int, Parcel], dict[int, str]]:
        parcels, failures, cost = {}, {}, 0
        for place, record in enumerate(records):
            try:
                parcels[place] = parcel = self._decoder.decode(record.value or b"")
                if parcel.ingested is None:
                    force_setattr(parcel, "ingested", datetime.fromtimestamp(record.timestamp / 1000, UTC))
            except (ValueError, RecursionError, msgspec.DecodeError) as error:
                parcels.pop(place, None)
                failures[place] = f"unreadable: {error if isinstance(error, msgspec.DecodeError) else reason(error)}"
            else:
                if (cost := cost + _cost(parcel)) >= full:
                    break
        return parcels, failures

    def _handle(self, parcels: list[tuple[int, Parcel]], lane: Lane, failures: dict[int, str]) -> None:
        """Halves a batch that fails, down to the records at fault."""
        try:
            return self.stage.handle(unpack([parcel for _, parcel in parcels], self.stage.message), lane)
        except (*OUTAGES, FatalError, MemoryError):
            raise
        except Exception as error:
            if not parcels:
                raise
            if len(parcels) == 1:
                failures[parcels[0][0]] = f"{self.stage.name} failed: {reason(error)}"
                if not isinstance(error, SpilloverError):
                    log.exception("A record failed")
                if len(failures) > _REMEMBERED // 2:
                    self._stop(failures[parcels[0][0]])
                return None
        middle = len(parcels) // 2
        self._handle(parcels[:middle], lane, failures)
        return self._handle(parcels[middle:], lane, failures)

    def _judge(self, outcomes: list[str | None], lane: Lane) -> None:
        failed = self._failed[lane]
        for why in outcomes:
            failed.append(why is not None)
            if why and sum(failed) >= _FEWEST_FAILURES and 2 * sum(failed) > len(failed):
                self._stop(why)

    def _stop(self, why: str) -> None:
        if not self._keep_going:
            raise FatalError(
                f"Most records are failing, so the rest are left in their topic. The last: {why.rstrip('.')}. "
                "Mend the cause, or pass --keep-going to move them all to the dead letters."
            )

    def _set_aside(self, failures: list[tuple[KafkaRecord, str]]) -> None:
        letters = []
        for record, why in failures:
            whence = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
            fields = whence | {"reason": why[:_LONGEST_REASON]}
            log.warning("A record goes to the dead letters", extra=fields)
            headers = [(name, str(value).encode()) for name, value in fields.items()]
            letters.append((self._dead_letters, record.key, record.value or b"", headers))
        self._broker.write(letters)
        self._probes.dead_letters.labels(self.stage.name).inc(len(letters))

    def _measure(self, parcels: list[Parcel], lane: Lane) -> None:
        now, latency = wall_clock(), self._probes.latency.labels(self.stage.name, lane)
        for parcel in parcels:
            if parcel.messages and parcel.ingested:
                latency.observe(max((now - parcel.ingested).total_seconds(), 0))
        self._probes.messages.labels(self.stage.name, lane).inc(sum(len(parcel.messages) for parcel in parcels))
