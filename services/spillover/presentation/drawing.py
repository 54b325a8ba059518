"""The network as the paper draws it: size is influence, colour toxicity, and shape tells a chat from a channel."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from spillover.presentation import wording
from spillover.presentation.digest import Digest
from spillover.presentation.names import Names
from spillover.presentation.page import HEAT, INK, MUTED, PALETTE, Figure, label
from spillover.presentation.placement import Places, place
from spillover.records import TOXIC_ABOVE, ChannelMeasures, Edge, Relay

Layer = Literal["edges", "leads", "relays"]

MOST_EDGES, MOST_CHANNELS = 400, 250
"""More could not be told apart on a screen."""
MOST_OTHERS = 10
"""Of the relays, and of the leads. Beside edges, half as many leads are drawn."""
_CROWDED = 25
"""From this many edges on, the other layers add no channel to the drawing, and start switched off."""
_ALL_NAMED_UP_TO, _NAMED = 60, 30
_PULL = {"edges": 1.0, "leads": 0.6, "relays": 0.6}
_BEND = {"edges": 0.08, "leads": 0.08, "relays": 0.22}
_SHAPES = {"chat": "diamond", "channel": "square", None: "circle"}
_NO_COMMUNITY = "#c3c9d2"
STROKES = {
    "edges": {"color": INK, "dash": "solid"},
    "opposed": {"color": PALETTE[1], "dash": "solid"},
    "leads": {"color": MUTED, "dash": "6px,4px"},
    "relays": {"color": PALETTE[0], "dash": "2px,3px"},
}


@dataclass(frozen=True)
class _Link:
    source: str
    target: str
    layer: Layer
    stroke: str
    width: float
    hover: str
    address: str


@dataclass(frozen=True)
class Drawing:
    digest: Digest
    previous: Places | None = None
    """Where the channels were in the last drawing that the reader saw."""
    by_community: bool = False
    """Whether that gives the colour, in place of toxicity."""

    @property
    def crowded(self) -> bool:
        return len(self.digest.edges) >= _CROWDED

    @cached_property
    def _links(self) -> list[_Link]:
        edges, names = _fitting(self.digest.edges), self.digest.names
        connected = {name for edge in edges for name in (edge.source, edge.target)}
        allowed = connected if self.crowded else set(self.digest.channels)
        leads = (lead for lead in self.digest.leads if {lead.source, lead.target} <= allowed)
        relays = (relay for relay in self.digest.network.relays if {relay.source, relay.target} <= allowed)
        strongest = max((edge.strength for edge in edges), default=0) or 1
        thinnest = 0.8 if self.crowded else 1.6
        return [
            *(_tested(edge, names, thinnest * (1 + round(2 * edge.strength / strongest) / 2)) for edge in edges),
            *(_tested(lead, names, 1.3) for lead in islice(leads, MOST_OTHERS // 2 if edges else MOST_OTHERS)),
            *(_relayed(relay, names) for relay in islice(relays, MOST_OTHERS)),
        ]

    @cached_property
    def counts(self) -> Counter[Layer]:
        """How many of each layer are drawn."""
        return Counter(link.layer for link in self._links)

    @cached_property
    def places(self) -> Places:
        return place(((link.source, link.target, _PULL[link.layer]) for link in self._links), self.previous)

    @cached_property
    def figure(self) -> Figure:
        axis = {"visible": False, "showgrid": False, "zeroline": False}
        points = np.array(list(self.places.values()))
        margin = (0.04 + 0.6 / len(points) ** 0.5) * np.array([1.3, 1])
        across, up = np.column_stack([points.min(axis=0) - margin, points.max(axis=0) + margin]).tolist()
        layout = {
            "height": int(min(280 + 50 * len(points) ** 0.5, 820)),
            "xaxis": {**axis, "range": across},
            "yaxis": {**axis, "range": up},
            "margin": {"l": 0, "r": 0, "t": 8, "b": 44},
            "showlegend": False,
            "hovermode": "closest",
            "dragmode": "pan",
            "coloraxis": {
                **heat_axis(self.digest.channels.values()),
                "colorbar": {
                    "title": {"text": "Mean toxicity", "side": "right"},
                    "orientation": "h",
                    "thickness": 8,
                    "lenmode": "pixels",
                    "len": 280,
                    "x": 0.005,
                    "xanchor": "left",
                    "y": 0,
                    "yanchor": "top",
                    "outlinewidth": 0,
                    "nticks": 4,
                },
            },
        }
        return {"data": [*self._arrows(), *self._nodes()], "layout": layout}

    def _arrows(self) -> Iterator[Figure]:
        """One trace for all the links that look alike, edges on top."""
        groups = defaultdict(list)
        for link in reversed(self._links):
            groups[link.layer, link.stroke, link.width].append(link)
        for (layer, stroke, width), links in groups.items():
            curves = self._curves(links).round(3)
            shared = {"type": "scatter", "meta": {"layers": [layer]}, "opacity": 0.5 if self.crowded else 0.85}
            yield shared | {
                "mode": "lines",
                "x": curves[:, :, 0].ravel(),
                "y": curves[:, :, 1].ravel(),
                "line": STROKES[stroke] | {"width": width},
                "hoverinfo": "skip",
            }
            # An arrowhead turns to follow the unseen point before it.
            yield shared | {
                "mode": "markers",
                "x": curves[:, 5:7, 0].ravel(),
                "y": curves[:, 5:7, 1].ravel(),
                "marker": {
                    "symbol": "arrow",
                    "angleref": "previous",
                    "size": [0, 6 + 2.5 * width] * len(links),
                    "color": STROKES[stroke]["color"],
                    "opacity": 1,
                    "line": {"width": 0},
                },
                "hovertext": [link.hover for link in links for _ in range(2)],
                "customdata": [link.address for link in links for _ in range(2)],
                "hoverinfo": "text",
            }

    def _curves(self, links: list[_Link]) -> NDArray[np.float64]:
        """Shape (links, 11, 2): ten points and a break. Each bends to its right, so a pair's two do not overlap."""
        start, end = np.array([[[self.places[link.source]], [self.places[link.target]]] for link in links]).swapaxes(
            0, 1
        )
        along = np.append(np.linspace(0, 1, 10), np.nan)[:, None]
        side = (end - start)[..., ::-1] * [1, -1] * _BEND[links[0].layer]
        return np.asarray(start + along * (end - start) + 4 * along * (1 - along) * side)

    def _nodes(self) -> Iterator[Figure]:
        """One trace for the channels that come and go with the same layers. The most connected are named."""
        layers: dict[str, set[Layer]] = defaultdict(set)
        weight: Counter[str] = Counter()
        for link in self._links:
            for name, part in ((link.source, 2), (link.target, 1)):
                layers[name].add(link.layer)
                weight[name] += part * (10 if link.layer == "edges" else 1)
        order = [name for name, _ in weight.most_common()]
        named = set(order if len(order) <= _ALL_NAMED_UP_TO else order[:_NAMED])
        groups = defaultdict(list)
        for name in order:
            groups[tuple(sorted(layers[name]))].append(self.digest.channels[name])
        for shown_by, channels in groups.items():
            yield self._markers(channels, named) | {"meta": {"layers": shown_by}}

    def _markers(self, channels: list[ChannelMeasures], named: set[str]) -> Figure:
        markers = channel_markers(self.digest, channels, named, (8, 22) if len(self.places) > 80 else (12, 24))
        if self.by_community:
            markers["marker"] |= {"color": [community_colour(each.community) for each in channels], "coloraxis": None}
        return markers | {
            "x": [round(self.places[channel.channel][0], 3) for channel in channels],
            "y": [round(self.places[channel.channel][1], 3) for channel in channels],
        }


def _fitting(edges: Sequence[Edge]) -> list[Edge]:
    """The clearest edges, and any others between their channels."""
    channels: set[str] = set()
    kept = []
    for edge in edges:
        if len(channels) + len(new := {edge.source, edge.target} - channels) <= MOST_CHANNELS:
            channels |= new
            kept.append(edge)
    return kept[:MOST_EDGES]


def community_colour(community: int | None) -> str:
    return _NO_COMMUNITY if community is None else PALETTE[community % len(PALETTE)]


def heat_axis(channels: Iterable[ChannelMeasures]) -> Figure:
    return {"colorscale": HEAT, "cmin": 0, "cmax": max([TOXIC_ABOVE, *(each.toxicity or 0 for each in channels)])}


def channel_markers(digest: Digest, channels: list[ChannelMeasures], named: set[str], sizes: tuple[int, int]) -> Figure:
    """A trace that lacks only its places. `sizes` are the least, and what the highest influence adds to it."""
    names, most = digest.names, max((channel.influence or 0 for channel in digest.drivers), default=0) or 1
    return {
        "type": "scatter",
        "mode": "markers+text",
        "text": [label(names.label(each.channel), 20) if each.channel in named else "" for each in channels],
        "textposition": "bottom center",
        "textfont": {"color": INK, "size": 11},
        "hovertext": [_about(channel, names) for channel in channels],
        "hoverinfo": "text",
        "customdata": [names.channel(channel.channel) for channel in channels],
        "marker": {
            "size": [round(sizes[0] + sizes[1] * ((item.influence or 0) / most) ** 0.75) for item in channels],
            # An outline alone: a channel with no score must not take the colour of a calm one.
            "symbol": [_SHAPES[item.kind] + "-open" * (item.toxicity is None) for item in channels],
            "color": [channel.toxicity for channel in channels],
            "coloraxis": "coloraxis",
            "opacity": 1,
            "line": {"width": 1, "color": "#6b5a52"},
        },
    }


def _heading(pair: Edge | Relay, names: Names) -> str:
    return f"<b>{label(names.label(pair.source), 32)} → {label(names.label(pair.target), 32)}</b><br>"


def _tested(edge: Edge, names: Names, width: float) -> _Link:
    layer: Layer = "edges" if edge.established else "leads"
    standing = "Edge" if edge.established else "Unproven lead"
    test = "no false-discovery control" if edge.q_value is None else label(f"q {wording.q_value(edge.q_value)}")
    hover = f"{_heading(edge, names)}{standing}, {test}<br>Lag {wording.minutes(edge.lag_minutes)}"
    stroke = "opposed" if edge.established and edge.sign < 0 else layer
    return _Link(edge.source, edge.target, layer, stroke, width, hover, names.edge(edge))


def _relayed(relay: Relay, names: Names) -> _Link:
    counts = f"{wording.counted(relay.forwards, 'forward')}, {wording.counted(relay.copies, 'copy', 'copies')}"
    return _Link(
        relay.source,
        relay.target,
        "relays",
        "relays",
        1.6,
        f"{_heading(relay, names)}Relay: {counts}",
        names.edge(relay),
    )


def _about(channel: ChannelMeasures, names: Names) -> str:
    lines = [
        f"<b>{label(names.label(channel.channel))}</b>",
        wording.counted(channel.messages, "message"),
        "No toxicity score" if channel.toxicity is None else f"Mean toxicity {channel.toxicity:.3f}",
    ]
    if channel.influence is not None:
        lines.append(f"Influence {wording.figure(channel.influence)}, community {channel.community}")
    return "<br>".join(lines)
