"""The one table of metrics. A value that is unknown is left out, never reported as 0."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Generic, Literal, TypeVar, get_args

import polars as pl
from prometheus_client.metrics_core import Metric as Family

from spillover.presentation.digest import Digest
from spillover.presentation.health import Health, Stoppage
from spillover.records import ChannelMeasures, CollectorHealth, Edge, Status

MOST = 500
"""Edges, and channels, that get series of their own."""
_MOST_REASONS = 20
_ALERT_LABELS = ("kind", "scope", "channel", "signal", "severity", "incident")

Source = TypeVar("Source")
Sample = tuple[tuple[str, ...], float | None]
"""The labels' values, and the number."""


@dataclass(frozen=True)
class Metric(Generic[Source]):
    name: str
    help: str
    labels: tuple[str, ...]
    read: Callable[[Source], Iterable[Sample]]

    @property
    def kind(self) -> Literal["counter", "gauge"]:
        return "counter" if self.name.endswith("_total") else "gauge"


def families(metrics: Iterable[Metric[Source]], source: Source) -> Iterator[Family]:
    """Those of the metrics that have a value."""
    for metric in metrics:
        family = Family(metric.name.removesuffix("_total"), metric.help, metric.kind)
        for labels, value in metric.read(source):
            if value is not None:
                family.add_sample(metric.name, dict(zip(metric.labels, labels, strict=True)), float(value))
        if family.samples:
            yield family


def _health(name: str, help: str, read: Callable[[Health], float | None]) -> Metric[Health]:
    return Metric(f"spillover_{name}", help, (), lambda health: [((), read(health))])


def _status(name: str, help: str, read: Callable[[Status], float | None]) -> Metric[Health]:
    return _health(name, help, lambda health: read(health.status) if health.status else None)


def _whole(name: str, help: str, read: Callable[[Digest], float | None]) -> Metric[Digest]:
    return Metric(f"spillover_{name}", help, (), lambda digest: [((), read(digest))])


def _edge(name: str, help: str, read: Callable[[Edge], float | None]) -> Metric[Digest]:
    def samples(digest: Digest) -> list[Sample]:
        return [((edge.source, edge.target), read(edge)) for edge in digest.edges[:MOST]]

    return Metric(f"spillover_edge_{name}", help, ("source", "target"), samples)


def _channel(name: str, help: str, read: Callable[[ChannelMeasures], float | None]) -> Metric[Digest]:
    def samples(digest: Digest) -> list[Sample]:
        return [((channel.channel,), read(channel)) for channel in digest.foremost[:MOST]]

    return Metric(f"spillover_channel_{name}", help, ("channel",), samples)


def _active(digest: Digest) -> list[dict[str, Any]]:
    return list(digest.recent_channels.values())[:MOST]


def _recent_channel(name: str, help: str, read: Callable[[dict[str, Any]], float | None]) -> Metric[Digest]:
    def samples(digest: Digest) -> list[Sample]:
        return [((hour["channel"],), read(hour)) for hour in _active(digest)]

    return Metric(f"spillover_recent_channel_{name}", help, ("channel",), samples)


def _seconds(age: timedelta | None) -> float | None:
    return None if age is None else age.total_seconds()


def _reasons(health: Health) -> list[Sample]:
    counts = health.status.unscored if health.status else {}
    return [((reason,), counts[reason]) for reason in sorted(counts, key=lambda at: -counts[at])[:_MOST_REASONS]]


def _collector(name: str, help: str, read: Callable[[Health, CollectorHealth], float | None]) -> Metric[Health]:
    def samples(health: Health) -> list[Sample]:
        return [((collector.platform,), read(health, collector)) for collector in health.collectors]

    return Metric(f"spillover_collector_{name}", help, ("platform",), samples)


def _stoppages(health: Health) -> list[Sample]:
    causes = get_args(Stoppage)
    return [((one.platform, cause), health.stopped(one) == cause) for one in health.collectors for cause in causes]


def _alerts(health: Health) -> list[Sample]:
    """Two new edges of one source have the same labels, and so share a series."""
    alerts = sorted(health.status.alerts if health.status else (), key=lambda alert: alert.severity != "critical")
    series = dict.fromkeys(tuple(getattr(alert, name) for name in _ALERT_LABELS) for alert in alerts)
    return [(labels, 1) for labels in list(series)[:MOST]]


def _open_alerts(health: Health) -> list[Sample]:
    if health.status is None:
        return []
    severities = [alert.severity for alert in health.status.alerts]
    return [((severity,), severities.count(severity)) for severity in ("warning", "critical")]


def _elections(health: Health) -> list[Sample]:
    """Two rounds may share a name."""
    if health.status is None:
        return []
    going = {election.name for election in health.elections if health.during(election)}
    return [((name,), name in going) for name in dict.fromkeys(election.name for election in health.elections)]


def _labels(digest: Digest) -> list[Sample]:
    names = [
        *(name for edge in digest.edges[:MOST] for name in (edge.source, edge.target)),
        *(channel.channel for channel in digest.foremost[:MOST]),
        *(hour["channel"] for hour in _active(digest)),
    ]
    return [((name, digest.names.label(name)), 1) for name in dict.fromkeys(names)]


def _made_by(digest: Digest) -> list[Sample]:
    return [((digest.network.method, digest.network.signal, ",".join(digest.network.models)), 1)]


def _assortativities(digest: Digest) -> list[Sample]:
    kinds = ("degree", "strength", "pagerank", "toxicity", "topic")
    return [((by,), getattr(digest.network.measures, f"{by}_assortativity")) for by in kinds]


def _omitted(digest: Digest) -> list[Sample]:
    totals = {"edges": digest.edges, "channels": digest.channels, "recent_channels": digest.recent_channels}
    return [((kind,), max(len(items) - MOST, 0)) for kind, items in totals.items()]


def _windows(digest: Digest) -> list[Sample]:
    """The rule carries a value for a day, which would make a silent channel look calm."""
    active = [hour["channel"] for hour in _active(digest) if hour["scored"]]
    runs = digest.analysis.windows["toxicity"].filter(pl.col("end") >= digest.network.end)
    latest = runs.filter(pl.col("start") < digest.network.end, pl.col("channel").is_in(active))
    return [((channel,), value) for channel, value in latest.select("channel", "value").iter_rows()]


def _constructs(digest: Digest) -> list[Sample]:
    return [((name,), digest.recent["means"][name]) for name in digest.constructs]


def _channel_constructs(digest: Digest) -> list[Sample]:
    return [((hour["channel"], name), hour["means"][name]) for hour in _active(digest) for name in digest.constructs]


# fmt: off
SYSTEM: Sequence[Metric[Health]] = (
    _health("simulated", "1 if the data is simulated", lambda h: h.simulated),
    _health("problems", "Parts that are failing now; /healthz names them", lambda h: len(h.problems)),
    _health("data_age_seconds", "Time since the latest message was posted", lambda h: _seconds(h.data_age)),
    _health("network_age_seconds", "Time since the end of the network's span", lambda h: _seconds(h.network_age)),
    _status("stored_messages", "Messages in the store", lambda s: s.messages),
    Metric("spillover_unscored_messages", "Stored messages without a toxicity", ("reason",), _reasons),
    _status("unscored_ratio", "Share of the stored messages without a toxicity",
            lambda s: sum(s.unscored.values()) / s.messages if s.messages else None),
    _status("construct_readiness_ratio", "Share of the text that constructs need; 1 once they are trained",
            lambda s: s.construct_readiness),
    _status("estimates_total", "Networks estimated since the process started", lambda s: s.estimates),
    _status("skipped_ticks_total", "Ticks passed over while an estimate was running", lambda s: s.skipped_ticks),
    _status("estimate_duration_seconds", "How long the latest estimate took", lambda s: s.estimate_seconds),
    Metric("spillover_alert_active", "An open alert that is neither muted nor historical; always 1", _ALERT_LABELS,
           _alerts),
    Metric("spillover_alerts_open", "Open alerts that are neither muted nor historical", ("severity",), _open_alerts),
    Metric("spillover_election_active", "1 during the election period", ("election",), _elections),
    Metric("spillover_collector_stopped", "1 while nothing arrives from the platform: `silent`, `cap` or `unstored`",
           ("platform", "cause"), _stoppages),
    _collector("report_age_seconds", "Time since the collector last reported",
               lambda h, c: _seconds(h.age(c.reported))),
    _collector("success_age_seconds", "Time since the platform last answered",
               lambda h, c: _seconds(h.age(c.succeeded))),
    _collector("watched", "Entries of the watchlist", lambda _, c: c.watched),
    _collector("faults", "Entries that cannot be collected", lambda _, c: len(c.faults)),
    _collector("read_today", "Posts read since midnight UTC, where reading costs money", lambda _, c: c.read_today),
    _collector("daily_cap", "The most posts that are read in a day", lambda _, c: c.daily_cap),
)

NETWORK: Sequence[Metric[Digest]] = (
    Metric("spillover_network_info", "What made the network; always 1", ("method", "signal", "models"), _made_by),
    _whole("network_end_timestamp_seconds", "The end of the network's span", lambda d: d.network.end.timestamp()),
    _whole("network_channels", "Channels with a message in the span", lambda d: len(d.channels)),
    _whole("network_uncollected_channels", "Channels that no collector has covered for the span's last 20 minutes",
           lambda d: d.uncollected),
    _whole("network_tested_channels", "Channels into which an edge could have been found", lambda d: d.tested),
    _whole("network_edges", "Established edges, if any channel could be tested",
           lambda d: len(d.edges) if d.tested or d.edges else None),
    _whole("network_shifted_edges", "Edges that the method finds in day-shifted data, where none can exist",
           lambda d: d.network.shifted_edges),
    _whole("network_density", "Edges over possible edges, among connected channels",
           lambda d: d.network.measures.density),
    _whole("network_modularity", "Modularity of the communities", lambda d: d.network.measures.modularity),
    Metric("spillover_network_assortativity", "How alike the two ends of edges are", ("by",), _assortativities),
    _whole("network_toxic_ratio", "Share of the span's scored messages above 0.5",
           lambda d: d.network.measures.toxic_share),
    _whole("network_relayed_messages", "Forwards and copies between channels in the span", lambda d: d.relayed),
    Metric("spillover_omitted", f"Edges or channels past the limit of {MOST}, with no series", ("kind",), _omitted),
    _edge("strength", "Transfer entropy in bits; in the paper's recipe, a share of slices", lambda e: e.strength),
    _edge("sign", "1 if the target follows the source, -1 if it opposes it, 0 if neither", lambda e: e.sign),
    _edge("lag_seconds", "How long the target takes to follow", lambda e: e.lag_minutes * 60),
    _edge("q_value", "The lowest false-discovery rate at which the edge passes", lambda e: e.q_value),
    _edge("effect", "Change in the target's mean score when the source is 1 SD above its usual", lambda e: e.effect),
    _edge("copying_ratio", "Share of the edge's evidence that is relayed text", lambda e: e.copying),
    Metric("spillover_channel_info", "The name to show for a channel that has a series; always 1",
           ("channel", "label"), _labels),
    _channel("messages", "Messages in the span", lambda c: c.messages),
    _channel("toxicity", "Mean toxicity over the span", lambda c: c.toxicity),
    _channel("toxic_ratio", "Share of the span's scored messages above 0.5", lambda c: c.toxic_share),
    _channel("influence", "PageRank against the edges, which ranks drivers", lambda c: c.influence),
    _channel("exposure", "PageRank along the edges, which ranks receivers", lambda c: c.exposure),
    _channel("tested", "1 if an edge into the channel could have been found", lambda c: not c.not_tested),
    _channel("detectable_effect", "The smallest effect that its data would show 4 times in 5",
             lambda c: c.detectable_effect),
)

RECENT: Sequence[Metric[Digest]] = (
    _whole("recent_messages", "Messages in the last hour", lambda d: d.recent["messages"]),
    _whole("recent_toxicity", "Mean toxicity in the last hour", lambda d: d.recent["means"]["toxicity"]),
    _whole("recent_toxic_ratio", "Share of the last hour's scored messages above 0.5",
           lambda d: d.recent["toxic_share"]),
    _whole("recent_unscored_ratio", "Share of the last hour's messages without a toxicity",
           lambda d: d.recent["unscored_share"]),
    Metric("spillover_recent_construct_score", "Mean construct score in the last hour", ("construct",), _constructs),
    _recent_channel("messages", "A channel's messages in the last hour", lambda hour: hour["messages"]),
    _recent_channel("toxicity", "A channel's mean toxicity in the last hour", lambda hour: hour["means"]["toxicity"]),
    Metric("spillover_recent_channel_construct_score", "A channel's mean construct score in the last hour",
           ("channel", "construct"), _channel_constructs),
    Metric("spillover_window_toxicity", "The latest 5-minute window of a channel that was scored in the last hour",
           ("channel",), _windows),
)
# fmt: on


def reference(metrics: Iterable[Metric[Any]]) -> str:
    """The metrics as a Markdown table, as docs/metrics.md has them."""
    rows = (
        f"| `{metric.name}` | {metric.kind} | {', '.join(f'`{name}`' for name in metric.labels)} | {metric.help} |"
        for metric in metrics
    )
    return "\n".join(["| Metric | Type | Labels | Meaning |", "|---|---|---|---|", *rows])
