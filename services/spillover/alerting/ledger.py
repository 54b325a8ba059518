"""From hits to alerts and incidents. A hit offered again changes nothing, so any time can be looked at twice."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from statistics import median_low

import polars as pl
from msgspec.structs import replace

from spillover.alerting.calendar import BASELINE, sensitivity_at
from spillover.alerting.hits import SENSITIVITIES, Hit, Subject
from spillover.alerting.incidents import Episode, incident_of
from spillover.alerting.surge.scales import SLOT, SLOW, SUDDEN
from spillover.records import Alert, Channel
from spillover.settings import Election, Sensitivity

_SECOND = timedelta(seconds=1)
_NEVER = datetime.min.replace(tzinfo=UTC)


class Ledger:
    """The episodes so far. `outages` are `OUTAGES`."""

    def __init__(self, episodes: Iterable[Episode], outages: pl.DataFrame, directory: Mapping[str, Channel]) -> None:
        self._directory = directory
        self._episodes: dict[Subject, list[Episode]] = defaultdict(list)
        for episode in episodes:
            self._episodes[episode.subject].append(episode)
        self._outages: dict[str, list[tuple[datetime, datetime]]] = defaultdict(list)
        for channel, start, end in outages.select("channel", "start", "end").sort("start").rows():
            self._outages[channel].append((start, end))

    def enter(
        self, hits: Iterable[Hit], usual: Sensitivity, elections: Sequence[Election], live_from: datetime = _NEVER
    ) -> None:
        """An alert is historical for as long as all of its hits are earlier than `live_from`."""
        # Hits come in order of time, so a subject's leading episodes that have ended need not be looked at again.
        ended: Counter[Subject] = Counter()
        lively = set(self._episodes)
        for hit in sorted(hits, key=lambda hit: (hit.time, hit.subject)):
            if SENSITIVITIES.index(hit.needs) > SENSITIVITIES.index(sensitivity_at(hit.time, usual, elections)):
                continue
            historical = hit.backfill or hit.time < live_from
            episodes = self._episodes[hit.subject]
            for place in range(ended[hit.subject], len(episodes)):
                episode, end = episodes[place], self._end(episodes[place])
                if episode.alert.start - hit.calm <= hit.time <= end:
                    episodes[place] = _continued(episode, hit, historical)
                    break
                ended[hit.subject] += place == ended[hit.subject] and end + _SECOND < hit.time
            else:
                if not self._is_echo(hit):
                    earlier = [each for subject in lively for each in self._episodes[subject][ended[subject] :]]
                    recent = [each for each in earlier if hit.time - _SECOND <= each.last + each.calm]
                    lively = {each.subject for each in recent}
                    episodes.append(self._opened(hit, historical, recent))
            lively.add(hit.subject)

    def episodes(self, now: datetime) -> list[Episode]:
        """Oldest first, each with its end if that has come by this event time."""
        ends = ((episode, self._end(episode)) for episodes in self._episodes.values() for episode in episodes)
        closed = (replace(each, alert=replace(each.alert, end=end if end <= now else None)) for each, end in ends)
        return sorted(closed, key=lambda episode: (episode.alert.start, episode.alert.id))

    def _end(self, episode: Episode) -> datetime:
        """When it will have been calm for long enough, in half of its channels, while they were being collected."""
        alert = episode.alert
        if alert.end or alert.kind in ("edge", "influence"):
            return alert.end or episode.last + episode.calm
        if not self._outages:
            return episode.last + episode.calm
        ends = []
        for channel in alert.others or (alert.channel,):
            calm_from = episode.last
            for start, end in self._outages.get(channel, ()):
                if start < calm_from + episode.calm:
                    calm_from += max(end - max(start, episode.last), timedelta(0))
            ends.append(calm_from + episode.calm)
        # A channel that is no longer watched is in an outage for ever.
        return min(median_low(ends), episode.last + BASELINE / 2)

    def _is_echo(self, hit: Hit) -> bool:
        """A sudden surge that gives more than one sample also fills the longer windows that follow it."""
        if (hit.subject.kind, hit.subject.detail) != ("surge", SLOW):
            return False
        sudden = self._episodes.get(hit.subject._replace(detail=SUDDEN), ())
        during = (each for each in reversed(sudden) if hit.onset <= each.last and each.alert.onset <= hit.time)
        return any(each.alert.others or each.last - each.alert.start > SLOT for each in during)

    def _opened(self, hit: Hit, historical: bool, recent: Iterable[Episode]) -> Episode:
        kind, scope, channel, signal, _ = hit.subject
        start = (hit.time.replace(microsecond=0) + _SECOND * (kind in ("surge", "relay"))).astimezone(UTC)
        name = f"{start:%Y%m%dT%H%M}-{sha256(repr(tuple(hit.subject)).encode()).hexdigest()[:8]}"
        alert = Alert(
            id=name,
            incident=name,
            kind=kind,
            scope=scope,
            channel=channel,
            signal=signal,
            onset=hit.onset,
            start=start,
            end=None,
            historical=historical,
            **hit.account()._asdict(),
        )
        new = Episode(subject=hit.subject, alert=alert, last=hit.time, calm=hit.calm, strength=hit.strength)
        going = [episode for episode in recent if episode.alert.start <= start <= episode.last + episode.calm]
        return replace(new, alert=replace(alert, incident=incident_of(new, going, self._directory)))


def _continued(episode: Episode, hit: Hit, historical: bool) -> Episode:
    alert = episode.alert
    if hit.time < alert.start - _SECOND:
        return episode
    if hit.time > episode.last:
        alert = replace(alert, end=None, historical=alert.historical and historical)
    if hit.strength > episode.strength:
        account = hit.account()
        if alert.severity == "warning" or account.severity == "critical":
            alert = replace(alert, **account._asdict())
    return replace(episode, alert=alert, last=max(episode.last, hit.time), strength=max(episode.strength, hit.strength))
