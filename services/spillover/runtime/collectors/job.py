"""What a collector is asked to do, and running one as a service."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from threading import Event

from spillover.progress import Progress, silent
from spillover.runtime.clock import Clock, wall_clock
from spillover.runtime.cluster.probes import Probes
from spillover.runtime.cluster.workers import service
from spillover.runtime.jobs import StoppedError
from spillover.settings import Settings, Watch


@dataclass(frozen=True)
class Job:
    watchlist: Callable[[], Sequence[Watch]]
    """Called now and then, to see a change."""
    since: datetime | None = None
    once: bool = False
    progress: Progress = silent
    clock: Clock = wall_clock
    sleep: Callable[[float], object] | None = None
    """For a clock that is not the wall's."""
    stop: Event = field(default_factory=Event)
    probes: Probes | None = None
    """A service has them. It waits out a failure of Kafka or the store, which ends any other run."""

    def pause(self, seconds: float) -> None:
        (self.sleep or self.stop.wait)(seconds)
        if self.stop.is_set():
            raise StoppedError


def follow(platform: str, collect: Callable[[Settings, Job], object], settings: Settings, job: Job) -> None:
    """Until SIGINT or SIGTERM, with a worker's probes and logs."""
    probes = Probes(platform)
    with service(settings) as stop, suppress(StoppedError):
        probes.waiting(platform, "Starting", failed=False)
        with probes.serving(settings):
            collect(settings, replace(job, stop=stop, probes=probes))
