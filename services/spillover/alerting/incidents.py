"""Which alerts are one event."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from spillover.alerting.hits import Subject
from spillover.alerting.surge.scales import SLOW
from spillover.records import Alert, Channel, Record

_TOGETHER = timedelta(minutes=30)
_TOGETHER_SLOWLY = timedelta(hours=3)


class Episode(Record, frozen=True, kw_only=True):
    """An alert, with what it takes to carry it on."""

    subject: Subject
    alert: Alert
    last: datetime
    """Of its hits."""
    calm: timedelta
    strength: float


def incident_of(new: Episode, going: Iterable[Episode], directory: Mapping[str, Channel]) -> str:
    """The oldest incident that it belongs to, among the episodes still going, or else one of its own."""
    return min((other.alert.incident for other in going if _related(new, other, directory)), default=new.alert.id)


def _related(new: Episode, other: Episode, directory: Mapping[str, Channel]) -> bool:
    alert, earlier = new.alert, other.alert
    if new.subject[:3] == other.subject[:3] and alert.scope == "channel":
        return True
    # A burst is news even in the middle of a wider climb that has lasted for days.
    if _tempo(new) != _tempo(other):
        return False
    if alert.start - earlier.start <= (_TOGETHER_SLOWLY if _tempo(new) == SLOW else _TOGETHER):
        return True
    if earlier.scope == "platform":
        return True
    group = known.group if (known := directory.get(alert.channel)) else None
    if earlier.scope == "group" and earlier.channel == group:
        return True
    return not {alert.channel, *alert.others}.isdisjoint((earlier.channel, *earlier.others))


def _tempo(episode: Episode) -> str:
    kind, detail = episode.subject.kind, episode.subject.detail
    return "network" if kind in ("edge", "influence") else SLOW if (kind, detail) == ("surge", SLOW) else "sudden"
