"""What is new in a network, given those before it."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from spillover.alerting.edge import edges
from spillover.alerting.hits import Hit, Subject
from spillover.alerting.influence import Standing, jumps, standing
from spillover.records import Channel, Network, Record

_FORGOTTEN = timedelta(days=14)
"""An edge that comes back sooner is not new: one near the threshold comes and goes."""
_WEEK = timedelta(days=7)
_BACKFILLED = 1.2
"""A channel whose messages grew by this factor between two networks was given its past."""


class Memory(Record, frozen=True, kw_only=True):
    """Of the networks that one method made from one model's scores."""

    made_by: tuple[str, ...]
    seen: tuple[tuple[Subject, datetime], ...]
    standings: tuple[Standing, ...]
    """At most one a day, from a week ago on."""
    messages: dict[str, int]


def news(network: Network, memory: Memory | None, directory: Mapping[str, Channel]) -> tuple[list[Hit], Memory | None]:
    """The first network, and the first after a change of method or model, is only remembered."""
    if any(lead.q_value is None for lead in network.leads):
        # A method without false-discovery control finds edges in noise.
        return [], None
    made_by = (network.method, network.signal, *network.models)
    past = memory if memory and memory.made_by == made_by else None
    standings = _standings(past.standings if past else (), network)
    hits = [*edges(network, directory), *jumps(network, standings[0], directory)]
    seen = dict(past.seen if past else ())
    messages = {channel.channel: channel.scored for channel in network.channels}
    fresh = [_marked(hit, past.messages, messages) for hit in hits if hit.subject not in seen] if past else []
    seen = {subject: time for subject, time in seen.items() if network.end - time < _FORGOTTEN}
    seen |= {hit.subject: network.end for hit in hits}
    return fresh, Memory(made_by=made_by, seen=tuple(seen.items()), standings=standings, messages=messages)


def _standings(earlier: tuple[Standing, ...], network: Network) -> tuple[Standing, ...]:
    old = sum(network.end - each.time >= _WEEK for each in earlier)
    kept = earlier[max(old - 1, 0) :]
    return kept if kept and network.end - kept[-1].time < timedelta(days=1) else (*kept, standing(network))


def _marked(hit: Hit, before: Mapping[str, int], now: Mapping[str, int]) -> Hit:
    channels = (hit.subject.channel, *hit.account().others)
    return replace(hit, backfill=any(now.get(name, 0) > _BACKFILLED * before.get(name, 0) for name in channels))
