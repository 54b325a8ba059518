"""What the console needs of a store. A driver fills it in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

import polars as pl

from spillover.records import Alert, Mute, Network, Note, Triage


@dataclass(frozen=True)
class Words:
    """What a construct is made of."""

    definition: str
    nearest: list[tuple[str, float]]
    """The corpus's nearest other words, each with its cosine."""


class Desk(Protocol):
    """Called from the server's threads. Any method raises `SpilloverError` if the store fails.

    Messages come as `SCORED` frames with the construct columns. Every text that the console shows is read through here
    for each request, so that none outlasts its erasure.
    """

    def alerts(self, since: datetime) -> list[Alert]:
        """All those of each incident that is open or has an alert raised since then, oldest first."""

    def alert(self, id: str) -> Alert | None: ...

    def incident(self, id: str) -> list[Alert]:
        """Its alerts, oldest first."""

    def triage(self, incidents: Iterable[str]) -> dict[str, Triage]:
        """Of those that anything has been done about."""

    def acknowledge(self, incident: str, time: datetime | None) -> None:
        """None takes it back."""

    def note(self, incident: str, note: Note) -> None: ...

    def mutes(self) -> list[Mute]:
        """Expired ones too."""

    def mute(self, mute: Mute) -> None: ...

    def unmute(self, channel: str) -> None: ...

    def days(self) -> list[str]:
        """Those with a stored network, as YYYY-MM-DD, in order."""

    def network(self, day: str) -> Network | None: ...

    def cited(self, keys: Sequence[tuple[str, str]]) -> pl.DataFrame:
        """Those of the (channel, id) that are stored."""

    def latest(self, channel: str, before: tuple[datetime, str] | None, count: int) -> pl.DataFrame:
        """A channel's last messages, or the last before a (time, id), newest first."""

    def between(self, start: datetime, end: datetime, channels: Sequence[str], platform: str | None) -> pl.DataFrame:
        """The `channel`, `time` and scores of a whole platform or else of these channels, in order of time."""

    def outages(self, start: datetime, end: datetime) -> pl.DataFrame:
        """`OUTAGES`."""

    def words(self) -> dict[str, Words]:
        """Of each construct that is being scored."""

    def erasures(self) -> int:
        """A number that changes whenever text is erased."""
