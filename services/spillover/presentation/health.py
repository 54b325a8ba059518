"""Whether what a live system shows can be trusted at this moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from spillover.frames import Analysis
from spillover.presentation import wording
from spillover.records import SMALLEST_PAGE, CollectorHealth, Status
from spillover.settings import Election

State = Literal["live", "waiting", "incomplete", "stale", "failing"]
Stoppage = Literal["silent", "cap", "unstored"]

STALE_AFTER = timedelta(hours=1)
SILENT_AFTER = timedelta(minutes=20)
"""Quiet channels are polled only every quarter of an hour."""


@dataclass(frozen=True)
class Health:
    status: Status | None
    """None if the system could not say how it is doing."""
    analysis: Analysis | None
    elections: Sequence[Election] = ()

    @property
    def simulated(self) -> bool:
        return any(part.simulated for part in (self.status, self.analysis) if part)

    def age(self, time: datetime | None) -> timedelta | None:
        return max(self.status.now - time, timedelta()) if self.status and time else None

    @property
    def data_age(self) -> timedelta | None:
        return self.age(self.status.latest_message if self.status else None)

    @property
    def network_age(self) -> timedelta | None:
        return self.age(self.analysis.network.end if self.analysis else None)

    @property
    def current(self) -> bool:
        """Whether the network is recent enough to speak for the present."""
        return self.network_age is not None and self.network_age <= STALE_AFTER

    @property
    def behind(self) -> bool:
        """Whether it is out of date for lack of an estimate, rather than of messages."""
        latest = self.status.latest_message if self.status else None
        return bool(latest and not self.current and (not self.analysis or latest >= self.analysis.network.end))

    def during(self, election: Election) -> bool | None:
        start, end = election.period
        return start <= self.status.now < end if self.status else None

    @property
    def problems(self) -> tuple[str, ...]:
        return self.status.problems if self.status else ("The system’s status could not be read. Its log says why.",)

    @property
    def warnings(self) -> list[str]:
        sentences = (
            (self.data_age, "The latest message is {} old. Toxicity since then is unknown, not low."),
            (self.network_age, "The network and the charts end {} ago."),
        )
        return [text.format(wording.duration(age)) for age, text in sentences if age and age > STALE_AFTER]

    @property
    def collectors(self) -> tuple[CollectorHealth, ...]:
        return self.status.collectors if self.status else ()

    def silent(self, collector: CollectorHealth) -> bool:
        return (self.age(collector.reported) or timedelta()) > SILENT_AFTER

    def _stoppage(self, collector: CollectorHealth) -> tuple[Stoppage, str] | None:
        reported, answered = self.age(collector.reported), self.age(collector.succeeded)
        stored = self.age(self.status.collected_to.get(collector.platform, collector.began) if self.status else None)
        if reported and self.silent(collector):
            return "silent", f"has been silent for {wording.duration(reported)}"
        if collector.daily_cap and collector.daily_cap - (collector.read_today or 0) < SMALLEST_PAGE:
            return "cap", f"has reached its cap of {wording.counted(collector.daily_cap, 'post')} a day"
        if answered is None:
            return "silent", "has had no answer from its platform yet"
        if answered > SILENT_AFTER:
            return "silent", f"has had no answer from its platform for {wording.duration(answered)}"
        if stored and stored - answered > SILENT_AFTER:
            return "unstored", f"is reading, but nothing from the last {wording.duration(stored)} has reached the store"
        return None

    def stopped(self, collector: CollectorHealth) -> Stoppage | None:
        """Why nothing of its platform is arriving. The console, the notices and Prometheus all go by this."""
        return stoppage[0] if (stoppage := self._stoppage(collector)) else None

    def fault(self, collector: CollectorHealth) -> str | None:
        """Why it may be missing messages now, to follow its name."""
        if stoppage := self._stoppage(collector):
            return stoppage[1]
        return f"reports {wording.counted(len(collector.faults), 'fault')}" if collector.faults else None

    def gap(self, collector: CollectorHealth) -> str:
        """Its fault as a sentence."""
        name = wording.platform(collector.platform)
        return f"The {name} collector {self.fault(collector)}. What it misses is unknown, not calm."

    @property
    def gaps(self) -> list[str]:
        """Other collectors keep the latest message fresh, so each is judged alone."""
        return [self.gap(collector) for collector in self.collectors if self.fault(collector)]

    @property
    def state(self) -> State:
        if self.problems:
            return "failing"
        if self.warnings:
            return "stale"
        if self.gaps:
            return "incomplete"
        return "live" if self.analysis else "waiting"
