from datetime import UTC, datetime, timedelta

import msgspec
import networkx as nx
import numpy as np
import polars as pl
import pytest

from spillover.estimation.measures import measure
from spillover.estimation.method import Findings
from spillover.estimation.series import to_series
from spillover.frames import SCORED, conform
from spillover.records import Edge, NetworkMeasures
from spillover.settings import ChannelLabels
from spillover.windowing.rule import windows

START = datetime(2024, 6, 1, tzinfo=UTC)
END = START + timedelta(days=1)


def measured(scores, edges=(), not_tested=None, labels=None, leads=()):
    """`scores` has each channel's toxicities, and `edges` (source, target, strength)."""
    rows = [(name, str(i), START, score) for name, values in scores.items() for i, score in enumerate(values)]
    messages = conform(pl.DataFrame(rows, ["channel", "id", "time", "toxicity"], orient="row"), SCORED)
    found = [
        Edge(source=s, target=t, strength=w, sign=1, lag_minutes=5, q_value=None, established=(s, t, w) in edges)
        for s, t, w in (*edges, *leads)
    ]
    series = to_series(messages, windows(messages, START, END), START, END)
    channels, whole = measure(messages, series, Findings(found, not_tested or {}), labels or {}, seed=0)
    return {channel.channel: channel for channel in channels}, whole


def test_volume_counts_unscored_messages_without_scoring_them_zero():
    channels, whole = measured({"a": [0.2, 0.8, None, 0.5], "b": [None, None]})
    a, b = channels.values()
    assert (a.messages, a.scored, a.toxicity, a.toxic_share) == (4, 3, 0.5, pytest.approx(1 / 3))
    assert (b.messages, b.scored, b.toxicity, b.toxic_share) == (2, 0, None, None)
    assert "toxicity score" in b.not_tested
    assert whole == NetworkMeasures(toxic_share=pytest.approx(1 / 3))


def test_one_edge_has_roles_but_no_assortativity():
    channels, whole = measured({"a": [0.1], "b": [0.2], "c": [0.3]}, [("a", "b", 0.3)], leads=[("c", "a", 0.1)])
    assert [channels[name].role for name in "abc"] == ["influencer", "follower", "unconnected"]
    assert channels["a"].influence > channels["b"].influence
    assert channels["a"].exposure < channels["b"].exposure
    assert (channels["c"].out_degree, channels["c"].influence, channels["c"].community) == (0, None, None)
    assert whole == NetworkMeasures(density=0.5, modularity=0, toxic_share=0)


def test_untested_channel_gets_no_figure_that_reads_as_a_finding():
    reasons = {"a": "too quiet", "c": "too quiet"}
    channels, _ = measured({"a": [0.1], "b": [0.2], "c": [0.3]}, [("a", "b", 0.3)], reasons)
    known = {name for name, value in msgspec.structs.asdict(channels["c"]).items() if value is not None}
    assert known == {"channel", "messages", "scored", "toxicity", "toxic_share", "not_tested"}
    assert (channels["a"].out_degree, channels["a"].in_degree, channels["a"].exposure) == (1, None, None)


def test_two_rings_are_two_communities():
    rings = [(ring[i], ring[(i + 1) % 3], 1.0) for ring in ("abc", "xyz") for i in range(3)]
    labels = {name: ChannelLabels(topic=topic, kind="chat", label="Ring") for topic in ("abc", "xyz") for name in topic}
    channels, whole = measured({name: [0.1] for name in "abcxyz"}, rings, labels=labels)
    assert len({channels[name].community for name in "abc"}) == len({channels[name].community for name in "xyz"}) == 1
    assert (whole.modularity, whole.topic_assortativity, whole.density) == (0.5, 1, 0.2)
    assert whole.pagerank_assortativity is None
    assert {(channel.role, channel.kind) for channel in channels.values()} == {("both", "chat")}


def test_assortativities_agree_with_networkx():
    random = np.random.default_rng(0)
    graph = nx.relabel_nodes(nx.gnm_random_graph(20, 70, seed=1, directed=True), str)
    toxicity = {name: round(random.random(), 3) for name in graph}
    topic = {name: str(random.integers(3)) for name in graph}
    nx.set_node_attributes(graph, toxicity, "toxicity")
    nx.set_node_attributes(graph, topic, "topic")
    nx.set_edge_attributes(graph, {edge: int(random.integers(1, 9)) for edge in graph.edges}, "weight")
    labels = {name: ChannelLabels(topic=topic[name]) for name in graph}
    _, whole = measured({name: [toxicity[name]] for name in graph}, list(graph.edges(data="weight")), labels=labels)
    assert whole.density == pytest.approx(nx.density(graph))
    assert whole.degree_assortativity == pytest.approx(nx.degree_assortativity_coefficient(graph))
    assert whole.strength_assortativity == pytest.approx(
        nx.degree_pearson_correlation_coefficient(graph, "out", "out", "weight")
    )
    assert whole.toxicity_assortativity == pytest.approx(nx.numeric_assortativity_coefficient(graph, "toxicity"))
    assert whole.topic_assortativity == pytest.approx(nx.attribute_assortativity_coefficient(graph, "topic"))
