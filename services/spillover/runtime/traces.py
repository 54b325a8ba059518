"""Taking what was erased out of the records that were made from it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

import sqlalchemy as sa
from msgspec.structs import replace

from spillover.alerting.news import Memory
from spillover.alerting.notices import Notice
from spillover.records import Alert, Channel, Coverage, Edge, Mute, Network, Record, Triage
from spillover.runtime.alerts import AlertState
from spillover.store import alerts, documents

R = TypeVar("R", bound=Record)
V = TypeVar("V")


@dataclass(frozen=True)
class Gone:
    channels: Collection[str] = frozenset()
    messages: Collection[tuple[str, str]] = frozenset()
    """As (channel, id)."""

    def _spares(self, *channels: str) -> bool:
        return not any(channel in self.channels for channel in channels)

    def network(self, network: Network) -> Network:
        """The others' figures stay as they were estimated."""
        return replace(
            network,
            leads=tuple(self._edge(lead) for lead in network.leads if self._spares(lead.source, lead.target)),
            channels=tuple(channel for channel in network.channels if self._spares(channel.channel)),
            relays=tuple(relay for relay in network.relays if self._spares(relay.source, relay.target)),
        )

    def _edge(self, edge: Edge) -> Edge:
        kept = (
            pair
            for pair in edge.evidence
            if (edge.source, pair.source_id) not in self.messages and (edge.target, pair.target_id) not in self.messages
        )
        return replace(edge, evidence=tuple(kept))

    def alert(self, alert: Alert) -> Alert | None:
        """None if its sentence names an erased channel."""
        named = (alert.channel, *alert.others) if alert.kind == "edge" else (alert.channel,)
        if alert.scope == "channel" and not self._spares(*named):
            return None
        evidence = (key for key in alert.evidence if self._spares(key[0]) and key not in self.messages)
        return replace(alert, others=tuple(filter(self._spares, alert.others)), evidence=tuple(evidence))

    def state(self, state: AlertState) -> AlertState:
        episodes = (replace(episode, alert=alert) for episode in state.episodes if (alert := self.alert(episode.alert)))
        return replace(state, episodes=tuple(episodes), networks=state.networks and self._memory(state.networks))

    def _memory(self, memory: Memory) -> Memory:
        return replace(
            memory,
            seen=tuple(seen for seen in memory.seen if self._spares(seen[0].channel, seen[0].detail)),
            standings=tuple(replace(day, drivers=self._of_others(day.drivers)) for day in memory.standings),
            messages=self._of_others(memory.messages),
        )

    def _of_others(self, values: dict[str, V]) -> dict[str, V]:
        return {name: value for name, value in values.items() if self._spares(name)}


def sweep(connection: sa.Connection, gone: Gone, since: datetime | None = None) -> None:
    """Through every stored record, or only those that can have been written `since`."""
    first_day = f"{since:%Y-%m-%d}" if since else ""
    for name in documents.names(connection, Network):
        if (not name or name >= first_day) and (network := documents.get(connection, Network, name)):
            _revise(connection, network, gone.network(network), name)
    if state := documents.get(connection, AlertState):
        _revise(connection, state, gone.state(state), "")
    stored = [*alerts.since(connection, since), *alerts.open_alerts(connection)] if since else None
    for alert in documents.every(connection, Alert) if stored is None else stored:
        _revise(connection, alert, kept := gone.alert(alert), alert.id)
        if kept is None:
            _withdraw(connection, alert.incident)
    for channel in gone.channels:
        for kind in (Channel, Coverage, Mute):
            documents.remove(connection, kind, channel)


def _revise(connection: sa.Connection, old: R, new: R | None, name: str) -> None:
    if new is None:
        documents.remove(connection, type(old), name)
    elif new != old:
        documents.put(connection, new, name)


def _withdraw(connection: sa.Connection, incident: str) -> None:
    """A notice that is still waiting quotes the alert, and notes go with an incident's last alert."""
    for name in documents.names(connection, Notice):
        if name.endswith(f"/{incident}"):
            documents.remove(connection, Notice, name)
    if not alerts.of_incident(connection, incident):
        documents.remove(connection, Triage, incident)
