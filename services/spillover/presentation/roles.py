"""The paper's influencer–follower plot, and the network's communities."""

from collections import defaultdict
from dataclasses import dataclass

from spillover.presentation.digest import Digest
from spillover.presentation.drawing import channel_markers, heat_axis
from spillover.presentation.page import MUTED, Figure
from spillover.records import ChannelMeasures

_NAMED = 15


@dataclass(frozen=True)
class Community:
    number: int
    members: list[ChannelMeasures]
    """Most influential first."""
    edges: int
    """Between its members."""

    @property
    def toxicity(self) -> float | None:
        scored = sum(member.scored for member in self.members)
        return sum((member.toxicity or 0) * member.scored for member in self.members) / scored if scored else None


def communities(digest: Digest) -> list[Community]:
    """Largest first."""
    members, inner = defaultdict(list), defaultdict[int | None, int](int)
    for channel in sorted(digest.network.channels, key=lambda channel: -(channel.influence or 0)):
        if channel.community is not None:
            members[channel.community].append(channel)
    for edge in digest.edges:
        source, target = (digest.channels[name].community for name in (edge.source, edge.target))
        inner[source] += source == target
    found = (Community(number, channels, inner[number]) for number, channels in members.items())
    return sorted(found, key=lambda community: (-len(community.members), community.number))


def placed(digest: Digest) -> list[ChannelMeasures]:
    """The channels with an edge, strongest first. One that could not be tested has no known place as a follower."""
    known = (channel for channel in digest.network.channels if channel.in_strength is not None)
    connected = (channel for channel in known if channel.in_strength or channel.out_strength)
    return sorted(connected, key=lambda channel: -max(channel.in_strength or 0, channel.out_strength or 0))


def role_figure(digest: Digest) -> Figure:
    channels = placed(digest)
    points = [(channel.in_strength or 0, channel.out_strength or 0) for channel in channels]
    most = max(map(max, points))
    markers = channel_markers(digest, channels, {channel.channel for channel in channels[:_NAMED]}, (9, 14))
    markers |= {"x": [x for x, _ in points], "y": [y for _, y in points], "textposition": "top right"}
    axis = {"range": [-0.07 * most, 1.25 * most], "nticks": 5, "exponentformat": "none"}
    corner = {"xref": "paper", "yref": "paper", "showarrow": False}
    layout = {
        "height": 380,
        "xaxis": {**axis, "title": {"text": "Strength of the edges in"}},
        "yaxis": {**axis, "title": {"text": "Strength of the edges out"}},
        "shapes": [
            {
                "type": "line",
                "x0": 0,
                "y0": 0,
                "x1": 2 * most,
                "y1": 2 * most,
                "line": {"color": MUTED, "dash": "dot", "width": 1},
            }
        ],
        "annotations": [
            {**corner, "text": "Influencers", "x": 0.4, "y": 1},
            {**corner, "text": "Followers", "x": 1, "y": 0.4},
        ],
        "coloraxis": heat_axis(digest.channels.values()) | {"showscale": False},
        "showlegend": False,
        "hovermode": "closest",
    }
    return {"data": [markers], "layout": layout}
