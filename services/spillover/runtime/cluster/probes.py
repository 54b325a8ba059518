"""A worker's or a collector's /healthz, /readyz and /metrics. They tell nothing about any channel."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from spillover.runtime.listening import address, listen
from spillover.settings import Settings

_BUCKETS = (0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 30, 60, 120, 300, 600, 1800, 7200)
log = logging.getLogger(__name__)


class Probes:
    def __init__(self, stage: str) -> None:
        self.stage = stage
        self.registry = registry = CollectorRegistry()
        self._waiting: dict[str, str] = {}
        ProcessCollector(registry=registry)
        self.lag = Gauge("spillover_worker_lag_records", "Records not yet done", ["stage", "lane"], registry=registry)
        self.messages = Counter("spillover_worker_messages", "Messages done", ["stage", "lane"], registry=registry)
        self.latency = Histogram(
            "spillover_worker_latency_seconds",
            "From a record's ingestion to the end of this stage",
            ["stage", "lane"],
            registry=registry,
            buckets=_BUCKETS,
        )
        self.behind = Gauge(
            "spillover_worker_lag_seconds", "Since the time up to which all is read", ["stage"], registry=registry
        )
        self.delay = Histogram(
            "spillover_worker_delay_seconds",
            "From a live message's posting until its collector has delivered it",
            ["stage"],
            registry=registry,
            buckets=_BUCKETS,
        )
        self.dead_letters = Counter("spillover_worker_dead_letters", "Records set aside", ["stage"], registry=registry)
        self.leader = Gauge("spillover_worker_leader", "1 on the estimator that works", ["stage"], registry=registry)
        ready = Gauge("spillover_worker_ready", "0 while it waits for another system", ["stage"], registry=registry)
        ready.labels(stage).set_function(lambda: not self._waiting)

    def waiting(self, part: str, why: str | None, *, failed: bool = True) -> None:
        """Says why a part of the worker cannot work now, or with None that it can."""
        if why == self._waiting.get(part):
            return
        if why is None:
            del self._waiting[part]
            log.info("Working", extra={"part": part})
        else:
            self._waiting[part] = why
            log.log(logging.WARNING if failed else logging.INFO, why, extra={"part": part})

    def answer(self, path: str) -> tuple[int, bytes]:
        if path == "/metrics":
            return 200, generate_latest(self.registry)
        if path == "/readyz" and (waiting := sorted(self._waiting.copy())):
            return 503, f"waiting: {', '.join(waiting)}\n".encode()
        return (200, b"ok\n") if path in ("/healthz", "/readyz") else (404, b"not found\n")

    @contextmanager
    def serving(self, settings: Settings) -> Iterator[None]:
        answer = self.answer

        class Handler(BaseHTTPRequestHandler):
            timeout = 10

            def do_GET(self) -> None:
                status, body = answer(self.path.partition("?")[0])
                self.send_response_only(status)
                self.send_header("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *unlogged: object) -> None:
                pass

        listener = listen(settings.worker_port, settings.host, "Set SPILLOVER_WORKER_PORT to another, or to 0")
        with ThreadingHTTPServer(listener.getsockname()[:2], Handler, bind_and_activate=False) as server:
            server.socket.close()
            server.socket = listener
            threading.Thread(target=server.serve_forever, name="Probes", daemon=True).start()
            log.info("Started", extra={"stage": self.stage, "address": address(listener)})
            try:
                yield
            finally:
                server.shutdown()
