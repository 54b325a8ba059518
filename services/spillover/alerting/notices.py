"""What a person is told of an incident, and when."""

import re
from collections.abc import Sequence
from datetime import datetime
from math import log
from typing import Literal

from spillover.records import Alert, Record

_MOST_LINES = 5
_GROWTH = 3
"""An incident is told of again each time that it has this many times the alerts."""
# Chat services read these as mentions, links or markup, whatever format a message declares.
_LOOK_ALIKES = str.maketrans("<>@[]`&", "‹›＠［］ˋ＆")
_TITLES = {"surge": "surge", "edge": "new edge", "influence": "jump in influence", "relay": "relayed toxic text"}


class Notice(Record, frozen=True, kw_only=True):
    incident: str
    time: datetime
    tone: Literal["failure", "warning", "success"]
    title: str
    body: str


def gravity(alerts: Sequence[Alert]) -> tuple[int, int]:
    """Of an incident. It is told of again when either number passes its highest so far."""
    return int(any(alert.severity == "critical" for alert in alerts)), int(log(len(alerts) + 0.5, _GROWTH))


def notice(alerts: Sequence[Alert], now: datetime, console: str | None, *, again: bool) -> Notice:
    """Of one incident's alerts, oldest first."""
    ranked = sorted(alerts, key=lambda alert: alert.severity != "critical")
    worst, hidden = ranked[0], len(alerts) - _MOST_LINES
    lines = [f"{alert.start:%Y-%m-%d %H:%M} UTC: {inert(alert.reason)}" for alert in ranked[:_MOST_LINES]]
    lines += [f"And {hidden} more."] if hidden > 0 else []
    lines += [f"{console.rstrip('/')}/incidents/{worst.incident}"] if console else [f"Incident {worst.incident}"]
    extent = f" and {len(alerts) - 1} more" if len(alerts) > 1 else ""
    return Notice(
        incident=worst.incident,
        time=now,
        tone="failure" if worst.severity == "critical" else "warning",
        title=f"spillover {'update, ' if again else ''}{worst.severity}: {_TITLES[worst.kind]}{extent}",
        body="\n".join(lines),
    )


def inert(text: str) -> str:
    """A channel chooses its own name."""
    plain = "".join(char if char.isprintable() else " " for char in text).translate(_LOOK_ALIKES)
    return re.sub(r"(?<=\w)\.(?=[^\W\d])", "․", plain.replace("://", ":⧸⧸"))
