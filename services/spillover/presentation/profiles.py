"""All that the console knows of one channel, pair of channels or construct."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl
from fastapi import HTTPException

from spillover.presentation.desk import Words
from spillover.presentation.incidents import Incident, incidents
from spillover.presentation.visit import Shown, Timeline, Visit
from spillover.records import Channel, ChannelMeasures, Edge, Relay

PAGE = 20
"""Messages."""
INCIDENT_DAYS = 30
_PAIR_SPAN = timedelta(days=3)
_LEAST_WORDS = 4
"""A text of a word or two is near a construct only because it is little more than its word."""


@dataclass(frozen=True)
class ChannelProfile:
    channel: str
    label: str
    about: Channel | None
    measures: ChannelMeasures | None
    """None if it has no message in the network's span."""
    muted_until: datetime | None
    leads: list[Edge]
    relays: list[Relay]
    incidents: list[Incident]
    timeline: Timeline


def channel_profile(visit: Visit, channel: str) -> ChannelProfile:
    snapshot = visit.snapshot
    digest, network = snapshot.digest, snapshot.digest.network
    relays = [relay for relay in network.relays if channel in (relay.source, relay.target)]
    known = relays or channel in digest.channels or channel in visit.names.directory
    if not known and visit.desk.latest(channel, None, 1).is_empty():
        raise HTTPException(404, "No channel has that id. It may have been erased.")
    return ChannelProfile(
        channel=channel,
        label=visit.names.label(channel),
        about=visit.names.directory.get(channel),
        measures=digest.channels.get(channel),
        muted_until=visit.mutes.get(channel),
        leads=[lead for lead in network.leads if channel in (lead.source, lead.target)],
        relays=relays,
        incidents=[incident for incident in incidents(visit, INCIDENT_DAYS) if channel in incident.channels],
        timeline=snapshot.once(("channel", channel), lambda: visit.timeline(network.start, network.end, [channel])),
    )


def channel_messages(visit: Visit, channel: str, order: str, before: datetime | None, before_id: str) -> list[Shown]:
    if order == "toxic":
        return _most_toxic(visit, channel)
    found = visit.desk.latest(channel, (before, before_id) if before else None, PAGE)
    return [visit.shown(row, "toxicity") for row in found.to_dicts()]


def _most_toxic(visit: Visit, channel: str) -> list[Shown]:
    """In the network's span."""

    def ids() -> list[str]:
        messages = visit.snapshot.digest.analysis.messages.lazy()
        own = messages.filter(pl.col("channel") == channel).select("id", "toxicity").collect().drop_nulls()
        return own.sort("toxicity", descending=True).head(PAGE)["id"].to_list()

    found = visit.cited([(channel, id) for id in visit.snapshot.once(("toxic", channel), ids)], "toxicity")
    return [message for message in found if message.time]


@dataclass(frozen=True)
class EdgeProfile:
    source: str
    target: str
    edge: Edge | None
    """None if the pair is neither an edge nor a lead."""
    relay: Relay | None
    pairs: list[tuple[Shown, Shown]]
    """Weightiest first."""
    incidents: list[Incident]
    timeline: Timeline


def edge_profile(visit: Visit, source: str, target: str, day: str | None) -> EdgeProfile:
    snapshot = visit.of_day(day)
    digest, network, ends = snapshot.digest, snapshot.digest.network, (source, target)
    edge = next((lead for lead in network.leads if (lead.source, lead.target) == ends), None)
    if source == target or not (ends in digest.relays or set(ends) <= set(digest.channels)):
        raise HTTPException(404, "Those are not two channels of this network. One may have been erased.")
    weightiest = sorted(edge.evidence if edge else (), key=lambda pair: -pair.weight)
    keys = [((source, pair.source_id), (target, pair.target_id)) for pair in weightiest]
    shown = visit.cited([key for pair in keys for key in pair], network.signal)
    start = max(network.start, network.end - _PAIR_SPAN)
    return EdgeProfile(
        source=source,
        target=target,
        edge=edge,
        relay=digest.relays.get(ends),
        pairs=list(zip(shown[::2], shown[1::2], strict=True)),
        incidents=[
            incident
            for incident in incidents(visit, INCIDENT_DAYS)
            if any(alert.kind == "edge" and (alert.channel, *alert.others) == ends for alert in incident.alerts)
        ],
        timeline=snapshot.once(("edge", *ends), lambda: visit.timeline(start, network.end, ends)),
    )


@dataclass(frozen=True)
class ConstructProfile:
    name: str
    words: Words | None
    """None where this process does not have the word vectors."""
    messages: list[Shown]


def construct_profile(visit: Visit, name: str) -> ConstructProfile:
    digest = visit.snapshot.digest
    if name not in digest.constructs:
        raise HTTPException(404, "No construct of that name has scores.")

    def keys() -> list[tuple[str, str]]:
        messages = digest.analysis.messages
        scores = messages[name]
        high = scores >= scores.top_k(25 * PAGE).min()
        best = messages.select("channel", "id", "text", name)[high.arg_true()].sort(name, descending=True)
        worded = best.filter(pl.col("text").str.count_matches(r"\S+") >= _LEAST_WORDS)
        return worded.unique("text", keep="first", maintain_order=True).head(PAGE).select("channel", "id").rows()

    top = visit.cited(visit.snapshot.once(("construct", name), keys), name)
    words = visit.desk.words().get(name)
    return ConstructProfile(name, words, [each for each in top if each.text])
