"""What a server knows of a running system: its health, and what is derived from its latest analysis."""

import logging
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from threading import Lock
from typing import Any, Protocol, TypeVar

from markupsafe import Markup
from prometheus_client.metrics_core import Metric as Family

from spillover.frames import SCORED, Analysis
from spillover.presentation import metrics
from spillover.presentation.digest import Digest
from spillover.presentation.drawing import Drawing
from spillover.presentation.health import Health
from spillover.presentation.placement import Places
from spillover.presentation.sections import sections
from spillover.records import Network, Status
from spillover.settings import Election

_MOST_KEPT = 128
T = TypeVar("T")

logger = logging.getLogger(__name__)


class LiveView(Protocol):
    """A running system. Both methods are called from the server's threads, on each request."""

    def analysis(self) -> Analysis | None:
        """The latest tick's, and the same object until the next. None before the first."""

    def status(self) -> Status:
        """How it is doing now."""


class Snapshot:
    """One analysis, in each form that is asked for."""

    def __init__(self, digest: Digest, places: Places | None) -> None:
        self.digest = digest
        self.places = places
        """Where the channels were last drawn."""
        self._kept: dict[Hashable, Any] = {}
        self._lock = Lock()

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gives, kept for this analysis's other readers."""
        with self._lock:
            kept = self._kept.get(key)
        value: T = make() if kept is None else kept
        with self._lock:
            self._kept.pop(key, None)
            self._kept[key] = value
            if len(self._kept) > _MOST_KEPT:
                del self._kept[next(iter(self._kept))]
        return value

    def html(self, *names: str, **options: Hashable) -> Markup:
        """Those sections."""

        def render() -> Markup:
            drawing = Drawing(self.digest, self.places, by_community=options.get("colour") == "community")
            html = sections(names, drawing, manifest=None, simulated=self.digest.analysis.simulated, **options)
            if "network" in names:
                self.places = drawing.places
            return html

        return self.once((names, *options.items()), render)

    def earlier(self, day: str, load: Callable[[str], Network | None]) -> "Snapshot | None":
        """A past network alone, drawn with its channels where they are now."""

        def make() -> Snapshot | None:
            if (network := load(day)) is None:
                return None
            now = self.digest
            analysis = Analysis(SCORED.to_frame(), {}, network, now.analysis.simulated, directory=now.names.directory)
            return Snapshot(Digest(analysis, now.elections, now.root, day), self.places)

        return self.once(("day", day), make)

    @cached_property
    def network_metrics(self) -> list[Family]:
        return list(metrics.families(metrics.NETWORK, self.digest))

    @cached_property
    def recent_metrics(self) -> list[Family]:
        return list(metrics.families(metrics.RECENT, self.digest))


class Snapshots:
    """The latest snapshot of a view, and a Prometheus collector over it."""

    def __init__(self, view: LiveView, elections: Sequence[Election] = (), root: str = "") -> None:
        self.root = root
        self._view = view
        self._elections = elections
        self._latest: Snapshot | None = None
        self._lock = Lock()

    def latest(self) -> Snapshot | None:
        with self._lock:
            analysis, last = self._view.analysis(), self._latest
            if analysis is None:
                self._latest = None
            elif last is None or last.digest.analysis is not analysis:
                self._latest = Snapshot(Digest(analysis, self._elections, self.root), last.places if last else None)
            return self._latest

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
        health, snapshot = self.health(), self.latest()
        found = list(metrics.families(metrics.SYSTEM, health))
        if snapshot:
            found += snapshot.network_metrics
        if snapshot and health.current:
            found += snapshot.recent_metrics
        return found
