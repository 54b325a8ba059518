"""Alerts, grouped into incidents, as an operator sees them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import zip_longest
from typing import Literal

from fastapi import HTTPException

from spillover.presentation.bands import Band
from spillover.presentation.names import Names
from spillover.presentation.visit import Shown, Timeline, Visit
from spillover.records import Alert, Note, Triage

State = Literal["open", "acknowledged", "muted", "historical", "ended"]

_SCOPES = ("platform", "group", "channel")
_MOST_MESSAGES = 40
_BEFORE, _AFTER, _LONGEST = timedelta(hours=6), timedelta(hours=3), timedelta(days=2)
"""A chart's margins around an event, and the most of the event that it shows."""


def title(alert: Alert, names: Names) -> str:
    name = names.subject(alert.scope, alert.channel)
    return {
        "surge": f"Surge of {alert.signal.replace('_', ' ')} in {name}",
        "edge": f"New edge: {name} → {', '.join(map(names.label, alert.others[:1]))}",
        "influence": f"Jump in the influence of {name}",
        "relay": f"Toxic text relayed from {name}",
    }[alert.kind]


def involved(alerts: Sequence[Alert]) -> list[str]:
    """The channels that the alerts name, their own first."""
    own = (alert.channel for alert in alerts if alert.scope == "channel")
    return list(dict.fromkeys([*own, *(name for alert in alerts for name in alert.others)]))


def subjects(alerts: Sequence[Alert]) -> list[tuple[str, str]]:
    """What can be muted, as (scope, name)."""
    return list(dict.fromkeys((alert.scope, alert.channel) for alert in gravest_first(alerts)))


def gravest_first(alerts: Sequence[Alert]) -> list[Alert]:
    return sorted(alerts, key=lambda alert: (alert.severity != "critical", _SCOPES.index(alert.scope), alert.start))


@dataclass(frozen=True)
class Incident:
    id: str
    title: str
    reason: str
    severity: str
    state: State
    """Only an `open` one still waits for somebody."""
    start: datetime
    end: datetime | None
    acknowledged: datetime | None
    notes: tuple[Note, ...]
    channels: list[str]
    alerts: list[Alert]


def _incident(alerts: list[Alert], triage: Triage | None, visit: Visit) -> Incident:
    lead, going = gravest_first(alerts)[0], [alert for alert in alerts if alert.end is None]
    acknowledged = triage.acknowledged if triage else None
    live = [alert for alert in going if not alert.historical]
    state: State
    if not live:
        state = "historical" if going else "ended"
    elif acknowledged:
        state = "acknowledged"
    else:
        state = "muted" if all(alert.channel in visit.mutes for alert in live) else "open"
    return Incident(
        id=lead.incident,
        title=title(lead, visit.names),
        reason=lead.reason,
        severity=lead.severity,
        state=state,
        start=min(alert.start for alert in alerts),
        end=None if going else max(alert.end for alert in alerts if alert.end),
        acknowledged=acknowledged,
        notes=triage.notes if triage else (),
        channels=involved(alerts),
        alerts=alerts,
    )


def incidents(visit: Visit, days: float) -> list[Incident]:
    """The open ones, those that wait for somebody first; then those raised in the last `days`. Newest first."""
    grouped = defaultdict(list)
    for alert in visit.desk.alerts(visit.now - timedelta(days=days)):
        grouped[alert.incident].append(alert)
    triage = visit.desk.triage(grouped)
    found = (_incident(alerts, triage.get(id), visit) for id, alerts in grouped.items())
    return sorted(found, key=_urgency, reverse=True)


def _urgency(incident: Incident) -> tuple[bool, bool, bool, datetime]:
    going = incident.end is None
    return going, incident.state == "open", going and incident.severity == "critical", incident.start


def find_incident(visit: Visit, id: str) -> Incident:
    if not (alerts := visit.desk.incident(id)):
        raise HTTPException(404, "There is no such incident. It may have been about a channel that was erased.")
    return _incident(alerts, visit.desk.triage([id]).get(id), visit)


@dataclass(frozen=True)
class Case:
    """An incident, or one of its alerts, with the evidence."""

    title: str
    incident: Incident
    alert: Alert | None
    timeline: Timeline
    messages: list[Shown]


def incident_case(visit: Visit, id: str) -> Case:
    incident = find_incident(visit, id)
    return Case(incident.title, incident, None, _timeline(visit, incident.alerts), _evidence(visit, incident.alerts))


def alert_case(visit: Visit, id: str) -> Case:
    if (alert := visit.desk.alert(id)) is None:
        raise HTTPException(404, "There is no such alert. It may have been about a channel that was erased.")
    incident = find_incident(visit, alert.incident)
    return Case(title(alert, visit.names), incident, alert, _timeline(visit, [alert]), _evidence(visit, [alert]))


def _evidence(visit: Visit, alerts: Sequence[Alert]) -> list[Shown]:
    """Each alert's first message before any alert's second, so that fifty channels are not drowned by one."""
    ranked = gravest_first(alerts)
    turns = zip_longest(*(alert.evidence for alert in ranked))
    keys = list(dict.fromkeys(key for turn in turns for key in turn if key))
    found = visit.cited(keys[:_MOST_MESSAGES], ranked[0].signal)
    return sorted(found, key=lambda message: message.text is None)


def _timeline(visit: Visit, alerts: Sequence[Alert]) -> Timeline:
    raised = min(alert.start for alert in alerts)
    onset = max(min(alert.onset for alert in alerts), raised - _LONGEST)
    ended = max(alert.end or max(visit.now, alert.start) for alert in alerts)
    end = min(min(ended, raised + _LONGEST) + _AFTER, max(visit.now, raised))
    scopes = {scope: {alert.channel for alert in alerts if alert.scope == scope} for scope in _SCOPES}
    members = (name for name, channel in visit.names.directory.items() if channel.group in scopes["group"])
    channels = list(dict.fromkeys([*involved(alerts), *members]))
    band = Band("alert", "Alert" if len(alerts) == 1 else "Incident", onset, ended)
    return visit.timeline(onset - _BEFORE, end, channels, min(scopes["platform"], default=None), [band])
