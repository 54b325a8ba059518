"""A channel that drives markedly more than it did a week before."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import partial

from spillover.alerting.edge import CALM
from spillover.alerting.hits import Account, Hit, Subject, lowest_met, shown
from spillover.records import Channel, Network, Record
from spillover.settings import Sensitivity

BARS: dict[Sensitivity, float] = {"low": 3, "normal": 2, "high": 2}
"""Edges gained. PageRank is a share, so alone it would jump whenever another channel lost its edges."""
_GROWTH = 1.5
"""Of the channel's influence, or of its edges where it already held most of the influence."""


class Standing(Record, frozen=True, kw_only=True):
    """The channels that drove any other at one time."""

    time: datetime
    drivers: dict[str, tuple[float, int]]
    """Influence, and edges out."""


def standing(network: Network) -> Standing:
    drivers = {each.channel: (each.influence or 0.0, each.out_degree) for each in network.channels if each.out_degree}
    return Standing(time=network.end, drivers=drivers)


def jumps(network: Network, before: Standing, directory: Mapping[str, Channel]) -> Iterator[Hit]:
    for channel, (influence, degree) in standing(network).drivers.items():
        old_influence, old_degree = before.drivers.get(channel, (0.0, 0))
        grew = influence >= _GROWTH * old_influence or (influence >= old_influence and degree >= _GROWTH * old_degree)
        if grew and (needs := lowest_met(degree - old_degree, BARS)):
            account = partial(
                Account,
                reason=(
                    f"{shown(channel, directory)} now drives {degree} channels, against {old_degree} on "
                    f"{before.time:%Y-%m-%d}, and holds {influence:.0%} of the network's influence."
                ),
                others=tuple(edge.target for edge in network.edges if edge.source == channel),
                value=influence,
                baseline=old_influence if old_degree else None,
            )
            subject = Subject("influence", "channel", channel, network.signal)
            yield Hit(subject, network.end, network.end, CALM, needs, 0, account)
