"""Whether what a live system shows can be trusted at this moment."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from spillover.frames import Analysis
from spillover.presentation import wording
from spillover.records import Status

State = Literal["live", "waiting", "stale", "failing"]

STALE_AFTER = timedelta(hours=1)


@dataclass(frozen=True)
class Health:
    status: Status | None
    """None if the system could not say how it is doing."""
    analysis: Analysis | None

    @property
    def simulated(self) -> bool:
        return any(part.simulated for part in (self.status, self.analysis) if part)

    def _age(self, time: datetime | None) -> timedelta | None:
        return max(self.status.now - time, timedelta()) if self.status and time else None

    @property
    def data_age(self) -> timedelta | None:
        return self._age(self.status.latest_message if self.status else None)

    @property
    def network_age(self) -> timedelta | None:
        return self._age(self.analysis.network.end if self.analysis else None)

    @property
    def current(self) -> bool:
        """Whether the network is recent enough to speak for the present."""
        return self.network_age is not None and self.network_age <= STALE_AFTER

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
    def state(self) -> State:
        if self.problems:
            return "failing"
        if self.warnings:
            return "stale"
        return "live" if self.analysis else "waiting"
