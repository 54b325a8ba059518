"""What a server knows of a running system: its health, and what is derived from its latest analysis."""

import logging
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from threading import Lock
from typing import Protocol

from markupsafe import Markup
from prometheus_client.metrics_core import Metric as Family

from spillover.frames import Analysis
from spillover.presentation import metrics
from spillover.presentation.digest import Digest
from spillover.presentation.drawing import Drawing
from spillover.presentation.health import Health
from spillover.presentation.placement import Places
from spillover.presentation.sections import CLOSING, sections
from spillover.records import Status
from spillover.settings import Election

SECTIONS = ["now", "network", "day", "findings", "edges", "trend", "channels", "relays", *CLOSING]

logger = logging.getLogger(__name__)


class LiveView(Protocol):
    """A running system. Both methods are called from the server's threads, on each request."""

    def analysis(self) -> Analysis | None:
        """The latest tick's, and the same object until the next. None before the first."""

    def status(self) -> Status:
        """How it is doing now."""


class Snapshot:
    """One analysis, in each form that is asked for."""

    def __init__(self, analysis: Analysis, previous: "Snapshot | None") -> None:
        self.digest = Digest(analysis)
        self.version = secrets.token_hex(6)
        self._places: Places | None = previous._places if previous else None

    @cached_property
    def html(self) -> Markup:
        drawing = Drawing(self.digest, self._places)
        self._places = drawing.places
        return sections(SECTIONS, drawing, manifest=None, simulated=self.digest.analysis.simulated)

    @cached_property
    def network_metrics(self) -> list[Family]:
        return list(metrics.families(metrics.NETWORK, self.digest))

    @cached_property
    def recent_metrics(self) -> list[Family]:
        return list(metrics.families(metrics.RECENT, self.digest))


class Snapshots:
    """The latest snapshot of a view, and a Prometheus collector over it."""

    def __init__(self, view: LiveView, elections: Sequence[Election] = ()) -> None:
        self._view = view
        self._elections = elections
        self._latest: Snapshot | None = None
        self._lock = Lock()

    @contextmanager
    def latest(self) -> Iterator[Snapshot | None]:
        """For one reader at a time, so that two never derive the same thing."""
        with self._lock:
            analysis = self._view.analysis()
            if analysis is None:
                self._latest = None
            elif self._latest is None or self._latest.digest.analysis is not analysis:
                self._latest = Snapshot(analysis, self._latest)
            yield self._latest

    def health(self) -> Health:
        analysis = self._view.analysis()
        try:
            status = self._view.status()
        except Exception:
            # A store that is down must show as failing, not take the page and the metrics with it.
            logger.exception("The status could not be read")
            status = None
        return Health(status, analysis, self._elections)

    def collect(self) -> list[Family]:
        health = self.health()
        found = list(metrics.families(metrics.SYSTEM, health))
        with self.latest() as snapshot:
            if snapshot:
                found += snapshot.network_metrics
            if snapshot and health.current:
                found += snapshot.recent_metrics
        return found
