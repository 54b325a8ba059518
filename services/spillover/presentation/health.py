"""Whether what a live system shows can be trusted at this moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from spillover.frames import Analysis
from spillover.presentation import wording
from spillover.records import CollectorHealth, Status
from spillover.settings import Election

State = Literal["live", "waiting", "incomplete", "stale", "failing"]

STALE_AFTER = timedelta(hours=1)
SILENT_AFTER = timedelta(minutes=20)
"""Quiet channels are polled only every quarter of an hour."""
_SMALLEST_PAGE = 10
"""Of X's posts. The collector stops once fewer are left under its cap."""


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

    def fault(self, collector: CollectorHealth) -> str | None:
        """Why it may be missing messages now, to follow its name."""
        reported, answered = self.age(collector.reported), self.age(collector.succeeded)
        if reported and self.silent(collector):
            return f"has been silent for {wording.duration(reported)}"
        if collector.daily_cap and collector.daily_cap - (collector.read_today or 0) < _SMALLEST_PAGE:
            return f"has reached its cap of {wording.counted(collector.daily_cap, 'post')} a day"
        if answered is None:
            return "has had no answer from its platform yet"
        if answered > SILENT_AFTER:
            return f"has had no answer from its platform for {wording.duration(answered)}"
        return f"reports {wording.counted(len(collector.faults), 'fault')}" if collector.faults else None

    @property
    def gaps(self) -> list[str]:
        """Other collectors keep the latest message fresh, so each is judged alone."""
        faults = ((wording.platform(collector.platform), self.fault(collector)) for collector in self.collectors)
        return [
            f"The {name} collector {fault}. What it misses is unknown, not calm." for name, fault in faults if fault
        ]

    @property
    def state(self) -> State:
        if self.problems:
            return "failing"
        if self.warnings:
            return "stale"
        if self.gaps:
            return "incomplete"
        return "live" if self.analysis else "waiting"
