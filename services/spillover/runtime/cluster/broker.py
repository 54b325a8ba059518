"""The topics, and writing to them."""

import ssl
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from typing import Any, Literal, Self

from kafka import KafkaAdminClient, KafkaProducer, errors

from spillover.errors import SpilloverError
from spillover.frames import Delivery
from spillover.runtime.clock import wall_clock
from spillover.runtime.cluster.wire import Load, pack
from spillover.settings import BrokerSettings, Settings
from spillover.store.database import UnavailableError

Lane = Literal["live", "backfill"]
LANES: tuple[Lane, ...] = ("live", "backfill")
MESSAGES, SCORED, WINDOWS, DEAD_LETTERS = "messages", "scored", "windows", "dead-letters"
Headers = Sequence[tuple[str, bytes]]

WAIT_SECONDS = 20
_MEGABYTE = 2**20
# Each topic takes larger records than the one before it, so that whatever got in can get out.
_TOPICS = {
    MESSAGES: (LANES, 1 * _MEGABYTE, timedelta(days=7)),
    SCORED: (LANES, 4 * _MEGABYTE, timedelta(days=7)),
    WINDOWS: (LANES[:1], 4 * _MEGABYTE, timedelta(days=7)),
    DEAD_LETTERS: (LANES[:1], 8 * _MEGABYTE, timedelta(days=30)),
}


class BrokerError(SpilloverError):
    """Kafka failed, whatever it was asked. The same work may succeed later."""


OUTAGES = (BrokerError, UnavailableError)


def named(settings: Settings, name: str, lane: Lane = "live") -> str:
    """A topic or a consumer group."""
    return f"{settings.broker.prefix}-{name}" + ("" if lane == "live" else f"-{lane}")


def topics(settings: Settings) -> dict[str, dict[str, str]]:
    """Each topic, and the configuration that it is created with."""
    longest = timedelta(days=settings.retention_days) if settings.retention_days else timedelta.max
    return {
        named(settings, name, lane): {
            "max.message.bytes": str(size),
            "retention.ms": str(min(kept, longest) // timedelta(milliseconds=1)),
        }
        for name, (lanes, size, kept) in _TOPICS.items()
        for lane in lanes
    }


def servers(settings: Settings) -> list[str]:
    if not settings.kafka:
        raise SpilloverError("No Kafka is set. Put its bootstrap servers in SPILLOVER_KAFKA, such as localhost:9092.")
    return [server.strip() for server in settings.kafka.split(",")]


def tls_context(broker: BrokerSettings) -> ssl.SSLContext | None:
    if not broker.security.endswith("SSL"):
        return None
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
        if broker.cert_file:
            context.load_cert_chain(broker.cert_file, broker.key_file)
    except OSError as error:
        raise SpilloverError(
            f"broker.ca_file, cert_file or key_file cannot be used ({error}). Use PEM files."
        ) from None
    return context


def login(broker: BrokerSettings) -> tuple[str, str] | None:
    if not broker.security.startswith("SASL"):
        if broker.username or broker.password:
            raise SpilloverError("Kafka's username and password need broker.security to be SASL_SSL or SASL_PLAINTEXT.")
        return None
    if not (broker.username and broker.password):
        raise SpilloverError(f"{broker.security} needs SPILLOVER_BROKER__USERNAME and SPILLOVER_BROKER__PASSWORD.")
    return broker.username, broker.password.get_secret_value()


def connection(settings: Settings) -> dict[str, Any]:
    """The options that all of kafka-python's clients share."""
    username, password = login(settings.broker) or (None, None)
    return {
        "bootstrap_servers": servers(settings),
        "client_id": "spillover",
        # The oldest protocol that Kafka 4 takes, so that every broker is spoken to as the tested one is.
        "api_version": (2, 1),
        "security_protocol": settings.broker.security,
        "ssl_context": tls_context(settings.broker),
        "sasl_mechanism": settings.broker.mechanism if username else None,
        "sasl_plain_username": username,
        "sasl_plain_password": password,
        "bootstrap_timeout_ms": WAIT_SECONDS * 1000 // 2,
        "request_timeout_ms": WAIT_SECONDS * 1000 // 2,
        "reconnect_backoff_max_ms": 2000,
    }


@contextmanager
def explained(settings: Settings) -> Iterator[None]:
    try:
        yield
    except (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError):
        raise SpilloverError("A message is too large for Kafka. Raise the topic's max.message.bytes.") from None
    except errors.KafkaError as error:
        raise BrokerError(
            f"Kafka at {settings.kafka} failed ({type(error).__name__}). Check that it is up, and the broker settings."
        ) from None


def create_topics(settings: Settings) -> None:
    """Those that are missing. One that exists is left as it is."""
    with explained(settings), closing(KafkaAdminClient(**connection(settings))) as admin:
        present = set(admin.list_topics())
        missing = {name: config for name, config in topics(settings).items() if name not in present}
        for name, config in missing.items():
            replicas = settings.broker.replicas or min(len(admin.describe_cluster()["brokers"]), 3)
            wanted = {"num_partitions": settings.broker.partitions, "replication_factor": replicas}
            # With three copies, a write waits for two.
            configs = config | ({"min.insync.replicas": "2"} if replicas > 2 else {})
            with suppress(errors.TopicAlreadyExistsError):
                admin.create_topics({name: wanted | {"configs": configs}})
        if missing:
            admin.wait_for_topics(list(missing), WAIT_SECONDS * 1000)


class Broker:
    """A producer, which is also a `Sink`. Each call returns once the brokers have all of its records."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        create_topics(settings)
        with explained(settings):
            self._producer = KafkaProducer(
                **connection(settings),
                # Every record is safe to repeat, so order is all that retries must keep.
                acks="all",
                enable_idempotence=False,
                max_in_flight_requests_per_connection=1,
                allow_auto_create_topics=False,
                batch_size=_MEGABYTE // 4,
                linger_ms=1000,
                max_request_size=8 * _MEGABYTE,
                delivery_timeout_ms=WAIT_SECONDS * 1000,
                max_block_ms=WAIT_SECONDS * 1000,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._producer.close(timeout=1)

    def write(self, records: Iterable[tuple[str, bytes | None, bytes | None, Headers]]) -> None:
        """Each is a topic, a key, a value and headers."""
        with explained(self._settings):
            sent = [self._producer.send(topic, value, key, list(headers)) for topic, key, value, headers in records]
            if sent:
                self._producer.flush(2 * WAIT_SECONDS)
            for future in sent:
                future.get(WAIT_SECONDS)

    def send(self, name: str, lane: Lane, records: Iterable[tuple[str, bytes]]) -> None:
        topic = named(self._settings, name, lane)
        self.write((topic, key.encode(), value, ()) for key, value in records)

    def ship(self, name: str, lane: Lane, load: Load) -> None:
        for records in pack(load, wall_clock()):
            self.send(name, lane, records)

    def deliver(self, delivery: Delivery, *, backfill: bool = False) -> None:
        self.ship(MESSAGES, "backfill" if backfill else "live", Load(**vars(delivery)))
