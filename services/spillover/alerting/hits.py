"""What every detector gives: moments at which something is unusual. `ledger` makes alerts of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from spillover.records import Channel
from spillover.settings import Sensitivity

SENSITIVITIES: tuple[Sensitivity, ...] = ("low", "normal", "high")
MOST_EVIDENCE = 20
"""Messages that an alert points to."""


class Subject(NamedTuple):
    """Hits on one subject, close together, are one alert."""

    kind: Literal["surge", "edge", "influence", "relay"]
    scope: Literal["channel", "group", "platform"]
    channel: str
    signal: str
    detail: str = ""
    """Tells apart a channel's edges, its relayed texts, and its sudden surges from its slow ones."""


class Account(NamedTuple):
    """The fields of an `Alert` that say why it was raised."""

    reason: str
    severity: Literal["warning", "critical"] = "warning"
    others: tuple[str, ...] = ()
    value: float | None = None
    baseline: float | None = None
    evidence: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Hit:
    subject: Subject
    time: datetime
    """Nothing later than this went into it."""
    onset: datetime
    calm: timedelta
    """The alert ends once this has passed without another hit."""
    needs: Sensitivity
    """The lowest at which it counts."""
    strength: float
    """An alert is described by its strongest hit."""
    account: Callable[[], Account]
    """Called for few hits: a long surge has one for each of its messages."""
    backfill: bool = False


def lowest_met(strength: float, bars: Mapping[Sensitivity, float]) -> Sensitivity | None:
    return next((sensitivity for sensitivity in SENSITIVITIES if strength >= bars[sensitivity]), None)


def shown(channel: str, directory: Mapping[str, Channel]) -> str:
    return (known.label if (known := directory.get(channel)) else None) or channel


def duration(span: timedelta) -> str:
    minutes = max(round(span / timedelta(minutes=1)), 1)
    return "a minute" if minutes == 1 else f"{minutes} minutes" if minutes < 120 else f"{round(minutes / 60)} hours"
