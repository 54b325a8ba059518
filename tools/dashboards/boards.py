"""The five dashboards. Every query aggregates, since each replica of `serve` exports the same series."""

from grafana_foundation_sdk.builders.dashboard import Dashboard, QueryVariable
from grafana_foundation_sdk.models.dashboard import VariableRefresh, VariableSort

from tools.dashboards.parts import CONSOLE, SOURCE, board, cell, chart, graph, link, listing, number

_TO_CHANNEL = link("Open the channel in the console", f"{CONSOLE}/channel?id={cell('channel')}")
_TO_EDGE = link("Open the edge in the console", f"{CONSOLE}/edge?source={cell('source')}&target={cell('target')}")
_TO_INCIDENT = link("Open the incident in the console", f"{CONSOLE}/incidents/{cell('incident')}")
_ALERTS = "max by (incident, severity, kind, scope, channel, signal) (spillover_alert_active)"
_EDGES = "max by (source, target) (spillover_edge_strength)"
_RECENT = "max by (channel) (spillover_recent_channel_toxicity)"
_NAMES = "max by (channel, label) (spillover_channel_info)"


def _named(by_channel: str) -> str:
    return f"({by_channel}) * on (channel) group_left (label) {_NAMES}"


def _copy(expr: str, label: str, to: str) -> str:
    return f'label_replace({expr}, "{to}", "$1", "{label}", "((?s).*)")'


def _with(dashboard: Dashboard, *panels: object) -> Dashboard:
    for place, panel in enumerate(panels, 1):
        dashboard.with_panel(panel.id(place))
    return dashboard


def _highest(by_channel: str) -> str:
    busy = "max by (channel) (spillover_recent_channel_messages) >= 5"
    return _named(f"topk(15, ({by_channel}) and on (channel) {busy})")


def overview() -> Dashboard:
    return _with(
        board("overview", "Overview", "24h"),
        number("Critical alerts", 'max(spillover_alerts_open{severity="critical"})', red_from=1),
        number("Warnings", 'max(spillover_alerts_open{severity="warning"})'),
        number("Toxic share, last hour", "max(spillover_recent_toxic_ratio)", "percentunit"),
        number("Messages, last hour", "max(spillover_recent_messages)"),
        number("Age of the latest message", "min(spillover_data_age_seconds)", "s", red_from=3600),
        number("Simulated data", "max(spillover_simulated)", "bool_yes_no", red_from=1),
        listing("Open alerts", _ALERTS, None, _TO_INCIDENT),
        listing("Most toxic channels, last hour (5 messages or more)", _highest(_RECENT), "toxicity", _TO_CHANNEL),
        chart(
            "Toxic share",
            {"last hour": "max(spillover_recent_toxic_ratio)", "rolling window": "max(spillover_network_toxic_ratio)"},
            "percentunit",
        ),
        chart("Messages an hour", {"messages": "max(spillover_recent_messages)"}),
        chart("Constructs, last hour", {"{{construct}}": "max by (construct) (spillover_recent_construct_score)"}),
        chart("Open alerts over time", {"{{severity}}": "max by (severity) (spillover_alerts_open)"}),
    )


def network() -> Dashboard:
    influence = "max by (channel) (spillover_channel_influence)"
    ends = f"{_copy(_EDGES, 'source', 'channel')} or {_copy(_EDGES, 'target', 'channel')}"
    # The panel throws on an edge to a missing node, so an end without an influence is kept, without a number.
    nodes = f"({_named(influence)} or {_NAMES} * NaN) and on (channel) ({ends})"
    return _with(
        board("network", "Network", "7d", "/network"),
        number("Established edges", "max(spillover_network_edges)"),
        number("Channels tested", "max(spillover_network_tested_channels)"),
        number("Channels", "max(spillover_network_channels)"),
        number("Density", "max(spillover_network_density)"),
        number("Modularity", "max(spillover_network_modularity)"),
        number("Age of the network", "min(spillover_network_age_seconds)", "s", red_from=3600),
        graph(
            "Who drives whom (a channel shows its influence, an edge its strength)",
            f"max by (id, title) ({_copy(_copy(nodes, 'channel', 'id'), 'label', 'title')})",
            f'label_join({_EDGES}, "id", " → ", "source", "target")',
        ),
        listing("Edges", _EDGES, "strength", _TO_EDGE),
        listing("Influence", _named(f"topk(25, {influence})"), "influence", _TO_CHANNEL),
        chart("Edges over time", {"edges": "max(spillover_network_edges)"}),
        chart("Assortativity", {"{{by}}": "max by (by) (spillover_network_assortativity)"}),
    )


def channel() -> Dashboard:
    def its(metric: str, by: str = "") -> str:
        return f'max by ({by}) (spillover_{metric}{{channel="$channel"}})'

    choice = QueryVariable("channel").label("Channel").datasource(SOURCE)
    choice.query("label_values(spillover_channel_info, channel)").refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
    toxicity = {
        "5-minute window": its("window_toxicity"),
        "last hour": its("recent_channel_toxicity"),
        "rolling window": its("channel_toxicity"),
    }
    return _with(
        board("channel", "Channel", "24h", "/channel?id=${channel:percentencode}").with_variable(
            choice.sort(VariableSort.ALPHABETICAL_ASC)
        ),
        number("Messages in the rolling window", its("channel_messages"), width=6),
        number("Toxic share", its("channel_toxic_ratio"), "percentunit", width=6),
        number("Influence", its("channel_influence"), width=6),
        number("Enough data to test", its("channel_tested"), "bool_yes_no", width=6),
        chart("Toxicity", toxicity),
        chart("Messages an hour", {"messages": its("recent_channel_messages")}),
        chart("Constructs, last hour", {"{{construct}}": its("recent_channel_construct_score", "construct")}),
        chart("Place in the network", {"influence": its("channel_influence"), "exposure": its("channel_exposure")}),
        listing("Drives", 'max by (source, target) (spillover_edge_strength{source="$channel"})', "strength", _TO_EDGE),
        listing(
            "Follows", 'max by (source, target) (spillover_edge_strength{target="$channel"})', "strength", _TO_EDGE
        ),
    )


def election() -> Dashboard:
    alerted = 'count(max by (channel) (spillover_alert_active{scope="channel"})) or 0 * max(spillover_alerts_open)'
    return _with(
        board("election", "Election", "3d"),
        number("Election under way", "max(spillover_election_active)", "bool_yes_no", width=6),
        number("Critical alerts", 'max(spillover_alerts_open{severity="critical"})', red_from=1, width=6),
        number("Channels with an alert", alerted, width=6),
        number("Age of the latest message", "min(spillover_data_age_seconds)", "s", red_from=3600, width=6),
        chart(
            "Toxicity",
            {
                "mean, last hour": "max(spillover_recent_toxicity)",
                "toxic share, last hour": "max(spillover_recent_toxic_ratio)",
            },
            width=24,
        ),
        chart("Constructs, last hour", {"{{construct}}": "max by (construct) (spillover_recent_construct_score)"}),
        chart("Open alerts by kind", {"{{kind}}": f"count by (kind) ({_ALERTS})"}),
        listing("Open alerts", _ALERTS, None, _TO_INCIDENT),
        listing(
            "Furthest above their usual toxicity (5 messages or more in the last hour)",
            _highest(f"{_RECENT} - max by (channel) (spillover_channel_toxicity)"),
            "rise",
            _TO_CHANNEL,
        ),
    )


def pipeline() -> Dashboard:
    latency = 'sum by (stage, le) (rate(spillover_worker_latency_seconds_bucket{lane="live"}[$__rate_interval]))'
    budget = "max by (platform) (spillover_collector_read_today / spillover_collector_daily_cap)"
    unread = {
        "{{platform}} faults": "max by (platform) (spillover_collector_faults)",
        "not being collected": "max(spillover_network_uncollected_channels)",
    }
    done = "sum by (stage, lane) (rate(spillover_worker_messages_total[$__rate_interval]))"
    return _with(
        board("pipeline", "Pipeline health", "6h"),
        number("Failing parts", "max(spillover_problems)", red_from=1),
        number("Age of the latest message", "min(spillover_data_age_seconds)", "s", red_from=3600),
        number("Age of the network", "min(spillover_network_age_seconds)", "s", red_from=3600),
        number("Stored messages", "max(spillover_stored_messages)"),
        number("Unscored, last hour", "max(spillover_recent_unscored_ratio)", "percentunit", red_from=0.5),
        number("Text for constructs", "max(spillover_construct_readiness_ratio)", "percentunit"),
        chart(
            "Time since a platform answered",
            {"{{platform}}": "min by (platform) (spillover_collector_success_age_seconds)"},
            "s",
            8,
        ),
        chart("Unreadable channels", unread, width=8),
        chart("Daily budget spent", {"{{platform}}": budget}, "percentunit", 8),
        chart("Messages a second", {"{{stage}} {{lane}}": done}, width=8),
        chart(
            "Records waiting", {"{{stage}} {{lane}}": "sum by (stage, lane) (spillover_worker_lag_records)"}, width=8
        ),
        chart("Live latency, 95th percentile", {"{{stage}}": f"histogram_quantile(0.95, {latency})"}, "s", 8),
        chart("Dead letters", {"{{stage}}": "sum by (stage) (spillover_worker_dead_letters_total)"}, width=8),
        chart("Time for an estimate", {"seconds": "max(spillover_estimate_duration_seconds)"}, "s", 8),
        chart(
            "Targets up", {"{{job}}": 'sum by (job) (up{job=~"serve|scoring|windowing|estimator|collectors"})'}, width=8
        ),
    )


BOARDS = (overview, network, channel, election, pipeline)
