import re
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import pytest
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from spillover.frames import to_frame
from spillover.presentation import metrics
from spillover.presentation.snapshots import Snapshots
from spillover.records import Channel, CollectorHealth, Outage
from spillover.settings import Election
from tests.presentation.made import MARKUP, View, analysis_of, at, edge, messages_of, usual
from tests.presentation.served import alert, labelled

TABLES = (metrics.SYSTEM, metrics.NETWORK, metrics.RECENT)


def scrape(snapshots):
    """Each series' value, under its name and its labels' values."""
    families = text_string_to_metric_families(generate_latest(snapshots).decode())
    samples = [((one.name, *one.labels.values()), one.value) for family in families for one in family.samples]
    assert len(dict(samples)) == len(samples)
    return dict(samples)


def labels(series, prefix):
    return {key[1:] for key in series if key[0].startswith(prefix)}


def test_only_established_edges_have_series_and_a_vanished_one_vanishes():
    view = View(usual())
    snapshots = Snapshots(view)
    assert labels(scrape(snapshots), "spillover_edge") == {("alpha", "beta"), (MARKUP, "beta")}
    assert scrape(snapshots)["spillover_edge_lag_seconds", "alpha", "beta"] == 900
    view.latest = usual(leads=[])
    assert labels(scrape(snapshots), "spillover_edge") == set()
    assert scrape(snapshots)["spillover_network_edges",] == 0


def test_last_hour_gives_toxicity_constructs_and_the_unscored_share():
    rows = [("a", 0, 1.0), ("a", 100, 0.2), ("a", 110, 0.6), ("b", 110, None), ('quote"\\\n', 0, 0.1)]
    analysis = analysis_of(messages_of(rows, hate=[0.9, 0.1, 0.3, None, 0.9]))
    series = scrape(Snapshots(View(analysis, unscored={"no text": 1}, simulated=True, now=at(120))))
    expected = {
        ("spillover_recent_toxicity",): 0.4,
        ("spillover_recent_unscored_ratio",): 1 / 3,
        ("spillover_recent_construct_score", "hate"): 0.2,
        ("spillover_window_toxicity", "a"): 0.6,
        ("spillover_channel_toxicity", 'quote"\\\n'): 0.1,
        ("spillover_unscored_ratio",): 0.2,
        ("spillover_unscored_messages", "no text"): 1,
        ("spillover_data_age_seconds",): 600,
        ("spillover_network_age_seconds",): 300,
        ("spillover_simulated",): 1,
    }
    assert {key: series[key] for key in expected} == pytest.approx(expected)
    assert labels(series, "spillover_recent_channel_toxicity") == labels(series, "spillover_window") == {("a",)}


def test_what_is_unknown_is_left_out():
    before = {name for name, *_ in scrape(Snapshots(View()))}
    assert not [name for name in before if re.search("age_seconds|ratio|network|toxicity", name)]
    unscored = {name for name, *_ in scrape(Snapshots(View(analysis_of(messages_of([("a", 0, None)])))))}
    assert "spillover_channel_messages" in unscored
    assert not [name for name in unscored if re.search("toxic|network_edges|influence", name)]


def test_stale_network_does_not_speak_for_the_present():
    view = View(usual())
    snapshots = Snapshots(view)
    assert labels(scrape(snapshots), "spillover_recent_toxicity")
    view.fields["now"] = view.latest.network.end + timedelta(hours=2)
    series = scrape(snapshots)
    assert not labels(series, ("spillover_recent", "spillover_window"))
    assert series["spillover_network_age_seconds",] == 7200


def test_series_are_bounded_and_keep_the_channels_that_have_edges(monkeypatch):
    monkeypatch.setattr(metrics, "MOST", 3)
    rows = [(str(name), 0, 0.1) for name in range(10) for _ in range(20 - name)]
    edges = [edge(*pair) for pair in ("89", "98", "79", "97")]
    series = scrape(Snapshots(View(analysis_of(messages_of(rows), edges))))
    assert labels(series, "spillover_channel_messages") == {("7",), ("8",), ("9",)}
    assert labels(series, "spillover_recent_channel_") == {("0",), ("1",), ("2",)}
    assert len(labels(series, "spillover_edge_")) == 3
    assert (series["spillover_omitted", "channels"], series["spillover_omitted", "edges"]) == (7, 1)


def test_names_follow_the_conventions():
    names = [metric.name for table in TABLES for metric in table]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch("spillover(_[a-z]+)+", name) for name in names)
    assert not [name for name in names if re.search("_(minutes|hours|bits|percent|count|sum|bucket)($|_)", name)]


def test_docs_list_the_metrics_as_they_are():
    docs = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text("utf-8")
    tables = re.findall(r"^\| Metric \|.*(?:\n\|.*)*", docs, re.MULTILINE)
    assert tables == [metrics.reference(table) for table in TABLES]


def test_alerts_have_one_series_for_each_set_of_labels_and_critical_ones_come_first(monkeypatch):
    monkeypatch.setattr(metrics, "MOST", 2)
    twins = [alert(minute, kind="edge", incident="one") for minute in (1, 2)]
    alerts = (*twins, alert(3, "beta", incident="two"), alert(4, "gamma", incident="three", severity="critical"))
    series = scrape(Snapshots(View(alerts=alerts)))
    assert {key[0] for key in labels(series, "spillover_alert_active")} == {"alpha", "gamma"}
    assert (series["spillover_alerts_open", "warning"], series["spillover_alerts_open", "critical"]) == (3, 1)
    assert scrape(Snapshots(View()))["spillover_alerts_open", "critical"] == 0


def test_collectors_and_elections_go_by_the_systems_clock():
    collector = CollectorHealth(platform="x", reported=at(0), succeeded=None, watched=3, faults={"a": "Private."})
    days = {"today": date(2024, 6, 1), "tomorrow": date(2024, 6, 2)}
    elections = [Election(name=name, start=day, end=day) for name, day in days.items()]
    series = scrape(Snapshots(View(collectors=(collector,), now=at(10)), elections))
    found = {name.removeprefix("spillover_collector_"): value for (name, *of), value in series.items() if of == ["x"]}
    assert found == {"report_age_seconds": 600, "watched": 3, "faults": 1}
    assert [series["spillover_election_active", name] for name in days] == [1, 0]


def test_channel_counts_as_uncollected_until_it_leaves_the_span():
    analysis = analysis_of(messages_of([("imported", 0, 0.2), ("fine", 595, 0.2)]))
    stopped = {"imported": 0, "quiet": 300, "fine": 590, "given up long ago": 0}
    outages = to_frame([Outage(channel=name, start=at(since), end=at(600)) for name, since in stopped.items()], Outage)
    directory = {name: Channel(platform="x", channel=name) for name in stopped}
    series = scrape(Snapshots(View(replace(analysis, outages=outages, directory=directory))))
    assert series["spillover_network_uncollected_channels",] == 2


def test_both_ends_of_every_exported_edge_have_a_label(monkeypatch):
    monkeypatch.setattr(metrics, "MOST", 1)
    assert {("alpha", "Alpha News"), ("beta", "beta")} <= labels(
        scrape(Snapshots(View(labelled()))), "spillover_channel_info"
    )
