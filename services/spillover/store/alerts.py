"""Alerts, each kept under its id. Every list is oldest first."""

from datetime import UTC, datetime

import msgspec
import sqlalchemy as sa

from spillover.records import Alert, Mute
from spillover.store import documents, tables


def open_alerts(connection: sa.Connection) -> list[Alert]:
    return _having(connection, "end", None)


def paging(connection: sa.Connection, now: datetime) -> list[Alert]:
    """The open alerts that somebody should hear of: neither historical nor muted."""
    silenced = muted(connection, now)
    return [alert for alert in open_alerts(connection) if not alert.historical and alert.channel not in silenced]


def muted(connection: sa.Connection, now: datetime) -> set[str]:
    return {mute.channel for mute in documents.every(connection, Mute) if mute.until > now}


def since(connection: sa.Connection, time: datetime) -> list[Alert]:
    """Those raised at or after this time."""
    minute = f"{time.astimezone(UTC):%Y%m%dT%H%M}"
    return [alert for alert in documents.every(connection, Alert, minute) if alert.start >= time]


def of_incident(connection: sa.Connection, incident: str) -> list[Alert]:
    return _having(connection, "incident", incident)


def _having(connection: sa.Connection, field: str, value: str | None) -> list[Alert]:
    """Narrowed in the database, so that years of alerts are not decoded on every scrape."""
    member = msgspec.json.encode({field: value}).decode()[1:-1]
    row = tables.documents.c
    query = sa.select(row.body).where(row.kind == Alert.__name__, row.body.contains(member, autoescape=True))
    found = (msgspec.json.decode(body, type=Alert) for body in connection.scalars(query.order_by(row.name)))
    return [alert for alert in found if getattr(alert, field) == value]
