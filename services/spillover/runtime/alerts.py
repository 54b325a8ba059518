"""Alerts for a live system: decided after each tick, kept in the store, and sent on."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import cache

import sqlalchemy as sa
from msgspec.structs import replace

from spillover.alerting.calendar import BASELINE, days
from spillover.alerting.hits import Hit
from spillover.alerting.incidents import Episode
from spillover.alerting.ledger import Ledger
from spillover.alerting.news import Memory, news
from spillover.alerting.notices import gravity, notice
from spillover.alerting.surge.baseline import FEWEST
from spillover.alerting.surge.scales import REACH
from spillover.frames import Analysis
from spillover.presentation.health import Health
from spillover.records import Alert, ConstructModel, Network, Record, Triage
from spillover.runtime.clock import Clock
from spillover.runtime.detection import Baselines, between, detect, learn_all
from spillover.runtime.notify import Notifier
from spillover.runtime.recent import Recent
from spillover.runtime.watchman import Watchman
from spillover.settings import Settings
from spillover.store import Store, alerts, documents
from spillover.store import messages as stored

LATE = timedelta(hours=24)
"""Each step looks at this much again, for messages that came late."""
FRESH = timedelta(hours=1)
"""An event that was over this long before it was found is history."""
HOLD_SECONDS = 120
"""A new alert stays open this long, even if it is already over, so that Prometheus sees it."""
_RELEARN_SECONDS = 3600
"""Edits and rescoring change a baseline's scores without changing their number."""


class AlertState(Record, frozen=True, kw_only=True):
    """Written together with the alerts and notices that it accounts for."""

    reached: datetime
    constructs: str | None
    constructs_from: datetime | None
    """The past was judged with the constructs of its day, and is not judged again with retrained ones."""
    episodes: tuple[Episode, ...]
    networks: Memory | None
    told: dict[str, tuple[int, int]]
    """The `gravity` of each incident, as last sent."""


class Readiness(Record, frozen=True, kw_only=True):
    surges: bool
    """Whether toxicity had a baseline at the last step."""


def notices(connection: sa.Connection) -> tuple[str, ...]:
    """Why the lack of an alert may not mean calm."""
    readiness = documents.get(connection, Readiness)
    waiting = f"Surge alerts have not begun: they need {FEWEST} scored messages from before midnight UTC."
    return () if readiness and readiness.surges else (waiting,)


class Alerter:
    """One to a store. All that it must remember is in the store, so it can be stopped at any moment."""

    def __init__(
        self, store: Store, settings: Settings, clock: Clock, stopwatch: Callable[[], float] = time.monotonic
    ) -> None:
        self._store = store
        self._settings = settings
        self._clock = clock
        self._stopwatch = stopwatch
        self._began = clock(), stopwatch()
        self._baselines: dict[tuple[object, ...], Baselines] = {}
        self._recent = Recent()
        self._held: dict[str, float] = {}
        self._notifier = Notifier(store, settings.alerts.notify, clock)
        self._watchman = Watchman(store, self._notifier, settings.public_url, stopwatch)

    @property
    def problems(self) -> tuple[str, ...]:
        """The addresses that are failing, in plain words."""
        return self._notifier.problems

    def close(self) -> None:
        """Waits a few seconds for notices that are on their way. Any that are left go after the next start."""
        self._notifier.close()

    def watch(self, health: Health) -> None:
        """Tells of outages. Called every few seconds while the system is live, since an outage brings no tick."""
        if self._settings.alerts.notify and self._settings.alerts.notify_outages:
            self._watchman.step(health, self._clock())

    def step(self, analysis: Analysis, previous: Network | None = None) -> None:
        """Brings the alerts up to this tick. `previous` counts only where no network has been seen before."""
        settings, network = self._settings, analysis.network
        with self._store.reading() as connection:
            if (now := stored.latest_time(connection, network.end)) is None:
                return
            state = self._state(connection, now)
            hits, readiness = self._hits(connection, state, now, analysis)
        memory = state.networks or (news(previous, None, analysis.directory)[1] if previous else None)
        changes, memory = news(network, memory, analysis.directory)
        ledger = Ledger(state.episodes, analysis.outages, analysis.directory)
        ledger.enter([*hits, *changes], settings.alerts.sensitivity, settings.elections, self._live_from())
        known = {episode.alert.id: episode.alert for episode in state.episodes}
        episodes = self._holding(ledger.episodes(now), known)
        reached = max(now, state.reached)
        with self._store.writing() as connection:
            for alert in (episode.alert for episode in episodes):
                if alert != known.get(alert.id):
                    documents.put(connection, alert, alert.id)
            kept = tuple(each for each in episodes if (each.alert.end or reached) >= reached - LATE - REACH)
            told = self._tell(connection, [episode.alert for episode in kept], state.told)
            documents.put(connection, replace(state, reached=reached, episodes=kept, networks=memory, told=told))
            documents.put(connection, readiness)
        self._notifier.send()

    def _state(self, connection: sa.Connection, now: datetime) -> AlertState:
        model = documents.get(connection, ConstructModel)
        version = model.version if model else None
        state = documents.get(connection, AlertState) or AlertState(
            reached=now - BASELINE, constructs=version, constructs_from=None, episodes=(), networks=None, told={}
        )
        if state.constructs == version:
            return state
        return replace(state, constructs=version, constructs_from=state.reached)

    def _hits(
        self, connection: sa.Connection, state: AlertState, now: datetime, analysis: Analysis
    ) -> tuple[list[Hit], Readiness]:
        """Read in one transaction with their baselines, so that both have the same version of the constructs."""
        first = max(state.reached, now - BASELINE) - LATE
        due = list(days(first, now, self._settings.elections))
        # Catching up takes many baselines, which overlap.
        behind = now - state.reached > LATE
        loaded = due[0].start - REACH - BASELINE * behind
        messages = (stored.read if behind else self._recent.read)(connection, loaded, analysis.network.end)
        earlier, self._baselines = self._baselines, {}

        @cache
        def baselines_of(start: datetime, end: datetime) -> Baselines:
            size = stored.count(connection, start) - stored.count(connection, end)
            key = (start, size, state.constructs, analysis.network.models, self._stopwatch() // _RELEARN_SECONDS)
            self._baselines[key] = earlier.get(key) or learn_all(
                between(messages, start, end) if start >= loaded else stored.read(connection, start, end)
            )
            return self._baselines[key]

        hits = (hit for day in due for hit in detect(messages, day, baselines_of, analysis.directory))
        judged = state.constructs_from or first
        kept = [hit for hit in hits if hit.time >= first and (hit.subject.signal == "toxicity" or hit.time > judged)]
        return kept, Readiness(surges=any("toxicity" in baselines_of(*span) for span in due[-1].baselines))

    def _live_from(self) -> datetime:
        """`FRESH` is real time: a replay's clock runs fast, and a tick that takes it hours has not fallen behind."""
        began, now, seconds = self._began[0], self._clock(), self._stopwatch() - self._began[1]
        if seconds <= FRESH.total_seconds():
            return min(began, now - FRESH)
        return now - (now - began) * (FRESH.total_seconds() / seconds)

    def _holding(self, episodes: list[Episode], known: dict[str, Alert]) -> list[Episode]:
        seconds = self._stopwatch()
        self._held = {name: until for name, until in self._held.items() if seconds < until}
        for alert in (episode.alert for episode in episodes):
            if not alert.historical and (alert.id not in known or known[alert.id].historical):
                self._held[alert.id] = seconds + HOLD_SECONDS
        return [
            replace(episode, alert=replace(episode.alert, end=None)) if episode.alert.id in self._held else episode
            for episode in episodes
        ]

    def _tell(
        self, connection: sa.Connection, recent: Sequence[Alert], before: dict[str, tuple[int, int]]
    ) -> dict[str, tuple[int, int]]:
        """Queues a notice of each incident that is new or has grown worse, unless it has been acknowledged."""
        now, incidents = self._clock(), defaultdict(list)
        for alert in alerts.paging(connection, now):
            incidents[alert.incident].append(alert)
        told = {alert.incident: before[alert.incident] for alert in recent if alert.incident in before}
        for incident, members in incidents.items():
            (critical, size), was = gravity(members), told.get(incident, (-1, -1))
            told[incident] = max(critical, was[0]), max(size, was[1])
            triage = documents.get(connection, Triage, incident)
            if told[incident] != was and not (triage and triage.acknowledged):
                again = incident in before
                self._notifier.queue(connection, notice(members, now, self._settings.public_url, again=again))
        return told
