"""The console over a store."""

import dataclasses
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from threading import Lock

import polars as pl
import sqlalchemy as sa
from fastapi import FastAPI
from msgspec.structs import replace

from spillover.errors import SpilloverError
from spillover.frames import Analysis
from spillover.presentation.console import LiveView, create_app
from spillover.presentation.desk import Words
from spillover.records import Alert, ConstructModel, Mute, Network, Note, Status, Triage
from spillover.runtime.retraining import LiveConstructs
from spillover.runtime.traces import Gone
from spillover.scoring.constructs.neighbours import nearest_words
from spillover.settings import Settings
from spillover.store import Store, alerts, browse, changes, channels, documents
from spillover.windowing.outages import outages

_NEAREST = 20


def console(view: LiveView, store: Store, settings: Settings) -> FastAPI:
    return create_app(_Forgetful(view, store), StoreDesk(store, settings), settings)


class _Forgetful:
    """A view without the channels that were erased, which its network may name until the next estimate."""

    def __init__(self, view: LiveView, store: Store) -> None:
        self._view = view
        self._store = store
        self._lock = Lock()
        self._forgotten: frozenset[str] = frozenset()
        self._last: tuple[Analysis, frozenset[str], Analysis] | None = None

    def status(self) -> Status:
        return self._view.status()

    def analysis(self) -> Analysis | None:
        # `status` reports a store that is down.
        with suppress(SpilloverError), self._store.reading() as connection:
            self._forgotten = browse.forgotten(connection)
        with self._lock:
            analysis, forgotten = self._view.analysis(), self._forgotten
            if analysis is None or not forgotten:
                self._last = None
                return analysis
            if self._last is None or self._last[0] is not analysis or self._last[1] != forgotten:
                self._last = analysis, forgotten, _without(analysis, forgotten)
            return self._last[2]


def _without(analysis: Analysis, forgotten: frozenset[str]) -> Analysis:
    others = ~pl.col("channel").is_in(forgotten)
    named = any(channel.channel in forgotten for channel in analysis.network.channels)
    return dataclasses.replace(
        analysis,
        network=Gone(forgotten).network(analysis.network),
        messages=analysis.messages.filter(others) if named else analysis.messages,
        directory={name: channel for name, channel in analysis.directory.items() if name not in forgotten},
        outages=analysis.outages.filter(others),
    )


class StoreDesk:
    """A `Desk`."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._words = lru_cache(1)(self._read_words)

    def alerts(self, since: datetime) -> list[Alert]:
        with self._store.reading() as connection:
            wanted = {alert.incident for alert in (*alerts.open_alerts(connection), *alerts.since(connection, since))}
            # An incident's id is that of its first alert, and ids sort by time, to the minute.
            later = documents.every(connection, Alert, min(wanted).partition("-")[0]) if wanted else []
        return [alert for alert in later if alert.incident in wanted]

    def alert(self, id: str) -> Alert | None:
        with self._store.reading() as connection:
            return documents.get(connection, Alert, id)

    def incident(self, id: str) -> list[Alert]:
        with self._store.reading() as connection:
            return alerts.of_incident(connection, id)

    def triage(self, incidents: Iterable[str]) -> dict[str, Triage]:
        wanted = set(incidents)
        with self._store.reading() as connection:
            found = documents.every(connection, Triage, min(wanted)) if wanted else []
        return {triage.incident: triage for triage in found if triage.incident in wanted}

    def acknowledge(self, incident: str, time: datetime | None) -> None:
        with self._store.writing() as connection:
            triage = _triage(connection, incident)
            documents.put(connection, replace(triage, acknowledged=time and (triage.acknowledged or time)), incident)

    def note(self, incident: str, note: Note) -> None:
        with self._store.writing() as connection:
            triage = _triage(connection, incident)
            documents.put(connection, replace(triage, notes=(*triage.notes, note)), incident)

    def mutes(self) -> list[Mute]:
        with self._store.reading() as connection:
            return documents.every(connection, Mute)

    def mute(self, mute: Mute) -> None:
        with self._store.writing() as connection:
            documents.put(connection, mute, mute.channel)

    def unmute(self, channel: str) -> None:
        with self._store.writing() as connection:
            documents.remove(connection, Mute, channel)

    def days(self) -> list[str]:
        with self._store.reading() as connection:
            return [name for name in documents.names(connection, Network) if name]

    def network(self, day: str) -> Network | None:
        with self._store.reading() as connection:
            network = documents.get(connection, Network, day)
            return network and Gone(browse.forgotten(connection)).network(network)

    def cited(self, keys: Sequence[tuple[str, str]]) -> pl.DataFrame:
        with self._store.reading() as connection:
            return browse.cited(connection, keys)

    def latest(self, channel: str, before: tuple[datetime, str] | None, count: int) -> pl.DataFrame:
        with self._store.reading() as connection:
            return browse.latest(connection, channel, before, count)

    def between(self, start: datetime, end: datetime, channels: Sequence[str], platform: str | None) -> pl.DataFrame:
        with self._store.reading() as connection:
            return browse.between(connection, start, end, channels, platform)

    def outages(self, start: datetime, end: datetime) -> pl.DataFrame:
        with self._store.reading() as connection:
            return outages(channels.coverage(connection), start, end)

    def erasures(self) -> int:
        with self._store.reading() as connection:
            return changes.last_erasure(connection, datetime(1900, 1, 1, tzinfo=UTC))

    def words(self) -> dict[str, Words]:
        with self._store.reading() as connection:
            model = documents.get(connection, ConstructModel)
        return self._words(model)

    def _read_words(self, model: ConstructModel | None) -> dict[str, Words]:
        if (scorer := LiveConstructs(self._settings).shown(model)) is None:
            return {}
        near = {construct: nearest_words(scorer.space, construct).head(_NEAREST) for construct in scorer.constructs}
        return {each.name: Words(str(each), words.select("word", "cosine").rows()) for each, words in near.items()}


def _triage(connection: sa.Connection, incident: str) -> Triage:
    return documents.get(connection, Triage, incident) or Triage(incident=incident)
