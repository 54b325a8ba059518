"""Degenerate data gives a right result, and the result depends on the data alone."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

from benchmarks.scenarios import START, World, plant, series_of, simulate
from spillover.estimation.calibrated import find_edges, screen
from spillover.estimation.series import to_series
from spillover.settings import EstimationSettings
from spillover.windowing.rule import windows

SETTINGS = EstimationSettings()
PLANTED = {("c0", "c1"), ("c2", "c3")}
CHANNEL = pl.col("channel")


@pytest.fixture(scope="module")
def messages():
    rng = np.random.default_rng(0)
    return plant(simulate(World(channels=8, days=21, inequality=0.2), rng), sorted(PLANTED), rng, 0.8).messages


def find(messages, settings=SETTINGS, **options):
    return find_edges(series_of(messages), settings, **options)


def edges(findings):
    return {(lead.source, lead.target) for lead in findings.leads if lead.established}


def test_no_channel_gives_nothing(messages):
    none, end = messages.clear(), START + timedelta(days=1)
    findings = find_edges(to_series(none, windows(none, START, end), START, end), SETTINGS)
    assert not findings.leads
    assert not findings.not_tested


def test_a_lone_channel_is_not_tested(messages):
    findings = find(messages.filter(CHANNEL == "c0"))
    assert not findings.leads
    assert "no other channel" in findings.not_tested["c0"]


def test_channels_with_few_messages_say_so(messages):
    findings = find(messages.group_by("channel").head(30))
    assert not findings.leads
    assert [reason.split(":")[0] for reason in findings.not_tested.values()] == ["not enough data"] * 8


def test_a_constant_channel_is_neither_source_nor_target(messages):
    findings = find(messages.with_columns(toxicity=pl.when(CHANNEL == "c5").then(0.1).otherwise("toxicity")))
    assert findings.not_tested == {"c5": "its score never varies"}
    assert all("c5" not in (lead.source, lead.target) for lead in findings.leads)
    assert edges(findings) == PLANTED


def test_channels_that_never_overlap_are_not_tested(messages):
    later = pl.col("time") + pl.when(CHANNEL == "c1").then(timedelta(days=100)).otherwise(timedelta())
    findings = find(messages.filter(CHANNEL.is_in(["c0", "c1"])).with_columns(time=later))
    assert not findings.leads
    assert findings.not_tested.keys() == {"c0", "c1"}


@pytest.mark.parametrize("original", ["c1", "c5"])
def test_a_mirror_has_its_originals_sources_and_no_edge_with_it(messages, original):
    mirror = messages.filter(CHANNEL.eq(original)).with_columns(channel=pl.lit("mirror"))
    inherited = {(source, "mirror") for source, target in PLANTED if target == original}
    assert edges(find(pl.concat([messages, mirror]))) == PLANTED | inherited
    assert not edges(find(pl.concat([messages.filter(CHANNEL.eq(original)), mirror])))


def test_an_outage_neither_makes_nor_hides_an_edge(messages):
    lost = pl.col("time").is_between(START + timedelta(days=8), START + timedelta(days=12))
    assert edges(find(messages.filter(~lost))) == PLANTED


@pytest.mark.parametrize(
    "signal", [pl.col("toxicity") * -300 + 7, pl.col("toxicity").round(1)], ids=["any scale", "ties"]
)
def test_any_real_score_will_do(messages, signal):
    assert edges(find(messages.with_columns(toxicity=signal))) == PLANTED


def test_a_stray_message_decades_away_costs_no_memory(messages):
    series = series_of(pl.concat([messages, messages.head(1).with_columns(pl.col("time") - timedelta(days=18_000))]))
    find(messages)
    tracemalloc.start()
    findings = find_edges(series, SETTINGS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert edges(findings) == PLANTED
    # One 4-byte number for each bin would take more.
    assert peak < 4 * series.bins


def test_only_the_next_bin_can_be_the_longest_lag(messages):
    findings = find(messages, EstimationSettings(max_lag_minutes=5))
    assert edges(findings) == PLANTED


def test_names_and_row_order_change_nothing(messages):
    names = {f"c{number}": f"c{7 - number}" for number in range(8)}
    other = find(messages.sample(fraction=1, shuffle=True, seed=1).with_columns(CHANNEL.replace(names)))
    renamed = [replace(lead, source=names[lead.source], target=names[lead.target]) for lead in other.leads]
    assert renamed == find(messages).leads


def test_threads_change_nothing(messages, monkeypatch):
    def threaded(work, shared, items):
        with ThreadPoolExecutor(3) as pool:
            return list(pool.map(partial(work, shared), items))

    monkeypatch.setattr(screen, "BLOCK", 3)
    assert find(messages, spread=threaded) == find(messages)


def test_the_number_of_leads_does_not_change_the_edges(messages):
    everything = find(messages).leads
    assert find(messages, EstimationSettings(leads=3)).leads == everything[: len(PLANTED) + 3]
