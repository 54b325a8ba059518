"""What the established edges say about each channel and about the network, whichever method found them."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import polars as pl
from msgspec.structs import replace

from spillover.estimation import graph as graphs
from spillover.estimation.method import Findings
from spillover.estimation.series import Series, steady_mean
from spillover.records import TOXIC_ABOVE, ChannelMeasures, NetworkMeasures
from spillover.settings import ChannelLabels

_ONE_SIDED = 2
"""A channel that gives this many times what it takes is an influencer, and the reverse a follower."""
_NO_LABELS = ChannelLabels()
_TOXIC_SHARE = (pl.col("toxicity") > TOXIC_ABOVE).mean()


def measure(
    messages: pl.DataFrame, series: Series, findings: Findings, labels: Mapping[str, ChannelLabels], seed: int
) -> tuple[tuple[ChannelMeasures, ...], NetworkMeasures]:
    """Of every channel that has one of these messages, busiest first, and of the network."""
    channels = _volumes(messages, series, findings, labels)
    number = {name: place for place, name in enumerate(series.channels)}
    links = [(number[edge.source], number[edge.target], edge.strength) for edge in findings.leads if edge.established]
    places, shape = structure(links, channels, seed)
    return (
        tuple(_placed(channel, places.get(place)) for place, channel in enumerate(channels)),
        replace(shape, toxic_share=messages.select(_TOXIC_SHARE).item()),
    )


def _volumes(
    messages: pl.DataFrame, series: Series, findings: Findings, labels: Mapping[str, ChannelLabels]
) -> list[ChannelMeasures]:
    """The series' channels in its order, then those that lack the signal."""
    volumes = (
        messages.lazy()
        .group_by("channel")
        .agg(
            messages=pl.len(),
            scored=pl.col("toxicity").count(),
            toxicity=steady_mean("toxicity"),
            toxic_share=_TOXIC_SHARE,
        )
    )
    rows = {
        row["channel"]: row for row in volumes.sort(-pl.col("messages").cast(pl.Int64), "channel").collect().to_dicts()
    }
    unscored = dict.fromkeys(rows.keys() - set(series.channels), f"none of its messages has a {series.signal} score")
    not_tested = {**unscored, **findings.not_tested}
    return [
        ChannelMeasures(
            **rows[name],
            **labels.get(name, _NO_LABELS).model_dump(include={"kind", "topic"}),
            detectable_effect=findings.detectable_effects.get(name),
            not_tested=not_tested.get(name),
        )
        for name in (*series.channels, *(name for name in rows if name in unscored))
    ]


def structure(
    links: Sequence[graphs.Link], channels: Sequence[ChannelMeasures], seed: int
) -> tuple[dict[int, dict[str, Any]], NetworkMeasures]:
    """Each connected channel's place, and the whole. As in the paper, channels without an edge are left out of both."""
    if not links:
        return {}, NetworkMeasures()
    graph = graphs.to_graph(links)
    figures: dict[str, Any] = {
        "influence": graphs.pagerank(graph.reverse()),
        "exposure": graphs.pagerank(graph),
        "out_strength": {node: float(total) for node, total in graph.out_degree(weight="weight")},
        "in_strength": {node: float(total) for node, total in graph.in_degree(weight="weight")},
        "out_degree": dict(graph.out_degree),
        "in_degree": dict(graph.in_degree),
        "community": graphs.communities(graph, seed),
    }
    shape = NetworkMeasures(
        density=len(links) / (len(graph) * (len(graph) - 1)),
        modularity=graphs.modularity(graph, figures["community"]),
        degree_assortativity=graphs.assortativity(graph, figures["out_degree"], figures["in_degree"]),
        strength_assortativity=graphs.assortativity(graph, figures["out_strength"]),
        pagerank_assortativity=graphs.assortativity(graph, figures["exposure"]),
        toxicity_assortativity=graphs.assortativity(graph, {node: channels[node].toxicity for node in graph}),
        topic_assortativity=graphs.label_assortativity(graph, {node: channels[node].topic for node in graph}),
    )
    return {node: {name: figure[node] for name, figure in figures.items()} for node in graph}, shape


def _placed(channel: ChannelMeasures, place: dict[str, Any] | None) -> ChannelMeasures:
    """Where no edge into a channel could have been found, the lack of one is not reported as a finding."""
    if place is None:
        if channel.not_tested:
            return channel
        return replace(channel, out_strength=0.0, in_strength=0.0, out_degree=0, in_degree=0, role="unconnected")
    placed = replace(channel, **place, role=_role(place["out_strength"], place["in_strength"]))
    return replace(placed, exposure=None, in_strength=None, in_degree=None) if channel.not_tested else placed


def _role(gives: float, takes: float) -> Literal["influencer", "follower", "both"]:
    if gives >= _ONE_SIDED * takes:
        return "influencer"
    return "follower" if takes >= _ONE_SIDED * gives else "both"
